"""The memory layout of kernels: bins in blocks of `WIDTH`, and zeros in the last block's padding.

A plain array (bins, ...) becomes (blocks, ..., WIDTH) if real and (blocks, ..., 2, WIDTH) if complex.
"""

import math
from collections.abc import Callable

import numpy as np

from bss_methods.kernels.processor import WIDTH
from bss_methods.threads import split

Blocks = np.ndarray
CACHE_LINE = 16  # floats


def zeros(*shape: int) -> Blocks:
    """Float32 zeros of shape (*shape, WIDTH), aligned to a cache line."""
    size = math.prod(shape) * WIDTH
    memory = np.zeros(size + CACHE_LINE, np.float32)
    start = -memory.ctypes.data // memory.itemsize % CACHE_LINE
    return memory[start : start + size].reshape(*shape, WIDTH)


def zeros_like(blocks: Blocks) -> Blocks:
    return zeros(*blocks.shape[:-1])


def run(kernel: Callable[[int], Callable[..., None]], like: Blocks, *arguments: object) -> None:
    """Run a kernel over all blocks, sized for the (blocks, sources, ...) array `like`."""
    split(kernel(like.shape[1]), len(like), like.nbytes, *arguments)


def _copy(blocks: Blocks, plain: np.ndarray, *, into_blocks: bool) -> None:
    planes = [(blocks, plain)]
    if np.iscomplexobj(plain):
        planes = [(blocks[..., 0, :], plain.real), (blocks[..., 1, :], plain.imag)]
    n_whole, n_left = divmod(len(plain), WIDTH)

    def copy(first: int, last: int) -> None:
        for packed, unpacked in planes:
            lanes = np.moveaxis(packed, -1, 1)
            whole = lanes[first:last]
            pairs = [(whole, unpacked[first * WIDTH : last * WIDTH].reshape(whole.shape))]
            if n_left and last == n_whole:
                pairs.append((lanes[n_whole, :n_left], unpacked[n_whole * WIDTH :]))
            for pair in pairs:
                np.copyto(*(pair if into_blocks else pair[::-1]))

    split(copy, n_whole, plain.nbytes)


def pack(plain: np.ndarray) -> Blocks:
    """A float32 copy of a real or complex (bins, ...) array, in blocks."""
    parts = (2,) if np.iscomplexobj(plain) else ()
    blocks = zeros(-(-len(plain) // WIDTH), *plain.shape[1:], *parts)
    _copy(blocks, plain, into_blocks=True)
    return blocks


def pack_into(blocks: Blocks, plain: np.ndarray) -> None:
    """The last block's padding stays as it is."""
    _copy(blocks, plain, into_blocks=True)


def unpack_into(plain: np.ndarray, blocks: Blocks) -> np.ndarray:
    _copy(blocks, plain, into_blocks=False)
    return plain


def unpack(blocks: Blocks, n_bins: int) -> np.ndarray:
    """Real blocks as (bins, ...). Bins come last in memory, which keeps the copy fast."""
    plain = np.empty((*blocks.shape[1:-1], n_bins), np.float32)
    return unpack_into(np.moveaxis(plain, -1, 0), blocks)


def unpack_complex(blocks: Blocks, n_bins: int) -> np.ndarray:
    plain = np.empty((*blocks.shape[1:-2], n_bins), np.complex64)
    return unpack_into(np.moveaxis(plain, -1, 0), blocks)
