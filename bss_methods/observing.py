"""What a method tells whoever runs it: values to log, and work that is not its running time."""

import functools
import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Protocol, SupportsFloat

import numpy as np

Value = SupportsFloat | Callable[[], SupportsFloat]


class Observer(Protocol):
    wants_costs: bool

    def log(self, name: str, value: Value) -> None: ...

    def setting_up(self) -> AbstractContextManager[None]: ...


_observers: list[Observer] = []


@contextmanager
def observed_by(observer: Observer) -> Iterator[None]:
    _observers.append(observer)
    try:
        yield
    finally:
        _observers.pop()


def log(**values: Value) -> None:
    """Record named numbers for the present iteration, as in `log(cost=q, step=mu)`.

    The workflow stores and plots them. Outside it and `bss check` or `bss replay`, this does
    nothing.

    Args:
        **values: Each is a number, or a function with no arguments that gives one. A function is
            called only at checkpoints, and its time does not count as the method's.
    """
    for name, value in values.items() if _observers else ():
        _observers[-1].log(name, value)


def offer_cost(**costs: Callable[[], float]) -> None:
    """As `log`, for the costs of our own loops, which are computed only on request."""
    if _observers and _observers[-1].wants_costs:
        log(**costs)


def seed_globals(seed: int) -> None:
    """For methods that draw from the global generators."""
    random.seed(seed)
    np.random.seed(seed)


def setup[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Result]:
    """A decorator for a step such as loading a model, which a method then calls in every run.

    The step is done once in each worker for each set of arguments, which must be hashable. Its time
    does not count as the method's, and it leaves `random` and `numpy.random` as it found them.
    """

    @functools.wraps(function)
    @functools.cache
    def once(*arguments: Arguments.args, **settings: Arguments.kwargs) -> Result:
        with _observers[-1].setting_up() if _observers else nullcontext():
            python_state, numpy_state = random.getstate(), np.random.get_state()
            seed_globals(0)  # or its result would depend on which run came first
            try:
                return function(*arguments, **settings)
            finally:
                random.setstate(python_state)
                np.random.set_state(numpy_state)

    return once  # type: ignore[return-value]
