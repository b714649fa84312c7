"""The arrays that pass between steps, and the checks on them.

A *plain* array has the papers' shape, such as (sources, bins, frames). A *packed* array holds the
same values as float32, in the order that the kernels read. Methods may combine packed powers
elementwise, but their axes belong to the steps; `Demixer.pack` and `Demixer.unpack` convert.

    signals  (blocks, channels, frames, 2, lanes)    powers  (blocks, sources, frames, lanes)
    matrices (blocks, rows, columns, 2, lanes)       bases   (blocks, sources, bases, lanes)
"""

import numpy as np

from bss_methods.errors import BSSError
from bss_methods.kernels import blocks, filtering
from bss_methods.kernels.linalg import TINY as TINY
from bss_methods.threads import split

Packed = np.ndarray
Shape = tuple[int, ...]
FLOAT32 = np.dtype(np.float32)
BAND_UNIT = 16  # bins: a whole number of blocks on every processor


def blocks_of(units: slice) -> slice:
    """The blocks of a band whose ends count `BAND_UNIT`s."""
    return slice(*(end * BAND_UNIT // blocks.WIDTH for end in (units.start, units.stop)))


def _described(array: object) -> str:
    if not isinstance(array, np.ndarray):
        return type(array).__name__
    order = "" if array.flags.c_contiguous else "non-contiguous "
    return f"a {order}{array.dtype} array of shape {array.shape}"


def check_float32(name: str, array: object, *shapes: Shape) -> None:
    """Raise `BSSError` unless a kernel can safely read `array` as having one of the shapes."""
    if not (
        isinstance(array, np.ndarray)
        and array.shape in shapes
        and array.dtype == FLOAT32
        and array.flags.c_contiguous
    ):
        raise BSSError(
            f"{name} should be a C-contiguous float32 array of shape "
            f"{' or '.join(map(str, shapes))}, got {_described(array)}"
        )


def check_plain(name: str, array: object, kinds: str = "fiubc", **axes: int | None) -> None:
    """Raise `BSSError` unless `array` has these axes, and a dtype of one of numpy's `kinds`.

    An axis given as None may have any length but 0.
    """
    if not (
        isinstance(array, np.ndarray)
        and array.dtype.kind in kinds
        and array.ndim == len(axes)
        and array.size
        and all(want in (None, got) for want, got in zip(axes.values(), array.shape, strict=True))
    ):
        kind = "a complex" if kinds == "c" else "an" if "c" in kinds else "a real"
        shape = ", ".join(axis if n is None else f"{n} {axis}" for axis, n in axes.items())
        raise BSSError(f"{name} should be {kind} array of shape ({shape}), got {_described(array)}")


def check_powers(name: str, array: np.ndarray) -> None:
    """Raise `BSSError` unless `array` holds packed powers, of any size."""
    check_plain(name, array, "f", blocks=None, sources=None, frames=None, lanes=blocks.WIDTH)
    check_float32(name, array, array.shape)


def check_signals(name: str, array: np.ndarray, n_frames: int | None = None) -> None:
    """Raise `BSSError` unless `array` holds packed signals, of any number of channels."""
    axes = {"blocks": None, "channels": None, "frames": n_frames, "parts": 2}
    check_plain(name, array, "f", **axes, lanes=blocks.WIDTH)
    check_float32(name, array, array.shape)


def as_packed(name: str, values: np.ndarray, shape: Shape) -> Packed:
    """Packed values of `shape` as they are, or plain (sources, frames) ones as a single block.

    Kernels take that block to stand for all bins.
    """
    if not isinstance(values, np.ndarray) or values.ndim != 2:
        check_float32(name, values, shape)
        return values
    check_plain(name, values, "fiub", sources=shape[1], frames=shape[2])
    block = blocks.zeros(1, *values.shape)
    block[0] = values[:, :, None]
    return block


def mean_over_frames(values: Packed) -> Packed:
    """Of real packed values, as a single frame. `mean` is several times slower on this axis."""
    return np.einsum("...jl->...l", values)[..., None, :] / values.shape[-2]


def relative_to_mean(power: Packed) -> Packed:
    """Packed powers divided by their mean over frames, for each source and bin."""
    check_powers("power", power)
    return power / (mean_over_frames(power) + TINY)


def to_inverse_roots(power: Packed) -> Packed:
    """In place, packed |y|² becomes 1/|y|."""
    check_powers("power", power)
    rows = power.reshape(len(power), -1, blocks.WIDTH)
    split(filtering.inverse_roots(), len(power), 2 * power.nbytes, rows)
    return power


def powers_of(signals: Packed) -> Packed:
    """|y|² of packed signals."""
    check_signals("signals", signals)
    return np.square(signals[..., 0, :]) + np.square(signals[..., 1, :])


def unit_power(signals: Packed) -> Packed:
    """Packed signals, scaled to a mean power of 1 for each source and bin."""
    return signals / np.sqrt(mean_over_frames(powers_of(signals)) + TINY)[:, :, :, None]
