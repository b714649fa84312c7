"""Auxiliary-function independent vector analysis."""

from typing import Literal

import numpy as np

from bss_methods.contract import Estimates, method
from bss_methods.observing import offer_cost
from bss_methods.steps.costs import demixing_cost
from bss_methods.steps.demixer import Demixer, Rule
from bss_methods.steps.whitening import Start


@method("IVA", paper="Ono, WASPAA 2011", random=False)
def iva(
    spectrogram: np.ndarray,
    n_iter: int,
    rng: np.random.Generator,
    *,
    model: Literal["laplace", "gauss"] = "laplace",
    update: Rule = "ip",
    start: Start = "identity",
) -> Estimates:
    """AuxIVA with a spherical Laplace or a time-varying Gaussian source model.

    By default it starts from the microphone signals, as pyroomacoustics' AuxIVA does.
    """
    demixer = Demixer(spectrogram, update, start, rng)
    frame_power = demixer.sum_over_bins(demixer.power()) / demixer.n_bins

    def cost() -> float:
        contrast = 2 * np.sqrt(frame_power) if model == "laplace" else np.log(frame_power)
        return demixing_cost(demixer, demixer.n_bins * contrast.sum(dtype=float))

    for _ in range(n_iter):
        weights = frame_power**-0.5 if model == "laplace" else 1 / frame_power
        frame_power = demixer.update_and_sum(weights) / demixer.n_bins
        offer_cost(cost=cost)
        yield demixer.estimate()
