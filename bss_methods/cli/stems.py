"""Decides what `bss evaluate` compares: which channels of which files are a source."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bss_methods.audio.tracks import Tracks, spans
from bss_methods.recordings.clocks import Comparison
from bss_methods.recordings.matching import LOUDER
from bss_methods.recordings.spectra import Stretch

ONE_SOURCE_ABOVE = 0.15  # two channels' coherence above chance, as a share of the most possible


@dataclass(frozen=True)
class Stem:
    """One source, with all its channels."""

    label: str
    tracks: Tracks

    def cut_to(self, n_samples: int) -> Stem:
        return Stem(self.label, Tracks(self.tracks.channels, n_samples))

    def main_channel(self) -> int:
        """The first, unless another is far louder."""
        pieces = (self.tracks.read(*span, float) for span in spans(0, self.tracks.n_samples))
        energies = np.sum([np.vecdot(piece, piece) for piece in pieces], axis=0)
        return int(energies.argmax()) if energies.max() > LOUDER * energies[0] else 0

    def as_mono(self) -> Stem:
        if len(self.tracks) == 1:
            return self
        m = self.main_channel()
        return Stem(f"{self.label}, channel {m + 1}", self.tracks.only([m]))


def is_one_stereo_source(file: Tracks, rate: int) -> bool:
    """Separate sources share no sound, while a stem's two channels do, or one is silent."""
    if len(file) != 2:
        return False
    stretch = Stretch(file, rate)
    if stretch.powers.min() == 0:
        return True
    left, right = (stretch.spectra(stretch.samples(m)) for m in range(2))
    if left.shape[1] < 8:
        return False
    shared, most = (Comparison(left, each, stretch.stft).coherence() - 1 for each in (right, left))
    return shared > ONE_SOURCE_ABOVE * most


def stems(paths: list[Path], files: list[Tracks], by_channel: bool) -> list[Stem]:
    """A source for each file, or for each channel of the only one."""
    if not by_channel or len(files[0]) == 1:
        return [Stem(str(path), file) for path, file in zip(paths, files, strict=True)]
    return [Stem(f"{paths[0]}, channel {m + 1}", files[0].only([m])) for m in range(len(files[0]))]
