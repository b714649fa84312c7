"""Runs local stages in forks of one process, so that the libraries are imported only once.

Importing takes a stage about a second, which is most of a short run. `bss run` imports while
Snakemake starts; plain Snakemake starts this module as a program. The stages are the same with or
without it. It needs Linux.
"""

import gc
import json
import multiprocessing
import os
import secrets
import signal
import socket
import struct
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from importlib import import_module
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from bss_methods.pipeline.stages import run_stage

POLL_SECONDS = 0.1
ONE_THREAD = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def _start_compiler() -> None:
    import numba

    numba.njit(lambda: None)()  # the first use of numba fills its registries


def _load_fonts() -> None:
    from bss_methods.report.figures.canvas import rehearse

    rehearse()


def _importing(*modules: str) -> list[Callable[[], object]]:
    return [partial(import_module, module) for module in modules]


PREPARATIONS = [  # in the order that stages need them
    *_importing("bss_methods.study.planner", "bss_methods.methods.adapters"),
    *_importing("bss_methods.runs.batches"),
    _start_compiler,
    *_importing("bss_methods.report.stages", "bss_methods.runs.examples"),
    _load_fonts,
    *_importing("bss_methods.report.figures.stages", "bss_methods.report.page"),
]


def _serve(connection: socket.socket, inherited: list[socket.socket]) -> None:
    for other in inherited:
        other.close()
    _, streams, _, _ = socket.recv_fds(connection, 1, 3)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    with connection, connection.makefile() as file:
        command_line, folder, environment = json.loads(file.readline())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.exit(run_stage(command_line))


def _is_own_user(connection: socket.socket) -> bool:
    credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return bool(struct.unpack("iII", credentials)[1] == os.getuid())


def _has_hung_up(connection: socket.socket) -> bool:
    try:
        return not connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT)
    except BlockingIOError:
        return False
    except ConnectionError:
        return True


class StageServer:
    def __init__(self) -> None:
        self.address = f"bss-{secrets.token_hex(16)}"
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind("\0" + self.address)  # an abstract address, which leaves no file
        self._listener.listen(128)
        self._running: dict[BaseProcess, socket.socket] = {}
        self._preparations = iter(PREPARATIONS)

    def _accept(self) -> None:
        connection, _ = self._listener.accept()
        if not _is_own_user(connection):
            return connection.close()
        inherited = [self._listener, *self._running.values()]
        stage = multiprocessing.get_context("fork").Process(
            target=_serve, args=(connection, inherited)
        )
        stage.start()
        self._running[stage] = connection

    def _look_after_stages(self) -> None:
        for stage, connection in list(self._running.items()):
            if stage.exitcode is not None:
                with self._running.pop(stage), suppress(ConnectionError):
                    connection.send(bytes([stage.exitcode % 256]))
            elif _has_hung_up(connection):  # Snakemake has cancelled the job
                stage.terminate()

    def serve(self, seconds: float, *others: int) -> None:
        """Answer what is waiting. If nothing is, prepare one more thing, or else wait.

        The wait also ends when one of the `others`, which are file descriptors, can be read.
        """
        events = [self._listener.fileno(), *others, *(stage.sentinel for stage in self._running)]
        if not (ready := wait(events, 0)):
            if prepare := next(self._preparations, None):
                os.environ.update(dict.fromkeys(ONE_THREAD, "1"))  # a fork copies no threads
                gc.disable()
                prepare()
                gc.freeze()  # or each fork's first collection would copy every page
                gc.enable()
            else:
                ready = wait(events, seconds)
        if self._listener.fileno() in ready:
            self._accept()
        self._look_after_stages()

    def close(self) -> None:
        self._listener.close()
        for stage, connection in self._running.items():
            stage.terminate()
            stage.join()
            connection.close()


def serve_until_input_ends() -> None:
    """Print the address first. The input is a pipe, which ends with the process that holds it."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), closing(StageServer()) as server:
        print(server.address, flush=True)
        while not wait([0], 0):
            server.serve(POLL_SECONDS, 0)


if __name__ == "__main__":
    serve_until_input_ends()
