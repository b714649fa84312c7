"""Finds the time at which a talker changes seat.

Where a separated source dominates a bin, the microphones' signals show its path through the room.
A move is a time before and after which those paths differ by more than their usual scatter.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from bss_methods.recordings.matching import low_spectra
from bss_methods.recordings.spectra import TINY, half_overlapping
from bss_methods.steps.whitening import covariances, filtered, symmetric_whitening

WINDOW_SECONDS, LOWEST_HZ, STEP_FRAMES = 0.128, 250, 2
LEAST_SECONDS = 4.0  # at one seat
DOMINANT, LOUD = 0.8, 0.3  # a source's share of a bin's power; that power over its mean in time
ABOVE_NOISE, NOISE_QUANTILE = 10.0, 0.1  # that power over the bin's quiet frames'
ACTIVE, PEAK_QUANTILE = 0.05, 0.99  # a frame's power over the source's peak: less may be a residue
LEAST_FRAMES, LEAST_BINS = 5, 0.2  # on either side in a bin; the share of bins that have them
CHANCE = 1.5  # how much more than independent frames the overlapping ones scatter a mean
MOVED_ABOVE, CAP = 0.15, 2.0  # a path's squared change over its scatter: the mean, and each bin's


def _paths(directions: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The mean of the counted directions in each bin, as unit vectors: (channels, bins)."""
    return np.linalg.eigh(covariances(directions * counts))[1][:, :, -1].T.astype(np.complex64)


def _changes(directions: np.ndarray, counts: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each start but the first, how much the counted directions before and after it differ."""
    path, directions = _paths(directions, counts)[:, :, None], directions * counts
    along = np.sum(path.conj() * directions, axis=0)
    deviations = (directions - path * along) * along.conj()
    sums = np.add.reduceat(deviations, starts, axis=2).cumsum(axis=2)
    totals = np.add.reduceat(counts, starts, axis=1, dtype=int).cumsum(axis=1)
    n_before, n_after = np.maximum([totals[:, :-1], totals[:, -1:] - totals[:, :-1]], 1)
    steps = sums[:, :, :-1] / n_before - (sums[:, :, -1:] - sums[:, :, :-1]) / n_after
    scatter = np.sum(np.abs(deviations) ** 2, axis=(0, 2))[:, None] / (n_before + n_after) + 1e-4
    changes = np.sum(np.abs(steps) ** 2, axis=0) / scatter - CHANCE * (1 / n_before + 1 / n_after)
    is_known = np.minimum(n_before, n_after) >= LEAST_FRAMES
    n_known = np.maximum(is_known.sum(axis=0), LEAST_BINS * len(is_known))
    return np.sum(np.minimum(changes, CAP) * is_known, axis=0) / n_known


def _observed(
    signals: np.ndarray, sources: np.ndarray, rate: float, shows_seat: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, int]:
    """The whitened signals' directions, where each source counts, and the hop.

    `shows_seat` is for reminders at the start of the signals: see `Reminders.shows_seat`.
    """
    stft = half_overlapping(WINDOW_SECONDS, rate, signals.shape[1])
    band = slice(None), slice(round(LOWEST_HZ / stft.bin_hz), None, 2)
    x, powers = low_spectra(signals, stft)[band], np.abs(low_spectra(sources, stft)[band]) ** 2
    heard = np.sum(np.abs(x) ** 2, axis=0)
    is_sound = heard > ABOVE_NOISE * np.quantile(heard, NOISE_QUANTILE, axis=1, keepdims=True)
    covariance = covariances(x)
    covariance += 1e-3 * np.trace(covariance, axis1=1, axis2=2)[:, None, None] * np.eye(len(x))
    x = filtered(symmetric_whitening(covariance)[0], x)
    x /= np.linalg.norm(x, axis=0) + TINY
    counts = is_sound & (powers > DOMINANT * powers.sum(axis=0))
    counts &= powers > LOUD * powers.mean(axis=2, keepdims=True)
    levels = powers.sum(axis=1, keepdims=True)
    counts &= levels > ACTIVE * np.quantile(levels, PEAK_QUANTILE, axis=2, keepdims=True)
    counts &= levels > ACTIVE * levels.sum(axis=0)
    if shows_seat is not None:
        at_frames = shows_seat[:, None, :: stft.hop]
        counts[:, :, : at_frames.shape[2]] &= at_frames
    return x, counts, stft.hop


def path_changes(
    signals: np.ndarray, sources: np.ndarray, rate: float, shows_seat: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Candidate samples, and for each source how much its paths before and after each differ."""
    x, counts, hop = _observed(signals, sources, rate, shows_seat)
    starts = np.arange(0, x.shape[2], STEP_FRAMES)
    return starts[1:] * hop, np.array([_changes(x, own, starts) for own in counts])


def find_move(signals: np.ndarray, sources: np.ndarray, rate: float) -> int | None:
    """The sample of the clearest one that leaves `LEAST_SECONDS` on either side."""
    margin = LEAST_SECONDS * rate
    if signals.shape[1] < 3 * margin:
        return None
    samples, changes = path_changes(signals, sources, rate)
    most = changes.max(axis=0) * (samples >= margin) * (samples <= signals.shape[1] - margin)
    return int(samples[most.argmax()]) if most.max() > MOVED_ABOVE else None


def movers(
    signals: np.ndarray, sources: np.ndarray, rate: float, shows_seat: np.ndarray
) -> list[int]:
    """The sources that are at another seat after the reminders than in them."""
    samples, changes = path_changes(signals, sources, rate, shows_seat)
    at_their_end = changes[:, np.abs(samples - shows_seat.shape[1]).argmin()]
    return np.flatnonzero(at_their_end > MOVED_ABOVE).tolist()


def nearest_order(
    signals: np.ndarray, sources: np.ndarray, rate: float, shows_seat: np.ndarray
) -> np.ndarray:
    """The order that takes the outputs after the reminders nearest to the seats in them."""
    x, counts, hop = _observed(signals, sources, rate, shows_seat)
    is_before = np.arange(x.shape[2]) <= shows_seat.shape[1] // hop
    before, after = (
        np.array([_paths(x, own) * own.any(axis=1) for own in counts & side])
        for side in (is_before, ~is_before)
    )
    likeness = np.abs(np.einsum("kmi,nmi->kni", before.conj(), after)) ** 2
    means = likeness.sum(axis=2) / np.maximum(np.count_nonzero(likeness, axis=2), 1)
    return linear_sum_assignment(means, maximize=True)[1]
