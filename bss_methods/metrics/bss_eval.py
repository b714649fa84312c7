"""BSS Eval v3 (`bss_eval_sources`; Vincent et al., TASLP 2006) and SI-SDR (Le Roux et al., 2019).

The three ratios need only the energies of an estimate's projections onto the references' first 512
delays. Scores are clipped to ±100 dB.
"""

from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from bss_methods.audio import signals
from bss_methods.audio.tracks import Tracks
from bss_methods.errors import BSSError
from bss_methods.metrics.projections import TAPS as TAPS
from bss_methods.metrics.projections import DelayedReferences, UnitEnergy, decibels, explained

VARIANT = f"BSS Eval v3 (bss_eval_sources, {TAPS} taps)"
METRICS = {"sdr": "SDR", "sir": "SIR", "sar": "SAR", "si_sdr": "SI-SDR"}  # field: label
CLEAR_CORRELATION = 0.75  # a peak this high among the forgiven lags ends the search for the lag


@dataclass(frozen=True)
class Ratios:
    """In dB, one entry for each reference. Reference k was matched with estimate permutation[k]."""

    sdr: np.ndarray
    sir: np.ndarray
    sar: np.ndarray
    permutation: np.ndarray
    si_sdr: np.ndarray


@dataclass(frozen=True)
class Scores(Ratios):
    """`lag` is the samples by which each reference's estimate is late. 0 to 511 are forgiven."""

    lag: np.ndarray


def search_lags(references: np.ndarray, estimates: np.ndarray) -> np.ndarray:
    """Where each reference's correlation with an estimate peaks, among all possible lags."""
    length = scipy.fft.next_fast_len(2 * references.shape[1], real=True)
    spectra = scipy.fft.rfft(estimates.astype(np.float32), length)
    peaks, lags = np.empty((2, len(references), len(estimates)))
    for k, reference in enumerate(references.astype(np.float32)):
        products = abs(scipy.fft.irfft(spectra * scipy.fft.rfft(reference, length).conj(), length))
        peaks[k], lags[k] = products.max(axis=1), products.argmax(axis=1)
    chosen = lags[linear_sum_assignment(peaks, maximize=True)].astype(int)
    return np.where(chosen > length // 2, chosen - length, chosen)


def _as_tracks(values: ArrayLike | Tracks, what: str) -> Tracks:
    return values if isinstance(values, Tracks) else Tracks.of(signals.as_signals(values, what))


class Scorer:
    """Scores any number of estimates against one (sources, samples) set of references."""

    def __init__(self, references: ArrayLike | Tracks):
        tracks = _as_tracks(references, "references")
        if not isinstance(references, Tracks):  # the caller may go on to change the array
            tracks = Tracks.of(np.array(tracks.channels))
        self.shape, self._references = tracks.shape, UnitEnergy(tracks, "reference")
        self._delayed = delayed = DelayedReferences(self._references)
        signals.check_distinct(delayed.moments, "reference")
        self._joint = delayed.factor(0, len(tracks))
        self._own = {k: delayed.factor(k, k + 1) for k in range(1, len(tracks))}

    def _scaled(self, estimates: ArrayLike | Tracks) -> UnitEnergy:
        values = _as_tracks(estimates, "estimates")
        if values.shape != self.shape:
            raise BSSError(f"estimates have shape {values.shape}, but references have {self.shape}")
        return UnitEnergy(values, "estimate")

    def _ratios(self, correlations: np.ndarray) -> Ratios:
        products = correlations[:, :, :TAPS]
        jointly = explained(self._joint, products.reshape(len(products), -1))
        alone = [explained(own, products[:, k]) for k, own in self._own.items()]
        in_all, in_own = jointly.sum(axis=1), np.sum([jointly[:, :TAPS], *alone], axis=2)
        sir = decibels(in_own, in_all - in_own)
        rows, order = linear_sum_assignment(sir, maximize=True)
        target, undelayed = in_own[rows, order], products[order, rows, 0] ** 2
        return Ratios(
            sdr=decibels(target, 1 - target),
            sir=sir[rows, order],
            sar=decibels(in_all, 1 - in_all)[order],
            permutation=order,
            si_sdr=decibels(undelayed, 1 - undelayed),
        )

    def ratios(self, estimates: ArrayLike) -> Ratios:
        """The scores without the lag, which takes a longer search when estimates are poor."""
        return self._ratios(self._delayed.correlate(self._scaled(estimates)))

    def __call__(self, estimates: ArrayLike | Tracks) -> Scores:
        """Score (sources, samples) estimates in any order. A silent one raises `BSSError`."""
        scaled = self._scaled(estimates)
        correlations = self._delayed.correlate(scaled)
        ratios = self._ratios(correlations)
        matched = abs(correlations[ratios.permutation, range(len(scaled))])
        lag = matched.argmax(axis=1)
        if lag.max() >= TAPS or matched.max(axis=1).min() < CLEAR_CORRELATION:
            start = self._references.loudest
            lag = search_lags(self._references.piece(start), scaled.piece(start))
        return Scores(**vars(ratios), lag=lag)
