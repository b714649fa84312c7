"""The memory layout of kernels: bins in blocks of `WIDTH`, and zeros in the last block's padding.

A real array (bins, ...) becomes (blocks, ..., WIDTH), and a complex one (blocks, ..., 2, WIDTH).
"""

import math
from collections.abc import Callable

import numpy as np

from bss_methods.kernels.packing import copy_bins
from bss_methods.kernels.processor import CACHE_LINE, WIDTH
from bss_methods.threads import by_slices, split

Blocks = np.ndarray


def _aligned(allocate: Callable[..., np.ndarray], shape: tuple[int, ...]) -> Blocks:
    size = math.prod(shape) * WIDTH
    memory = allocate(size + CACHE_LINE, np.float32)
    start = -memory.ctypes.data // memory.itemsize % CACHE_LINE
    return memory[start : start + size].reshape(*shape, WIDTH)


def zeros(*shape: int) -> Blocks:
    """Float32 zeros of shape (*shape, WIDTH), aligned to a cache line."""
    return _aligned(np.zeros, shape)


def empty(*shape: int) -> Blocks:
    return _aligned(np.empty, shape)


def zeros_like(blocks: Blocks) -> Blocks:
    return zeros(*blocks.shape[:-1])


def run(kernel: Callable[[int], Callable[..., None]], like: Blocks, *arguments: object) -> None:
    """Run a kernel over all blocks, sized for the (blocks, sources, ...) array `like`."""
    split(kernel(like.shape[1]), len(like), like.nbytes, *arguments)


def _copy(blocks: Blocks, bins_last: np.ndarray, n_bins: int, into_blocks: bool) -> None:
    n_parts = 2 if np.iscomplexobj(bins_last) else 1
    rows = bins_last.reshape(-1, bins_last.shape[-1]).view(np.float32)
    packed = blocks.reshape(len(blocks), len(rows), n_parts * WIDTH)
    split(copy_bins(n_parts, into_blocks), -(-n_bins // WIDTH), blocks.nbytes, rows, n_bins, packed)


def pack_into(blocks: Blocks, plain: np.ndarray) -> Blocks:
    """The last block's padding stays as it is."""
    dtype = np.complex64 if np.iscomplexobj(plain) else np.float32
    _copy(blocks, np.ascontiguousarray(np.moveaxis(plain, 0, -1), dtype), len(plain), True)
    return blocks


def pack(plain: np.ndarray) -> Blocks:
    """A float32 copy of a real or complex (bins, ...) array, in blocks."""
    parts = (2,) if np.iscomplexobj(plain) else ()
    return pack_into(zeros(-(-len(plain) // WIDTH), *plain.shape[1:], *parts), plain)


def _unpacked(blocks: Blocks, shape: tuple[int, ...], n_bins: int, dtype: type) -> np.ndarray:
    plain: np.ndarray = np.empty(shape, dtype)
    plain[..., n_bins:] = 0
    _copy(blocks, plain, n_bins, False)
    return np.moveaxis(plain, -1, 0)


def unpack(blocks: Blocks, n_bins: int, n_zeros: int = 0) -> np.ndarray:
    """Real blocks as (bins, ...), followed by `n_zeros` empty bins. Bins come last in memory."""
    return _unpacked(blocks, (*blocks.shape[1:-1], n_bins + n_zeros), n_bins, np.float32)


def unpack_complex(blocks: Blocks, n_bins: int, n_zeros: int = 0) -> np.ndarray:
    return _unpacked(blocks, (*blocks.shape[1:-2], n_bins + n_zeros), n_bins, np.complex64)


def by_bin(blocks: Blocks, n_bins: int) -> np.ndarray:
    """As `unpack`, but with the bins first in memory."""
    lanes = np.moveaxis(blocks, -1, 1)
    plain = by_slices(np.asarray, lanes, np.empty(lanes.shape, np.float32))
    return plain.reshape(-1, *blocks.shape[1:-1])[:n_bins]
