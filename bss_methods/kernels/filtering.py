"""Kernels that apply a matrix to every frame, or go through packed powers."""

import numpy as np

from bss_methods.kernels.blocks import Blocks
from bss_methods.kernels.jit import Loop, inline, kernel
from bss_methods.kernels.lanes import inverse_sqrt, lane_sum
from bss_methods.kernels.linalg import dot, solve
from bss_methods.kernels.views import complex_matrix, complex_vector, complexes, real_vector, reals

SUM_TILE = 256  # frames


@inline
def part_of(block: int, n_blocks: int, n_parts: int) -> int:
    """Part p begins at block ⌊p `n_blocks`/`n_parts`⌋."""
    return ((block + 1) * n_parts - 1) // n_blocks


@kernel
def filtered(size: int) -> Loop:
    """y = W x. `out` may be `signals`."""

    def loop(first: int, last: int, matrix: Blocks, signals: Blocks, out: Blocks) -> None:
        frame = complex_vector(size)
        for b in range(first, last):
            w, x, y = complexes(matrix)[b], complexes(signals)[b], complexes(out)[b]
            for j in range(signals.shape[2]):
                for m in range(size):
                    frame[m] = x[m, j]
                for n in range(size):
                    y[n, j] = dot(w[n], frame, size)

    return loop


@kernel
def times_inverse(size: int) -> Loop:
    """A row vector times W⁻¹."""

    def loop(first: int, last: int, vector: Blocks, matrix: Blocks, out: Blocks) -> None:
        transposed, row = complex_matrix(size, size), complex_matrix(1, size)
        for b in range(first, last):
            for n in range(size):
                row[0, n] = complexes(vector)[b, n]
                for m in range(size):
                    transposed[m, n] = complexes(matrix)[b, n, m]
            solve(transposed, row, 1, size)
            for n in range(size):
                complexes(out)[b, n] = row[0, n]

    return loop


@kernel
def sums_over_bins() -> Loop:
    """Weighted sums as (sources, frames). `first` and `last` count frames, not blocks."""

    def loop(first: int, last: int, values: Blocks, weights: Blocks, out: np.ndarray) -> None:
        for n in range(values.shape[1]):
            for start in range(first, last, SUM_TILE):
                count, sums = min(SUM_TILE, last - start), real_vector(SUM_TILE)
                for b in range(len(values)):
                    weight, row = reals(weights)[b], reals(values)[b, n]
                    for j in range(count):
                        sums[j] += weight * row[start + j]
                for j in range(count):
                    out[n, start + j] = lane_sum(sums[j])

    return loop


@kernel
def inverse_roots() -> Loop:
    """In place, on (blocks, rows) positive values."""

    def loop(first: int, last: int, values: Blocks) -> None:
        for b in range(first, last):
            for row in range(values.shape[1]):
                reals(values)[b, row] = inverse_sqrt(reals(values)[b, row])

    return loop
