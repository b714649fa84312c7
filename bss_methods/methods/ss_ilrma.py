"""ILRMA with sub-band splitting, against block permutations."""

from typing import Annotated

import numpy as np
from pydantic import Field

from bss_methods.contract import Estimates, method
from bss_methods.methods.ilrma import fit_low_rank
from bss_methods.steps.arrays import BAND_UNIT
from bss_methods.steps.demixer import Demixer, Rule
from bss_methods.steps.nmf import LowRankModel
from bss_methods.steps.whitening import Start
from bss_methods.validation import Bases, Count

Parts = Annotated[Count, Field(le=32)]
RESCALE_EVERY = 100  # updates; a band's scale is free, and drifts away from the other bands'


def sub_bands(n_units: int, splits: int, overlaps: int) -> list[slice]:
    """From the top down. They slide in and out at the ends, so that `overlaps` hold each bin."""
    shift = -(-n_units // (splits * overlaps))
    starts = range(n_units - shift, -shift * overlaps, -shift)
    return [slice(max(0, start), min(n_units, start + shift * overlaps)) for start in starts]


@method("SS-ILRMA", paper="Matsumoto and Yatabe, arXiv:2409.09294")
def ss_ilrma(
    spectrogram: np.ndarray,
    n_iter: int,
    rng: np.random.Generator,
    *,
    n_bases: Bases = 2,
    splits: Parts = 4,
    overlaps: Parts = 2,
    downward: bool = True,
    update: Rule = "ip",
    start: Start = "symmetric",
) -> Estimates:
    """ILRMA on one sub-band after another. Each starts from the W, T and V that the last one left.

    A band is 1/`splits` of the spectrum, and moves by 1/`overlaps` of its width. Every bin gets
    `n_iter` updates in all, as in ILRMA.
    """
    demixer = Demixer(spectrogram, update, start, rng)
    model = LowRankModel(demixer, n_bases, rng)
    bands = sub_bands(-(-demixer.n_bins // BAND_UNIT), splits, overlaps)[:: 1 if downward else -1]
    n_each, n_done = -(-n_iter // overlaps), 0
    for units in bands:
        band, band_model = demixer.band(units), model.band(units)
        for iteration in range(n_each):
            band.update(fit_low_rank(band_model, band.power(), iteration))
            if iteration % RESCALE_EVERY == RESCALE_EVERY - 1:
                model.normalise_bins(demixer.normalise_bins())
            model.normalise(demixer.normalise())
            n_before, n_done = n_done, n_done + n_iter  # spread the yields evenly over the updates
            for _ in range(n_done // (len(bands) * n_each) - n_before // (len(bands) * n_each)):
                yield demixer.estimate()
