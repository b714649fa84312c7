"""The product T V, and the sums in the multiplicative updates of T and V.

The sums take a numerator term and a denominator term. With `from_power`, the first is a power P,
and the terms that are summed are P/R² and 1/R.
"""

import numpy as np

from bss_methods.kernels.blocks import Blocks
from bss_methods.kernels.jit import Loop, inline, kernel
from bss_methods.kernels.lanes import Lanes, lane_sum, real
from bss_methods.kernels.processor import WIDTH, group_size
from bss_methods.kernels.views import View, prefetch, real_matrix, real_vector, reals, scalars

FLOOR = 1e-12  # keeps T, V and their products clear of denormal numbers
FRAME_TILE, BLOCK_TILE = 16, 128 // WIDTH  # of `activation_sums`, to fit the first-level cache


@inline
def modelled_power(t: View, v: View, n_bases: int) -> Lanes:
    total = real(FLOOR)
    for k in range(n_bases):
        total += t[k] * v[k]
    return total


@inline
def into_registers(values: View, copy: View, length: int) -> View:
    """No store to an array can change a copy on the stack, so it need not be read again."""
    for k in range(length):
        copy[k] = values[k]
    return copy


@kernel
def evaluated(n_bases: int, reciprocal: bool) -> Loop:
    """R = T V, or 1/R. Block b goes to out[b % len(out)], so `out` may be a short buffer."""

    def loop(first: int, last: int, basis: Blocks, activation: np.ndarray, out: Blocks) -> None:
        for b in range(first, last):
            for n in range(basis.shape[1]):
                t = into_registers(reals(basis)[b, n], real_vector(n_bases), n_bases)
                v, result = scalars(activation)[n], reals(out)[b % len(out), n]
                for j in range(activation.shape[1]):
                    r = modelled_power(t, v[j], n_bases)
                    result[j] = 1.0 / r if reciprocal else r

    return loop


@kernel
def basis_sums(n_bases: int, from_power: bool) -> Loop:
    """Σ_j v·numerator_term and Σ_j v·denominator_term.

    The denominator term is always given, and may be a short buffer, as from `evaluated`.
    """
    size = group_size(n_bases, registers_each=2)

    def loop(
        first: int,
        last: int,
        numerator_term: Blocks,
        denominator_term: Blocks,
        activation: np.ndarray,
        numerator: Blocks,
        denominator: Blocks,
    ) -> None:
        for b in range(first, last):
            for n in range(len(activation)):
                v, terms = scalars(activation)[n], reals(numerator_term)[b, n]
                weights = reals(denominator_term)[b % len(denominator_term), n]
                for group in range(0, n_bases, size):
                    numerator_sums, denominator_sums = real_vector(size), real_vector(size)
                    lowest = min(group, n_bases - size)
                    for j in range(activation.shape[1]):
                        term = terms[j] * weights[j] * weights[j] if from_power else terms[j]
                        for k in range(size):
                            numerator_sums[k] += term * v[j, lowest + k]
                            denominator_sums[k] += weights[j] * v[j, lowest + k]
                    for k in range(size):
                        reals(numerator)[b, n, lowest + k] = numerator_sums[k]
                        reals(denominator)[b, n, lowest + k] = denominator_sums[k]

    return loop


@kernel
def activation_sums(n_bases: int, from_power: bool) -> Loop:
    """Σ_i t·term over the occupied bins. `first` and `last` count frames.

    With `from_power`, 1/R is computed on the way, and `denominator_term` is not read.
    """
    size = group_size(n_bases, registers_each=2)
    n_groups = -(-n_bases // size)
    n_sums = n_groups * size

    def loop(
        first: int,
        last: int,
        numerator_term: Blocks,
        denominator_term: Blocks,
        basis: Blocks,
        activation: np.ndarray,
        occupied: Blocks,
        numerator: np.ndarray,
        denominator: np.ndarray,
    ) -> None:
        terms, weights = real_matrix(FRAME_TILE, BLOCK_TILE), real_matrix(FRAME_TILE, BLOCK_TILE)
        for n in range(basis.shape[1]):
            for start in range(first, last, FRAME_TILE):
                n_frames, v = min(FRAME_TILE, last - start), scalars(activation)[n]
                numerators = real_matrix(FRAME_TILE, n_sums)
                denominators = real_matrix(FRAME_TILE, n_sums)
                for tile in range(0, len(basis), BLOCK_TILE):
                    n_blocks = min(BLOCK_TILE, len(basis) - tile)
                    for b in range(n_blocks):
                        t = into_registers(reals(basis)[tile + b, n], real_vector(n_bases), n_bases)
                        used, given = reals(occupied)[tile + b], reals(numerator_term)[tile + b, n]
                        ahead = reals(numerator_term)[min(tile + b + BLOCK_TILE, len(basis) - 1), n]
                        for j in range(n_frames):
                            prefetch(ahead, start + j)
                            if from_power:
                                weight = used / modelled_power(t, v[start + j], n_bases)
                                terms[j, b] = given[start + j] * weight * weight
                            else:
                                weight = used * reals(denominator_term)[tile + b, n, start + j]
                                terms[j, b] = used * given[start + j]
                            weights[j, b] = weight
                    for group in range(n_groups):
                        place, lowest = group * size, min(group * size, n_bases - size)
                        for j in range(n_frames):
                            numerator_sums, denominator_sums = real_vector(size), real_vector(size)
                            for k in range(size):
                                numerator_sums[k] = numerators[j, place + k]
                                denominator_sums[k] = denominators[j, place + k]
                            for b in range(n_blocks):
                                for k in range(size):
                                    t_k = reals(basis)[tile + b, n, lowest + k]
                                    numerator_sums[k] += terms[j, b] * t_k
                                    denominator_sums[k] += weights[j, b] * t_k
                            for k in range(size):
                                numerators[j, place + k] = numerator_sums[k]
                                denominators[j, place + k] = denominator_sums[k]
                for j in range(n_frames):
                    for k in range(n_bases):
                        place = k if k < n_bases - size else k + n_sums - n_bases
                        numerator[n, start + j, k] = lane_sum(numerators[j, place])
                        denominator[n, start + j, k] = lane_sum(denominators[j, place])

    return loop
