"""Compiles kernels once for each size, into a cache that many processes can share."""

import inspect
import os
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.core import event
from numba.extending import overload
from platformdirs import user_cache_path

from bss_methods.kernels import sources

# `reassoc` lets plain sums vectorise. It does not apply to `Lanes`.
OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}

Loop = Callable[..., None]  # most take (first, last, *arrays); see `threads.split`
Decorator = Callable[[Callable[..., Any]], Any]
inline: Decorator = numba.njit(forceinline=True, **OPTIONS)  # for a kernel's helpers


def inline_with_constants(function: Callable[..., Any]) -> Any:
    """As `inline`, for a helper that needs its sizes as constants, for arrays on the stack."""

    def compiled(*arguments: Any) -> Any:
        raise TypeError(f"only a kernel can call {function.__name__}")

    options = OPTIONS | {"forceinline": True}
    overload(compiled, prefer_literal=True, jit_options=options, strict=False)(lambda *_: function)
    return compiled


@cache
def cache_folder() -> Path | None:
    """Named after all kernel code: numba alone misses an edit to a callee in another file."""
    root = Path(os.environ.get("BSS_CACHE_DIR") or user_cache_path("bss-methods"))
    folder = root / sources.DIGEST[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None  # nowhere to write: each process compiles for itself
    return folder


@cache
def _digest_covers(file: str) -> bool:
    """Asked once, while `file` is being imported: a later edit does not change the loaded code."""
    return Path(file).parent == sources.FOLDER and sources.unchanged()


def _cached_in(folder: Path, loop: Loop) -> Loop:
    """Keep machine code in `folder`, with a lock so that only one process compiles each kernel."""
    previous, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    compiled = numba.njit(loop, cache=True, **OPTIONS)
    numba.config.CACHE_DIR = previous
    compile_or_load, lock = compiled.compile, folder / f"{loop.__qualname__}.lock"

    def compile_under_lock(signature: Any) -> Any:
        # The event makes a benchmark count the wait for another process as compiling.
        with event.trigger_event("numba:compiler_lock"), FileLock(lock):
            return compile_or_load(signature)

    compiled.compile = compile_under_lock
    return compiled


def kernel(factory: Callable[..., Loop]) -> Callable[..., Loop]:
    """Decorate `factory(*sizes)`. The loop that it returns sees the sizes as constants."""
    cacheable = _digest_covers(inspect.getfile(factory))

    @cache
    def build(*sizes: int | str, **options: bool) -> Loop:
        loop = factory(*sizes, **options)
        loop.__qualname__ = "_".join(map(str, [factory.__name__, *sizes, *options.values()]))
        if cacheable and (folder := cache_folder()):
            return _cached_in(folder, loop)
        return numba.njit(loop, **OPTIONS)

    return build
