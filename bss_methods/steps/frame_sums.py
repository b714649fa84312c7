"""Sums over bins that a kernel gathers on its way through the blocks."""

from collections.abc import Callable

import numpy as np

from bss_methods.kernels import blocks, filtering
from bss_methods.steps.arrays import Packed
from bss_methods.threads import split

MOST_PARTS = 8  # each has a sum of its own, so that the number of threads changes no bit
SIZE_RATIO = 4  # there are fewer parts where they would pass a quarter of the signals' memory


class FrameSums:
    """`n_each` sums, side by side, for each source and each frame of some packed signals."""

    def __init__(self, signals: Packed, n_sources: int, n_each: int = 1):
        self._n_blocks, self._n_bytes = len(signals), signals.nbytes
        n_sums = signals.shape[2] * n_each
        affordable = signals.size // (SIZE_RATIO * n_sources * n_sums * blocks.WIDTH)
        self.n_parts = min(max(1, affordable), MOST_PARTS)
        self._parts = blocks.zeros(self.n_parts, n_sources, n_sums)
        self._ones = blocks.zeros(self.n_parts) + 1

    def gather(self, loop: Callable[..., None], *arguments: object) -> np.ndarray:
        """The (sources, frames · `n_each`) sums of what a kernel adds up.

        `loop(first, last, *arguments, parts)` adds each block to the part that `part_of` names.
        """

        def add_parts(first: int, last: int) -> None:
            self._parts[first:last] = 0
            start, stop = (self._n_blocks * part // self.n_parts for part in (first, last))
            loop(start, stop, *arguments, self._parts)

        split(add_parts, self.n_parts, self._n_bytes)
        sums = np.empty(self._parts.shape[1:3], np.float32)
        filtering.sums_over_bins()(0, self._parts.shape[2], self._parts, self._ones, sums)
        return sums
