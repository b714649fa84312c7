"""Harmonic vector analysis."""

from typing import Annotated

import numpy as np
from pydantic import Field

from bss_methods.contract import Estimates
from bss_methods.methods.poster import Relaxation, poster_method, threshold_scales
from bss_methods.steps.cepstrum import harmonic_mask
from bss_methods.steps.primal_dual import MaskInput, primal_dual, unit_norm_demixer
from bss_methods.validation import Count, Positive

THRESHOLD_BINS = 2049  # of the default window at 16 kHz


@poster_method("HVA", paper="Yatabe and Kitamura, TASLP 2021", n_iter=200, window_seconds=0.256)
def hva(
    spectrogram: np.ndarray,
    n_iter: int,
    rng: np.random.Generator,
    *,
    threshold: Positive = 0.08,
    n_shrink: Annotated[Count, Field(le=10)] = 2,
    mu: Positive = 1.0,
    alpha: Relaxation = 1.0,
) -> Estimates:
    """Harmonic vector analysis: a Wiener-like mask from each source's thresholded cepstrum.

    `threshold` is λ for 2049 bins. It is scaled to the cepstrum's noise level, which falls with the
    root of the number of bins.
    """
    demixer = unit_norm_demixer(spectrogram)
    floor = 1e-3 * threshold_scales(demixer)[0]
    level = threshold * (THRESHOLD_BINS / demixer.n_bins) ** 0.5

    def mask(z: MaskInput) -> None:
        harmonic_mask(demixer, z.power, floor, level, n_shrink)

    yield from primal_dual(demixer, mask, n_iter, mu, 1 / mu, alpha)
