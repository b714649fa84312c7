"""Small dense linear algebra for kernels, on a block of bins at once."""

from bss_methods.kernels.jit import inline, inline_with_constants
from bss_methods.kernels.lanes import Lanes, abs2, at_least, conj, if_less, plus_product, real, sqrt
from bss_methods.kernels.views import View, complex_vector

TINY = 1e-30
PRECISION = 1e-6  # a little above float32 rounding


@inline
def dot(a: View, b: View, size: int) -> Lanes:
    total = a[0] * b[0]
    for k in range(1, size):
        total = plus_product(total, a[k], b[k])
    return total


@inline
def dot_conj(a: View, b: View, size: int) -> Lanes:
    """Σ a b*."""
    total = a[0] * conj(b[0])
    for k in range(1, size):
        total = plus_product(total, a[k], conj(b[k]))
    return total


@inline
def dot_frame(row: View, signals: View, frame: int, size: int) -> Lanes:
    """A matrix row times one frame of (channels, frames) signals."""
    total = row[0] * signals[0, frame]
    for m in range(1, size):
        total = plus_product(total, row[m], signals[m, frame])
    return total


@inline
def trace(matrix: View, size: int) -> Lanes:
    total = real(matrix[0, 0])
    for k in range(1, size):
        total += real(matrix[k, k])
    return total


@inline
def swap_if_less(a: Lanes, b: Lanes, one: Lanes, other: Lanes) -> tuple[Lanes, Lanes]:
    return if_less(a, b, other, one), if_less(a, b, one, other)


@inline
def solve(matrix: View, vectors: View, count: int, size: int) -> None:
    """In place, v ← A⁻¹v for `count` vectors, by Gaussian elimination. A is overwritten."""
    for k in range(size):
        pivot = matrix[k]
        for row in range(k + 1, size):  # partial pivoting, lane by lane
            a, b, other = abs2(pivot[k]), abs2(matrix[row, k]), matrix[row]
            for m in range(k, size):
                pivot[m], other[m] = swap_if_less(a, b, pivot[m], other[m])
            for n in range(count):
                vectors[n, k], vectors[n, row] = swap_if_less(a, b, vectors[n, k], vectors[n, row])
        pivot[k] = conj(pivot[k]) / at_least(abs2(pivot[k]), TINY)
        for row in range(k + 1, size):
            factor = matrix[row, k] * pivot[k]
            for m in range(k + 1, size):
                matrix[row, m] -= factor * pivot[m]
            for n in range(count):
                vectors[n, row] -= factor * vectors[n, k]
    for n in range(count):
        for k in range(size - 1, -1, -1):
            rest = vectors[n, k]
            for m in range(k + 1, size):
                rest -= matrix[k, m] * vectors[n, m]
            vectors[n, k] = rest * matrix[k, k]


@inline
def hermitian_row_times(lower: View, row: int, vector: View, size: int) -> Lanes:
    """An entry of A v, from the lower triangle of a Hermitian A."""
    total = real(lower[row, row]) * vector[row]
    for k in range(size):
        if k != row:
            entry = lower[row, k] if k < row else conj(lower[k, row])
            total = plus_product(total, entry, vector[k])
    return total


@inline_with_constants
def invert_hermitian(matrix: View, result: View, size: int) -> None:
    """The lower triangle of a positive definite matrix's inverse, by adding a row at a time.

    Pivots lost to rounding are kept positive.
    """
    column, response = complex_vector(size), complex_vector(size)
    for k in range(size):
        pivot = real(matrix[k, k])
        for m in range(k):
            column[m] = conj(matrix[k, m])
        for m in range(k):
            response[m] = hermitian_row_times(result, m, column, k)
            pivot -= real(matrix[k, m] * response[m])
        scale = 1.0 / (at_least(pivot, PRECISION * real(matrix[k, k])) if k else pivot)
        result[k, k] = scale
        for m in range(k):
            result[k, m] = conj(response[m]) * (0.0 - scale)
            result[m, m] = real(result[m, m]) - real(result[k, m] * response[m])
            for i in range(m):
                result[m, i] -= response[m] * result[k, i]


@inline
def factorise(matrix: View, factor: View, size: int) -> None:
    """Cholesky's L, but with the reciprocals of its diagonal. `factor` may be `matrix`."""
    for row in range(size):
        floor = at_least(PRECISION * real(matrix[row, row]), TINY)
        for column in range(row + 1):
            rest = matrix[row, column]
            for k in range(column):
                rest -= factor[row, k] * conj(factor[column, k])
            if column < row:
                factor[row, column] = rest * real(factor[column, column])
            else:
                factor[row, row] = 1.0 / sqrt(at_least(real(rest), floor))


@inline
def solve_row(factor: View, row: View, size: int) -> None:
    """In place, row ← row (L L^H)⁻¹, from the result of `factorise`."""
    for m in range(size):
        rest = row[m]
        for k in range(m):
            rest -= row[k] * conj(factor[m, k])
        row[m] = rest * real(factor[m, m])
    for m in range(size - 1, -1, -1):
        rest = row[m]
        for k in range(m + 1, size):
            rest -= row[k] * factor[k, m]
        row[m] = rest * real(factor[m, m])


@inline
def jacobi_rotation(top: Lanes, bottom: Lanes, corner: Lanes) -> tuple[Lanes, Lanes]:
    """(c, s) such that [[top, corner], [corner*, bottom]] has eigenvectors (c, s*) and (-s, c).

    The first belongs to the larger eigenvalue if and only if top ≥ bottom.
    """
    scale = 1.0 / at_least(top + bottom, TINY)
    gap, corner = 0.5 * (top - bottom) * scale, corner * scale
    radius = sqrt(gap * gap + abs2(corner) + TINY)
    tangent = corner / if_less(gap, 0.0, gap - radius, gap + radius)
    cosine = 1.0 / sqrt(1.0 + abs2(tangent))
    return cosine, tangent * cosine
