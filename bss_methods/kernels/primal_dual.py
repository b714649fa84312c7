"""The lines of Yatabe and Kitamura's Algorithm 2, arranged to read the signals once.

The dual variable y is not stored. With e = 2 w̃ - w and z = y + X e (line 5), lines 6 and 7 give
y' = (1 - α) y + α (1 - M) z. So the two things that y is needed for follow from z alone:

    X^H y' = (1 - α) X^H y + α X^H (1 - M) z        z' = (1 - α M) z + X (e' - (1 - α) e)
"""

import numpy as np

from bss_methods.kernels.blocks import Blocks
from bss_methods.kernels.filtering import part_of
from bss_methods.kernels.jit import Loop, inline_with_constants, kernel
from bss_methods.kernels.lanes import (
    abs2,
    at_least,
    complex_zero,
    conj,
    if_less,
    lane_max,
    plus_product,
    real,
    sqrt,
)
from bss_methods.kernels.linalg import TINY, dot_conj, dot_frame, jacobi_rotation
from bss_methods.kernels.views import (
    View,
    complex_cube,
    complex_matrix,
    complex_vector,
    complexes,
    reals,
    scalars,
)

MAX_SWEEPS = 12
ORTHOGONAL = 1e-12  # squared cosine between rows


@inline_with_constants
def log_det_prox(w: View, mu: float, size: int) -> None:
    """In place, σ ← (σ + sqrt(σ² + 4μ))/2 for each singular value, by one-sided Jacobi."""
    both = complex_cube(2, size, size)
    rows, rotation = both[0], both[1]  # G W, and G
    for n in range(size):
        rotation[n, n] = 1.0
        for m in range(size):
            rows[n, m] = w[n, m]
    for _ in range(MAX_SWEEPS):
        worst = real(0.0)
        for p in range(size):
            for q in range(p + 1, size):
                top = real(dot_conj(rows[p], rows[p], size))
                bottom = real(dot_conj(rows[q], rows[q], size))
                corner = dot_conj(rows[p], rows[q], size)
                worst = at_least(worst, abs2(corner) / at_least(top * bottom, TINY))
                c, s = jacobi_rotation(top, bottom, corner)
                for k in range(2):
                    for m in range(size):
                        p_entry, q_entry = both[k, p, m], both[k, q, m]
                        both[k, p, m] = c * p_entry + s * q_entry
                        both[k, q, m] = c * q_entry - conj(s) * p_entry
        if size == 2 or lane_max(worst) < ORTHOGONAL:
            break
    for n in range(size):
        squared = at_least(real(dot_conj(rows[n], rows[n], size)), TINY)
        growth = 0.5 + 0.5 * sqrt(squared + 4 * mu) / sqrt(squared)
        for m in range(size):
            rows[n, m] *= growth
    for n in range(size):
        for m in range(size):
            total = complex_zero()
            for k in range(size):
                total += conj(rotation[k, n]) * rows[k, m]
            w[n, m] = total


@kernel
def iteration(size: int, by_frame: bool) -> Loop:
    """Lines 6 to 8 of one iteration, then lines 4 and 5 of the next, and |z|² for its mask.

    The mask M is `masks` times each frame's gain, and `power` may be `masks`. With `by_frame`, M is
    the gains alone, and |z|² is added to the parts of `power`.
    """

    def loop(
        first: int,
        last: int,
        signals: Blocks,
        masks: Blocks,
        gains: np.ndarray,
        steps: tuple[float, float, float],
        matrices: tuple[Blocks, Blocks, Blocks],
        mask_input: Blocks,
        peaks: Blocks,
        power: Blocks,
    ) -> None:
        mu1, mu2, alpha = steps
        n_frames, change = signals.shape[2], complex_matrix(size, size)
        for b in range(first, last):
            x, z, gain = complexes(signals)[b], complexes(mask_input)[b], scalars(gains)
            w, w_tilde = complexes(matrices[0])[b], complexes(matrices[1])[b]
            correlation = complexes(matrices[2])[b]  # X^H y
            for n in range(size):
                sums = complex_vector(size)
                for j in range(n_frames):
                    mask = gain[n, j] if by_frame else gain[n, j] * reals(masks)[b, n, j]
                    removed = (1.0 - mask) * z[n, j]
                    for m in range(size):
                        sums[m] = plus_product(sums[m], removed, conj(x[m, j]))
                for m in range(size):
                    relaxed = (1 - alpha) * correlation[n, m] + alpha * sums[m]
                    # Under a mask of 1, this decays towards slow denormal numbers.
                    correlation[n, m] = if_less(abs2(relaxed), TINY, 0.0, relaxed)
                    change[n, m] = (alpha - 1) * (2.0 * w_tilde[n, m] - w[n, m])
                    w[n, m] += alpha * (w_tilde[n, m] - w[n, m])  # line 8
                    w_tilde[n, m] = w[n, m] - mu1 * mu2 * correlation[n, m]
            log_det_prox(w_tilde, mu1, size)  # line 4
            peak, out = real(0.0), reals(power)[part_of(b, len(signals), len(power))]
            for n in range(size):
                row = complex_vector(size)
                for m in range(size):
                    row[m] = change[n, m] + 2.0 * w_tilde[n, m] - w[n, m]
                for j in range(n_frames):
                    mask = gain[n, j] if by_frame else gain[n, j] * reals(masks)[b, n, j]
                    value = (1.0 - alpha * mask) * z[n, j] + dot_frame(row, x, j, size)
                    z[n, j] = value
                    if by_frame:
                        out[n, j] += abs2(value)
                    else:
                        out[n, j], peak = abs2(value), at_least(peak, abs2(value))
            reals(peaks)[b] = peak

    return loop
