"""The projection onto consistent spectrograms: an inverse STFT, and then a forward one."""

import numpy as np

from bss_methods.audio.stft import Stft
from bss_methods.errors import BSSError
from bss_methods.kernels import blocks, consistency, fft
from bss_methods.kernels.processor import WIDTH
from bss_methods.steps.arrays import Packed
from bss_methods.steps.demixer import NOISE, Demixer

LARGEST_RADIX = 50  # if `n_fft` has a larger prime factor, the library's transform is faster


class Consistency:
    """For a demixer, and the transform that gave its spectrogram."""

    def __init__(self, demixer: Demixer, stft: Stft):
        if demixer.spectrogram.shape[1:] != (stft.n_bins, stft.n_frames):
            raise BSSError("the spectrogram should have the transform's bins and frames")
        self._demixer, self._stft, self._plan = demixer, stft, fft.plan(stft.n_fft)
        self._n_steps = max(-(-stft.n_frames // WIDTH), -(-stft.n_fft // stft.hop))
        self._run = self._n_steps * stft.hop  # the samples that belong to each lane
        self._waveforms = blocks.zeros(self._run + stft.lead, 2)
        self._buffers = blocks.zeros(2, stft.n_fft, 2)
        self._images, self._power = blocks.zeros_like(demixer.x), demixer.real_zeros()
        self._quarters = 0.25 * demixer.occupied[:, None, None]

    def _join_lanes(self) -> None:
        """Each lane's tail overlaps the next one's head. Outside the recording, all is zero."""
        lead, run, waveforms = self._stft.lead, self._run, self._waveforms
        heads, tails = waveforms[:lead].reshape(-1)[1:], waveforms[run:].reshape(-1)[:-1]
        waveforms[run:, :, -1] = 0
        heads += tails
        waveforms[:lead, :, 0] = 0
        lane, end = divmod(lead + self._stft.n_samples, run)
        waveforms[end:run, :, lane : lane + 1] = waveforms[:run, :, lane + 1 :] = 0
        tails[:] = heads

    def power(self) -> Packed:
        """As `Demixer.power`, but of the sources' waveforms at the first microphone."""
        demixer, stft, size = self._demixer, self._stft, self._demixer.n_sources
        images = demixer.filter(demixer.projected_back(), demixer.x, self._images)
        gains = demixer.demixed_scale(self._quarters)[:, :, 0]
        if self._plan.passes[:, 3].max() > LARGEST_RADIX:
            consistent = stft.forward(stft.inverse(demixer.unpack(images)))
            return 4 * gains[:, :, None] * demixer.pack(np.abs(consistent) ** 2) + NOISE
        synthesis = stft.synthesis / np.float32(stft.n_fft)
        for n in range(0, size, 2):
            framing = (n, min(n + 1, size - 1)), self._n_steps, stft.hop, self._plan, self._buffers
            self._waveforms[:] = 0
            consistency.overlap_add()(images, synthesis, *framing, self._waveforms)
            self._join_lanes()
            outputs = gains, NOISE, self._power
            consistency.frame_powers()(self._waveforms, stft.analysis, *framing, *outputs)
        return self._power
