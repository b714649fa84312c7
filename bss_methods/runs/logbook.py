"""Keeps the values that a method logs during one run."""

from collections.abc import Container, Iterator
from contextlib import contextmanager

from bss_methods.errors import BSSError
from bss_methods.limits import MAX_ITERATIONS, MAX_LOGGED_NAMES, check_limit
from bss_methods.observing import Value
from bss_methods.runs import processes
from bss_methods.runs.records import Series
from bss_methods.runs.timing import Stopwatch


class Logbook:
    """An `Observer`. Logging a name again within an iteration counts as the next iteration."""

    def __init__(self, watch: Stopwatch, wants_costs: bool, checkpoints: Container[int] | None):
        self.wants_costs, self.iteration = wants_costs, 1
        self.series: dict[str, Series] = {}
        self._watch, self._checkpoints = watch, checkpoints

    def log(self, name: str, value: Value) -> None:
        if callable(value):
            if self._checkpoints is not None and self.iteration not in self._checkpoints:
                return
            with self._watch.paused():
                value = value()
        try:
            number = float(value)
        except TypeError, ValueError:
            raise BSSError(f"log: {name} should be one number, got {value!r:.60}") from None
        series = self.series.setdefault(name, [])
        series.append((max(self.iteration, series[-1][0] + 1 if series else 0), number))
        check_limit("logged names", len(self.series), MAX_LOGGED_NAMES)
        check_limit(f"logged values of {name}", len(series), MAX_ITERATIONS)

    @contextmanager
    def setting_up(self) -> Iterator[None]:
        with self._watch.paused():
            before = processes.descendants_cpu_seconds()
            yield
            processes.let_present_helpers_last()
            self._watch.cpu_seconds -= processes.descendants_cpu_seconds() - before
