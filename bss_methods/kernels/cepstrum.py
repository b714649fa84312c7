"""HVA's mask: the cosine shrinkage of each frame's cepstrum, and the sources' shares."""

import math

from bss_methods.kernels import fft
from bss_methods.kernels.blocks import Blocks
from bss_methods.kernels.elementary import exp, log
from bss_methods.kernels.jit import Loop, inline, kernel
from bss_methods.kernels.lanes import Lanes, abs2, at_least, at_most, complex_of, imag, real, sqrt
from bss_methods.kernels.processor import WIDTH
from bss_methods.kernels.views import complexes, real_vector, reals, transpose

# sin(πg/2) = g (S1 + S3 g² + ...) to float32 precision on [0, 1].
S1, S3, S5, S7, S9, S11 = (
    (-1) ** k * (math.pi / 2) ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(6)
)
NEGLIGIBLE = 1e-4
ROWS = 2 * WIDTH  # that are transformed together


@inline
def shrunk(cepstrum: Lanes, scale: float, n_shrink: int) -> Lanes:
    """g c, with g ← sin²(πg/2) repeated from g = min(1, `scale` |c|)."""
    gain = at_most(scale * sqrt(abs2(cepstrum)), 1.0)
    for _ in range(n_shrink):
        gain = at_least(gain, NEGLIGIBLE)  # keeps its powers clear of denormal numbers
        g2 = gain * gain
        gain = abs2(gain * (S1 + g2 * (S3 + g2 * (S5 + g2 * (S7 + g2 * (S9 + g2 * S11))))))
    return gain * cepstrum


@kernel
def harmonic_levels(n_shrink: int) -> Loop:
    """In place, (blocks, rows) powers become the log amplitudes that the strong cepstra explain.

    `first` and `last` count groups of `ROWS`. `buffers` is (2, the plan's length).
    """

    def loop(
        first: int,
        last: int,
        powers: Blocks,
        n_bins: int,
        floor: float,
        scale: float,
        plan: fft.Plan,
        buffers: Blocks,
    ) -> None:
        z, work, length = complexes(buffers)[0], complexes(buffers)[1], len(plan.roots)
        values, last_row = reals(powers), powers.shape[1] - 1
        lower, upper = real_vector(WIDTH), real_vector(WIDTH)
        for start in range(first * ROWS, last * ROWS, ROWS):
            for b in range(len(powers)):
                for k in range(WIDTH):
                    lower[k] = log(sqrt(values[b, min(start + k, last_row)]) + floor)
                    upper[k] = log(sqrt(values[b, min(start + WIDTH + k, last_row)]) + floor)
                transpose(lower)
                transpose(upper)
                for k in range(WIDTH):
                    z[b * WIDTH + k] = complex_of(lower[k], upper[k])
            mean = z[0]
            for i in range(1, n_bins):
                mean += z[i]
            mean *= 1 / n_bins
            for i in range(n_bins):
                z[i] -= mean
            for i in range(n_bins, length):
                z[i] = 0.0
            fft.transform(z, plan, work, False)
            for k in range(length // 2 + 1):
                here, mirror = plan.places[k], plan.places[length - k]
                one, other = fft.separated(z[here], z[mirror])
                one, other = shrunk(one, scale / 2, n_shrink), shrunk(other, scale / 2, n_shrink)
                z[here], z[mirror] = fft.joined(one, other)
            fft.transform(z, plan, work, True)
            for b in range(len(powers)):
                for k in range(WIDTH):
                    level = z[b * WIDTH + k] * (0.5 / length) + mean
                    lower[k], upper[k] = real(level), imag(level)
                transpose(lower)
                transpose(upper)
                for k in range(min(WIDTH, last_row + 1 - start)):
                    values[b, start + k] = lower[k]
                for k in range(min(WIDTH, last_row + 1 - start - WIDTH)):
                    values[b, start + WIDTH + k] = upper[k]

    return loop


@kernel
def power_shares(size: int) -> Loop:
    """In place, log amplitudes become (v / Σ v)^(1/N), where v is the power."""

    def loop(first: int, last: int, levels: Blocks) -> None:
        roots = real_vector(size)
        for b in range(first, last):
            level = reals(levels)[b]
            for j in range(levels.shape[2]):
                total = real(0.0)
                for n in range(size):
                    roots[n] = power = exp(level[n, j] * (2 / size))
                    for _ in range(size - 1):
                        power *= roots[n]
                    total += power
                scale = 1.0 / sqrt(total) if size == 2 else exp(log(total) * (-1 / size))
                for n in range(size):
                    level[n, j] = roots[n] * scale

    return loop
