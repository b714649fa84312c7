"""The EM steps of Ozerov and Févotte's model x = A s + noise, with s ~ N(0, T V)."""

from functools import partial

import numpy as np

from bss_methods.kernels import blocks
from bss_methods.kernels.convolutive_em import LEAST_GROWTH, expectation
from bss_methods.kernels.jit import Loop
from bss_methods.steps.arrays import Packed
from bss_methods.steps.demixer import Demixer
from bss_methods.steps.frame_sums import FrameSums
from bss_methods.steps.nmf import FLOOR, LowRankModel
from bss_methods.steps.packed_images import PackedImages
from bss_methods.steps.whitening import Start
from bss_methods.threads import split


def _with_more_columns(mixing: np.ndarray, n_sources: int) -> np.ndarray:
    """The columns of a square A, combined into directions that are spread evenly between them."""
    channels, sources = np.ogrid[: mixing.shape[2], :n_sources]
    spread = np.exp(2j * np.pi * channels * sources / n_sources) / len(channels) ** 0.5
    return (mixing @ spread).astype(np.complex64)


class ConvolutiveModel:
    """A mixing matrix A for each bin of the whitened mixture, and the sources' T and V.

    T V starts at random with a mean of 1. Noise variances are relative to the whitened mixture's
    power.

    Args:
        spectrogram: The complex mixture, (channels, bins, frames).
        n_bases: For each source.
        rng: Draws T and V.
        start: The first A is the inverse of that W, with columns of unit length.
        n_sources: By default the channels, and never fewer.
    """

    def __init__(
        self,
        spectrogram: np.ndarray,
        n_bases: int,
        rng: np.random.Generator,
        start: Start = "symmetric",
        n_sources: int | None = None,
    ):
        self.whitened = whitened = Demixer(spectrogram, start=start, rng=rng)
        if start != "symmetric":
            mixing = np.linalg.pinv(whitened.matrices().astype(complex))
            whitened.set_matrices(mixing / (np.linalg.norm(mixing, axis=1, keepdims=True) + FLOOR))
        mixing, n_sources = whitened.matrices(), n_sources or whitened.n_channels
        if n_sources > whitened.n_channels:
            mixing = _with_more_columns(mixing, n_sources)
        self.sources = LowRankModel(whitened, n_bases, rng, n_sources=n_sources)
        self.sources.normalise(np.full(n_sources, n_bases / 4 * n_sources / whitened.n_channels))
        self._mixing = blocks.pack(mixing)
        self._growth = FrameSums(whitened.x, n_sources, n_bases)  # of V
        self._gradient = blocks.zeros(self._growth.n_parts, n_sources, whitened.n_frames)

    def _expectation(self, noise: float, wiener_only: bool) -> tuple[Loop, tuple[object, ...]]:
        """The kernel, and its arguments up to the mixing matrices."""
        whitened, model = self.whitened, self.sources
        loop = expectation(*self._mixing.shape[1:3], model.n_bases, wiener_only)
        state = whitened.x, model.basis, model.activation, float(noise)
        return loop, (*state, whitened.first_microphone, whitened.occupied, self._mixing)

    def mixing(self) -> np.ndarray:
        """A copy of A as (bins, channels, sources)."""
        return blocks.unpack_complex(self._mixing, self.whitened.n_bins)

    def update(self, noise: float) -> None:
        """One EM iteration on A, T and V, at this noise variance."""
        loop, arguments = self._expectation(noise, wiener_only=False)
        sums, v = self._growth.gather(loop, *arguments, self._gradient), self.sources.activation
        v += v * np.maximum(sums.reshape(v.shape) / self.sources.n_bins, LEAST_GROWTH)
        np.maximum(v, FLOOR, out=v)

    def cost(self, noise: float) -> float:
        """Σ xᴴ Σ⁻¹ x + log det Σ, where Σ = A diag(T V) Aᴴ + noise I."""
        whitened, total = self.whitened, 0.0
        signals, variances = map(whitened.from_blocks, (whitened.x, self.sources.variance()))
        for i, mixing in enumerate(self.mixing().astype(complex)):
            x = signals[:, i].T[:, :, None]
            covariance = (mixing * variances[:, i].T[:, None]) @ mixing.conj().T
            covariance += noise * np.eye(len(mixing))
            total += np.vdot(x, np.linalg.solve(covariance, x)).real
            total += np.linalg.slogdet(covariance)[1].sum()
        return float(total)

    def _wiener_estimates(self, noise: float) -> Packed:
        loop, arguments = self._expectation(noise, wiener_only=True)
        x, images = self.whitened.x, blocks.empty(*self.sources.power_shape[:-1], 2)
        split(loop, len(x), x.nbytes, *arguments, images, self._gradient)
        return images

    def images(self, noise: float) -> PackedImages:
        """Wiener estimates at the first microphone, which sum to it."""
        return PackedImages(self.whitened, partial(self._wiener_estimates, noise))
