"""Finish a dry signal and write it as a corpus clip."""

import zlib
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

Signal = NDArray[np.float64]

SAMPLE_RATE = 16_000
CLIP_DIR = Path(__file__).resolve().parents[1] / "clips"
PEAK_DBFS = -3.0
NOISE_FLOOR_DB = -60.0  # relative to the RMS of the clip
HIGH_PASS_HZ = 20.0
FADE_OUT_SECONDS = 0.05


def seed_for(label: str) -> int:
    """Return a seed that depends only on the label, so clips can be remade one by one."""
    return zlib.crc32(label.encode())


def rms(signal: Signal) -> float:
    return float(np.sqrt(np.mean(signal**2)))


def high_pass(signal: Signal) -> Signal:
    """Remove DC and rumble with a zero-phase filter."""
    padded_length = len(signal) + SAMPLE_RATE  # keeps the filter's tail from wrapping round
    ratio = (np.fft.rfftfreq(padded_length, 1 / SAMPLE_RATE) / HIGH_PASS_HZ) ** 4
    return np.fft.irfft(np.fft.rfft(signal, padded_length) * ratio / (1 + ratio))[: len(signal)]


def recording_noise(length: int, rng: np.random.Generator) -> Signal:
    """Return unit-RMS noise: pink room tone below 500 Hz and white hiss above."""
    frequencies = np.fft.rfftfreq(length, 1 / SAMPLE_RATE)
    gain = np.sqrt(1 + 500 / np.maximum(frequencies, HIGH_PASS_HZ))
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(length)) * gain, length)
    return noise / rms(noise)


def write_clip(name: str, signal: Signal, seconds: float) -> None:
    """Cut or pad a 16 kHz signal to length, add the noise floor, normalise and write it."""
    length = round(seconds * SAMPLE_RATE)
    clip = high_pass(np.pad(signal[:length], (0, max(0, length - len(signal)))))
    fade_length = round(FADE_OUT_SECONDS * SAMPLE_RATE)
    clip[-fade_length:] *= np.linspace(1, 0, fade_length)
    if rms(clip) == 0:
        raise ValueError(f"{name} is silent")

    rng = np.random.default_rng(seed_for(f"{name} noise"))
    clip += recording_noise(length, rng) * rms(clip) * 10 ** (NOISE_FLOOR_DB / 20)
    clip -= clip.mean()
    clip *= 10 ** (PEAK_DBFS / 20) / np.abs(clip).max()

    CLIP_DIR.mkdir(exist_ok=True)
    path = CLIP_DIR / f"{name}.flac"
    samples = np.round(clip * 2**15).astype(np.int16)
    soundfile.write(path, samples, SAMPLE_RATE, subtype="PCM_16", compression_level=1.0)
    print(f"{path.name}: {path.stat().st_size} bytes")
