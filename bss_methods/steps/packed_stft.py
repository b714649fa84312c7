"""The STFT's inverse on packed signals, for work that needs it again and again."""

from collections.abc import Iterator

import numpy as np

from bss_methods.audio.stft import Stft
from bss_methods.errors import BSSError
from bss_methods.kernels import blocks, fft
from bss_methods.kernels import stft as loops
from bss_methods.kernels.processor import WIDTH
from bss_methods.steps.arrays import Packed, check_float32, check_signals

LARGEST_RADIX = 50  # if `n_fft` has a larger prime factor, the library's transform is faster
TILE = 256  # samples of each lane that are unpacked at a time, to stay in cache


def is_quick(stft: Stft) -> bool:
    """Whether `PackedStft` beats unpacking the signals for `stft` itself."""
    return bool(fft.plan(stft.n_fft).passes[:, 3].max() <= LARGEST_RADIX)


class PackedStft:
    """Each lane takes one stretch of the recording. Bins that the signals lack count as zeros.

    Raises:
        BSSError: In every method, for an array of the wrong shape, type or layout.
    """

    def __init__(self, stft: Stft):
        n_steps = max(-(-stft.n_frames // WIDTH), -(-stft.n_fft // stft.hop))
        self._stft, self._run = stft, n_steps * stft.hop  # the samples that belong to each lane
        self._framing = n_steps, stft.hop, fft.plan(stft.n_fft), blocks.empty(2, stft.n_fft, 2)
        self._waveforms = blocks.empty(self._run + stft.lead, 2)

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

    def _pairs(self, signals: Packed) -> Iterator[tuple[int, int]]:
        """The signals' indices two at a time, each time with their samples in `_waveforms`."""
        check_signals("signals", signals, self._stft.n_frames)
        if len(signals) > -(-self._stft.n_bins // WIDTH):
            raise BSSError("the signals have more bins than the transform")
        synthesis, count = self._stft.synthesis / np.float32(self._stft.n_fft), signals.shape[1]
        for n in range(0, count, 2):
            pair = n, min(n + 1, count - 1)
            self._waveforms[:] = 0
            loops.overlap_add()(signals, synthesis, pair, *self._framing, self._waveforms)
            self._join_lanes()
            yield pair

    def inverse(self, signals: Packed) -> np.ndarray:
        """(signals, samples) waveforms."""
        stft, stretches = self._stft, self._waveforms[: self._run].transpose(1, 2, 0)
        out = np.empty((np.shape(signals)[1], WIDTH, self._run), np.float32)
        for first, last in self._pairs(signals):
            for start in range(0, self._run, TILE):
                tile = slice(start, start + TILE)
                out[first : last + 1, :, tile] = stretches[: last + 1 - first, :, tile]
        return out.reshape(len(out), -1)[:, stft.lead : stft.lead + stft.n_samples]

    def consistent_power(self, signals: Packed, gains: Packed, floor: float, out: Packed) -> Packed:
        """4 |STFT|² of the signals' waveforms, times each one's gain in each bin, plus `floor`."""
        check_float32("gains", gains, (*np.shape(signals)[:2], WIDTH))
        check_float32("out", out, (*np.shape(signals)[:3], WIDTH))
        for pair in self._pairs(signals):
            inputs = self._waveforms, self._stft.analysis, pair, *self._framing
            loops.frame_powers()(*inputs, gains, floor, out)
        return out
