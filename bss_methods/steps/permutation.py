"""Puts each bin's outputs in one order, from how their powers move in time.

Arrays are plain (bins, sources, frames). In an order (bins, sources), order[i, n] is the output of
bin i that belongs to source n. Power ratios as the cue are from Sawada et al., ISCAS 2007.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment

from bss_methods.errors import BSSError
from bss_methods.kernels.permutation import neighbour_scores
from bss_methods.steps.arrays import TINY, check_float32, check_plain
from bss_methods.steps.demixer import Demixer
from bss_methods.threads import by_slices, split

N_PASSES = 4
MATCH_WEIGHT = 4.0
MATCH_BINS, MATCH_OUTPUTS = 1024, 3072  # the lowest bins, which hold the energy and the harmonics
STRIP_BINS = 48  # compared with the higher ones at a time, to stay in cache
MATCH_GAP_HZ = 12.0  # closer bins look alike through leakage, whichever source they hold


def reordered(values: np.ndarray, order: np.ndarray) -> np.ndarray:
    return values[np.arange(len(values))[:, None], order]


def unchanged_order(values: np.ndarray) -> np.ndarray:
    return np.tile(np.arange(values.shape[1]), (len(values), 1))


def best_orders(scores: np.ndarray) -> np.ndarray:
    """For each (sources, outputs) matrix, the order with the highest total."""
    order = (scores - scores.mean(axis=1, keepdims=True)).argmax(axis=2)
    for i in np.flatnonzero((np.sort(order) != np.arange(order.shape[1])).any(axis=1)):
        order[i] = linear_sum_assignment(scores[i], maximize=True)[1]
    return order


def standardised(envelopes: np.ndarray) -> np.ndarray:
    """In place, so that dot products along time are correlations."""
    envelopes -= envelopes.mean(axis=2, keepdims=True)
    envelopes /= np.sqrt(np.vecdot(envelopes, envelopes))[:, :, None] + 1e-6
    return envelopes


def activity(power: np.ndarray) -> np.ndarray:
    """Each output's share of its bin's power, standardised."""
    shares = standardised(power / (power.sum(axis=1, keepdims=True) + TINY))
    shares -= shares.mean(axis=1, keepdims=True)
    return shares


def merged_order(features: np.ndarray) -> np.ndarray:
    """Join neighbouring bands, starting from single bins, the least doubtful joins first."""
    order, band_of = unchanged_order(features), np.arange(len(features))
    sums, widths, size = features, np.ones(len(features)), features.shape[1]
    while len(sums) > 1:
        scores = np.vecdot(sums[:-1, :, None], sums[1:, None])
        joins = best_orders(scores)
        scores = np.take_along_axis(scores, joins[:, None], axis=2)
        losses = scores.diagonal(axis1=1, axis2=2)[:, :, None] - scores
        swaps = (losses + losses.swapaxes(1, 2))[:, *np.triu_indices(size, 1)]
        certainty = swaps.min(axis=1) / (widths[:-1] * widths[1:])
        certainty[::2] += 1e-9  # among equals, as in silence, every other pair joins
        padded = np.pad(certainty, 1, constant_values=-np.inf)
        (lower,) = np.nonzero((certainty > padded[:-2]) & (certainty >= padded[2:]))
        turns, stays = unchanged_order(sums), np.ones(len(sums), bool)
        turns[lower + 1], stays[lower + 1] = joins[lower], False
        order = reordered(order, turns[band_of])
        places, uppers = np.cumsum(stays) - 1, sums[lower[:, None] + 1, joins[lower]]
        widths[lower] += widths[lower + 1]
        sums, widths, band_of = sums[stays], widths[stays], places[band_of]
        sums[places[lower]] += uppers
    return order


def _envelopes(power: np.ndarray) -> np.ndarray:
    return standardised(np.sqrt(np.sqrt(power / (power.mean(axis=2, keepdims=True) + TINY))))


class Matches:
    """Lets distant bins vote, by how closely their envelopes match, as a note's harmonics do.

    This still works in a bin that holds one source alone, where power ratios say nothing.
    """

    def __init__(self, power: np.ndarray, bin_hz: float, weight: float = MATCH_WEIGHT):
        size, self.weight = power.shape[1], weight
        power = power[: min(MATCH_BINS, MATCH_OUTPUTS // size)]
        level = power.mean(axis=2, keepdims=True) + TINY
        self.loudness = np.sqrt(level / level.sum(axis=1, keepdims=True))
        envelopes = by_slices(_envelopes, power, np.empty_like(power)).reshape(-1, power.shape[2])
        gap, n_rows = round(MATCH_GAP_HZ / bin_hz), STRIP_BINS * size
        self._strips: dict[int, np.ndarray] = {}  # rows of the likeness, from its diagonal on
        for start in range(0, len(envelopes), n_rows):
            likeness = envelopes[start : start + n_rows] @ envelopes[start:].T
            np.maximum(likeness, 1e-3, out=likeness)
            for _ in range(3):  # the eighth power, so that only close matches count
                likeness *= likeness
            pairs = likeness.reshape(len(likeness) // size, size, -1, size)
            for i in range(len(pairs)):
                pairs[i, :, max(0, i - gap) : i + gap + 1] = 0
            self._strips[start] = likeness

    def _votes(self, voters: np.ndarray) -> np.ndarray:
        """The symmetric likeness times (outputs, sources) voters."""
        votes = np.zeros_like(voters)
        for start, strip in self._strips.items():
            stop = start + len(strip)
            votes[start:stop] += strip @ voters[start:]
            votes[stop:] += strip[:, len(strip) :].T @ voters[start:stop]
        return votes

    def scores(self, order: np.ndarray) -> np.ndarray:
        n_bins, size, _ = self.loudness.shape
        voters = (order[:n_bins, None] == np.arange(size)[:, None]) * self.loudness
        voters /= voters.sum(axis=(0, 1)) + TINY
        votes = self._votes(voters.reshape(-1, size)).reshape(n_bins, size, size) + 1e-12
        return (votes / votes.sum(axis=2, keepdims=True) * self.loudness).swapaxes(1, 2)


def _sweep(first: int, last: int, features: np.ndarray, order: np.ndarray, out: np.ndarray) -> None:
    """Sweep 0 goes up through the bins, and sweep 1 down."""
    spans = (0, len(order)), (len(order) - 1, -1)
    for sweep in range(first, last):
        neighbour_scores()(*spans[sweep], features, order, out[sweep])


def refined_order(features: np.ndarray, order: np.ndarray, matches: Matches | None) -> np.ndarray:
    """Give each bin the order that its neighbours and its matches favour."""
    check_plain("features", features, "f", bins=None, sources=None, frames=None)
    check_float32("features", features, features.shape)
    check_plain("order", order, "i", bins=len(features), sources=features.shape[1])
    if order.min() < 0 or order.max() >= order.shape[1]:
        raise BSSError(f"order should number the outputs from 0 to {order.shape[1] - 1}")
    for _ in range(N_PASSES):
        both_ways = np.zeros((2, *order.shape, order.shape[1]), np.float32)
        split(_sweep, 2, 4 * features.nbytes, features, order, both_ways)
        scores = both_ways.sum(axis=0)
        if matches:
            scores[: len(matches.loudness)] += matches.weight * matches.scores(order)
        order = best_orders(scores)
    return order


def aligned_order(power: np.ndarray, bin_hz: float, merge: bool, match_weight: float) -> np.ndarray:
    """The order for the outputs' float32 powers at the microphones; see `align`."""
    if power.shape[1] == 1:
        return unchanged_order(power)
    features = by_slices(activity, power, np.empty_like(power))
    order = merged_order(features) if merge else unchanged_order(features)
    matches = Matches(power, bin_hz, match_weight) if match_weight else None
    return refined_order(features, order, matches)


def align(demixer: Demixer, bin_hz: float, *, merge: bool, match: bool = True) -> None:
    """Reorder the rows of W, so that each output holds the same source in every bin.

    Args:
        demixer: Its W is replaced.
        bin_hz: The spacing of the bins, in Hz.
        merge: Build the order from scratch, instead of refining the present one.
        match: Let distant bins vote too; see `Matches`.
    """
    order = aligned_order(demixer.image_powers(), bin_hz, merge, MATCH_WEIGHT if match else 0)
    demixer.set_matrices(reordered(demixer.matrices(), order))
