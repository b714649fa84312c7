"""An example method: IVA with a generalised Gaussian source model."""

import numpy as np

import bss_methods as bss


@bss.source_model("My method", n_iter=50, random=False)
def my_method(power: np.ndarray, *, exponent: float = 1.0) -> np.ndarray:
    """From the separated powers (sources, bins, frames) to weights, or inverse variances."""
    return power.mean(axis=1, keepdims=True) ** -exponent
