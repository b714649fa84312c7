"""Decorators that turn a mask or a source model, in plain numpy, into a whole method."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from bss_methods.contract import Estimates, Method, own_parameters
from bss_methods.errors import BSSError
from bss_methods.methods.masking import Relaxation, poster_method
from bss_methods.steps.demixer import NOISE, Demixer
from bss_methods.steps.primal_dual import MaskInput, primal_dual, unit_norm_demixer
from bss_methods.steps.spatial import Rule
from bss_methods.validation import Positive

Function = Callable[..., np.ndarray]


def _bind(function: Function, **available: Any) -> Callable[[np.ndarray], np.ndarray]:
    """Fix a function's settings, and check that its result fits its argument."""
    wanted = inspect.signature(function).parameters
    settings = {name: value for name, value in available.items() if name in wanted}

    def call(values: np.ndarray) -> np.ndarray:
        result = np.asarray(function(values, **settings))
        sizes = zip(result.shape, values.shape, strict=False)
        if result.ndim != 3 or any(n not in (1, m) for n, m in sizes) or np.iscomplexobj(result):
            raise BSSError(
                f"{function.__name__} should return real values of shape {values.shape}, or with "
                f"1 for an axis that they share; got {result.dtype} of shape {result.shape}"
            )
        return np.broadcast_to(result, values.shape)

    return call


def _named_after(function: Function, loop: Callable[..., Estimates]) -> dict[str, Any]:
    loop.__name__, loop.__doc__ = function.__name__, function.__doc__
    parameters = own_parameters(function, 1).items()
    return {"extra_parameters": {k: p for k, p in parameters if k not in ("rng", "n_iter")}}


def mask(title: str = "", **traits: Any) -> Callable[[Function], Method]:
    """`function(z)` gives a mask in [0, 1] for the complex (sources, bins, frames) array z."""

    def decorate(function: Function) -> Method:
        def loop(
            spectrogram: np.ndarray,
            n_iter: int,
            rng: np.random.Generator,
            *,
            mu: Positive = 1.0,
            alpha: Relaxation = 1.75,
            **settings: Any,
        ) -> Estimates:
            demixer = unit_norm_demixer(spectrogram)
            call = _bind(function, **settings, rng=rng, n_iter=n_iter)

            def packed(z: MaskInput) -> np.ndarray:
                # The empty top band is not quite zero, so that a mask may divide by |z|.
                return demixer.pack(call(z.plain() + np.float32(1e-15)))

            yield from primal_dual(demixer, packed, n_iter, mu, 1 / mu, alpha)

        defaults = {"paper": "", "random": True} | _named_after(function, loop)
        return poster_method(title, **defaults | traits)(loop)

    return decorate


def source_model(title: str = "", **traits: Any) -> Callable[[Function], Method]:
    """`function(power)` gives weights (inverse variances) for (sources, bins, frames) |y|²."""

    def decorate(function: Function) -> Method:
        def loop(
            spectrogram: np.ndarray,
            n_iter: int,
            rng: np.random.Generator,
            *,
            update: Rule = "ip",
            **settings: Any,
        ) -> Estimates:
            demixer = Demixer(spectrogram, update)
            call = _bind(function, **settings, rng=rng, n_iter=n_iter)
            for _ in range(n_iter):
                power = demixer.unpack(demixer.power())
                power[:, demixer.n_bins :] = NOISE
                demixer.update(np.maximum(demixer.pack(call(power)), 1e-12))
                demixer.normalise()
                yield demixer.estimate()

        return Method(loop, title, **_named_after(function, loop) | traits)

    return decorate
