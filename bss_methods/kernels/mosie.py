"""MOSIE's moments and its recursion over frames (Mitsui et al., equations 11 to 13)."""

import numpy as np

from bss_methods.kernels.blocks import Blocks
from bss_methods.kernels.jit import Loop, inline, kernel
from bss_methods.kernels.lanes import Lanes, abs2, at_least, at_most, if_less, real
from bss_methods.kernels.linalg import dot_frame
from bss_methods.kernels.lookup import octave_cell, row_number, table_row
from bss_methods.kernels.views import complex_matrix, complexes, real_vector, reals

# The grids of the table of equation 12's bracket: each octave is cut into 2**BITS cells.
RHO_UNIT, RHO_OCTAVES, RHO_BITS = 2.0**-14, 20, 4  # the grid covers ρ / RHO_UNIT
NU_UNIT, NU_OCTAVES, NU_BITS = 2.0**-5, 44, 3  # and 1 + ν / NU_UNIT
NU_CELLS = NU_OCTAVES << NU_BITS
NU_MAX = NU_UNIT * 2.0 ** (NU_OCTAVES - 1)
INTERFERENCE_FLOOR = 1e-6  # relative to the mixture's power
RHO_MIN, RHO_MAX = 1e-4, 50.0
GROUP = 2  # blocks whose recursions run side by side, to hide each other's latency


@inline
def rho_place(rho: Lanes) -> tuple[Lanes, Lanes]:
    """The table's first row for ρ, and ρ's position in its cell."""
    cell, position = octave_cell(rho * (1 / RHO_UNIT), RHO_BITS)
    return cell * NU_CELLS, position


@inline
def nu_place(first_row: Lanes, nu: Lanes) -> tuple[Lanes, Lanes]:
    """The table's `row_number`, and ν's position in its cell."""
    cell, position = octave_cell(at_most(at_least(nu, 0.0), NU_MAX) * (1 / NU_UNIT) + 1.0, NU_BITS)
    return row_number(first_row + cell), position


@inline
def raised_bracket(row: tuple[Lanes, ...], s: Lanes, t: Lanes) -> Lanes:
    """The bracket of equation 12 with its outer exponent, at these positions of ρ and ν."""
    c0, c1, c2, c3, d0, d1, d2, d3 = row
    root = (c0 + s * d0) + t * (c1 + s * d1) + t * t * ((c2 + s * d2) + t * (c3 + s * d3))
    return root * root


@kernel
def matched_moments(size: int) -> Loop:
    """Equation 11's ρ̄, and μ2(q). Both assume that x at microphone 1 has unit power."""

    def loop(
        first: int,
        last: int,
        to_images: Blocks,
        signals: Blocks,
        mixture_power: Blocks,
        shape: Blocks,
        interference: Blocks,
    ) -> None:
        n_frames, others = signals.shape[2], complex_matrix(size, size)
        for b in range(first, last):
            x, images = complexes(signals)[b], complexes(to_images)[b]
            for n in range(size):
                for m in range(size):
                    others[n, m] = 0.0
                    for other in range(size):
                        if other != n:
                            others[n, m] += images[other, m]
            x4, second, fourth = real(0.0), real_vector(size), real_vector(size)
            for j in range(n_frames):
                x4 += abs2(reals(mixture_power)[b, j])
                for n in range(size):
                    power = abs2(dot_frame(others[n], x, j, size))
                    second[n] += power
                    fourth[n] += power * power
            for n in range(size):
                q2, excess = second[n] * (1 / n_frames), (x4 - fourth[n]) * (1 / n_frames)
                denominator = excess - 1.0 - 2.0 * q2 + 3.0 * q2 * q2
                reals(shape)[b, n] = if_less(0.0, denominator, abs2(1.0 - q2) / denominator, 1.0)
                reals(interference)[b, n] = at_least(q2, INTERFERENCE_FLOOR)

    return loop


@kernel
def decision_directed(size: int) -> Loop:
    """Equations 12 and 13, with d = 0 before the first frame.

    Writes a mean of `gain`·d and `power`, in which the former has the `share`.
    """
    n_chains = GROUP * size

    def loop(
        first: int,
        last: int,
        rows: np.ndarray,
        mixture_power: Blocks,
        shape: Blocks,
        interference: Blocks,
        gain: Blocks,
        forgetting: float,
        xi_min: float,
        power: Blocks,
        share: float,
        out: Blocks,
    ) -> None:
        rho, first_row, s = real_vector(n_chains), real_vector(n_chains), real_vector(n_chains)
        to_snr, scale = real_vector(n_chains), real_vector(n_chains)
        row, t, wiener = real_vector(n_chains), real_vector(n_chains), real_vector(n_chains)
        for group in range(first, last, GROUP):
            for c in range(n_chains):
                b, n = min(group + c // size, last - 1), c % size
                rho[c] = at_most(at_least(reals(shape)[b, n], RHO_MIN), RHO_MAX)
                first_row[c], s[c] = rho_place(rho[c])
                to_snr[c] = 1.0 / reals(interference)[b, n]
                scale[c] = share * reals(interference)[b, n] * reals(gain)[b, n]
            previous = real_vector(n_chains)  # d / μ2(q)
            for j in range(mixture_power.shape[1]):
                for c in range(n_chains):
                    snr = reals(mixture_power)[min(group + c // size, last - 1), j] * to_snr[c]
                    xi = forgetting * previous[c] + (1 - forgetting) * at_least(snr - 1.0, 0.0)
                    xi = at_least(xi, xi_min)
                    wiener[c] = xi / (rho[c] + xi)
                    row[c], t[c] = nu_place(first_row[c], snr * wiener[c])
                for c in range(n_chains):
                    b, n = min(group + c // size, last - 1), c % size
                    previous[c] = raised_bracket(table_row(rows, row, c), s[c], t[c]) * wiener[c]
                    rest = (1 - share) * reals(power)[b, n, j]
                    reals(out)[b, n, j] = scale[c] * previous[c] + rest

    return loop
