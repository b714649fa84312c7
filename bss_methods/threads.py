"""Spreads large loops over the cores. Parts never share a sum, so results do not change."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy as np

BYTES_PER_THREAD = 6_000_000  # below this, waking a thread costs more than it saves
CACHED_BYTES = 500_000  # half of the second-level cache, or all of an older one
_this_thread = threading.local()


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_count() -> int:
    """All cores, or `OMP_NUM_THREADS`, which Snakemake sets to a job's threads."""
    requested = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, int(requested)) if requested.isdigit() else core_count()


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One pool for each process, because a forked child inherits no threads."""
    return ThreadPoolExecutor(core_count())


def _run_part(loop: Callable[..., None], *arguments: Any) -> None:
    _this_thread.is_in_part = True
    try:
        loop(*arguments)
    finally:
        _this_thread.is_in_part = False


def split(loop: Callable[..., None], count: int, n_bytes: int, *arguments: Any) -> None:
    """Run `loop(first, last, *arguments)` over range(count), which touches about `n_bytes`.

    A split within a part runs whole, since the cores are taken.
    """
    parts = n_bytes // BYTES_PER_THREAD
    is_whole = parts < 2 or getattr(_this_thread, "is_in_part", False)
    if is_whole or (parts := min(parts, count, thread_count())) < 2:
        return loop(0, count, *arguments)
    own, *others = pairwise(count * part // parts for part in range(parts + 1))
    running = [_pool(os.getpid()).submit(_run_part, loop, *span, *arguments) for span in others]
    _run_part(loop, *own, *arguments)
    for part in running:
        part.result()


def cached_length(values: np.ndarray) -> int:
    """How much of the first axis fits the cache."""
    return min(len(values), -(-CACHED_BYTES * len(values) // max(1, values.nbytes))) or 1


def in_chunks(work: Callable[[int, int], None], count: int, length: int, n_bytes: int) -> None:
    """As `split`, but calls `work(start, stop)` for each `length` of range(count)."""

    def chunks(first: int, last: int) -> None:
        for start in range(first * length, last * length, length):
            work(start, min(start + length, count))

    split(chunks, -(-count // length), n_bytes)


def by_slices(
    function: Callable[[np.ndarray], np.ndarray], values: np.ndarray, out: np.ndarray
) -> np.ndarray:
    """out[s] = function(values[s]) for slices of the first axis that fit the cache."""

    def apply(start: int, stop: int) -> None:
        out[start:stop] = function(values[start:stop])

    in_chunks(apply, len(values), cached_length(values), 4 * values.nbytes)
    return out
