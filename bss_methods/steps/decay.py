"""Finds the frames in which every source has stopped and only the room still sounds.

Late reverberation comes from all sides, so no demixing matrix fits it. A Gaussian source model
weighs such frames as much as loud ones, and a few of them can turn W away from the sources.
"""

import numpy as np

from bss_methods.steps.arrays import check_plain

DECAYED = 10 ** (-22 / 10)  # a frame's power over the last peak's
ONSET = 10 ** (6 / 10)  # a rise this large is a new sound, however quiet
PEAK_QUANTILE = 0.9  # higher peaks are capped, so that what follows a click is no decay
LEAST_FRAMES_PER_CHANNEL = 4


def without_decays(spectrogram: np.ndarray) -> np.ndarray:
    """The indices of the frames of a (channels, bins, frames) spectrogram that are no decay.

    If too few would be left to learn from, these are all frames.
    """
    check_plain("spectrogram", spectrogram, channels=None, bins=None, frames=None)
    frames = spectrogram.swapaxes(1, 2)
    powers = np.vecdot(frames, frames).real.sum(axis=0)
    kept, peak, trough = [], 0.0, 0.0
    for j, power in enumerate(np.minimum(powers, np.quantile(powers, PEAK_QUANTILE)).tolist()):
        if power > min(peak, ONSET * trough):
            peak = trough = power
        trough = min(trough, power)
        if power >= DECAYED * peak:
            kept.append(j)
    if len(kept) < LEAST_FRAMES_PER_CHANNEL * len(spectrogram):
        return np.arange(len(powers))
    return np.array(kept)


def frames_of(spectrogram: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Some frames, by rising indices, of a (channels, bins, frames) array. Bins stay adjacent."""
    if len(frames) == spectrogram.shape[2]:
        return spectrogram
    return np.take(spectrogram.swapaxes(1, 2), frames, axis=1).swapaxes(1, 2)
