"""How much of a recording the default method takes at once."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bss_methods.contract import RunSettings
from bss_methods.recordings.bands import LOW_RATE
from bss_methods.recordings.mending import Part

BLOCK_BYTES = 1.1e9
BLOCK_SECONDS = 20, 90  # less cannot support the filters, and more adds nothing to them
# The measured memory for each sample: the default method's, and that of an upper band.
BYTES_FOR_A_CHANNEL, BYTES_FOR_A_SOURCE, UPPER_BYTES_FOR_A_CHANNEL = 50, 150, 40
TWO_BANDS_FROM_HZ = 24_000
AUTO_SOURCES = 4  # what a block leaves room for if the sources are still to be counted


@dataclass(frozen=True)
class Sizing:
    block_samples: int
    is_in_two_bands: bool = False

    @classmethod
    def of(cls, part: Part, settings: RunSettings, rate: float) -> Self:
        n_channels = len(part.channels)
        n_sources = settings.n_sources or n_channels
        if isinstance(n_sources, str):
            n_sources = min(AUTO_SOURCES, n_channels)
        size: float = BYTES_FOR_A_CHANNEL * n_channels + BYTES_FOR_A_SOURCE * n_sources
        is_window_free = not settings.n_fft and not settings.hop  # these count samples at `rate`
        is_split = len(part) * size > BLOCK_BYTES and rate >= TWO_BANDS_FROM_HZ and is_window_free
        if is_split:
            size = max(size * LOW_RATE / rate, UPPER_BYTES_FOR_A_CHANNEL * n_channels)
        return cls(round(rate * np.clip(BLOCK_BYTES / size / rate, *BLOCK_SECONDS)), is_split)
