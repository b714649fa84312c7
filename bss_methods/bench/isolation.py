"""Runs tasks in a worker process, so that one that hangs or crashes costs only itself."""

import faulthandler
import multiprocessing
import os
import signal
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from bss_methods.errors import BSSError

START_SECONDS = 120  # for the worker's own imports, which are not a task's fault
MAX_TIMEOUTS = 3  # in a row; the remaining tasks are then given up


@dataclass(frozen=True)
class Lost:
    cause: str
    timed_out: bool = False


def _work(
    task: str, items: list, context: Any, seconds: float, log: Path | None, pipe: Any
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if log:
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab") as file:
            for stream in sys.stdout, sys.stderr:
                os.dup2(file.fileno(), stream.fileno())
        faulthandler.enable()
    module, name = task.split(":")
    function = getattr(import_module(module), name)
    pipe.send(None)
    for item in items:
        faulthandler.dump_traceback_later(seconds + 5, exit=True)  # in case the parent is gone
        try:
            pipe.send(function(item, context))
        except (BSSError, OSError) as error:
            pipe.send(BSSError(str(error)))
    sys.stdout.flush()
    os._exit(0)  # a task may have left threads running


def _receive(pipe: Connection, worker: Any, seconds: float) -> Any:
    if not pipe.poll(seconds):
        return Lost(f"no result within the timeout of {seconds:g} s", timed_out=True)
    try:
        return pipe.recv()
    except (EOFError, OSError):
        worker.join()
    if worker.exitcode in (-signal.SIGINT, -signal.SIGTERM):
        raise KeyboardInterrupt
    if worker.exitcode >= 0:
        return Lost(f"the interpreter exited with status {worker.exitcode}")
    hint = "; out of memory?" if worker.exitcode == -signal.SIGKILL else ""
    return Lost(f"the interpreter crashed ({signal.Signals(-worker.exitcode).name}{hint})")


def isolated(
    task: str, items: list, context: Any, seconds: float, log: Path | None = None
) -> Iterator[Any]:
    """For each item, `module:function(item, context)` or `Lost`. A crash gets a second try."""
    done, timeouts, crashed_at = 0, 0, -1
    spawn = multiprocessing.get_context("spawn")
    while done < len(items) and timeouts < MAX_TIMEOUTS:
        pipe, far_end = spawn.Pipe(duplex=False)
        worker = spawn.Process(
            target=_work, args=(task, items[done:], context, seconds, log, far_end)
        )
        worker.start()
        far_end.close()
        try:
            if failure := _receive(pipe, worker, START_SECONDS):
                raise BSSError(f"a worker could not start: {failure.cause}")
            while done < len(items):
                result = _receive(pipe, worker, seconds)
                if isinstance(result, BSSError):
                    raise result
                lost = isinstance(result, Lost)
                if lost and not result.timed_out and crashed_at != done:
                    crashed_at = done
                    break
                done, timeouts = done + 1, timeouts + 1 if lost and result.timed_out else 0
                yield result
                if lost:
                    break
            else:
                worker.join(5)
        finally:
            worker.kill()
            worker.join()
    for _ in items[done:]:
        yield Lost(f"not tried, after {MAX_TIMEOUTS} timeouts of {seconds:g} s", timed_out=True)
