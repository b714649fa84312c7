"""A short-time Fourier transform with perfect reconstruction and no delay.

Signals are (channels, samples) float32. Spectrograms are (channels, bins, frames) complex64.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from bss_methods.errors import BSSError
from bss_methods.threads import split

Window = Literal["hamming", "hann", "blackman"]
COSINE_TERMS = {"hamming": (0.54, -0.46), "hann": (0.5, -0.5), "blackman": (0.42, -0.5, 0.08)}
CHUNK_SAMPLES = 65_536  # transformed at a time, to stay in cache


def fast_hop(window_seconds: float, hops_per_window: int, rate: float) -> int:
    """The hop for a window of about that duration, whose length the FFT takes quickly."""
    hop = max(4, round(window_seconds * rate / hops_per_window))
    return int(scipy.fft.next_fast_len(hop, real=True))


@dataclass(frozen=True)
class Stft:
    n_fft: int
    hop: int
    window: Window
    sample_rate: float
    n_samples: int

    def __post_init__(self) -> None:
        if self.hop > self.n_fft or self._overlapped_power.min() < 1e-3:
            raise BSSError(
                f"hop {self.hop} leaves gaps between {self.window} windows of {self.n_fft} "
                f"samples; use a hop of at most {self.n_fft // 2}"
            )

    @property
    def n_bins(self) -> int:
        return self.n_fft // 2 + 1

    @property
    def bin_hz(self) -> float:
        return self.sample_rate / self.n_fft

    @property
    def n_frames(self) -> int:
        return -(-(self.n_samples + self.lead) // self.hop)

    @property
    def lead(self) -> int:
        """The zeros before the first sample."""
        return self.n_fft - self.hop

    @property
    def _hops_per_window(self) -> int:
        return -(-self.n_fft // self.hop)

    @cached_property
    def analysis(self) -> np.ndarray:
        phase = 2 * np.pi * np.arange(self.n_fft) / self.n_fft
        terms = [weight * np.cos(k * phase) for k, weight in enumerate(COSINE_TERMS[self.window])]
        return np.sum(terms, axis=0).astype(np.float32)

    @cached_property
    def _overlapped_power(self) -> np.ndarray:
        padded = np.pad(self.analysis**2, (0, -self.n_fft % self.hop))
        return padded.reshape(-1, self.hop).sum(axis=0)

    @cached_property
    def synthesis(self) -> np.ndarray:
        return self.analysis / np.resize(self._overlapped_power, self.n_fft)

    def scaled(self, factor: float) -> Stft:
        """The transform whose window is `factor` times as long, with four hops in it."""
        hop = max(2, round(factor * self.n_fft / 4))
        return replace(self, n_fft=4 * hop, hop=hop)

    def forward(self, signals: np.ndarray) -> np.ndarray:
        padded = np.zeros((len(signals), self.n_frames * self.hop + self.lead), np.float32)
        padded[:, self.lead : self.lead + self.n_samples] = signals
        frames = sliding_window_view(padded, self.n_fft, axis=1)[:, :: self.hop]
        spectra = np.empty((len(signals), self.n_frames, self.n_bins), np.complex64)
        step = max(16, CHUNK_SAMPLES // self.n_fft)

        def transform(first: int, last: int) -> None:
            for channel in range(first, last):
                for start in range(0, self.n_frames, step):
                    chunk = channel, slice(start, start + step)
                    spectra[chunk] = scipy.fft.rfft(frames[chunk] * self.analysis)

        split(transform, len(signals), spectra.nbytes)
        return spectra.swapaxes(1, 2)

    def inverse(self, spectrogram: np.ndarray) -> np.ndarray:
        spectra = spectrogram.astype(np.complex64, copy=False).swapaxes(1, 2)
        hops = np.zeros((len(spectra), self.n_frames + self._hops_per_window, self.hop), np.float32)
        step = max(16, CHUNK_SAMPLES // self.n_fft)

        def overlap_add(first: int, last: int) -> None:
            for channel in range(first, last):
                for start in range(0, self.n_frames, step):
                    frames = scipy.fft.irfft(spectra[channel, start : start + step], self.n_fft)
                    frames *= self.synthesis
                    for k in range(self._hops_per_window):
                        part = frames[:, k * self.hop : (k + 1) * self.hop]
                        hops[channel, start + k : start + k + len(part), : part.shape[1]] += part

        split(overlap_add, len(spectra), spectra.nbytes)
        return hops.reshape(len(spectra), -1)[:, self.lead : self.lead + self.n_samples]
