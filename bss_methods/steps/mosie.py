"""MOSIE, the postfilter that gives Mitsui's sparsity-emphasised power D (equations 9 to 13)."""

import numpy as np

from bss_methods.kernels import blocks
from bss_methods.kernels.mosie import decision_directed, matched_moments
from bss_methods.steps.arrays import TINY, Packed, check_float32
from bss_methods.steps.demixer import Demixer
from bss_methods.steps.mosie_table import table


class Mosie:
    """Estimates each source's power at the first microphone, with the others as interference.

    Args:
        demixer: Gives the mixture, and the present estimate of the sources.
        beta: β, the compression of the amplitude that is estimated.
        exponent: The outer exponent of equation 12.
        forgetting: The weight of the previous frame in the decision-directed SNR (equation 13).
        xi_min: The floor of that SNR.
    """

    def __init__(
        self, demixer: Demixer, beta: float, exponent: float, forgetting: float, xi_min: float
    ):
        self.demixer, self.rows = demixer, table(beta, exponent)
        self.recursion = float(forgetting), float(xi_min)
        power = np.abs(demixer.spectrogram[0, : demixer.n_bins]) ** 2
        level = np.maximum(power.mean(axis=1, dtype=float), TINY)
        self.mixture_power = blocks.pack(power / level[:, None])
        self.level = blocks.pack(level)[:, None, None]
        self.to_unit_level = blocks.pack(level**-0.5)[:, None, None, None]
        self._target = demixer.real_zeros()

    def target(self, discount: float, demixed: Packed, share: float = 1.0) -> Packed:
        """D / |a|², which is D on the scale of the demixed signals, for η = `discount`.

        With a `share` below 1, the rest is of the `demixed` powers. The result is packed, in an
        array that the next call overwrites.
        """
        check_float32("demixed", demixed, self._target.shape)
        demixer, power = self.demixer, self.mixture_power
        to_images = demixer.projected_back()
        to_images *= self.to_unit_level
        shape, interference = (blocks.zeros(len(power), demixer.n_sources) for _ in range(2))
        blocks.run(matched_moments, demixer.x, to_images, demixer.x, power, shape, interference)
        shape *= discount  # equation 10
        gain = demixer.demixed_scale(self.level)[:, :, 0]
        arrays, blend = (self.rows, power, shape, interference, gain), (demixed, float(share))
        blocks.run(decision_directed, demixer.x, *arrays, *self.recursion, *blend, self._target)
        return self._target
