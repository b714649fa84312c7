"""The projection onto consistent spectrograms: an inverse STFT, and then a forward one."""

import numpy as np

from bss_methods.audio.stft import Stft
from bss_methods.errors import BSSError
from bss_methods.kernels import blocks
from bss_methods.steps.arrays import Packed
from bss_methods.steps.demixer import NOISE, Demixer
from bss_methods.steps.packed_stft import PackedStft, is_quick


class Consistency:
    """For a demixer, and the transform that gave its spectrogram."""

    def __init__(self, demixer: Demixer, stft: Stft):
        if demixer.spectrogram.shape[1:] != (stft.n_bins, stft.n_frames):
            raise BSSError("the spectrogram should have the transform's bins and frames")
        self._demixer, self._stft, self._packed_stft = demixer, stft, PackedStft(stft)
        self._images, self._power = blocks.zeros_like(demixer.x), demixer.real_zeros()
        self._quarters = 0.25 * demixer.occupied[:, None, None]

    def power(self) -> Packed:
        """As `Demixer.power`, but of the sources' waveforms at the first microphone."""
        demixer, stft = self._demixer, self._stft
        images = demixer.filter(demixer.projected_back(), demixer.x, self._images)
        gains = demixer.demixed_scale(self._quarters)[:, :, 0]
        if is_quick(stft):
            return self._packed_stft.consistent_power(images, gains, NOISE, self._power)
        consistent = stft.forward(stft.inverse(demixer.unpack(images)))
        return 4 * gains[:, :, None] * demixer.pack(np.abs(consistent) ** 2) + NOISE
