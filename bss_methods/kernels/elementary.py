"""The logarithm and the exponential on `Lanes`, to about the precision of float32."""

import math

from bss_methods.kernels.jit import inline
from bss_methods.kernels.lanes import Lanes, at_least, at_most
from bss_methods.kernels.lookup import octave_cell, split_power_of_two

ROOT_2, LOG_2 = math.sqrt(2), math.log(2)


@inline
def log(a: Lanes) -> Lanes:
    """Of a positive, normal number: whole octaves, and the series of 2 artanh(s) for the rest."""
    octaves, excess = octave_cell(a * ROOT_2, 0)
    s = (excess + (1 - ROOT_2)) / (excess + (1 + ROOT_2))
    s2 = s * s
    return octaves * LOG_2 + s * (2.0 + s2 * (2 / 3 + s2 * (2 / 5 + s2 * (2 / 7))))


@inline
def exp(a: Lanes) -> Lanes:
    """With `a` kept within ±80."""
    octaves, rest = split_power_of_two(at_most(at_least(a, -80.0), 80.0) * (1 / LOG_2))
    r = rest * LOG_2
    tail = 1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720)))
    return octaves * (1.0 + r * (1.0 + r * (0.5 + r * tail)))
