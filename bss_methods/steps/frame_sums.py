"""Sums over bins that a kernel gathers on its way through the blocks."""

from collections.abc import Callable

import numpy as np

from bss_methods.kernels import blocks, filtering
from bss_methods.steps.arrays import Packed
from bss_methods.threads import split

N_PARTS = 8  # each has a sum of its own, so that the number of threads changes no bit


class FrameSums:
    """For each source and frame of some packed signals, unless another `shape` is given."""

    def __init__(self, signals: Packed, shape: tuple[int, int] | None = None):
        self._n_blocks, self._n_bytes = len(signals), signals.nbytes
        self._parts = blocks.zeros(N_PARTS, *(shape or signals.shape[1:3]))
        self._ones = blocks.zeros(N_PARTS) + 1

    def gather(self, loop: Callable[..., None], *arguments: object) -> np.ndarray:
        """The sums of what `loop(first, last, *arguments, parts)` adds.

        It adds each block to the part that `part_of` names.
        """

        def add_parts(first: int, last: int) -> None:
            self._parts[first:last] = 0
            start, stop = self._n_blocks * first // N_PARTS, self._n_blocks * last // N_PARTS
            loop(start, stop, *arguments, self._parts)

        split(add_parts, N_PARTS, self._n_bytes)
        sums = np.empty(self._parts.shape[1:3], np.float32)
        filtering.sums_over_bins()(0, self._parts.shape[2], self._parts, self._ones, sums)
        return sums
