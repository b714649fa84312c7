"""Signals of any length, which are read a piece at a time."""

import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import soxr
from numpy.typing import DTypeLike

from bss_methods.errors import BSSError

BYTES_IN_MEMORY = 8_000_000  # of each track
PIECE = 262_144  # samples


class Track:
    """One channel as float32. A long one moves to a nameless scratch file in `folder`."""

    dtype = np.dtype(np.float32)

    def __init__(self, folder: Path | None = None):
        self.folder, self._length = folder, 0
        where = str(folder) if folder else None
        self._file = tempfile.SpooledTemporaryFile(BYTES_IN_MEMORY, dir=where)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._length

    def append(self, samples: np.ndarray) -> None:
        try:
            if self.folder and 4 * (self._length + len(samples)) > BYTES_IN_MEMORY:
                self.folder.mkdir(parents=True, exist_ok=True)
            self._file.seek(4 * self._length)
            self._file.write(np.ascontiguousarray(samples, np.float32).data)
            self._file.flush()
        except OSError as error:
            where = self.folder or tempfile.gettempdir()
            raise BSSError(f"cannot write a scratch file in {where}: {error.strerror}") from error
        self._length += len(samples)

    def __getitem__(self, span: slice) -> np.ndarray:
        start, stop, _ = span.indices(self._length)
        self._file.seek(4 * start)
        return np.frombuffer(self._file.read(4 * max(0, stop - start)), np.float32)


Channel = Track | np.ndarray


def spans(start: int, stop: int, size: int = PIECE) -> Iterator[tuple[int, int]]:
    return ((first, min(first + size, stop)) for first in range(start, stop, size))


def resampled(channel: Channel, rate: float, target_rate: float, first: int = 0) -> Channel:
    """From the sample `first` on. If that is negative, zeros come before."""
    if rate == target_rate and not first:
        return channel
    result = Track(channel.folder if isinstance(channel, Track) else None)
    stream = soxr.ResampleStream(rate, target_rate, 1, quality="VHQ")
    whole = Tracks([channel], len(channel))
    for start, stop in spans(first, len(channel)):
        piece = whole.read(start, stop, np.float32)[0]
        if rate != target_rate:
            piece = stream.resample_chunk(piece, last=stop == len(channel))
        result.append(piece)
    return result


@dataclass(frozen=True)
class Tracks:
    """Channels that count as `n_samples` long: each is cut there, or filled with zeros."""

    channels: Sequence[Channel]
    n_samples: int

    @classmethod
    def of(cls, channels: Iterable[Channel]) -> Self:
        """As long as the longest."""
        listed = list(channels)
        return cls(listed, max(map(len, listed)))

    def __len__(self) -> int:
        return len(self.channels)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.channels), self.n_samples

    def only(self, indices: Iterable[int]) -> Tracks:
        return Tracks([self.channels[index] for index in indices], self.n_samples)

    def read(
        self, start: int = 0, stop: int | None = None, dtype: DTypeLike | None = None
    ) -> np.ndarray:
        """A new (channels, samples) array. The span may reach past either end.

        By default it is float32 if all channels are, and otherwise float64.
        """
        if dtype is None:
            is_single = all(channel.dtype == np.float32 for channel in self.channels)
            dtype = np.float32 if is_single else np.float64
        stop = self.n_samples if stop is None else stop
        signals, first = np.zeros((len(self), stop - start), dtype), max(0, start)
        for channel, out in zip(self.channels, signals, strict=True):
            samples = channel[first : max(first, min(stop, self.n_samples))]
            out[first - start : first - start + len(samples)] = samples
        return signals

    def peaks(self) -> np.ndarray:
        peaks = np.zeros(len(self))
        for m, channel in enumerate(self.channels):
            for start, stop in spans(0, min(len(channel), self.n_samples)):
                piece = channel[start:stop]
                peaks[m] = max(peaks[m], float(piece.max()), -float(piece.min()))
        return peaks
