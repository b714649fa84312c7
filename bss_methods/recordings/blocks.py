"""Separates a recording of any length block by block, and keeps each source in one output."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from bss_methods.audio.tracks import spans
from bss_methods.recordings.matching import matching_order
from bss_methods.recordings.mending import Mended, Part, Tell
from bss_methods.recordings.moves import find_move, movers, nearest_order
from bss_methods.recordings.reminders import Reminders, joined

LEAD_SECONDS = 0.25  # a block begins this early, and takes over in the second half of that
BRIEF_SECONDS = 0.25  # a shorter part is not worth a run

Separate = Callable[[np.ndarray, Part], np.ndarray]  # gives the sources of a block's signals


@dataclass(frozen=True)
class Block:
    """Signals and their sources. The last `len(part)` samples of both are the part's."""

    part: Part
    signals: np.ndarray
    sources: np.ndarray
    n_lead: int = 0  # the samples before those, which the last block has given too
    is_separated: bool = True


def is_separable(part: Part, rate: float) -> bool:
    return len(part.channels) > 1 and len(part) >= BRIEF_SECONDS * rate


class Follower:
    """Follows the sources through a mended recording.

    Attributes:
        reminders: They may be given a start from a sample of the whole recording.
    """

    def __init__(
        self, mended: Mended, rate: float, n_sources: int, block_samples: int, separate: Separate
    ):
        self._mended, self._rate, self._separate = mended, rate, separate
        self._n_sources, self._block_samples = n_sources, block_samples
        self.reminders = Reminders(n_sources, block_samples, rate)

    def _run(self, part: Part, n_lead: int) -> Block:
        """The outputs are in the order of the reminders'."""
        tracks, excerpts = self._mended.tracks.only(part.channels), self.reminders.excerpts
        head = joined(tracks, [each.start for each in excerpts], self.reminders.length, self._rate)
        signals = np.hstack([head, tracks.read(part.start - n_lead, part.stop)])
        sources = self._separate(signals, part)
        if excerpts:
            known = self.reminders.sources
            sources = sources[matching_order(known, sources[:, : head.shape[1]], self._rate)]
        return Block(part, signals, sources, n_lead)

    def _up_to_a_move(self, part: Part, n_lead: int) -> Block:
        while True:
            block = self._run(part, n_lead)
            signals, sources = block.signals[:, -len(part) :], block.sources[:, -len(part) :]
            if not (sample := find_move(signals, sources, self._rate)):
                return block
            part = Part(part.start, part.start + sample, part.channels)

    def _after_moves(self, block: Block) -> Block | None:
        """If a source is no longer where its reminders have it, the block anew without those."""
        if not self.reminders.excerpts:
            return None
        known, shows_seat = self.reminders.sources, self.reminders.shows_seat()
        n_known, rate = known.shape[1], self._rate
        sources = np.hstack([known, block.sources[:, n_known:]])
        if not (moved := movers(block.signals, sources, rate, shows_seat)):
            return None
        self.reminders.forget(moved)
        new = self._run(block.part, block.n_lead)
        signals = np.hstack([block.signals[:, :n_known], new.signals])
        order = nearest_order(signals, np.hstack([known, new.sources]), rate, shows_seat)
        return replace(new, sources=new.sources[order])

    def _separated(self, whole: Part, tell: Tell) -> Iterator[Block]:
        start, length, n_lead = whole.start, self.reminders.length, 0
        while start < whole.stop:
            room = self._block_samples - self.reminders.most_samples * bool(self.reminders.excerpts)
            n_blocks = -(-(whole.stop - start) // max(room, self._block_samples // 2))
            part = Part(start, start + (whole.stop - start) // n_blocks, whole.channels)
            block = self._up_to_a_move(part, n_lead)
            if anew := self._after_moves(block):
                block = anew
                if start:
                    tell(f"a source has moved by about {start / self._rate:.0f} s, and is followed")
            yield block
            if whole.channels == self._mended.main.channels:
                starts = list(range(start, block.part.stop - length + 1, length))
                self.reminders.learn(starts, block.sources[:, -len(block.part) :])
            start, ends_at_a_move = block.part.stop, block.part.stop < part.stop
            n_lead = 0 if ends_at_a_move else round(LEAD_SECONDS * self._rate)
            del block, anew  # before the next one needs the memory

    def _shared(self, whole: Part) -> Iterator[Block]:
        for start, stop in spans(whole.start, whole.stop):
            signals = self._mended.tracks.only(whole.channels or [0]).read(start, stop)
            signals *= bool(whole.channels) / self._n_sources
            sources = signals[[0] * self._n_sources]
            yield Block(Part(start, stop, whole.channels), signals, sources, is_separated=False)

    def blocks(self, tell: Tell) -> Iterator[Block]:
        for whole in self._mended.parts:
            channels = [m for m in whole.channels if m in self._mended.main.channels]
            part = Part(whole.start, whole.stop, channels or whole.channels[:1])
            if is_separable(part, self._rate) or len(self._mended.parts) == 1:
                yield from self._separated(part, tell)
                continue
            if part.channels and len(part) >= BRIEF_SECONDS * self._rate:
                first, last = (f"{edge / self._rate:.1f}" for edge in (part.start, part.stop))
                tell(f"only one channel records from {first} to {last} s, so the sources share it")
            yield from self._shared(part)


def cross_faded(blocks: Iterator[tuple[np.ndarray, int]], rate: float) -> Iterator[np.ndarray]:
    """Consecutive pieces, from each block's outputs and the length of their lead."""
    held, n_fade = None, round(LEAD_SECONDS * rate / 2)
    for outputs, n_lead in blocks:
        if held is not None:
            if count := min(n_lead, held.shape[-1]):
                change = outputs[..., n_lead - count : n_lead] - held[..., -count:]
                held[..., -count:] += change * np.linspace(0, 1, count, dtype=np.float32)
            yield held
        n_given = max(n_lead, outputs.shape[-1] - n_fade)
        yield outputs[..., n_lead:n_given]
        held = outputs[..., n_given:].copy()
    if held is not None:
        yield held
