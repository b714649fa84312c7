"""The expectation step of Ozerov and Févotte's EM, fused with the update of A."""

from bss_methods.kernels.blocks import Blocks
from bss_methods.kernels.jit import Loop, kernel
from bss_methods.kernels.lanes import abs2, complex_zero, conj, plus_product, real
from bss_methods.kernels.linalg import dot, dot_frame, hermitian_row_times, invert_hermitian
from bss_methods.kernels.views import complex_cube, complex_matrix, complex_vector, complexes, reals

FRAME_TILE = 16  # two short loops over these overlap better in the processor than one long loop


@kernel
def expectation(n_channels: int, n_sources: int, wiener_only: bool = False) -> Loop:
    """The sources' posterior has covariance C = (A^H A/σ² + 1/R)⁻¹ and mean ŝ = C A^H x/σ².

    With `wiener_only`, writes ŝ as the `microphone` hears it, plus an equal share of what is left
    of that one's signal. Otherwise sets A = R_xs R_ss⁻¹, and writes the gradient
    G = (|ŝ|² + C - R)/R², in which a component c's posterior power is c + c² G.
    """

    def loop(
        first: int,
        last: int,
        signals: Blocks,
        inverse_variance: Blocks,
        noise: float,
        microphone: Blocks,
        mixing: Blocks,
        out: Blocks,
    ) -> None:
        adjoint, gram = complex_matrix(n_sources, n_channels), complex_matrix(n_sources, n_sources)
        precision = complex_matrix(n_sources, n_sources)
        posteriors = complex_cube(FRAME_TILE, n_sources, n_sources)
        matches = complex_matrix(FRAME_TILE, n_sources)
        mean, paths = complex_vector(n_sources), complex_vector(n_sources)
        n_frames = signals.shape[2]
        for b in range(first, last):
            x, a, weights = complexes(signals)[b], complexes(mixing)[b], reals(inverse_variance)[b]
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
                        matches[j - start, n] = dot_frame(adjoint[n], x, j, n_channels)
                        for k in range(n):
                            precision[n, k] = gram[n, k]
                        precision[n, n] = real(gram[n, n]) + weights[n, j]
                    invert_hermitian(precision, posteriors[j - start], n_sources)
                for j in range(start, stop):
                    posterior = posteriors[j - start]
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
                        reals(out)[b, n, j] = (power * weights[n, j] - 1.0) * weights[n, j]
                        r_ss[n, n] += power
                        for k in range(n):
                            r_ss[n, k] += plus_product(posterior[n, k], mean[n], conj(mean[k]))
                        for m in range(n_channels):
                            r_xs[m, n] = plus_product(r_xs[m, n], x[m, j], conj(mean[n]))
            if not wiener_only:
                invert_hermitian(r_ss, precision, n_sources)
                for m in range(n_channels):
                    for n in range(n_sources):
                        total = complex_zero()
                        for k in range(n_sources):
                            inverse = precision[k, n] if n <= k else conj(precision[n, k])
                            total += r_xs[m, k] * inverse
                        a[m, n] = total

    return loop
