"""Short excerpts in which each source was heard, which are put in front of a block.

With them a block holds every source, even one that pauses throughout it. Their known outputs also
tell which output is which. Xue et al. (SLT 2021) trace talkers in diarisation in this way.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.fft

from bss_methods.audio.tracks import Tracks, spans
from bss_methods.recordings.mending import Part

EXCERPT_SECONDS, FADE_SECONDS = 2.0, 0.02
MOST_FOR_A_SOURCE, MOST_SHARE = 3, 0.3  # excerpts; their share of a block
FRESH_ABOVE = 0.25  # a new excerpt takes an old one's place if it has this share of its worth
HEARD_ABOVE = 0.1  # a source's share of an excerpt's energy
REPEAT_ABOVE = 0.5  # the correlation of a source's two excerpts, at the best lag


def joined(tracks: Tracks, starts: list[int], length: int, rate: float) -> np.ndarray:
    """Excerpts end to end, each faded in and out."""
    ramp = np.arange(length, dtype=np.float32) / (FADE_SECONDS * rate)
    taper = np.minimum(1, np.minimum(ramp, ramp[::-1]))
    pieces = [tracks.read(start, start + length) * taper for start in starts]
    return np.hstack([tracks.read(0, 0), *pieces])


class Sample:
    """A part as it is or, if it is longer than a block, excerpts from all over it.

    Attributes:
        starts: Of the excerpts. A part that is whole is cut into excerpts too.
    """

    def __init__(self, tracks: Tracks, part: Part, block_samples: int, rate: float):
        self._tracks, self._part, self._rate = tracks.only(part.channels), part, rate
        self._length, self._is_whole = round(EXCERPT_SECONDS * rate), len(part) <= block_samples
        self.starts = list(range(part.start, part.stop - self._length + 1, self._length))
        if not self._is_whole:
            count = min(block_samples, len(part) // 2) // self._length
            sections = np.array_split(self.starts, count)
            self.starts = [int(max(section, key=self._level)) for section in sections]

    def _level(self, start: int) -> float:
        return float(np.abs(self._tracks.only([0]).read(start, start + self._length)).mean())

    def signals(self) -> np.ndarray:
        if self._is_whole:
            return self._tracks.read(self._part.start, self._part.stop)
        return joined(self._tracks, self.starts, self._length, self._rate)


@dataclass(frozen=True)
class Excerpt:
    start: int
    sources: np.ndarray
    energies: np.ndarray  # of each source

    @property
    def shares(self) -> np.ndarray:
        return self.energies / (self.energies.sum() or 1)

    def worth(self, n: int) -> float:
        """As a reminder of source `n`, which should be loud and alone."""
        return float(self.energies[n] * self.shares[n])

    def repeats(self, other: Self, n: int) -> bool:
        """Whether source `n` plays much the same in both, as a loop does."""
        length = scipy.fft.next_fast_len(2 * self.sources.shape[1], real=True)
        one, another = scipy.fft.rfft(np.array([self.sources[n], other.sources[n]], float), length)
        peak = np.abs(scipy.fft.irfft(one * another.conj(), length)).max()
        return bool(peak > REPEAT_ABOVE * np.sqrt(self.energies[n] * other.energies[n]))


class Reminders:
    def __init__(self, n_sources: int, block_samples: int, rate: float):
        self.length = round(EXCERPT_SECONDS * rate)
        room = int(MOST_SHARE * block_samples / self.length / n_sources)
        self._count = max(1, min(MOST_FOR_A_SOURCE, room))
        self.most_samples = n_sources * self._count * self.length
        self._of_source: list[list[Excerpt]] = [[] for _ in range(n_sources)]
        self._most_worth = np.zeros(n_sources)

    @property
    def excerpts(self) -> list[Excerpt]:
        return list({each.start: each for own in self._of_source for each in own}.values())

    def learn(self, starts: list[int], sources: np.ndarray) -> None:
        """Choose among new excerpts, whose separated `sources` lie end to end."""
        pieces = (sources[:, a:b] for a, b in spans(0, sources.shape[1], self.length))
        new = [
            Excerpt(start, piece.copy(), np.einsum("nt,nt->n", piece, piece, dtype=float))
            for start, piece in zip(starts, pieces, strict=False)
        ]
        for n, old in enumerate(self._of_source):
            best = sorted(new, key=lambda each: -each.worth(n))[: self._count]
            if best:
                self._most_worth[n] = max(self._most_worth[n], best[-1].worth(n))
            fresh = [each for each in best if each.worth(n) >= FRESH_ABOVE * self._most_worth[n]]
            self._of_source[n] = [*fresh, *old][: self._count]

    @property
    def sources(self) -> np.ndarray:
        """Those of the `excerpts`, end to end."""
        return np.hstack([each.sources for each in self.excerpts])

    def shows_seat(self) -> np.ndarray:
        """Shaped like `sources`: true in each one's own reminders, but not in their repeats.

        Elsewhere it may be at a former seat, and a repeat would pass for further evidence.
        """
        starts = [
            {new.start for k, new in enumerate(own) if not any(new.repeats(e, n) for e in own[:k])}
            for n, own in enumerate(self._of_source)
        ]
        shown = [[each.start in own for each in self.excerpts] for own in starts]
        return np.repeat(shown, self.length, axis=1)

    def forget(self, movers: list[int]) -> None:
        """Drop what holds these sources at their old seats, but leave each other one an excerpt."""
        self._most_worth[movers] = 0
        for n, own in enumerate(self._of_source):
            own = sorted(own, key=lambda each: each.shares[movers].sum())
            others = [each for each in own[1:] if each.shares[movers].sum() < HEARD_ABOVE]
            self._of_source[n] = [] if n in movers else own[:1] + others
