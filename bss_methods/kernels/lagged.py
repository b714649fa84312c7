"""Kernels on a vector z that stacks several frames of several channels.

A block's channels lie end to end, with zeros between them, so entry k of z in frame j is at
`taps[k] + j`. Sizes are given at run time, because each use has its own.
"""

import numpy as np

from bss_methods.kernels.blocks import Blocks
from bss_methods.kernels.jit import Loop, kernel
from bss_methods.kernels.lanes import (
    abs2,
    at_least,
    complex_zero,
    conj,
    plus_product,
    real,
    sqrt,
)
from bss_methods.kernels.linalg import TINY, dot_conj, factorise, solve_row, trace
from bss_methods.kernels.processor import N_REGISTERS
from bss_methods.kernels.views import complex_matrix, complex_vector, complexes, reals

FRAME_TILE = 64  # frames summed at a time: they stay in cache, and long sums stay accurate
ROW_TILE, COLUMN_TILE = 2, N_REGISTERS // 8  # complex sums held in registers
OUTPUT_TILE = 4  # frames filtered side by side
ROUNDING = 2e-6  # of a covariance's diagonal: with less, float32 can leave it indefinite


@kernel
def weighted_products() -> Loop:
    """Adds Σ_j φ_j a_j z_j^H to `out`. With `lower`, only the lower triangle is right."""

    def loop(
        first: int,
        last: int,
        left: Blocks,
        left_taps: np.ndarray,
        right: Blocks,
        taps: np.ndarray,
        weights: Blocks,
        lower: bool,
        out: Blocks,
    ) -> None:
        n_frames, weighted = weights.shape[1], complex_matrix(FRAME_TILE, ROW_TILE)
        n_rows = len(left_taps)
        for b in range(first, last):
            a, z, phi = complexes(left)[b], complexes(right)[b], reals(weights)[b % len(weights)]
            products = complexes(out)[b]
            for start in range(0, n_frames, FRAME_TILE):
                count = min(FRAME_TILE, n_frames - start)
                for row in range(0, n_rows, ROW_TILE):
                    for i in range(ROW_TILE):
                        tap = left_taps[min(row + i, n_rows - 1)] + start
                        for j in range(count):
                            weighted[j, i] = phi[start + j] * a[tap + j]
                    n_columns = min(row + ROW_TILE, n_rows) if lower else len(taps)
                    for column in range(0, n_columns, COLUMN_TILE):
                        sums = complex_matrix(ROW_TILE, COLUMN_TILE)
                        for j in range(count):
                            for k in range(COLUMN_TILE):
                                value = conj(z[taps[min(column + k, n_columns - 1)] + start + j])
                                for i in range(ROW_TILE):
                                    sums[i, k] = plus_product(sums[i, k], weighted[j, i], value)
                        for i in range(ROW_TILE):
                            for k in range(COLUMN_TILE):
                                if row + i < n_rows and column + k < n_columns:
                                    products[row + i, column + k] += sums[i, k]

    return loop


@kernel
def times_precision() -> Loop:
    """Rows r become r (U + loading · mean diagonal)⁻¹. The covariances U are overwritten."""

    def loop(first: int, last: int, covariances: Blocks, loading: float, rows: Blocks) -> None:
        size = covariances.shape[1]
        for b in range(first, last):
            u = complexes(covariances)[b]
            load = trace(u, size) * (loading / size)
            for k in range(size):
                u[k, k] += load
            factorise(u, u, size)
            for n in range(rows.shape[1]):
                solve_row(u, complexes(rows)[b, n], size)

    return loop


@kernel
def filtered(power_only: bool) -> Loop:
    """y = G z, or with `power_only` |y|² + noise |g|²."""

    def loop(
        first: int,
        last: int,
        filters: Blocks,
        signals: Blocks,
        taps: np.ndarray,
        noise: float,
        out: Blocks,
    ) -> None:
        n_frames = out.shape[2]
        for b in range(first, last):
            for start in range(0, n_frames, FRAME_TILE):
                for n in range(out.shape[1]):
                    g, z = complexes(filters)[b, n], complexes(signals)[b]
                    floor = noise * real(dot_conj(g, g, len(taps)))
                    for j in range(start, min(start + FRAME_TILE, n_frames), OUTPUT_TILE):
                        y = complex_vector(OUTPUT_TILE)
                        for k in range(len(taps)):
                            for i in range(OUTPUT_TILE):
                                frame = min(j + i, n_frames - 1)
                                y[i] = plus_product(y[i], g[k], z[taps[k] + frame])
                        for i in range(OUTPUT_TILE):
                            if power_only:
                                reals(out)[b, n, min(j + i, n_frames - 1)] = abs2(y[i]) + floor
                            else:
                                complexes(out)[b, n, min(j + i, n_frames - 1)] = y[i]

    return loop


@kernel
def paths(n_sources: int) -> Loop:
    """Row n of `out` starts with a_n^H, where A = W⁺ and W is the filters' part for lag 0."""

    def loop(first: int, last: int, filters: Blocks, n_channels: int, out: Blocks) -> None:
        gram = complex_matrix(n_sources, n_sources)
        for b in range(first, last):
            w, adjoint = complexes(filters)[b], complexes(out)[b]
            for n in range(n_sources):
                for k in range(n + 1):
                    gram[n, k] = dot_conj(w[n], w[k], n_channels)
            factorise(gram, gram, n_sources)
            for n in range(n_sources):
                mixing = complex_vector(n_sources)
                mixing[n] = 1.0
                solve_row(gram, mixing, n_sources)
                for m in range(n_channels):
                    total = complex_zero()
                    for k in range(n_sources):
                        total += mixing[k] * w[k, m]
                    adjoint[n, m] = total

    return loop


@kernel
def projected_row() -> Loop:
    """Row n of the filters becomes a^H U⁻¹, scaled to g U g^H = 1. U is overwritten."""

    def loop(
        first: int, last: int, covariances: Blocks, adjoints: Blocks, n: int, filters: Blocks
    ) -> None:
        size = filters.shape[2]
        for b in range(first, last):
            u, a, g = complexes(covariances)[b], complexes(adjoints)[b, n], complexes(filters)[b, n]
            for k in range(size):
                g[k] = a[k]
                u[k, k] += ROUNDING * real(u[k, k])
            factorise(u, u, size)
            solve_row(u, g, size)
            scale = 1.0 / sqrt(at_least(real(dot_conj(g, a, size)), TINY))
            for k in range(size):
                g[k] *= scale

    return loop
