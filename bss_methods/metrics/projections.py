"""Energies of signals projected onto the first 512 delays of some references.

With L Lᵀ the Gram matrix of those delays and c their products with a signal, such an energy is
|L⁻¹c|². L is computed once for each set of references. Long signals are read a piece at a time.
"""

import math

import numpy as np
import scipy.fft
import scipy.linalg
from numpy.lib.stride_tricks import sliding_window_view

from bss_methods.audio.tracks import Tracks
from bss_methods.errors import BSSError

TAPS = 512
LIMIT_DB = 100.0
BLOCK, STRIDE = 4096, 4096 - TAPS  # correlations are summed over blocks that fit in cache
CHUNK = 16  # blocks transformed at a time
PIECE = 256 * STRIDE  # samples in memory at a time: nearly a minute at 16 kHz
LOADINGS = 1e-15, 4e-15, 1e-13, 1e-11, 1e-8


def decibels(wanted: np.ndarray, unwanted: np.ndarray) -> np.ndarray:
    ratio = np.maximum(wanted, 1e-30) / np.maximum(unwanted, 1e-30)
    return np.clip(10 * np.log10(ratio), -LIMIT_DB, LIMIT_DB)


class UnitEnergy:
    """Signals, each scaled to unit energy.

    Attributes:
        starts: The first sample of each piece.
        norms: Each signal's former Euclidean norm.
        loudest: The start of the piece in which the signals, taken together, sound most.
    """

    def __init__(self, tracks: Tracks, noun: str):
        self._tracks, self.starts = tracks, range(0, tracks.n_samples, PIECE)
        self.norms = tracks.peaks()
        if not self.norms.all():
            raise BSSError(f"{noun} {self.norms.argmin() + 1} is silent")
        self._start = -1
        pieces = (self.piece(start)[:, :-TAPS] for start in self.starts)
        energies = np.array([np.einsum("nt,nt->n", piece, piece) for piece in pieces])
        totals = energies.sum(axis=0)
        self.loudest = self.starts[np.sqrt(energies / totals).sum(axis=1).argmax()]
        self.norms = self.norms * np.sqrt(totals)
        self._piece *= totals[:, None] ** -0.5

    def __len__(self) -> int:
        return len(self._tracks)

    def piece(self, start: int) -> np.ndarray:
        """Whole strides, and `TAPS` samples more. The last one that was read is kept."""
        if start != self._start:
            length = min(PIECE, -(-(self._tracks.n_samples - start) // STRIDE) * STRIDE)
            self._start, self._piece = start, self._tracks.read(start, start + length + TAPS, float)
            self._piece *= 1 / self.norms[:, None]
        return self._piece


def _cholesky(gram: np.ndarray) -> np.ndarray:
    """Of a matrix in any shape, with the least loading that band-limited references need."""
    size = math.isqrt(gram.size)
    for loading in LOADINGS:
        matrix = gram.copy().reshape(size, size)
        matrix.flat[:: size + 1] += loading
        factor, failed = scipy.linalg.lapack.dpotrf(matrix.T, lower=1, clean=0, overwrite_a=1)
        if not failed:
            return np.asarray(factor)
    raise BSSError("the references are filtered copies of each other")


def explained(factor: np.ndarray, products: np.ndarray) -> np.ndarray:
    """(L⁻¹c)² for each row c: what each delay explains beyond those before it.

    One solve at a time is faster here than a blocked one.
    """
    return np.square([scipy.linalg.blas.dtrsv(factor, row, lower=True) for row in products])


class DelayedReferences:
    def __init__(self, references: UnitEnergy):
        self._references, self._start = references, -1
        products = self.correlate(references)[:, :, :TAPS]
        self.moments = products[:, :, 0]
        both_ways = np.concatenate([products[:, :, :0:-1], products.swapaxes(0, 1)], axis=2)
        self._toeplitz = sliding_window_view(both_ways[:, :, ::-1], TAPS, axis=2)[:, :, ::-1]

    def factor(self, first: int, last: int) -> np.ndarray:
        """L for the references from `first` up to `last`."""
        return _cholesky(self._toeplitz[first:last, first:last].transpose(0, 2, 1, 3))

    def _conjugate_spectra(self, start: int) -> np.ndarray:
        if start != self._start:
            strides = self._references.piece(start)[:, :-TAPS]
            self._spectra = scipy.fft.rfft(strides.reshape(len(strides), -1, STRIDE), BLOCK)
            np.conjugate(self._spectra, out=self._spectra)
            self._start = start
        return self._spectra

    def correlate(self, signals: UnitEnergy) -> np.ndarray:
        """Σ_t reference[t] signal[t + delay], as (signals, references, delays).

        Delays up to `TAPS` are exact. The others wrap around a block: the last is nearly delay -1.
        """
        sums = np.zeros((len(signals), len(self._references), BLOCK // 2 + 1), complex)
        for start in signals.starts:
            references = self._conjugate_spectra(start)
            windows = sliding_window_view(signals.piece(start), BLOCK, axis=1)[:, ::STRIDE]
            for first in range(0, windows.shape[1], CHUNK):
                for signal, signal_sums in zip(windows, sums, strict=True):
                    spectra = scipy.fft.rfft(signal[first : first + CHUNK])
                    signal_sums += (references[:, first : first + CHUNK] * spectra).sum(axis=1)
        return scipy.fft.irfft(sums)
