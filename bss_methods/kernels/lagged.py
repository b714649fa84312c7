"""Kernels on a vector z that stacks several frames of several channels.

A block's channels lie end to end, with zeros between them, so entry k of z in frame j is at
`taps[k] + j`. Sizes are given at run time, because each use has its own.
"""

import numpy as np

from bss_methods.kernels.blocks import Blocks
from bss_methods.kernels.jit import Loop, inline, kernel
from bss_methods.kernels.lanes import Lanes, abs2, at_least, complex_zero, conj, real, sqrt
from bss_methods.kernels.linalg import TINY, dot_conj, factorise, solve_row, trace
from bss_methods.kernels.views import View, complex_matrix, complex_vector, complexes, reals

FRAME_TILE = 32  # frames summed at a time: they stay in cache, and long sums stay accurate
TAP_TILE = 4  # sums held in registers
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
        n_frames, weighted = weights.shape[1], complex_vector(FRAME_TILE)
        for b in range(first, last):
            a, z, phi = complexes(left)[b], complexes(right)[b], reals(weights)[b % len(weights)]
            for start in range(0, n_frames, FRAME_TILE):
                count = min(FRAME_TILE, n_frames - start)
                for row in range(len(left_taps)):
                    for j in range(count):
                        weighted[j] = phi[start + j] * a[left_taps[row] + start + j]
                    n_columns, products = row + 1 if lower else len(taps), complexes(out)[b, row]
                    for column in range(0, n_columns, TAP_TILE):
                        sums = complex_vector(TAP_TILE)
                        for j in range(count):
                            for k in range(TAP_TILE):
                                tap = taps[min(column + k, n_columns - 1)]
                                sums[k] += weighted[j] * conj(z[tap + start + j])
                        for k in range(TAP_TILE):
                            if column + k < n_columns:
                                products[column + k] += sums[k]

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


@inline
def response(row: View, signals: View, taps: np.ndarray, frame: int) -> Lanes:
    """g z, in one frame."""
    total = complex_zero()
    for k in range(len(taps)):
        total += row[k] * signals[taps[k] + frame]
    return total


@kernel
def filtered() -> Loop:
    """y = G z."""

    def loop(
        first: int, last: int, filters: Blocks, signals: Blocks, taps: np.ndarray, out: Blocks
    ) -> None:
        for b in range(first, last):
            g, z, y = complexes(filters)[b], complexes(signals)[b], complexes(out)[b]
            for j in range(out.shape[2]):
                for n in range(out.shape[1]):
                    y[n, j] = response(g[n], z, taps, j)

    return loop


@kernel
def filtered_power() -> Loop:
    """|g z|² + noise |g|²."""

    def loop(
        first: int,
        last: int,
        filters: Blocks,
        signals: Blocks,
        taps: np.ndarray,
        noise: float,
        out: Blocks,
    ) -> None:
        for b in range(first, last):
            for n in range(out.shape[1]):
                g, z = complexes(filters)[b, n], complexes(signals)[b]
                floor = noise * real(dot_conj(g, g, len(taps)))
                for j in range(out.shape[2]):
                    reals(out)[b, n, j] = abs2(response(g, z, taps, j)) + floor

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
