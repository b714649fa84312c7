"""Frequency-domain independent component analysis."""

from copy import copy

import numpy as np

from bss_methods.audio.stft import Stft
from bss_methods.contract import Estimate, Estimates, method
from bss_methods.observing import offer_cost
from bss_methods.steps.arrays import to_inverse_roots
from bss_methods.steps.costs import demixing_cost, total
from bss_methods.steps.demixer import Demixer, Rule
from bss_methods.steps.permutation import align


@method("FDICA", paper="Ono and Miyabe, LVA/ICA 2010; Sawada et al., ISCAS 2007", random=False)
def fdica(
    spectrogram: np.ndarray,
    n_iter: int,
    rng: np.random.Generator,
    *,
    stft: Stft,
    update: Rule = "ip",
) -> Estimates:
    """Laplace ICA in each bin on its own, then alignment of the bins' permutations."""
    demixer = Demixer(spectrogram, update)

    def aligned() -> Demixer:
        result = copy(demixer)  # scoring a checkpoint must not change later iterations
        align(result, stft.bin_hz, merge=True)
        return result

    def cost() -> float:
        return demixing_cost(demixer, 2 * total(demixer, np.sqrt(demixer.power())))

    for _ in range(n_iter):
        demixer.update(to_inverse_roots(demixer.power()))
        offer_cost(cost=cost)
        yield Estimate(lambda: aligned().images(), lambda: aligned().demixing())
