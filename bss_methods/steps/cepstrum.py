"""HVA's mask (Yatabe and Kitamura, TASLP 2021)."""

from bss_methods.kernels import blocks, fft
from bss_methods.kernels.cepstrum import ROWS, harmonic_levels, power_shares
from bss_methods.steps.arrays import Packed, check_float32
from bss_methods.steps.demixer import Demixer
from bss_methods.threads import split


def harmonic_mask(
    demixer: Demixer, power: Packed, floor: float, threshold: float, n_shrink: int
) -> None:
    """Overwrite |z|² with (v / Σ v)^(1/N), where v is the power that the strong cepstra explain.

    Args:
        demixer: Gives the sizes.
        power: Packed |z|².
        floor: Added to |z| before its logarithm is taken.
        threshold: λ. Cepstral coefficients well below it are removed, and those above 2λ kept.
        n_shrink: κ, how often the cosine shrinkage is applied.
    """
    check_float32("power", power, demixer.power_shape)
    n_bins, rows = demixer.n_bins, power.reshape(len(power), -1, blocks.WIDTH)
    length = 1 << (n_bins - 1).bit_length()
    arguments = rows, n_bins, float(floor), 0.5 / (threshold * n_bins), fft.plan(length)

    def shrink_rows(first: int, last: int) -> None:
        buffers = blocks.empty(2, max(length, blocks.WIDTH), 2)
        harmonic_levels(n_shrink)(first, last, *arguments, buffers)

    split(shrink_rows, -(-rows.shape[1] // ROWS), 8 * power.nbytes)
    blocks.run(power_shares, power, power)
