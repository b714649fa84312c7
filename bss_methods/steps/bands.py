"""Runs work in which bins do not meet on a few bins at a time, and on all cores.

Its temporary arrays then fit the cache, and add little to a long recording's memory.
"""

from collections.abc import Callable

import numpy as np

from bss_methods.steps.arrays import BAND_UNIT, Packed
from bss_methods.steps.empty_band import count_occupied_bins
from bss_methods.steps.whitened import Whitened
from bss_methods.threads import in_chunks

BAND_BYTES = 1_500_000
WORK_FOR_A_BYTE = 8  # compared with one pass over the signals


def for_each_band(work: Callable[[Whitened, slice], None], spectrogram: np.ndarray) -> int:
    """Call `work(mixture, bins)` below the empty top band, and return that one's first bin."""
    n_bins = count_occupied_bins(spectrogram)
    width = BAND_UNIT * max(1, BAND_BYTES // (BAND_UNIT * spectrogram[:, 0].nbytes))

    def band(start: int, stop: int) -> None:
        work(Whitened(spectrogram[:, start:stop], is_band=True), slice(start, stop))

    in_chunks(band, n_bins, width, WORK_FOR_A_BYTE * spectrogram.nbytes)
    return n_bins


def improved_by_bands(
    improve: Callable[[Whitened, Packed], Packed], spectrogram: np.ndarray, guide: np.ndarray
) -> np.ndarray:
    """Overwrite the guide's (sources, bins, frames) images with `improve(mixture, those packed)`.

    The sources share the empty top band equally.
    """

    def work(mixture: Whitened, bins: slice) -> None:
        guide[:, bins] = mixture.from_blocks(improve(mixture, mixture.to_blocks(guide[:, bins])))

    n_bins = for_each_band(work, spectrogram)
    guide[:, n_bins:] = spectrogram[0, n_bins:] / len(guide)
    return guide
