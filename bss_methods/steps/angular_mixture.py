"""A mixture of complex angular central Gaussians in each bin: Ito et al., EUSIPCO 2016."""

import numpy as np

from bss_methods.kernels import blocks, full_rank
from bss_methods.steps.arrays import TINY, Packed, check_float32, mean_over_frames, powers_of
from bss_methods.steps.lagged import Lagged
from bss_methods.steps.permutation import aligned_order, reordered
from bss_methods.steps.whitened import Whitened
from bss_methods.threads import split

LOADING = 1e-5  # of a matrix's trace
LEAST_PRIOR = 1e-4
MATCH_WEIGHT = 10.0
SILENCE = 0.005  # of a bin's mean power: the class of a quieter frame says little about the order


class AngularMixture(Whitened):
    """Clusters each bin's frames by direction, whatever their level. The start is random.

    Args:
        spectrogram: The complex mixture, (channels, bins, frames).
        n_sources: Any number, also more than the channels.
        rng: Draws the first posteriors.

    Attributes:
        posteriors: γ, the chance that each source dominates a bin and frame. It is packed.
    """

    def __init__(self, spectrogram: np.ndarray, n_sources: int, rng: np.random.Generator):
        super().__init__(spectrogram)
        self.n_sources = n_sources
        draws = np.square(
            np.square(rng.random((self.n_bins, n_sources, self.n_frames), np.float32))
        )
        self.posteriors = blocks.pack(draws / (draws.sum(axis=1, keepdims=True) + TINY))
        weights = self.posteriors / (powers_of(self.x).sum(axis=1, keepdims=True) + 1e-12)
        frames = Lagged(self.x)
        self._matrices = np.stack([frames.covariance(weights[:, n]) for n in range(n_sources)], 1)

    def bin_priors(self) -> Packed:
        """The mixture weights of the paper: each bin's own, and the same in all frames."""
        return mean_over_frames(self.posteriors) + LEAST_PRIOR

    def shared_priors(self, widths: tuple[int, ...]) -> Packed:
        """Each frame's weights, as means of the posteriors over these numbers of bins around."""
        n_blocks, shape = len(self.x), self.posteriors.shape
        priors = blocks.zeros(*shape[:-1])
        for width in widths:
            arrays = self.posteriors, self.n_bins, width // 2, priors
            split(full_rank.neighbour_means(), self.n_frames, n_blocks * priors[0].nbytes, *arrays)
        priors += LEAST_PRIOR
        return priors

    def update(self, priors: Packed) -> None:
        """One EM iteration: the posteriors from the matrices B, and then B from the posteriors."""
        shape = len(self.x), self.n_sources, self.n_frames, blocks.WIDTH
        check_float32("priors", priors, shape, (*shape[:2], 1, blocks.WIDTH))
        check_float32("posteriors", self.posteriors, shape)
        roots = blocks.zeros(len(self.x), self.n_sources, self.n_channels)
        full_rank.angular_precisions(self.n_channels)(0, len(roots), self._matrices, LOADING, roots)
        self._matrices *= np.exp(-2 * np.log(roots).mean(axis=2))[:, :, None, None, None]  # det 1
        loop = full_rank.angular_expectation(self.n_channels, self.n_sources)
        split(loop, len(self.x), self.x.nbytes, self.x, priors, self._matrices, self.posteriors)

    def align(self, bin_hz: float, *, merge: bool, match: bool = True) -> None:
        """Give each source the same class in every bin; see `permutation.align`."""
        posteriors = blocks.by_bin(self.posteriors, self.n_bins)
        heard = np.abs(self.spectrogram[0, : self.n_bins, None]) ** 2 + TINY
        power = posteriors * heard.astype(np.float32)
        power += SILENCE * power.mean(axis=(1, 2), keepdims=True)
        order = aligned_order(power, bin_hz, merge, MATCH_WEIGHT if match else 0)
        self.posteriors = blocks.pack(reordered(posteriors, order))
        matrices = blocks.unpack_complex(self._matrices, self.n_bins)
        self._matrices = blocks.pack(reordered(matrices, order))

    def masks(self) -> np.ndarray:
        """The posteriors as (sources, bins, frames). The sources share an empty top band."""
        masks = self.from_blocks(self.posteriors)
        masks[:, self.n_bins :] = 1 / self.n_sources
        return masks
