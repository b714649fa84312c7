"""A low-rank model R = T V of each source's power, fitted by Itakura-Saito NMF.

Equation numbers are those of Mitsui et al.
"""

from copy import copy
from threading import get_ident
from typing import Self

import numpy as np

from bss_methods.errors import BSSError
from bss_methods.kernels import blocks
from bss_methods.kernels import nmf as loops
from bss_methods.kernels.nmf import FLOOR
from bss_methods.limits import MAX_BASES
from bss_methods.steps.arrays import Packed, Shape, blocks_of, check_float32, check_plain
from bss_methods.steps.demixer import LazyWeights
from bss_methods.steps.whitened import Whitened
from bss_methods.threads import cached_length, in_chunks, split


def scale_by_root(
    factor: np.ndarray, numerator: np.ndarray, denominator: np.ndarray, exponent: float = 0.5
) -> None:
    """The multiplicative update, factor ← factor (numerator/denominator)^exponent, all in place."""
    numerator /= denominator
    numerator **= exponent
    factor *= numerator
    np.maximum(factor, FLOOR, out=factor)


class LowRankModel:
    """T and V from U(0, 1), for `n_sources`, or else for each of a `Demixer`'s channels.

    The updates take a packed target power P, as `numerator_term` alone. Another cost gives both
    terms: they take the places of P/R² and 1/R.

    With a `domain` p other than 2, R models the amplitude to the power p, and the updates have the
    exponent p/(p + 2) in place of the square root (Mogami et al., MLSP 2017).

    Attributes:
        basis: T, packed. `factors` and `set_factors` use plain arrays in the papers' shapes.
        activation: V as float32 (sources, frames, bases).

    Raises:
        BSSError: Here and in every method, for an array of the wrong shape, type or layout.
    """

    def __init__(
        self,
        mixture: Whitened,
        n_bases: int,
        rng: np.random.Generator,
        domain: float = 2,
        n_sources: int | None = None,
    ):
        if not 1 <= n_bases <= MAX_BASES:
            raise BSSError(f"n_bases should be from 1 to {MAX_BASES}, got {n_bases}")
        self.n_bases, self.n_bins, self.occupied = n_bases, mixture.n_bins, mixture.occupied
        self._domain, self._exponent = domain, domain / (domain + 2)
        n_blocks, width = self.occupied.shape
        size, n_frames = n_sources or mixture.n_channels, mixture.n_frames
        self.power_shape: Shape = n_blocks, size, n_frames, width
        self._basis_shape = n_blocks, size, n_bases, width
        self._activation_shape = size, n_frames, n_bases
        self.activation = rng.uniform(FLOOR, 1, self._activation_shape).astype(np.float32)
        self.basis = blocks.pack(rng.random((self.n_bins, size, n_bases)))
        np.maximum(self.basis, FLOOR, out=self.basis)
        self._values = blocks.zeros(n_blocks, size, n_frames)
        self._basis_sums = blocks.zeros_like(self.basis), blocks.zeros_like(self.basis)
        self._chunk = -(-cached_length(self._values) // 2)  # blocks; signals take twice as much
        self._scratches: dict[int, Packed] = {}  # a chunk of weights for each thread
        # The power whose `_basis_sums` are already there. Handing out T or V forgets it.
        self._summed: Packed | None = None

    @property
    def basis(self) -> Packed:
        self._summed = None
        return self._basis

    @basis.setter
    def basis(self, values: Packed) -> None:
        check_float32("basis", values, self._basis_shape)
        self._basis, self._summed = values, None

    @property
    def activation(self) -> np.ndarray:
        self._summed = None
        return self._activation

    @activation.setter
    def activation(self, values: np.ndarray) -> None:
        check_float32("activation", values, self._activation_shape)
        self._activation, self._summed = values, None

    def factors(self) -> tuple[np.ndarray, np.ndarray]:
        """Copies of T as (sources, `n_bins`, bases) and V as (sources, bases, frames)."""
        return blocks.unpack(self.basis, self.n_bins).swapaxes(0, 1), self.activation.mT.copy()

    def set_factors(self, t: np.ndarray, v: np.ndarray) -> None:
        """Set T and V from non-negative arrays shaped as `factors` gives them."""
        size, n_frames, n_bases = self._activation_shape
        check_plain("T", t, "fiu", sources=size, bins=self.n_bins, bases=n_bases)
        check_plain("V", v, "fiu", sources=size, bases=n_bases, frames=n_frames)
        np.maximum(blocks.pack(t.swapaxes(0, 1)), FLOOR, out=self.basis)
        np.maximum(v.mT, FLOOR, out=self.activation)

    def band(self, units: slice) -> Self:
        """A view for `Demixer.band`, for the updates and weights. It shares this one's T and V."""
        band, blocks_in_band = copy(self), blocks_of(units)
        for name in "_basis", "_values", "occupied":
            setattr(band, name, getattr(self, name)[blocks_in_band])
        numerator, denominator = self._basis_sums
        band._basis_sums = numerator[blocks_in_band], denominator[blocks_in_band]
        band.power_shape, band._basis_shape = band._values.shape, band._basis.shape
        return band

    def _evaluate(self, reciprocal: bool) -> Packed:
        loop, out = loops.evaluated(self.n_bases, reciprocal), self._values
        split(loop, len(out), 2 * out.nbytes, self.basis, self.activation, out)
        return out

    def variance(self) -> Packed:
        """R, in an array that the next call to this, to `weights` or to an update overwrites."""
        return self._evaluate(False)

    def weights(self) -> Packed:
        """1/R, in the same array as `variance`."""
        return self._evaluate(True)

    def lazy_weights(self) -> LazyWeights:
        """1/R for `Demixer.update`, a few blocks at a time.

        The next update of T has the same 1/R. So an update `and_power` also does that one's sums,
        which serve if `update_basis` gets those powers before T or V changes.
        """
        evaluate = loops.evaluated(self.n_bases, True)
        sum_for_basis = loops.basis_sums(self.n_bases, True)
        t, v, scratches = self._basis, self._activation, self._scratches

        def compute(start: int, stop: int) -> Packed:
            if (thread := get_ident()) not in scratches:
                scratches[thread] = blocks.zeros(self._chunk, *self.power_shape[1:3])
            evaluate(start, stop, t, v, scratches[thread])
            return scratches[thread]

        def reuse(start: int, stop: int, weights: Packed, power: Packed) -> None:
            sum_for_basis(start, stop, power, weights, v, *self._basis_sums)
            self._summed = power

        return LazyWeights(self.power_shape, self._chunk, compute, reuse)

    def _terms(self, numerator_term: Packed, denominator_term: Packed | None) -> list[Packed]:
        """The two arrays that the kernels take, once they are checked."""
        if denominator_term is None:
            check_float32("the target power", numerator_term, self.power_shape)
            return [numerator_term, numerator_term]
        check_float32("numerator_term", numerator_term, self.power_shape)
        check_float32("denominator_term", denominator_term, self.power_shape)
        return [numerator_term, denominator_term]

    def basis_sums(
        self, numerator_term: Packed, denominator_term: Packed | None = None
    ) -> tuple[Packed, Packed]:
        """Each term times Vᵀ, shaped like `basis`, in arrays that the next call overwrites."""
        terms, sums = self._terms(numerator_term, denominator_term), self._basis_sums
        n_blocks, n_bytes = len(self.occupied), 2 * numerator_term.nbytes
        if denominator_term is not None:
            loop = loops.basis_sums(self.n_bases, False)
            split(loop, n_blocks, n_bytes, *terms, self.activation, *sums)
        elif self._summed is not numerator_term:
            weights = self.lazy_weights()

            def from_power(start: int, stop: int) -> None:
                weights.reuse(start, stop, weights.compute(start, stop), numerator_term)

            in_chunks(from_power, n_blocks, weights.n_blocks, n_bytes)
        self._summed = None
        return sums

    def activation_sums(
        self, numerator_term: Packed, denominator_term: Packed | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Tᵀ times each term, shaped like `activation`."""
        terms = self._terms(numerator_term, denominator_term)
        loop = loops.activation_sums(self.n_bases, denominator_term is None)
        sums = np.empty_like(self.activation), np.empty_like(self.activation)
        n_frames, n_bytes = self.activation.shape[1], 2 * numerator_term.nbytes
        split(loop, n_frames, n_bytes, *terms, self.basis, self.activation, self.occupied, *sums)
        return sums

    def update_basis(self, numerator_term: Packed, denominator_term: Packed | None = None) -> None:
        """T ← T sqrt((P/R²) Vᵀ / (1/R) Vᵀ): equations 14 and 30."""
        numerator, denominator = self.basis_sums(numerator_term, denominator_term)
        scale_by_root(self.basis, numerator, denominator, self._exponent)

    def update_activation(
        self, numerator_term: Packed, denominator_term: Packed | None = None, l1: float = 0
    ) -> None:
        """V ← V sqrt(Tᵀ(P/R²) / (Tᵀ(1/R) + l1)): equation 15, with a penalty l1·|V|."""
        numerator, denominator = self.activation_sums(numerator_term, denominator_term)
        scale_by_root(self.activation, numerator, denominator + l1, self._exponent)

    def mean_over_bins(self, values: Packed) -> np.ndarray:
        """(sources, 1, bases) means of an array shaped like `basis`."""
        check_float32("values", values, self._basis_shape)
        sums = values[:-1].sum(axis=0) + values[-1] * self.occupied[-1]
        return sums.sum(axis=-1)[:, None] / self.n_bins

    def normalise(self, source_power: np.ndarray) -> None:
        """Follow `Demixer.normalise`, given its (sources,) powers. Each basis gets a mean of 1."""
        check_plain("source_power", source_power, "fiu", sources=len(self.activation))
        means = self.mean_over_bins(self.basis)
        self.basis *= np.repeat(1 / means.swapaxes(1, 2), self.basis.shape[-1], axis=-1)
        self.activation *= means / source_power[:, None, None] ** (self._domain / 2)

    def normalise_bins(self, bin_power: Packed) -> None:
        """Follow `Demixer.normalise_bins`, given the powers that it returned."""
        check_float32("bin_power", bin_power, (*self._basis_shape[:2], 1, blocks.WIDTH))
        self.basis /= bin_power ** (self._domain / 2)
