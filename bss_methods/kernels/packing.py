"""Copies between blocks and plain rows, whose bins lie next to each other."""

import numpy as np

from bss_methods.kernels.jit import Loop, kernel
from bss_methods.kernels.processor import WIDTH

ROW_TILE = 16


@kernel
def copy_bins(n_parts: int, into_blocks: bool) -> Loop:
    """`rows` is (rows, floats), with real and imaginary parts in turn if `n_parts` is 2.

    `blocks` is (blocks, rows, `n_parts` · WIDTH). Bins from `n_bins` on stay as they are.
    """

    def loop(first: int, last: int, rows: np.ndarray, n_bins: int, blocks: np.ndarray) -> None:
        for tile in range(0, len(rows), ROW_TILE):
            for b in range(first, last):
                n_lanes = min(WIDTH, n_bins - b * WIDTH)
                for row in range(tile, min(tile + ROW_TILE, len(rows))):
                    plain, packed = rows[row, b * WIDTH * n_parts :], blocks[b, row]
                    for lane in range(n_lanes):
                        for part in range(n_parts):
                            if into_blocks:
                                packed[part * WIDTH + lane] = plain[lane * n_parts + part]
                            else:
                                plain[lane * n_parts + part] = packed[part * WIDTH + lane]

    return loop
