"""Times a method on the clock and on the processor."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from numba.core import event


def _cpu_seconds() -> float:
    """Of all threads, and of the programs that have been waited for."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


class Stopwatch(event.Listener):
    """Adds up the time of calls, less the time that numba spends compiling or loading code."""

    def __init__(self) -> None:
        self.wall_seconds = self.cpu_seconds = 0.0
        self._pauses = 1  # a depth, because compiling one function can compile others

    @property
    def seconds(self) -> float:
        """Neither waiting nor working on several cores makes a method look cheap."""
        return max(self.wall_seconds, self.cpu_seconds)

    def _start(self) -> None:
        self.wall_seconds -= time.perf_counter()
        self.cpu_seconds -= _cpu_seconds()

    def _stop(self) -> None:
        self.cpu_seconds += _cpu_seconds()
        self.wall_seconds += time.perf_counter()

    def on_start(self, _: event.Event | None = None) -> None:
        if not self._pauses:
            self._stop()
        self._pauses += 1

    def on_end(self, _: event.Event | None = None) -> None:
        self._pauses -= 1
        if not self._pauses:
            self._start()

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.on_start()
        try:
            yield
        finally:
            self.on_end()

    def time[Result](self, function: Callable[[], Result]) -> Result:
        with event.install_listener("numba:compiler_lock", self):
            self.on_end()
            result = function()
            self.on_start()
        return result
