"""Mitsui et al.'s sparse regularisation of ILRMA.

With a the path to the first microphone, equation 16 is equation 15 with the target D/|a|², and
equation 31 is equation 15 with the target (|y|² + λ D/|a|²)/(1 + λ).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from bss_methods.contract import Estimates, SettingsGroup, method
from bss_methods.methods.ilrma import MITSUI, Fit, fit_low_rank, ilrma_loop
from bss_methods.steps.arrays import Packed
from bss_methods.steps.demixer import Demixer, Rule, Weights
from bss_methods.steps.mosie import Mosie
from bss_methods.steps.nmf import LowRankModel
from bss_methods.steps.whitening import Start
from bss_methods.validation import Bases, Count, Fraction, NonNegative, Positive


@dataclass(frozen=True)
class SparseIlrma(SettingsGroup):
    """The settings that all three variants have: ILRMA's, and MOSIE's."""

    n_bases: Bases = 10
    beta: Annotated[Positive, Field(le=2)] = 1.0
    exponent: Annotated[Positive, Field(le=4)] = 0.5  # equation 12's outer exponent
    forgetting: Fraction = 0.98
    xi_min: NonNegative = 1e-6
    update: Rule = "ip"
    start: Start = "symmetric"

    def run(
        self,
        spectrogram: np.ndarray,
        n_iter: int,
        rng: np.random.Generator,
        make_fit: Callable[[Mosie, int], Fit],
    ) -> Estimates:
        """ILRMA, with the fit of T and V that `make_fit(mosie, n_iter)` gives."""
        demixer = Demixer(spectrogram, self.update, self.start, rng)
        mosie = Mosie(demixer, self.beta, self.exponent, self.forgetting, self.xi_min)
        return ilrma_loop(demixer, self.n_bases, n_iter, rng, make_fit(mosie, n_iter))


@dataclass(frozen=True)
class Alternating(SettingsGroup):
    """Section 3.4.1: after every `interval` iterations, V is retrained on D alone."""

    interval: Count = 20
    n_retrain: Count = 100

    def make_fit(self, mosie: Mosie, n_iter: int) -> Fit:
        def fit(model: LowRankModel, power: Packed, iteration: int) -> Weights:
            done = iteration - 1
            if done and done % self.interval == 0:
                target = mosie.target(done / n_iter, power)
                for _ in range(self.n_retrain):
                    model.update_activation(target)  # equation 16
            return fit_low_rank(model, power, iteration)

        return fit


@dataclass(frozen=True)
class Simultaneous(SettingsGroup):
    """Section 3.4.2: every update of V also sees D, at λ = `weight`."""

    weight: NonNegative = 0.01

    def make_fit(self, mosie: Mosie, n_iter: int) -> Fit:
        def fit(model: LowRankModel, power: Packed, iteration: int) -> Weights:
            model.update_basis(power)  # equation 30
            target = mosie.target(iteration / n_iter, power, share=self.weight / (1 + self.weight))
            model.update_activation(target)  # equation 31
            return model.lazy_weights()

        return fit


@method("ILRMA (alt)", paper=MITSUI)
def ilrma_alt(
    spectrogram: np.ndarray,
    n_iter: int,
    rng: np.random.Generator,
    *,
    alt: Alternating,
    ilrma: SparseIlrma,
) -> Estimates:
    """ILRMA alternating with a retraining of V on MOSIE's output."""
    yield from ilrma.run(spectrogram, n_iter, rng, alt.make_fit)


@method("ILRMA (sim)", paper=MITSUI)
def ilrma_sim(
    spectrogram: np.ndarray,
    n_iter: int,
    rng: np.random.Generator,
    *,
    sim: Simultaneous,
    ilrma: SparseIlrma,
) -> Estimates:
    """ILRMA with MOSIE's output in its cost, at λ = `weight`."""
    yield from ilrma.run(spectrogram, n_iter, rng, sim.make_fit)


@method("ILRMA (alt+sim)", paper=MITSUI)
def ilrma_alt_sim(
    spectrogram: np.ndarray,
    n_iter: int,
    rng: np.random.Generator,
    *,
    alt: Alternating,
    sim: Simultaneous,
    ilrma: SparseIlrma,
) -> Estimates:
    """alt for the former half of the iterations, and sim for the latter."""

    def make_fit(mosie: Mosie, n_iter: int) -> Fit:
        former, latter = alt.make_fit(mosie, n_iter), sim.make_fit(mosie, n_iter)

        def fit(model: LowRankModel, power: Packed, iteration: int) -> Weights:
            if iteration <= n_iter // 2:
                return former(model, power, iteration)
            return latter(model, power, iteration)

        return fit

    yield from ilrma.run(spectrogram, n_iter, rng, make_fit)
