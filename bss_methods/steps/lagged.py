"""Linear filters that span several frames, fitted by weighted least squares in each bin."""

from collections.abc import Sequence

import numpy as np

from bss_methods.errors import BSSError
from bss_methods.kernels import blocks, lagged
from bss_methods.steps.arrays import Packed, check_float32, check_signals, mean_over_frames
from bss_methods.threads import split

LOADING = 1e-5  # added to a covariance's diagonal, as a share of its mean
FRAMES_PER_TAP = 5


def affordable(lags: Sequence[int], signals: Packed) -> Sequence[int]:
    """The first lags, and at least one: as many as the frames of packed signals can determine."""
    return lags[: max(1, signals.shape[2] // (FRAMES_PER_TAP * signals.shape[1]))]


class Lagged:
    """The vector z_j that stacks packed signals x at the frames j - l, for each of the `lags` l.

    Frames outside the recording are zero. Filters are packed (blocks, outputs, `size`) rows g, with
    y = g z. Weights are packed (blocks, frames, lanes) values φ, where one block may stand for all.

    Raises:
        BSSError: Here and in every method, for an array of the wrong shape, type or layout.
    """

    def __init__(self, signals: Packed, lags: Sequence[int] = (0,)):
        check_signals("signals", signals)
        if not len(lags):
            raise BSSError("lags should not be empty")
        self.n_blocks, n_channels, self.n_frames = signals.shape[:3]
        lead, trail = max(0, *lags), -min(0, *lags)
        length = lead + self.n_frames + trail
        if lead or trail:
            padded = blocks.zeros(self.n_blocks, n_channels, length, 2)
            padded[:, :, lead : lead + self.n_frames] = signals
            signals = padded
        self.samples = signals.reshape(self.n_blocks, -1, 2, blocks.WIDTH)
        self.taps = np.array([m * length + lead - lag for lag in lags for m in range(n_channels)])
        self.size = len(self.taps)

    def _products(self, left: Lagged, weights: Packed | None) -> Packed:
        if weights is None:
            weights = np.ones((1, self.n_frames, blocks.WIDTH), np.float32)
        weights = np.multiply(weights, np.float32(1 / self.n_frames), order="C")
        shapes = [(count, self.n_frames, blocks.WIDTH) for count in (self.n_blocks, 1)]
        check_float32("weights", weights, *shapes)
        if (left.n_blocks, left.n_frames) != (self.n_blocks, self.n_frames):
            raise BSSError("the targets should have as many bins and frames as the signals")
        out = blocks.zeros(self.n_blocks, left.size, self.size, 2)
        arrays = left.samples, left.taps, self.samples, self.taps, weights, left is self, out
        split(lagged.weighted_products(), self.n_blocks, self.size * self.samples.nbytes, *arrays)
        return out

    def covariance(self, weights: Packed, noise: float = 0) -> Packed:
        """U = mean_j φ_j (z_j z_j^H + noise I). Only its lower triangle is right."""
        covariance = self._products(self, weights)
        if noise:
            diagonal = np.einsum("bkkl->bkl", covariance[..., 0, :])
            diagonal += noise * mean_over_frames(weights)
        return covariance

    def times_precision(self, rows: Packed, weights: Packed | None = None) -> Packed:
        """r U⁻¹ for each of the rows r."""
        rows = self._checked(rows).copy()
        covariance = self._products(self, weights)
        split(lagged.times_precision(), self.n_blocks, covariance.nbytes, covariance, LOADING, rows)
        return rows

    def predictor(self, targets: Packed, weights: Packed | None = None) -> Packed:
        """The filters that minimise Σ_j φ_j |t_j - g z_j|², for each of the packed targets t."""
        return self.times_precision(self._products(Lagged(targets), weights), weights)

    def _checked(self, filters: Packed) -> Packed:
        check_signals("filters", filters, self.size)
        check_float32("filters", filters, (self.n_blocks, *filters.shape[1:]))
        return filters

    def filter(self, filters: Packed) -> Packed:
        """G z, as packed signals."""
        out = blocks.zeros(self.n_blocks, self._checked(filters).shape[1], self.n_frames, 2)
        arrays = filters, self.samples, self.taps, 0.0, out
        split(lagged.filtered(False), self.n_blocks, self.samples.nbytes, *arrays)
        return out

    def filtered_power(self, filters: Packed, noise: float) -> Packed:
        """|g z|² + noise |g|², as packed powers."""
        out = blocks.zeros(self.n_blocks, self._checked(filters).shape[1], self.n_frames)
        arrays = filters, self.samples, self.taps, float(noise), out
        split(lagged.filtered(True), self.n_blocks, self.samples.nbytes, *arrays)
        return out
