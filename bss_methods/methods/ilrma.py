"""Independent low-rank matrix analysis, and the loop that its variants share."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bss_methods.contract import Estimates, method
from bss_methods.observing import offer_cost
from bss_methods.steps.arrays import Packed
from bss_methods.steps.costs import ilrma_cost
from bss_methods.steps.demixer import Demixer, Rule, Weights
from bss_methods.steps.nmf import LowRankModel
from bss_methods.steps.whitening import Start
from bss_methods.validation import Bases, NonNegative

MITSUI = "Mitsui et al., ICASSP 2017"
NORMALISE_EVERY = 10  # iterations; only the range of float32 needs it, unless a penalty does
Fit = Callable[[LowRankModel, Packed, int], Weights]  # takes |y|², and the iteration from 1


def is_due(iteration: int, interval: int) -> bool:
    """True for the first iteration and for each multiple of `interval`. Never, if that is 0."""
    return interval > 0 and (iteration == 1 or iteration % interval == 0)


def ilrma_loop(
    demixer: Demixer,
    n_bases: int,
    n_iter: int,
    rng: np.random.Generator,
    fit: Fit,
    domain: float = 2,
    cost: Callable[[LowRankModel], float] | None = None,
    normalise_every: int = NORMALISE_EVERY,
) -> Estimates:
    """Alternate between the source model and W, and yield the estimate after each iteration.

    Args:
        demixer: Holds W, which is updated in place.
        n_bases: For each source.
        n_iter: The number of iterations.
        rng: Draws the first T and V.
        fit: Updates T and V, and returns the weights for the update of W.
        domain: T V models the amplitude to this power.
        cost: In place of ILRMA's own, for those who watch the run.
        normalise_every: How often the sources get unit power, and the bases unit mean.
    """
    model, power = LowRankModel(demixer, n_bases, rng, domain), demixer.power()
    for iteration in range(1, n_iter + 1):
        weights = fit(model, power, iteration)
        if is_due(iteration, normalise_every):
            demixer.update(weights)
            model.normalise(demixer.normalise())
            power = demixer.power()
        else:
            power = demixer.update(weights, and_power=True)
        if cost:
            offer_cost(cost=partial(cost, model))
        else:
            offer_cost(ilrma_cost=partial(ilrma_cost, demixer, model))
        yield demixer.estimate()


def fit_low_rank(model: LowRankModel, power: Packed, iteration: int) -> Weights:
    """Plain ILRMA's `Fit`: one Itakura-Saito update of T, and one of V."""
    model.update_basis(power)  # Mitsui's equation 14
    model.update_activation(power)  # equation 15
    return model.lazy_weights()


@method("ILRMA", paper="Kitamura et al., TASLP 2016")
def ilrma(
    spectrogram: np.ndarray,
    n_iter: int,
    rng: np.random.Generator,
    *,
    n_bases: Bases = 10,
    update: Rule = "ip",
    start: Start = "symmetric",
) -> Estimates:
    """Each source's variance is a non-negative matrix product T V."""
    yield from ilrma_loop(
        Demixer(spectrogram, update, start, rng), n_bases, n_iter, rng, fit_low_rank
    )


@method("ILRMA (L1)", paper=MITSUI)
def ilrma_l1(
    spectrogram: np.ndarray,
    n_iter: int,
    rng: np.random.Generator,
    *,
    n_bases: Bases = 10,
    weight: NonNegative = 0.02,
    update: Rule = "ip",
    start: Start = "symmetric",
) -> Estimates:
    """ILRMA with the penalty λ|V|₁, where λ is `weight` times the number of bins."""

    def fit(model: LowRankModel, power: Packed, iteration: int) -> Weights:
        model.update_basis(power)
        model.update_activation(power, l1=weight * model.n_bins)
        return model.lazy_weights()

    demixer = Demixer(spectrogram, update, start, rng)
    yield from ilrma_loop(demixer, n_bases, n_iter, rng, fit, normalise_every=1)
