"""Updates of a block's demixing matrices W from weighted covariances U. Row n of W is w_n^H.

IP: Ono, WASPAA 2011. IP2: Ono, IWAENC 2012. ISS: Scheibler and Ono, ICASSP 2020.
"""

from collections.abc import Callable
from typing import Any

from numba.extending import overload

from bss_methods.kernels.jit import OPTIONS, inline, inline_with_constants
from bss_methods.kernels.lanes import abs2, at_least, conj, if_less, real, sqrt
from bss_methods.kernels.linalg import (
    PRECISION,
    dot,
    dot_conj,
    factorise,
    jacobi_rotation,
    solve,
    solve_row,
    trace,
)
from bss_methods.kernels.views import View, complex_cube, complex_matrix, complex_vector


@inline_with_constants
def steering_vectors(w: View, first: int, steering: View, count: int, size: int) -> None:
    """Row k of `steering`, which must be zero, becomes column `first` + k of W⁻¹."""
    matrix = complex_matrix(size, size)
    for n in range(size):
        for m in range(size):
            matrix[n, m] = w[n, m]
    for k in range(count):
        steering[k, (first + k) % size] = 1.0
    solve(matrix, steering, count, size)


@inline
def project(row: View, steering: View, covariance: View, factor: View, size: int) -> None:
    """w = U⁻¹a / sqrt(a^H U⁻¹ a), given U's Cholesky factor."""
    for m in range(size):
        row[m] = conj(steering[m])
    solve_row(factor, row, size)
    lower_bound = real(dot_conj(steering, steering, size)) / trace(covariance, size)
    scale = 1.0 / sqrt(at_least(real(dot(row, steering, size)), lower_bound))
    for m in range(size):
        row[m] *= scale


@inline_with_constants
def iterative_projection(w: View, u: View, size: int) -> None:
    """w_n = (W U_n)⁻¹ e_n, scaled to w_n^H U_n w_n = 1, for each row in turn."""
    factor = complex_matrix(size, size)
    for n in range(size):
        steering = complex_matrix(1, size)
        steering_vectors(w, n, steering, 1, size)
        factorise(u[n], factor, size)
        project(w[n], steering[0], u[n], factor, size)


@inline_with_constants
def pairwise_projection(w: View, u: View, size: int) -> None:
    """Two rows at once: each is an IP step along a generalised eigenvector of Z_k = A^H U_k⁻¹ A."""
    factors, z = complex_cube(2, size, size), complex_cube(2, 2, 2)
    directions, row = complex_matrix(2, size), complex_vector(size)
    for pair in range(size if size > 2 else 1):
        a = complex_matrix(2, size)
        steering_vectors(w, pair, a, 2, size)
        for k in range(2):
            factorise(u[(pair + k) % size], factors[k], size)
            for i in range(2):
                for m in range(size):
                    row[m] = conj(a[i, m])
                solve_row(factors[k], row, size)
                for column in range(i, 2):
                    z[k, i, column] = dot(row, a[column], size)

        # Gram-Schmidt gives the basis (p a0 + q a1, r a1), in which Z_1 is the identity.
        # The Jacobi rotation that diagonalises Z_0 there gives the eigenvectors.
        z0, z1 = z[0], z[1]
        overlap = conj(z1[0, 1]) / real(z1[1, 1])
        residual = real(z1[0, 0] - z1[0, 1] * overlap)
        p = 1.0 / sqrt(at_least(residual, PRECISION * real(z1[0, 0])))
        q, r = overlap * (0.0 - p), 1.0 / sqrt(real(z1[1, 1]))
        top = real(p * p * z0[0, 0] + 2.0 * p * q * z0[0, 1] + abs2(q) * z0[1, 1])
        top, bottom = at_least(top, 0.0), r * r * real(z0[1, 1])
        c, s = jacobi_rotation(top, bottom, r * (p * z0[0, 1] + conj(q) * z0[1, 1]))
        for m in range(size):
            e0, e1 = p * a[0, m] + q * a[1, m], r * a[1, m]
            one, other = c * e0 + conj(s) * e1, c * e1 - s * e0
            directions[0, m] = if_less(top, bottom, other, one)
            directions[1, m] = if_less(top, bottom, one, other)
        for k in range(2):
            n = (pair + k) % size
            project(w[n], directions[k], u[n], factors[k], size)


@inline_with_constants
def source_steering(w: View, u: View, size: int) -> None:
    """W ← W - v w_k^H for each k, which needs no inverse."""
    pivot, response = complex_vector(size), complex_vector(size)
    for k in range(size):
        for m in range(size):
            pivot[m] = w[k, m]
        resolution = PRECISION * real(dot_conj(pivot, pivot, size))
        for n in range(size):
            for m in range(size):
                response[m] = dot_conj(u[n, m], pivot, size)
            floor = resolution * trace(u[n], size)
            power = at_least(real(dot(pivot, response, size)), floor)
            if n == k:
                for m in range(size):
                    w[k, m] = pivot[m] / sqrt(power)
            else:
                v = dot(w[n], response, size) / power
                for m in range(size):
                    w[n, m] -= v * pivot[m]


RULES = {"ip": iterative_projection, "ip2": pairwise_projection, "iss": source_steering}


def apply_rule(rule: str, w: View, u: View, size: int) -> None:
    """In a kernel whose `rule` and `size` are constants. Only that rule is compiled."""
    raise TypeError("only a kernel can call this")


@overload(apply_rule, prefer_literal=True, jit_options=OPTIONS, strict=False)
def _chosen_rule(rule: Any, w: Any, u: Any, size: Any) -> Callable[..., None]:
    update, constant_size = RULES[rule.literal_value], size.literal_value
    return lambda rule, w, u, size: update(w, u, constant_size)
