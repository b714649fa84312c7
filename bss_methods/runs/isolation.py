"""Runs tasks in a worker process, so that one that hangs or crashes costs only itself."""

import faulthandler
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess

from bss_methods.errors import BSSError
from bss_methods.runs import processes

START_SECONDS = 120  # for the worker's own imports, which are not a task's fault
MAX_TIMEOUTS = 3  # in a row; the remaining tasks are then given up
POLL_SECONDS = 0.1
if sys.platform == "linux":
    CONTEXT = multiprocessing.get_context("fork")  # the worker starts with our imports done
else:
    CONTEXT = multiprocessing.get_context("spawn")


@dataclass(frozen=True)
class Lost:
    """A task that took its worker with it."""

    cause: str
    timed_out: bool = False


@dataclass(frozen=True)
class _Reply[Result]:
    result: Result
    is_last: bool = False  # the task left processes behind, which end with this worker


def _work[Item, Result](
    task: Callable[[Item], Result], items: Sequence[Item], seconds: float, pipe: Connection
) -> None:
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_DFL)
    multiprocessing.set_start_method(None, force=True)  # a plug-in may choose its own
    processes.adopt_orphans()
    processes.reuse_memory()
    os.dup2(2, 1)  # what a method prints belongs in the log
    faulthandler.enable(2)
    pipe.send(_Reply(None))
    for item in items:
        faulthandler.dump_traceback_later(seconds + 5, file=2, exit=True)  # if the parent is gone
        try:
            result = task(item)
        except (BSSError, OSError) as error:
            pipe.send(BSSError(str(error)))
            break
        sys.stdout.flush()
        is_last = processes.has_stray_helpers()
        pipe.send(_Reply(result, is_last))
        if is_last:
            break
    os._exit(0)  # a task may have left threads running


def _receive(pipe: Connection, worker: BaseProcess, seconds: float) -> _Reply | Lost:
    deadline = time.monotonic() + seconds
    # A dead worker's helpers can hold the pipe open, so its end alone does not show a crash.
    while worker.is_alive() and not pipe.poll(POLL_SECONDS):
        if time.monotonic() > deadline:
            return Lost(f"no result within the timeout of {seconds:g} s", timed_out=True)
    try:
        message = pipe.recv() if pipe.poll() else None
    except EOFError, OSError:
        message = None
    if isinstance(message, BSSError):
        raise message
    if isinstance(message, _Reply):
        return message
    worker.join()
    status = worker.exitcode or 0
    if status in (-signal.SIGINT, -signal.SIGTERM):
        raise KeyboardInterrupt
    if status >= 0:
        return Lost(f"the interpreter exited with status {status}")
    hint = "; out of memory?" if status == -signal.SIGKILL else ""
    return Lost(f"the interpreter crashed ({signal.Signals(-status).name}{hint})")


def _one_worker[Item, Result](
    task: Callable[[Item], Result], items: Sequence[Item], seconds: float
) -> Generator[Result | Lost]:
    """Results for as many of the items as one worker lasts."""
    pipe, far_end = CONTEXT.Pipe(duplex=False)
    worker = CONTEXT.Process(target=_work, args=(task, items, seconds, far_end))
    worker.start()
    far_end.close()
    try:
        if isinstance(greeting := _receive(pipe, worker, START_SECONDS), Lost):
            raise BSSError(f"a worker could not start: {greeting.cause}")
        for _ in items:
            reply = _receive(pipe, worker, seconds)
            yield reply if isinstance(reply, Lost) else reply.result
            if isinstance(reply, Lost) or reply.is_last:
                return
    finally:
        worker.kill()
        worker.join()
        processes.end_descendants()


def isolated[Item, Result](
    task: Callable[[Item], Result], items: Sequence[Item], seconds: float
) -> Generator[Result | Lost]:
    """For each item, `task(item)` within `seconds`, or `Lost`. A crash gets a second try.

    Every descendant of the calling process ends with each worker.
    """
    processes.adopt_orphans()
    n_done, n_timeouts, crashed_at = 0, 0, -1
    while n_done < len(items) and n_timeouts < MAX_TIMEOUTS:
        with closing(_one_worker(task, items[n_done:], seconds)) as results:
            for result in results:
                timed_out = isinstance(result, Lost) and result.timed_out
                if isinstance(result, Lost) and not timed_out and crashed_at != n_done:
                    crashed_at = n_done
                    continue
                n_done += 1
                n_timeouts = n_timeouts + 1 if timed_out else 0
                yield result
    for _ in items[n_done:]:
        yield Lost(f"not tried, after {MAX_TIMEOUTS} timeouts of {seconds:g} s", timed_out=True)
