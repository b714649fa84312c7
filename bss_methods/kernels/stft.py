"""The inverse and forward STFT of two sources at once, straight from and to packed arrays.

The frames are cut into `WIDTH` runs of `n_steps`, one for each lane. So `waveforms` holds, in each
lane, the samples that its run covers.
"""

import numpy as np

from bss_methods.kernels import fft
from bss_methods.kernels.blocks import Blocks
from bss_methods.kernels.jit import Loop, kernel
from bss_methods.kernels.lanes import abs2, complex_of, imag, real
from bss_methods.kernels.processor import WIDTH
from bss_methods.kernels.views import complexes, prefetch, real_matrix, reals, scalars, transpose


@kernel
def overlap_add() -> Loop:
    """Adds the windowed frames of the `pair` of sources to `waveforms`."""

    def loop(
        signals: Blocks,
        window: np.ndarray,
        pair: tuple[int, int],
        n_steps: int,
        hop: int,
        plan: fft.Plan,
        buffers: Blocks,
        waveforms: Blocks,
    ) -> None:
        z, work, length = complexes(buffers)[0], complexes(buffers)[1], len(window)
        n_bins, planes = min(len(signals) * WIDTH, length // 2 + 1), real_matrix(4, WIDTH)
        for step in range(n_steps):
            for b in range(len(signals)):
                y, ahead = complexes(signals)[b], complexes(signals)[min(b + 2, len(signals) - 1)]
                for lane in range(WIDTH):
                    j = lane * n_steps + step
                    used, j = 1.0 if j < signals.shape[2] else 0.0, min(j, signals.shape[2] - 1)
                    prefetch(ahead, (pair[0], j))
                    prefetch(ahead, (pair[1], j))
                    one, other = used * y[pair[0], j], used * y[pair[1], j]
                    planes[0, lane], planes[1, lane] = real(one), imag(one)
                    planes[2, lane], planes[3, lane] = real(other), imag(other)
                for plane in range(4):
                    transpose(planes[plane])
                for k in range(min(WIDTH, n_bins - b * WIDTH)):
                    i = b * WIDTH + k
                    here, mirror = plan.places[i], plan.places[length - i]
                    one = complex_of(planes[0, k], planes[1, k])
                    other = complex_of(planes[2, k], planes[3, k])
                    z[here], z[mirror] = fft.joined(one, other)
                    if here == mirror:  # these bins of a real signal are real
                        z[here] = complex_of(real(one), real(other))
            for i in range(n_bins, length + 1 - n_bins):
                z[plan.places[i]] = 0.0
            fft.transform(z, plan, work, True)
            for t in range(length):
                complexes(waveforms)[step * hop + t] += scalars(window)[t] * z[t]

    return loop


@kernel
def frame_powers() -> Loop:
    """Writes 4 |STFT|² of `waveforms`, times each bin's gain and plus `floor`, for the `pair`."""

    def loop(
        waveforms: Blocks,
        window: np.ndarray,
        pair: tuple[int, int],
        n_steps: int,
        hop: int,
        plan: fft.Plan,
        buffers: Blocks,
        gains: Blocks,
        floor: float,
        powers: Blocks,
    ) -> None:
        z, work, length = complexes(buffers)[0], complexes(buffers)[1], len(window)
        planes = real_matrix(2, WIDTH)
        for step in range(n_steps):
            for t in range(length):
                z[t] = scalars(window)[t] * complexes(waveforms)[step * hop + t]
            fft.transform(z, plan, work, False)
            n_lanes = (powers.shape[2] - step + n_steps - 1) // n_steps
            for b in range(len(powers)):
                for k in range(WIDTH):
                    i = min(b * WIDTH + k, length)
                    one, other = fft.separated(z[plan.places[i]], z[plan.places[length - i]])
                    planes[0, k], planes[1, k] = abs2(one), abs2(other)
                for plane in range(2):
                    transpose(planes[plane])
                    gain, out = reals(gains)[b, pair[plane]], reals(powers)[b, pair[plane]]
                    for lane in range(n_lanes):
                        out[lane * n_steps + step] = gain * planes[plane, lane] + floor

    return loop
