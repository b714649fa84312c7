"""The poster's methods, each a thresholding mask in the primal-dual loop."""

from typing import Literal

import numpy as np

from bss_methods.contract import Estimates
from bss_methods.methods.poster import Relaxation, poster_method, threshold_scales
from bss_methods.steps.arrays import TINY
from bss_methods.steps.costs import total
from bss_methods.steps.primal_dual import MaskInput, primal_dual, unit_norm_demixer
from bss_methods.steps.thresholding import firm, soft_mask, threshold_bins
from bss_methods.validation import Fraction, NonNegative, Positive

OUTLIER_RATIO = 1.6  # or one click could set the maximum in Θ, and leave most bins no weight


@poster_method("FDICA (PDS)")
def pds_fdica(
    spectrogram: np.ndarray,
    n_iter: int,
    rng: np.random.Generator,
    *,
    threshold: Positive = 0.03,
    mu: Positive = 1.0,
    alpha: Relaxation = 1.75,
) -> Estimates:
    """Soft thresholding of each bin. As on the poster, nothing aligns the bins' permutations."""
    demixer = unit_norm_demixer(spectrogram)
    level = threshold * threshold_scales(demixer)[0] * mu

    def mask(z: MaskInput) -> None:
        threshold_bins(demixer, z.power, level, 1, demixer.occupied)

    def penalty(power: np.ndarray) -> float:
        return level / mu * total(demixer, np.sqrt(power))

    yield from primal_dual(demixer, mask, n_iter, mu, 1 / mu, alpha, penalty)


@poster_method("IVA (PDS)")
def pds_iva(
    spectrogram: np.ndarray,
    n_iter: int,
    rng: np.random.Generator,
    *,
    threshold: Positive = 1.0,
    mu: Positive = 1.0,
    alpha: Relaxation = 1.75,
) -> Estimates:
    """Group thresholding of each frame. The step sizes are μ1 = `mu` and μ2 = 1/`mu`."""
    demixer = unit_norm_demixer(spectrogram)
    level = threshold * threshold_scales(demixer)[1] * mu

    def mask(z: MaskInput) -> np.ndarray:
        return soft_mask(z.frame_power, level)

    def penalty(power: np.ndarray) -> float:
        return level / mu * float(np.sqrt(demixer.sum_over_bins(power), dtype=float).sum())

    yield from primal_dual(demixer, mask, n_iter, mu, 1 / mu, alpha, penalty, by_frame=True)


def sparseness_weights(signals: np.ndarray, eta: float) -> np.ndarray:
    """Θ_η of a (channels, bins, frames) array. The ratio is scaled to a maximum of 1 first."""
    magnitude = np.abs(signals)
    ratio = np.sqrt((magnitude**2).sum(axis=(0, 2))) / (magnitude.sum(axis=(0, 2)) + TINY)
    ratio = np.minimum(ratio, OUTLIER_RATIO * np.median(ratio))
    excess = np.maximum(ratio / ratio.max() - eta, 0)
    return excess / excess.mean()


@poster_method("Sparse IVA")
def sparse_iva(
    spectrogram: np.ndarray,
    n_iter: int,
    rng: np.random.Generator,
    *,
    lambda1: Positive = 2.0,
    lambda2: NonNegative = 0.01,
    kappa: Positive = 1.1,
    eta: Fraction = 0.5,
    weights_from: Literal["whitened", "mixture"] = "whitened",
    mu: Positive = 1.0,
    alpha: Relaxation = 1.75,
) -> Estimates:
    """Firm group thresholding with frequency weights Θ, after a firm threshold ζ on each bin."""
    demixer = unit_norm_demixer(spectrogram)
    signals = demixer.unpack(demixer.x) if weights_from == "whitened" else spectrogram
    theta = demixer.per_bin(sparseness_weights(signals[:, : demixer.n_bins], eta))
    del signals
    per_bin, per_frame = threshold_scales(demixer)
    bin_level, frame_level = lambda2 * per_bin, lambda1 * per_frame

    def mask(z: MaskInput) -> np.ndarray:
        slope = kappa / max(float(soft_mask(z.peak(), bin_level)), 1e-6)  # Ξ_κ inside ζ
        kept = threshold_bins(demixer, z.power, bin_level, slope, theta)
        return firm(soft_mask(kept, frame_level), kappa)

    yield from primal_dual(demixer, mask, n_iter, mu, 1 / mu, alpha)
