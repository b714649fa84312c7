"""One iteration of Ozerov and Févotte's EM, in a single pass over the signals."""

import numpy as np

from bss_methods.kernels.blocks import Blocks
from bss_methods.kernels.filtering import part_of
from bss_methods.kernels.jit import Loop, inline_with_constants, kernel
from bss_methods.kernels.lanes import (
    Lanes,
    abs2,
    at_least,
    complex_zero,
    conj,
    plus_product,
    real,
)
from bss_methods.kernels.linalg import dot, dot_frame, hermitian_row_times, invert_hermitian
from bss_methods.kernels.nmf import FLOOR, modelled_power
from bss_methods.kernels.views import (
    View,
    complex_cube,
    complex_matrix,
    complex_vector,
    complexes,
    prefetch,
    real_matrix,
    real_vector,
    reals,
    scalars,
)

FRAME_TILE = 16  # two short loops over these overlap better in the processor than one long loop
LEAST_GROWTH = -0.999  # of T or V, which stay positive but for rounding


@inline_with_constants
def maximise_mixing(r_xs: View, r_ss: View, a: View, n_channels: int, n_sources: int) -> None:
    """A = R_xs R_ss⁻¹."""
    inverse = complex_matrix(n_sources, n_sources)
    invert_hermitian(r_ss, inverse, n_sources)
    for m in range(n_channels):
        for n in range(n_sources):
            total = complex_zero()
            for k in range(n_sources):
                total += r_xs[m, k] * (inverse[k, n] if n <= k else conj(inverse[n, k]))
            a[m, n] = total


@inline_with_constants
def maximise_basis(
    gradient: View, t: View, v: View, used: Lanes, growth_of_v: View, n_frames: int, n_bases: int
) -> None:
    """t ← mean_j u/v, where u = t v + (t v)² G. Then u/(t v) - 1 is added to `growth_of_v`."""
    along_frames = real_vector(n_bases)
    for j in range(n_frames):
        for k in range(n_bases):
            along_frames[k] += gradient[j] * v[j, k]
    offsets, slopes = real_vector(n_bases), real_vector(n_bases)
    for k in range(n_bases):
        growth = at_least(t[k] * along_frames[k] * (1 / n_frames), LEAST_GROWTH)
        offsets[k], slopes[k] = used * growth / (1.0 + growth), used * t[k] / (1.0 + growth)
        t[k] = at_least(t[k] + t[k] * growth, FLOOR)
    for j in range(n_frames):
        for k in range(n_bases):
            growth_of_v[j * n_bases + k] += slopes[k] * v[j, k] * gradient[j] - offsets[k]


@kernel
def expectation(n_channels: int, n_sources: int, n_bases: int, wiener_only: bool) -> Loop:
    """The sources' posterior has covariance C = (A^H A/σ² + 1/R)⁻¹ and mean ŝ = C A^H x/σ².

    With `wiener_only`, `out` gets ŝ as the `microphone` hears it, plus an equal share of what is
    left of that one's signal. Otherwise A and T are updated, and V's growth is added to the parts
    of `sums`. `out` then has room, for each part, for the gradient G = (|ŝ|² + C - R)/R².
    """

    def loop(
        first: int,
        last: int,
        signals: Blocks,
        basis: Blocks,
        activation: np.ndarray,
        noise: float,
        microphone: Blocks,
        occupied: Blocks,
        mixing: Blocks,
        out: Blocks,
        sums: Blocks,
    ) -> None:
        adjoint, gram = complex_matrix(n_sources, n_channels), complex_matrix(n_sources, n_sources)
        precision = complex_matrix(n_sources, n_sources)
        posteriors = complex_cube(FRAME_TILE, n_sources, n_sources)
        matches, weights = complex_matrix(FRAME_TILE, n_sources), real_matrix(FRAME_TILE, n_sources)
        mean, paths = complex_vector(n_sources), complex_vector(n_sources)
        n_frames, v = signals.shape[2], scalars(activation)
        for b in range(first, last):
            x, a, t = complexes(signals)[b], complexes(mixing)[b], reals(basis)[b]
            next_x = complexes(signals)[min(b + 1, len(signals) - 1)]
            part = part_of(b, len(signals), len(sums))
            for n in range(n_sources):
                for m in range(n_channels):
                    adjoint[n, m] = conj(a[m, n]) * (1 / noise)
                paths[n] = dot_frame(complexes(microphone)[b], a, n, n_channels)
                for k in range(n_sources):
                    gram[n, k] = dot_frame(adjoint[n], a, k, n_channels)
            r_xs, r_ss = complex_matrix(n_channels, n_sources), complex_matrix(n_sources, n_sources)
            for start in range(0, n_frames, FRAME_TILE):
                stop = min(start + FRAME_TILE, n_frames)
                for j in range(start, stop):
                    for n in range(n_sources):
                        weights[j - start, n] = 1.0 / modelled_power(t[n], v[n, j], n_bases)
                for j in range(start, stop):
                    for n in range(n_sources):
                        matches[j - start, n] = dot_frame(adjoint[n], x, j, n_channels)
                        for k in range(n):
                            precision[n, k] = gram[n, k]
                        precision[n, n] = real(gram[n, n]) + weights[j - start, n]
                    invert_hermitian(precision, posteriors[j - start], n_sources)
                for j in range(start, stop):
                    posterior, weight = posteriors[j - start], weights[j - start]
                    for m in range(n_channels):
                        prefetch(next_x, (m, j))
                    for n in range(n_sources):
                        mean[n] = hermitian_row_times(posterior, n, matches[j - start], n_sources)
                    if wiener_only:
                        rest = dot_frame(complexes(microphone)[b], x, j, n_channels)
                        rest -= dot(paths, mean, n_sources)
                        for n in range(n_sources):
                            complexes(out)[b, n, j] = paths[n] * mean[n] + rest * (1 / n_sources)
                        continue
                    for n in range(n_sources):
                        power = abs2(mean[n]) + real(posterior[n, n])
                        reals(out)[part, n, j] = (power * weight[n] - 1.0) * weight[n]
                        r_ss[n, n] += power
                        for k in range(n):
                            r_ss[n, k] += plus_product(posterior[n, k], mean[n], conj(mean[k]))
                        for m in range(n_channels):
                            r_xs[m, n] = plus_product(r_xs[m, n], x[m, j], conj(mean[n]))
            if not wiener_only:
                maximise_mixing(r_xs, r_ss, a, n_channels, n_sources)
                for n in range(n_sources):
                    gradient, growth = reals(out)[part, n], reals(sums)[part, n]
                    used = reals(occupied)[b]
                    maximise_basis(gradient, t[n], v[n], used, growth, n_frames, n_bases)

    return loop
