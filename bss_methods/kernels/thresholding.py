"""The poster's firm threshold on each bin."""

from bss_methods.kernels.blocks import Blocks
from bss_methods.kernels.filtering import part_of
from bss_methods.kernels.jit import Loop, kernel
from bss_methods.kernels.lanes import at_least, at_most, inverse_sqrt
from bss_methods.kernels.linalg import TINY
from bss_methods.kernels.views import reals


@kernel
def binwise_masks() -> Loop:
    """In place, |z|² becomes ζ = min(1, slope (1 - λ/|z|)_+). Adds θ |ζ z|² to `sums`' parts."""

    def loop(
        first: int,
        last: int,
        powers: Blocks,
        threshold: float,
        slope: float,
        weights: Blocks,
        sums: Blocks,
    ) -> None:
        for b in range(first, last):
            theta, part = reals(weights)[b], part_of(b, len(powers), len(sums))
            for n in range(powers.shape[1]):
                values, total = reals(powers)[b, n], reals(sums)[part, n]
                for j in range(powers.shape[2]):
                    zeta = slope - slope * threshold * inverse_sqrt(values[j] + TINY)
                    zeta = at_most(at_least(zeta, 0.0), 1.0)
                    total[j] += (theta * values[j]) * (zeta * zeta)
                    values[j] = zeta

    return loop
