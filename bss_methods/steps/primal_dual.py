"""Yatabe and Kitamura's Algorithm 2. With a thresholding mask it is their Algorithm 1."""

from collections.abc import Callable, Iterator

import numpy as np

from bss_methods.contract import Estimate
from bss_methods.kernels import blocks
from bss_methods.kernels.primal_dual import iteration
from bss_methods.observing import offer_cost
from bss_methods.steps.arrays import Packed, check_plain
from bss_methods.steps.costs import log_determinant
from bss_methods.steps.demixer import Demixer
from bss_methods.threads import split


class MaskInput:
    """z = y + X(2 w̃ - w) of line 5.

    Attributes:
        power: Packed |z|². A mask by bin overwrites it with its values.
        frame_power: For a mask by frame, which has no `power`: the (sources, frames) sums of |z|².
    """

    def __init__(self, demixer: Demixer):
        self._demixer, self._values = demixer, blocks.zeros_like(demixer.x)
        self._peaks, self._power = blocks.zeros(len(demixer.x)), demixer.real_zeros()
        self.frame_power = np.zeros((demixer.n_sources, demixer.n_frames), np.float32)

    @property
    def power(self) -> Packed:
        return self._power

    def peak(self) -> np.ndarray:
        """The largest |z|², for a mask by bin."""
        return self._peaks.max()

    def plain(self) -> np.ndarray:
        """z as (sources, bins, frames)."""
        return self._demixer.unpack(self._values)


Mask = Callable[[MaskInput], np.ndarray | None]  # gives (sources, frames) gains, or None for ones


def unit_norm_demixer(spectrogram: np.ndarray) -> Demixer:
    """Whitened so that X has all singular values 1, which allows μ1 μ2 = 1."""
    return Demixer(spectrogram, power=1 / spectrogram.shape[2])


def _power(demixer: Demixer) -> Packed:
    """|W x|², without the noise floor of `Demixer.power`, which suits another scale."""
    return np.square(demixer.filter(demixer.w, demixer.x)).sum(axis=3)


def primal_dual(
    demixer: Demixer,
    mask: Mask,
    n_iter: int,
    mu1: float,
    mu2: float,
    alpha: float,
    penalty: Callable[[Packed], float] | None = None,
    by_frame: bool = False,
) -> Iterator[Estimate]:
    """Update the demixer's W in place, and yield its estimate after each iteration.

    Args:
        demixer: From `unit_norm_demixer`.
        mask: Makes M(z), with values from 0 to 1: what it leaves in `power`, times its gains.
        n_iter: The number of iterations.
        mu1, mu2: The primal and dual step sizes. Their product should not exceed 1.
        alpha: The relaxation, between 0 and 2.
        penalty: P as a function of |W x|², if the mask is the proximity operator of one.
        by_frame: Whether the mask is its gains alone.

    Raises:
        BSSError: If the gains have the wrong shape or type.
    """
    x, z, loop = demixer.x, MaskInput(demixer), iteration(demixer.n_sources, by_frame)
    matrices = demixer.w, demixer.w.copy(), blocks.zeros_like(demixer.w)  # w, w̃ and X^H y
    ones = np.ones_like(z.frame_power)

    def advance(gains: np.ndarray, alpha: float) -> None:
        check_plain("the gains", gains, "fiub", sources=len(ones), frames=demixer.n_frames)
        gains = np.require(gains, np.float32, ["C", "W"])
        steps = float(mu1), float(mu2), float(alpha)
        arguments = x, z.power, gains, steps, matrices, z._values, z._peaks
        if by_frame:
            z.frame_power = demixer.frame_sums.gather(loop, *arguments)
        else:
            split(loop, len(x), 2 * x.nbytes, *arguments, z.power)

    advance(ones, alpha=1)  # from w̃ = w and z = 0, this does only the first lines 4 and 5
    for _ in range(n_iter):
        gains = mask(z)
        advance(ones if gains is None else gains, alpha)
        if penalty:
            offer_cost(cost=lambda: penalty(_power(demixer)) - log_determinant(demixer))
        yield demixer.estimate()
