"""The spatial update: weighted covariances U, new demixing matrices W, and the powers |W x|²."""

from bss_methods.kernels.blocks import Blocks
from bss_methods.kernels.filtering import part_of
from bss_methods.kernels.jit import Loop, inline_with_constants, kernel
from bss_methods.kernels.lanes import Lanes, abs2, conj, if_less, plus_product, real, sqrt
from bss_methods.kernels.linalg import TINY, dot_conj
from bss_methods.kernels.processor import ACCUMULATORS, group_size
from bss_methods.kernels.rules import apply_rule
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
)

FRAME_TILE = 32  # frames summed at a time: they stay in cache, and long sums stay accurate


@inline_with_constants
def add_all_entries(x: View, phi: View, noise: float, frames: range, u: View, size: int) -> None:
    """For a size whose sums all fit in registers."""
    sums = complex_cube(size, size, size)
    for j in frames:
        for m in range(size):
            power = abs2(x[m, j]) + noise
            for n in range(size):
                sums[n, m, m] += phi[n, j] * power
            for k in range(m):
                product = x[m, j] * conj(x[k, j])
                for n in range(size):
                    sums[n, m, k] += phi[n, j] * product
    for n in range(size):
        for m in range(size):
            for k in range(m + 1):
                u[n, m, k] += sums[n, m, k]


@inline_with_constants
def add_entry_by_entry(
    x: View, phi: View, noise: float, frames: range, u: View, weights: View, size: int, group: int
) -> None:
    """For `group` sources at a time, whose weights are copied side by side."""
    for done in range(0, size, group):
        lowest = min(done, size - group)
        for j in frames:
            for n in range(group):
                weights[j - frames.start, n] = phi[lowest + n, j]
        for m in range(size):
            powers = real_vector(group)
            for j in frames:
                power = abs2(x[m, j]) + noise
                for n in range(group):
                    powers[n] += weights[j - frames.start, n] * power
            for n in range(group):
                if lowest + n >= done:
                    u[lowest + n, m, m] += powers[n]
            for k in range(m):
                products = complex_vector(group)
                for j in frames:
                    product = x[m, j] * conj(x[k, j])
                    for n in range(group):
                        products[n] += weights[j - frames.start, n] * product
                for n in range(group):
                    if lowest + n >= done:
                        u[lowest + n, m, k] += products[n]


@inline_with_constants
def covariances(
    x: View, phi: View, noise: float, n_frames: int, u: View, size: int, group: int
) -> None:
    """U_n = mean over frames of φ_n (x x^H + noise I). `u` must be zero."""
    weights = real_matrix(FRAME_TILE, group)
    for start in range(0, n_frames, FRAME_TILE):
        frames = range(start, min(start + FRAME_TILE, n_frames))
        if size * size * size <= ACCUMULATORS:
            add_all_entries(x, phi, noise, frames, u, size)
        else:
            add_entry_by_entry(x, phi, noise, frames, u, weights, size, group)
    for n in range(size):
        for m in range(size):
            for k in range(m + 1):
                mean = u[n, m, k] * (1 / n_frames)
                u[n, m, k], u[n, k, m] = mean, conj(mean)


@inline_with_constants
def powers(
    w: View,
    x: View,
    next_x: View,
    noise: float,
    n_frames: int,
    gain: Lanes,
    out: View,
    size: int,
    adds: bool,
) -> None:
    """|w^H x|² + noise |w|² for each row, times `gain`². It is added to `out` if `adds`."""
    rows, floors = complex_matrix(size, size), real_vector(size)
    for n in range(size):
        # Turning the row so that its first entry is real changes no power, and saves a product.
        first = sqrt(abs2(w[n, 0]))
        turn = gain * if_less(abs2(w[n, 0]), TINY, 1.0, conj(w[n, 0]) / first)
        for m in range(size):
            rows[n, m] = turn * w[n, m]
        floors[n] = noise * real(dot_conj(rows[n], rows[n], size))
    for start in range(0, n_frames, FRAME_TILE):
        for n in range(size):
            for j in range(start, min(start + FRAME_TILE, n_frames)):
                prefetch(next_x, (n, j))
                y = real(rows[n, 0]) * x[0, j]
                for m in range(1, size):
                    y = plus_product(y, rows[n, m], x[m, j])
                power = floors[n] + abs2(y)
                out[n, j] = out[n, j] + power if adds else power


@kernel
def weighted_covariances(size: int) -> Loop:
    """`out` must be zero."""
    group = group_size(size, registers_each=2)

    def loop(
        first: int, last: int, signals: Blocks, weights: Blocks, noise: float, out: Blocks
    ) -> None:
        for b in range(first, last):
            x, phi, u = complexes(signals)[b], reals(weights)[b], complexes(out)[b]
            covariances(x, phi, noise, signals.shape[2], u, size, group)

    return loop


@kernel
def filtered_power(size: int) -> Loop:
    def loop(
        first: int, last: int, matrix: Blocks, signals: Blocks, noise: float, out: Blocks
    ) -> None:
        for b in range(first, last):
            w, x = complexes(matrix)[b], complexes(signals)[b]
            next_x = complexes(signals)[min(b + 1, len(signals) - 1)]
            powers(w, x, next_x, noise, signals.shape[2], real(1.0), reals(out)[b], size, False)

    return loop


@kernel
def spatial_update(size: int, rule: str, summed: bool) -> Loop:
    """Updates W, and then writes the new powers, while the block's signals are still in cache.

    Block b's weights are at b % len(weights). If `summed`, the occupied bins' powers are added to
    the parts of `power`. If `power` is empty, none are computed.
    """
    group = group_size(size, registers_each=2)

    def loop(
        first: int,
        last: int,
        signals: Blocks,
        weights: Blocks,
        noise: float,
        occupied: Blocks,
        demixing: Blocks,
        power: Blocks,
    ) -> None:
        n_frames = signals.shape[2]
        for b in range(first, last):
            x, phi = complexes(signals)[b], reals(weights)[b % len(weights)]
            w, u = complexes(demixing)[b], complex_cube(size, size, size)
            covariances(x, phi, noise, n_frames, u, size, group)
            apply_rule(rule, w, u, size)
            if len(power):
                gain = reals(occupied)[b] if summed else real(1.0)
                out = reals(power)[part_of(b, len(signals), len(power)) if summed else b]
                next_x = complexes(signals)[min(b + 1, len(signals) - 1)]
                powers(w, x, next_x, noise, n_frames, gain, out, size, summed)

    return loop
