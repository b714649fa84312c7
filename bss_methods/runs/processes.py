"""A worker's memory, and the processes that a method starts: their processor time and their end."""

import ctypes
import os
import platform
import sys
from contextlib import suppress

import psutil

PR_SET_CHILD_SUBREAPER = 36
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
TIMES_HAS_CHILDREN = os.name == "posix"
_seconds_of: dict[psutil.Process, float] = {}  # each descendant's, at the last look
_lasting: set[psutil.Process] = set()


def reuse_memory() -> None:
    """Keep freed arrays for the next checkpoint, which would otherwise fault on every page anew."""
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(M_MMAP_THRESHOLD, 32 << 20)
        ctypes.CDLL(None).mallopt(M_TRIM_THRESHOLD, 256 << 20)


def adopt_orphans() -> None:
    """Keep a helper among this process's descendants even after its own parent has ended."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))


def descendants() -> list[psutil.Process]:
    if sys.platform == "linux":
        try:
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return []  # the usual case, found without reading every process of the machine
    return list(psutil.Process().children(recursive=True))


def descendants_cpu_seconds() -> float:
    """Of those that `os.times` leaves out: any not yet waited for, or on Windows all seen."""
    if TIMES_HAS_CHILDREN:
        _seconds_of.clear()
    for process in descendants():
        with suppress(psutil.NoSuchProcess):
            times = process.cpu_times()
            own, waited_for = times.user + times.system, times.children_user + times.children_system
            _seconds_of[process] = own + waited_for
    return sum(_seconds_of.values())


def let_present_helpers_last() -> None:
    """Helpers that a plug-in starts as it loads serve all of its worker's runs."""
    _lasting.update(descendants())


def has_stray_helpers() -> bool:
    return not _lasting.issuperset(descendants())


def end_descendants() -> None:
    while running := descendants():  # again, because a pool replaces the workers that it loses
        for process in running:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        if psutil.wait_procs(running, timeout=5)[1]:
            return  # stuck in the kernel, where nothing can end it sooner
