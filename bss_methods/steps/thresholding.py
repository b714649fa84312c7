"""The poster's thresholding masks. They take squared magnitudes."""

import numpy as np

from bss_methods.kernels.thresholding import binwise_masks
from bss_methods.steps.arrays import TINY, Packed, check_float32
from bss_methods.steps.demixer import Demixer


def soft_mask(power: np.ndarray, threshold: float) -> np.ndarray:
    """(1 - λ/|z|)_+ for a few values, such as one for each frame."""
    return 1 - threshold / np.maximum(np.sqrt(power), max(threshold, TINY))


def firm(mask: np.ndarray, kappa: float) -> np.ndarray:
    """Ξ_κ[m] = min(1, κ m / max m), which undoes the bias of a soft mask."""
    return np.minimum(mask * (kappa / max(mask.max(), TINY)), 1)


def threshold_bins(
    demixer: Demixer, power: Packed, threshold: float, slope: float, weights: Packed
) -> np.ndarray:
    """Overwrite packed |z|² with the mask ζ = min(1, `slope` (1 - `threshold`/|z|)_+).

    Returns:
        The (sources, frames) sums over bins of |ζ z|², with `weights` from `Demixer.per_bin`.
    """
    check_float32("power", power, demixer.power_shape)
    check_float32("weights", weights, demixer.occupied.shape)
    arguments = power, float(threshold), float(slope), weights
    return demixer.frame_sums.gather(binwise_masks(), *arguments)
