"""Kernels for models that give each source a spatial covariance of full rank."""

import numpy as np

from bss_methods.kernels.blocks import Blocks
from bss_methods.kernels.jit import Loop, kernel
from bss_methods.kernels.lanes import abs2, at_least, at_most, complex_zero, conj, real
from bss_methods.kernels.linalg import TINY, dot_conj, factorise, solve_row, trace
from bss_methods.kernels.processor import WIDTH
from bss_methods.kernels.views import complex_matrix, complex_vector, complexes, real_vector, reals


@kernel
def wiener_filter(size: int) -> Loop:
    """Adds v_c r_c (Σ v R)⁻¹ z to the output of each component c, where r_c is a row of paths."""

    def loop(
        first: int,
        last: int,
        signals: Blocks,
        taps: np.ndarray,
        variances: Blocks,
        covariances: Blocks,
        paths: Blocks,
        out: Blocks,
    ) -> None:
        total, adjoint = complex_matrix(size, size), complex_vector(size)
        n_components, n_outputs = variances.shape[1], out.shape[1]
        for b in range(first, last):
            z, v, r = complexes(signals)[b], reals(variances)[b], complexes(covariances)[b]
            for j in range(variances.shape[2]):
                for m in range(size):
                    adjoint[m] = conj(z[taps[m] + j])
                    for k in range(m + 1):
                        entry = v[0, j] * r[0, m, k]
                        for c in range(1, n_components):
                            entry += v[c, j] * r[c, m, k]
                        total[m, k] = entry
                factorise(total, total, size)
                solve_row(total, adjoint, size)
                for c in range(paths.shape[1]):
                    heard = dot_conj(complexes(paths)[b, c], adjoint, size)
                    complexes(out)[b, c % n_outputs, j] += v[c, j] * heard

    return loop


@kernel
def angular_precisions(size: int) -> Loop:
    """In place, B becomes the inverse of B + loading · trace, and `roots` its Cholesky diagonal."""

    def loop(first: int, last: int, matrices: Blocks, loading: float, roots: Blocks) -> None:
        factor = complex_matrix(size, size)
        for b in range(first, last):
            for n in range(matrices.shape[1]):
                matrix = complexes(matrices)[b, n]
                scale = 1.0 / at_least(trace(matrix, size), TINY)
                for m in range(size):
                    for k in range(m + 1):
                        factor[m, k] = matrix[m, k] * scale
                    factor[m, m] += loading
                factorise(factor, factor, size)
                for m in range(size):
                    reals(roots)[b, n, m] = real(factor[m, m])
                    for k in range(size):
                        matrix[m, k] = 1.0 if m == k else 0.0
                    solve_row(factor, matrix[m], size)

    return loop


@kernel
def angular_expectation(size: int, n_classes: int) -> Loop:
    """γ ∝ prior / q^size, with q = x^H P x and det P = 1. Then P becomes Σ_j γ x x^H / q."""
    n_rows = n_classes * size

    def loop(
        first: int, last: int, signals: Blocks, priors: Blocks, matrices: Blocks, posteriors: Blocks
    ) -> None:
        outer = complex_matrix(size, size)
        for b in range(first, last):
            x, precision = complexes(signals)[b], complexes(matrices)[b]
            sums = complex_matrix(n_rows, size)
            for j in range(signals.shape[2]):
                forms, shares = real_vector(n_classes), real_vector(n_classes)
                for m in range(size):
                    outer[m, m] = abs2(x[m, j])
                    for n in range(n_classes):
                        forms[n] += real(outer[m, m]) * real(precision[n, m, m])
                    for k in range(m):
                        outer[m, k] = x[m, j] * conj(x[k, j])
                        for n in range(n_classes):
                            forms[n] += 2.0 * real(outer[m, k] * conj(precision[n, m, k]))
                least, total = real(1 / TINY), real(TINY)
                for n in range(n_classes):
                    forms[n] = at_least(forms[n], TINY)
                    least = at_most(forms[n], least)
                for n in range(n_classes):
                    forms[n] = 1.0 / forms[n]
                    shares[n] = reals(priors)[b, n, min(j, priors.shape[2] - 1)]
                    for _ in range(size):
                        shares[n] *= least * forms[n]  # at most 1, so it cannot overflow
                    total += shares[n]
                total = 1.0 / total
                for n in range(n_classes):
                    reals(posteriors)[b, n, j] = shares[n] * total
                    weight = shares[n] * total * forms[n]
                    for m in range(size):
                        for k in range(m + 1):
                            sums[n * size + m, k] += weight * outer[m, k]
            for n in range(n_classes):
                for m in range(size):
                    for k in range(size):
                        precision[n, m, k] = sums[n * size + m, k] if k <= m else complex_zero()

    return loop


@kernel
def neighbour_means() -> Loop:
    """Adds the mean over the bins within `reach`. `first` and `last` count frames, not blocks."""

    def loop(first: int, last: int, values: Blocks, n_bins: int, reach: int, out: Blocks) -> None:
        sums = np.zeros((n_bins + 2 * reach + WIDTH + 1), np.float32)  # running, with flat ends
        scales = np.empty(len(values) * WIDTH, np.float32)
        for i in range(len(scales)):
            scales[i] = 1 / max(1, min(i + reach + 1, n_bins) - max(i - reach, 0))
        for n in range(values.shape[1]):
            for j in range(first, last):
                total = np.float32(0)
                for i in range(n_bins):
                    total += values[i // WIDTH, n, j, i % WIDTH]
                    sums[reach + 1 + i] = total
                sums[reach + 1 + n_bins :] = total
                for b in range(len(values)):
                    for lane in range(WIDTH):
                        i = b * WIDTH + lane
                        out[b, n, j, lane] += (sums[i + 2 * reach + 1] - sums[i]) * scales[i]

    return loop


@kernel
def decaying_means() -> Loop:
    """Of the frames from `delay` back. The first `delay` frames of `out` stay as they are."""

    def loop(first: int, last: int, values: Blocks, delay: int, decay: float, out: Blocks) -> None:
        for b in range(first, last):
            for n in range(values.shape[1]):
                mean = real(0.0)
                for j in range(delay, values.shape[2]):
                    mean = (1 - decay) * reals(values)[b, n, j - delay] + decay * mean
                    reals(out)[b, n, j] = mean

    return loop
