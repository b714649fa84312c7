"""A mixture as the kernels want it: whitened in each bin, packed, and without an empty top band."""

import numpy as np

from bss_methods.kernels import blocks, filtering
from bss_methods.steps import whitening
from bss_methods.steps.arrays import Packed, check_float32, check_plain, check_signals
from bss_methods.steps.empty_band import count_occupied_bins


class Whitened:
    """Whitens a mixture, and converts any number of its sources between plain and packed.

    Args:
        spectrogram: The complex mixture, (channels, bins, frames).
        power: The mean power of each whitened channel.
        is_band: Whether these are only some bins, which are all to be separated.

    Attributes:
        n_bins: The bins that are separated, which leaves out an empty top band.
        x: The whitened signals, packed.
        first_microphone: The packed row that turns x back into microphone 1.
        occupied: Packed ones, with zeros in the last block's padding.

    Raises:
        BSSError: Here and in every method, for an array of the wrong shape, type or layout.
    """

    def __init__(self, spectrogram: np.ndarray, power: float = 1.0, is_band: bool = False):
        check_plain("spectrogram", spectrogram, "c", channels=None, bins=None, frames=None)
        self.spectrogram = spectrogram
        self.n_channels, n_bins, self.n_frames = spectrogram.shape
        self.n_bins = n_bins if is_band else count_occupied_bins(spectrogram)
        covariance = whitening.covariances(spectrogram[:, : self.n_bins])
        self.whitener, self.dewhitener = whitening.symmetric_whitening(covariance / power)
        self.first_microphone = blocks.pack(self.dewhitener[:, 0])
        self.occupied = blocks.pack(np.ones(self.n_bins))
        self._x = x = self.to_blocks(spectrogram)
        self._signal_shape = x.shape
        blocks.run(filtering.filtered, x, blocks.pack(self.whitener), x, x)

    @property
    def x(self) -> Packed:
        return self._x

    @x.setter
    def x(self, signals: Packed) -> None:
        check_float32("x", signals, self._signal_shape)
        self._x = signals

    def to_blocks(self, plain: np.ndarray) -> Packed:
        """Real powers or complex signals, from (any number, bins, frames) to packed."""
        _, n_bins, n_frames = self.spectrogram.shape
        check_plain("the array to pack", plain, sources=None, bins=n_bins, frames=n_frames)
        return blocks.pack(plain[:, : self.n_bins].swapaxes(0, 1))

    def from_blocks(self, packed: Packed) -> np.ndarray:
        """Powers or signals as (any number, bins, frames), with zeros in the empty top band."""
        count = np.shape(packed)[1] if np.ndim(packed) > 1 else 1
        outer = len(self.occupied), count, self.n_frames
        shapes = (*outer, blocks.WIDTH), (*outer, 2, blocks.WIDTH)
        check_float32("the array to unpack", packed, *shapes)
        unpack = blocks.unpack if packed.ndim == 4 else blocks.unpack_complex
        return unpack(packed, self.n_bins, self.spectrogram.shape[1] - self.n_bins).swapaxes(0, 1)

    def to_images(self, signals: Packed) -> np.ndarray:
        """Unpack source images. The sources share the empty top band equally."""
        check_signals("signals", signals, self.n_frames)
        images = self.from_blocks(signals)
        images[:, self.n_bins :] = self.spectrogram[0, self.n_bins :] / len(images)
        return images

    def heard(self) -> Packed:
        """Microphone 1, as packed signals."""
        return self.to_blocks(self.spectrogram[:1])

    def for_all_bins(self, matrices: np.ndarray) -> np.ndarray:
        """Extend (`n_bins`, sources, channels) demixing matrices by the shared top band."""
        whole = np.zeros((self.spectrogram.shape[1], *matrices.shape[1:]), complex)
        whole[:, :, 0] = 1 / matrices.shape[1]
        whole[: self.n_bins] = matrices
        return whole
