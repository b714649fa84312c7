"""HVA's mask (Yatabe and Kitamura, TASLP 2021), a few frames at a time to stay in cache."""

import numpy as np
import scipy.fft

from bss_methods.simd.blocks import Blocks
from bss_methods.threads import split

CHUNK_CELLS = 65_536


def _shrink(cepstrum: np.ndarray, full_gain_at: float, n_shrink: int) -> None:
    """Cosine shrinkage, in place: g ← (1 - cos πg)/2, from g = min(1, |c|/threshold)."""
    angle = np.abs(cepstrum)
    angle *= np.pi / full_gain_at
    np.minimum(angle, np.pi, out=angle)
    for _ in range(n_shrink):
        np.subtract(1, np.cos(angle, out=angle), out=angle)
        angle *= np.pi / 2
    cepstrum *= angle * (1 / np.pi)


def harmonic_mask(
    power: Blocks, n_bins: int, floor: float, threshold: float, n_shrink: int
) -> Blocks:
    """Overwrite |z|² with (v / Σ v)^(1/N), where v is the power that the strong cepstra explain."""
    n_blocks, size, n_frames, width = power.shape
    n_fft = 1 << (n_bins - 1).bit_length()
    step = max(4, CHUNK_CELLS // (size * n_fft))

    def mask_frames(first: int, last: int) -> None:
        padded = np.zeros((size, step, n_fft), np.float32)
        for start in range(first * step, last * step, step):
            chunk = power[:, :, start : start + step].transpose(1, 2, 0, 3)
            spectra = np.sqrt(chunk, order="C").reshape(size, -1, n_blocks * width)
            spectra += floor
            level, used = np.log(spectra, out=spectra)[..., :n_bins], padded[:, : chunk.shape[1]]
            mean = level.mean(axis=-1, keepdims=True)
            np.subtract(level, mean, out=used[..., :n_bins])
            cepstrum = scipy.fft.rfft(used)
            _shrink(cepstrum, 2 * threshold * n_bins, n_shrink)
            np.add(scipy.fft.irfft(cepstrum, n_fft)[..., :n_bins], mean, out=level)
            spectra *= 2  # log v
            spectra -= np.log(np.exp(spectra).sum(axis=0))
            spectra *= 1 / size
            chunk[:] = np.exp(spectra, out=spectra).reshape(chunk.shape)

    split(mask_frames, -(-n_frames // step), 8 * power.nbytes)
    return power
