"""The EM steps of Ozerov and Févotte's model x = A s + noise, with s ~ N(0, T V)."""

import numpy as np

from bss_methods.kernels import blocks
from bss_methods.kernels.convolutive_em import expectation
from bss_methods.steps.arrays import Packed
from bss_methods.steps.demixer import Demixer
from bss_methods.steps.nmf import FLOOR, LowRankModel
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
        self._mixing, self._gradient = (
            blocks.pack(mixing),
            blocks.zeros_like(self.sources.weights()),
        )

    def _expect(self, noise: float, out: Packed, wiener_only: bool) -> None:
        x, sizes = self.whitened.x, self._mixing.shape[1:3]
        model = self.sources.weights(), float(noise), self.whitened.first_microphone, self._mixing
        split(expectation(*sizes, wiener_only), len(x), x.nbytes, x, *model, out)

    def mixing(self) -> np.ndarray:
        """A copy of A as (bins, channels, sources)."""
        return blocks.unpack_complex(self._mixing, self.whitened.n_bins)

    def update(self, noise: float) -> None:
        """One EM iteration on A, T and V, at this noise variance."""
        self._expect(noise, self._gradient, wiener_only=False)
        self._maximise_factors()

    def _maximise_factors(self) -> None:
        """t ← mean_j u/v, then v ← mean_i u/t, where u = t v + (t v)² G is a component's power."""
        model, gradient = self.sources, self._gradient
        t, v = model.basis, model.activation
        along_frames, _ = model.basis_sums(gradient, gradient)
        # The growth is a mean of posterior over prior powers: positive but for rounding.
        shrinkage = 1 / np.maximum(1 + t * along_frames / v.shape[1], 1e-3)
        along_bins, _ = model.activation_sums(gradient, gradient, basis=t * shrinkage)
        v *= np.maximum(model.mean_over_bins(shrinkage) + v * along_bins / model.n_bins, 1e-3)
        t /= shrinkage
        np.maximum(t, FLOOR, out=t)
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

    def images(self, noise: float) -> np.ndarray:
        """Wiener estimates at the first microphone, (sources, bins, frames). They sum to it."""
        whitened, images = self.whitened, blocks.empty(*self._gradient.shape[:-1], 2)
        self._expect(noise, images, wiener_only=True)
        return whitened.to_images(images)
