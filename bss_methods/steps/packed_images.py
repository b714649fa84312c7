"""Source images that become waveforms without being unpacked first."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bss_methods.audio.stft import Stft
from bss_methods.steps.arrays import Packed
from bss_methods.steps.packed_stft import PackedStft, is_quick
from bss_methods.steps.whitened import Whitened


@dataclass(frozen=True)
class PackedImages:
    """Serves as an `Estimate`'s `images`."""

    mixture: Whitened
    compute: Callable[[], Packed]

    def __call__(self) -> np.ndarray:
        """(sources, bins, frames)."""
        return self.mixture.to_images(self.compute())

    def suits(self, stft: Stft) -> bool:
        return self.mixture.spectrogram.shape[1:] == (stft.n_bins, stft.n_frames) and is_quick(stft)

    def waveforms(self, stft: Stft) -> np.ndarray:
        """`stft.inverse(self())`, for a transform that it `suits`."""
        waveforms = PackedStft(stft).inverse(self.compute())
        if self.mixture.n_bins < stft.n_bins:
            top_band = self.mixture.spectrogram[:1] / len(waveforms)
            top_band[:, : self.mixture.n_bins] = 0
            waveforms += stft.inverse(top_band)
        return waveforms
