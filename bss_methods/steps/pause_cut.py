"""Cuts a recording's pauses out for a method to learn from, and puts them back in its result."""

from dataclasses import replace

import numpy as np

from bss_methods.audio.pauses import find_pauses, runs
from bss_methods.audio.stft import Stft
from bss_methods.audio.tracks import spans
from bss_methods.steps.whitening import filtered, least_squares_filter

FADE_SECONDS = 0.005
CHUNK_FRAMES = 32  # compared at a time, so that a long recording is not copied


def is_too_short(stft: Stft, n_channels: int) -> bool:
    """Whether a signal has less than one window, or too few frames for a covariance."""
    return stft.n_samples < stft.n_fft or stft.n_frames <= n_channels


def explains(matrices: np.ndarray, spectrogram: np.ndarray, images: np.ndarray) -> bool:
    """Whether (bins, sources, channels) matrices give `images`, but for rounding."""
    errors = [
        np.linalg.norm(filtered(matrices, spectrogram[:, :, start:stop]) - images[:, :, start:stop])
        for start, stop in spans(0, images.shape[2], CHUNK_FRAMES)
    ]
    return bool(np.linalg.norm(errors) <= 1e-3 * np.linalg.norm(images))


def nearest_fixed_filter(spectrogram: np.ndarray, images: np.ndarray) -> np.ndarray:
    """The (bins, sources, channels) matrices that come closest to giving `images`.

    In a direction that the spectrogram does not span, the sources share channel 0 equally.
    """
    matrices = least_squares_filter(spectrogram, images - spectrogram[0] / len(images))
    matrices[:, :, 0] += 1 / len(images)
    return matrices


class PauseCut:
    """The pauses of a (channels, samples) recording. None is cut if too little would be left.

    Attributes:
        stft: The transform of what is left.
        has_pauses: Whether anything is cut.
    """

    def __init__(self, recording: np.ndarray, stft: Stft):
        self._kept = runs(~find_pauses(recording, stft.sample_rate))
        self.stft = replace(stft, n_samples=sum(part.stop - part.start for part in self._kept))
        if is_too_short(self.stft, len(recording)):
            self.stft = stft
        self.has_pauses = self.stft != stft

    def forward(self, signals: np.ndarray) -> np.ndarray:
        """The spectrogram of signals as long as the recording, without its pauses."""
        if self.has_pauses:
            signals = np.concatenate([signals[:, part] for part in self._kept], axis=1)
        return self.stft.forward(signals)

    def paste(self, images: np.ndarray, sources: np.ndarray) -> None:
        """Write a spectrogram without the pauses over full-length `sources`, with cross-fades."""
        ends = np.cumsum([part.stop - part.start for part in self._kept])
        pieces = np.split(self.stft.inverse(images), ends[:-1], axis=1)
        for part, piece in zip(self._kept, pieces, strict=True):
            n_fade = min(round(FADE_SECONDS * self.stft.sample_rate), piece.shape[1])
            change, fade_in = piece - sources[:, part], np.linspace(0, 1, n_fade)
            if part.start > 0:
                change[:, :n_fade] *= fade_in
            if part.stop < sources.shape[1]:
                change[:, ::-1][:, :n_fade] *= fade_in
            sources[:, part] += change
