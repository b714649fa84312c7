"""Multichannel NMF for convolutive mixtures, by expectation-maximisation."""

from functools import partial

import numpy as np

from bss_methods.contract import Estimate, Estimates, method
from bss_methods.observing import offer_cost
from bss_methods.steps.convolutive_em import ConvolutiveModel
from bss_methods.steps.whitening import Start
from bss_methods.validation import Bases, Positive

PAPER = "Ozerov and Févotte, TASLP 2010"
LEAST_NOISE = 1e-4  # with more sources than channels; below it, float32 loses the posterior


@method("Ozerov's MNMF", paper=PAPER, n_iter=1000, time_varying=True, spatial=True)
def ozerov_mnmf(
    spectrogram: np.ndarray,
    n_iter: int,
    rng: np.random.Generator,
    *,
    n_sources: int,
    n_bases: Bases = 2,
    noise_start: Positive = 0.6,
    noise_end: Positive = 1e-6,
    start: Start = "symmetric",
) -> Estimates:
    """EM on the whitened mixture, with the noise annealed to almost nothing.

    `noise_start` and `noise_end` are variances, relative to the mixture's. As in Ozerov's toolbox,
    the standard deviation falls in equal steps. A moves more slowly the less noise there is, so a
    short run freezes before it has converged.
    """
    model = ConvolutiveModel(spectrogram, n_bases, rng, start, n_sources)
    if n_sources > len(spectrogram):
        noise_end = max(noise_end, LEAST_NOISE)
    deviations = np.linspace(noise_start**0.5, noise_end**0.5, n_iter + 1)[1:]
    for noise in deviations**2:
        model.update(noise)
        offer_cost(cost=partial(model.cost, noise))
        yield Estimate(model.images(noise))
