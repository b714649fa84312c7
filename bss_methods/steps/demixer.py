"""The state that every demixing method shares: whitened signals x and a matrix W for each bin."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np

from bss_methods.contract import Estimate
from bss_methods.errors import BSSError
from bss_methods.kernels import blocks, filtering, rules, spatial
from bss_methods.steps import whitening
from bss_methods.steps.arrays import (
    TINY,
    Packed,
    Shape,
    as_packed,
    blocks_of,
    check_float32,
    check_plain,
    powers_of,
)
from bss_methods.steps.frame_sums import FrameSums
from bss_methods.steps.packed_images import PackedImages
from bss_methods.steps.whitened import Whitened
from bss_methods.threads import in_chunks, split
from bss_methods.validation import check_known

# Whitened signals are taken to carry this much white noise, in expectation. That bounds every
# cost from below and every covariance's condition number, even in digital silence.
NOISE = 1e-6

Rule = Literal["ip", "ip2", "iss"]


@dataclass(frozen=True)
class LazyWeights:
    """Weights that `Demixer.update` computes as it needs them, so that they stay in cache."""

    shape: Shape  # of the packed array that they stand for
    n_blocks: int  # at a time
    compute: Callable[[int, int], Packed]  # for (start, stop), with block b at b % its length
    reuse: Callable[[int, int, Packed, Packed], None]  # (start, stop, those, the new powers)


Weights = np.ndarray | LazyWeights


class Demixer(Whitened):
    """Whitens a mixture, and holds the matrices W that separate it: y = W x.

    Args:
        spectrogram: The complex mixture, (channels, bins, frames). There are as many sources.
        rule: The spatial update: iterative projection, its pairwise form, or source steering.
        start: The first W; see `whitening.starting_matrices`.
        rng: Needed for a random start. Its own stream is left untouched.
        power: The mean power of each whitened channel.

    Attributes:
        w: W, packed. `matrices` and `set_matrices` use plain arrays.
        power_shape: The shape of packed powers and weights.

    Raises:
        BSSError: Here and in every method, for an array of the wrong shape, type or layout.
    """

    def __init__(
        self,
        spectrogram: np.ndarray,
        rule: Rule = "ip",
        start: whitening.Start = "symmetric",
        rng: np.random.Generator | None = None,
        power: float = 1.0,
    ):
        check_known("update rule", rule, rules.RULES)
        super().__init__(spectrogram, power)
        self.n_sources = self.n_channels
        self.rule = rule if self.n_sources > 1 else "ip"  # one source has no pair
        n_blocks, size = len(self.occupied), self.n_sources
        self.power_shape = n_blocks, size, self.n_frames, blocks.WIDTH
        self._matrix_shape = n_blocks, size, size, 2, blocks.WIDTH
        self.set_matrices(whitening.starting_matrices(start, self.dewhitener, rng))
        self._power = self.real_zeros()

    @cached_property
    def frame_sums(self) -> FrameSums:
        return FrameSums(self.x, self.n_sources)

    @property
    def w(self) -> Packed:
        return self._w

    @w.setter
    def w(self, matrix: Packed) -> None:
        check_float32("w", matrix, self._matrix_shape)
        self._w = matrix

    def matrices(self) -> np.ndarray:
        """A copy of W as (`n_bins`, sources, channels). It acts on the whitened signals."""
        return blocks.unpack_complex(self.w, self.n_bins)

    def set_matrices(self, matrices: np.ndarray) -> None:
        """Set W from plain (`n_bins`, sources, channels) matrices."""
        size = self.n_sources
        check_plain("W", matrices, bins=self.n_bins, sources=size, channels=size)
        self.w = blocks.pack(matrices.astype(np.complex64, copy=False))
        # The padding gets identity matrices, which stay invertible.
        self.w[-1, :, :, 0] += np.eye(size)[:, :, None] * (1 - self.occupied[-1])

    def pack(self, plain: np.ndarray) -> Packed:
        """Real powers or complex signals, from (sources, bins, frames) to packed."""
        size, n_bins, n_frames = self.spectrogram.shape
        check_plain("the array to pack", plain, sources=size, bins=n_bins, frames=n_frames)
        return self.to_blocks(plain)

    def unpack(self, packed: Packed) -> np.ndarray:
        """Powers or signals as (sources, bins, frames), with zeros in the empty top band."""
        check_float32("the array to unpack", packed, self.power_shape, self._signal_shape)
        return self.from_blocks(packed)

    def band(self, units: slice) -> Self:
        """A view of some `BAND_UNIT`s of bins, for `power` and `update`. It shares W."""
        band = copy(self)
        for name in "_x", "_w", "_power", "occupied":
            setattr(band, name, getattr(self, name)[blocks_of(units)])
        band.power_shape = band._power.shape
        return band

    def real_zeros(self) -> Packed:
        """A new array for packed powers or weights."""
        return blocks.zeros(*self.power_shape[:-1])

    def filter(self, matrix: Packed, signals: Packed, out: Packed | None = None) -> Packed:
        """Each bin's matrix times its signals, all packed. `out` may be `signals`."""
        check_float32("matrix", matrix, self._matrix_shape)
        check_float32("signals", signals, self._signal_shape)
        out = blocks.empty(*signals.shape[:-1]) if out is None else out
        check_float32("out", out, self._signal_shape)
        blocks.run(filtering.filtered, signals, matrix, signals, out)
        return out

    def power(self) -> Packed:
        """|y|² with the noise floor, in an array that the next call overwrites."""
        blocks.run(spatial.filtered_power, self.x, self.w, self.x, NOISE, self._power)
        return self._power

    def image_powers(self) -> np.ndarray:
        """Plain (`n_bins`, sources, frames) powers at all microphones, to a scale in each bin."""
        gains = np.linalg.norm(np.linalg.inv(self.matrices() @ self.whitener), axis=1) ** 2
        gains = blocks.pack(gains / gains.max(axis=1, keepdims=True))
        power = self.power()
        power *= gains[:, :, None]
        return blocks.by_bin(power, self.n_bins)

    def per_bin(self, values: np.ndarray) -> Packed:
        """One real value for each of the `n_bins`, packed."""
        check_plain("values", values, "fiub", bins=self.n_bins)
        return blocks.pack(values)

    def sum_over_bins(self, values: Packed) -> np.ndarray:
        """The (sources, frames) sums of packed values."""
        check_float32("values", values, self.power_shape)
        sums = np.empty(values.shape[1:3], np.float32)
        split(filtering.sums_over_bins(), self.n_frames, values.nbytes, values, self.occupied, sums)
        return sums

    def update(self, weights: Weights, *, and_power: bool = False) -> Packed:
        """One spatial update of W, from the covariances U_n = mean_j φ_ijn x x^H.

        Args:
            weights: φ, the inverse variances: packed, lazy, or (sources, frames) for all bins.
            and_power: Also compute what `power()` would then give, in the same pass.

        Returns:
            The array of `power()`, which is up to date only with `and_power`.
        """
        loop = spatial.spatial_update(self.n_sources, self.rule, False)
        others = NOISE, self.occupied, self.w, self._power if and_power else self._power[:0]
        if not isinstance(weights, LazyWeights):
            phi = as_packed("weights", weights, self.power_shape)
            split(loop, len(self.x), self.x.nbytes, self.x, phi, *others)
            return self._power
        if weights.shape != self.power_shape:
            raise BSSError(f"weights should have shape {self.power_shape}, got {weights.shape}")
        x = self.x

        def update_blocks(start: int, stop: int) -> None:
            phi = weights.compute(start, stop)
            loop(start, stop, x, phi, *others)
            if and_power:
                weights.reuse(start, stop, phi, self._power)

        in_chunks(update_blocks, len(x), weights.n_blocks, x.nbytes)
        return self._power

    def update_and_sum(self, weights: np.ndarray) -> np.ndarray:
        """As `update`, but returns the new powers' (sources, frames) sums over bins."""
        phi = as_packed("weights", weights, self.power_shape)
        loop = spatial.spatial_update(self.n_sources, self.rule, True)
        return self.frame_sums.gather(loop, self.x, phi, NOISE, self.occupied, self.w)

    def normalise(self) -> np.ndarray:
        """Scale each source to unit mean power, and return the (sources,) powers that they had."""
        rows = self.w.reshape(len(self.w), self.n_sources, -1)
        norms = np.vecdot(rows[:-1], rows[:-1]).sum(axis=0)
        power = (norms + (self.w[-1] ** 2 * self.occupied[-1]).sum(axis=(1, 2, 3))) / self.n_bins
        rows *= power[:, None] ** -0.5
        return power

    def normalise_bins(self) -> Packed:
        """Scale each source to unit mean power in every bin, and return the powers that they had.

        They come packed as a single frame, which `LowRankModel.normalise_bins` takes.
        """
        power = np.einsum("bnmpl,bnmpl->bnl", self.w, self.w)[:, :, None]
        self.w *= power[:, :, None] ** -0.5
        return power

    def steering(self) -> Packed:
        """a_1n, the path from each source to the first microphone: (blocks, sources, 2, lanes)."""
        steering = blocks.zeros_like(self.first_microphone)
        filtering.times_inverse(self.n_sources)(
            0, len(self.w), self.first_microphone, self.w, steering
        )
        return steering

    def demixed_scale(self, image_power: Packed) -> Packed:
        """Divide packed powers at the first microphone by |a|², to compare them with `power()`.

        One packed value for each bin may stand for all sources and frames.
        """
        one_per_bin = len(self.x), 1, 1, blocks.WIDTH
        check_float32("image_power", image_power, self.power_shape, one_per_bin)
        path_power = powers_of(self.steering()[:, :, None])
        return image_power / np.maximum(path_power, self._least_path_power)

    @cached_property
    def _least_path_power(self) -> Packed:
        return NOISE**2 * (self.first_microphone**2).sum(axis=(1, 2), keepdims=True) + TINY

    def projected_back(self) -> Packed:
        """diag(a) W, which gives each source as the first microphone hears it."""
        a, matrix = self.steering()[:, :, None], blocks.zeros_like(self.w)
        matrix[..., 0, :] = a[..., 0, :] * self.w[..., 0, :] - a[..., 1, :] * self.w[..., 1, :]
        matrix[..., 1, :] = a[..., 0, :] * self.w[..., 1, :] + a[..., 1, :] * self.w[..., 0, :]
        return matrix

    @property
    def images(self) -> PackedImages:
        """`images()` is the sources as the first microphone hears them: (sources, bins, frames)."""
        return PackedImages(self, lambda: self.filter(self.projected_back(), self.x))

    def demixing(self) -> np.ndarray:
        """The (bins, sources, channels) matrices that turn the spectrogram into `images()`."""
        occupied = blocks.unpack_complex(self.projected_back(), self.n_bins)
        return self.for_all_bins(occupied @ self.whitener)

    def estimate(self) -> Estimate:
        """What a method yields after an iteration."""
        return Estimate(self.images, self.demixing)
