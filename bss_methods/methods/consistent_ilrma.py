"""ILRMA with spectrogram consistency."""

from functools import partial

import numpy as np

from bss_methods.audio.stft import Stft
from bss_methods.contract import Estimates, method
from bss_methods.methods.ilrma import NORMALISE_EVERY, fit_low_rank, is_due
from bss_methods.observing import offer_cost
from bss_methods.steps.consistency import Consistency
from bss_methods.steps.costs import ilrma_cost
from bss_methods.steps.demixer import Demixer, Rule
from bss_methods.steps.nmf import LowRankModel
from bss_methods.steps.whitening import Start
from bss_methods.validation import Bases


@method("Consistent ILRMA", paper="Kitamura and Yatabe, EURASIP JASP 2020")
def consistent_ilrma(
    spectrogram: np.ndarray,
    n_iter: int,
    rng: np.random.Generator,
    *,
    stft: Stft,
    n_bases: Bases = 10,
    update: Rule = "ip",
    start: Start = "symmetric",
) -> Estimates:
    """ILRMA fitted to the spectrograms of the separated waveforms."""
    demixer = Demixer(spectrogram, update, start, rng)
    model, consistent = LowRankModel(demixer, n_bases, rng), Consistency(demixer, stft)
    for iteration in range(1, n_iter + 1):
        # The first W separates nothing, so its outputs have no scale to restore.
        power = consistent.power() if iteration > 1 else demixer.power()
        demixer.update(fit_low_rank(model, power, iteration))
        # The projection removes power, so T and W shrink in every iteration. The authors undo that
        # by projecting both back. Unit power in each bin gives the same updates.
        model.normalise_bins(demixer.normalise_bins())
        if is_due(iteration, NORMALISE_EVERY):
            model.normalise(demixer.normalise())
        offer_cost(ilrma_cost=partial(ilrma_cost, demixer, model))
        yield demixer.estimate()
