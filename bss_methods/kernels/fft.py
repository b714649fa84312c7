"""A fast Fourier transform with one signal in each lane, for methods that need one per iteration.

A library's transform would need the packed arrays unpacked first, and takes ten times as long as
the rest of such an iteration. This one works in place, and leaves the spectrum in the order
`Plan.places`. Two real signals a and b travel together as a + ib.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bss_methods.kernels.jit import inline
from bss_methods.kernels.lanes import Lanes, complex_of, complex_zero, conj, imag, real
from bss_methods.kernels.views import View, scalars

CACHED_POINTS = 256  # that fit the first-level cache


class Plan(NamedTuple):
    passes: np.ndarray  # rows of (first point, last point, span of a butterfly group, radix)
    roots: np.ndarray  # (length, 2): exp(-2πi k/length)
    places: np.ndarray  # of each frequency, and of frequency 0 again at the end


def _radix(span: int) -> int:
    return next(factor for factor in (4, *range(2, span + 1)) if span % factor == 0)


def _passes(first: int, last: int, span: int) -> list[tuple[int, int, int, int]]:
    """Depth first, until what is left of each part fits the cache."""
    if span == 1:
        return []
    radix = _radix(span)
    part = span // radix if span > CACHED_POINTS else last - first
    rest = [_passes(start, start + part, span // radix) for start in range(first, last, part)]
    return [(first, last, span, radix), *(each for passes in rest for each in passes)]


@lru_cache(maxsize=4)
def plan(length: int) -> Plan:
    digits, places, span = np.arange(length + 1) % length, np.zeros(length + 1, np.int64), length
    while span > 1:
        radix = _radix(span)
        span //= radix
        places += digits % radix * span
        digits //= radix
    roots = np.exp(-2j * np.pi * np.arange(length) / length).astype(np.complex64)
    passes = np.array(_passes(0, length, length), np.int64).reshape(-1, 4)
    return Plan(passes, roots.view(np.float32).reshape(-1, 2), places)


@inline
def plus_i_times(a: Lanes, b: Lanes) -> Lanes:
    return complex_of(real(a) - imag(b), imag(a) + real(b))


@inline
def minus_i_times(a: Lanes, b: Lanes) -> Lanes:
    return complex_of(real(a) + imag(b), imag(a) - real(b))


@inline
def separated(at_k: Lanes, at_minus_k: Lanes) -> tuple[Lanes, Lanes]:
    """Twice the spectra of a and b at k, from that of a + ib at k and -k."""
    b = complex_of(imag(at_k) + imag(at_minus_k), real(at_minus_k) - real(at_k))
    return at_k + conj(at_minus_k), b


@inline
def joined(a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    """The spectrum of a + ib at k and -k, from those of a and b at k."""
    return plus_i_times(a, b), plus_i_times(conj(a), conj(b))


@inline
def transform(z: View, plan: Plan, work: View, inverse: bool) -> None:
    """Without scaling. The inverse runs the passes backwards. `work` is as long as `z`."""
    roots, n_passes, length = scalars(plan.roots), len(plan.passes), len(plan.roots)
    for number in range(n_passes):
        first, last, span, radix = plan.passes[n_passes - 1 - number if inverse else number]
        gap, stride = span // radix, length // span
        for group in range(first, last, span):
            for k in range(gap):
                at, turn = group + k, k * stride
                if radix == 4:
                    w1 = complex_of(roots[turn, 0], roots[turn, 1])
                    w2 = complex_of(roots[2 * turn, 0], roots[2 * turn, 1])
                    w3 = complex_of(roots[3 * turn, 0], roots[3 * turn, 1])
                    a, b, c, d = z[at], z[at + gap], z[at + 2 * gap], z[at + 3 * gap]
                    if inverse:
                        b, c, d = b * conj(w1), c * conj(w2), d * conj(w3)
                    even, odd = (a + c) + (b + d), (a + c) - (b + d)
                    ahead, behind = plus_i_times(a - c, b - d), minus_i_times(a - c, b - d)
                    z[at] = even
                    z[at + gap] = ahead if inverse else behind * w1
                    z[at + 2 * gap] = odd if inverse else odd * w2
                    z[at + 3 * gap] = behind if inverse else ahead * w3
                    continue
                for q in range(radix):
                    w = complex_of(roots[q * turn, 0], roots[q * turn, 1])
                    work[q] = z[at + q * gap] * conj(w) if inverse else z[at + q * gap]
                for p in range(radix):
                    total, angle = complex_zero(), 0
                    for q in range(radix):
                        w = complex_of(roots[angle, 0], roots[angle, 1])
                        total += work[q] * (conj(w) if inverse else w)
                        angle += p * gap * stride
                        angle -= length if angle >= length else 0
                    w = complex_of(roots[p * turn, 0], roots[p * turn, 1])
                    z[at + p * gap] = total if inverse else total * w
