"""Decorators that make a whole method from a mask, a source model or an iteration of ILRMA."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from bss_methods.contract import Estimates, Method, own_parameters
from bss_methods.errors import BSSError
from bss_methods.methods.ilrma import NORMALISE_EVERY, is_due
from bss_methods.methods.poster import POSTER_RUN, Relaxation
from bss_methods.observing import offer_cost
from bss_methods.steps.costs import ilrma_cost
from bss_methods.steps.demixer import NOISE, Demixer, Rule
from bss_methods.steps.ilrma_parts import LEAST_WEIGHT, Ilrma
from bss_methods.steps.nmf import LowRankModel
from bss_methods.steps.primal_dual import MaskInput, primal_dual, unit_norm_demixer
from bss_methods.steps.whitening import Start
from bss_methods.validation import Bases, Integer, Positive

Function = Callable[..., Any]  # the user's: one input, and her settings
Solver = Callable[..., Estimates]  # (spectrogram, n_iter, rng, her function, *, its settings)


def _checked_call(function: partial, values: np.ndarray) -> np.ndarray:
    """The function's result, broadcast to the shape of its argument."""
    result = np.asarray(function(values))
    sizes = zip(result.shape, values.shape, strict=False)
    if result.ndim != 3 or any(n not in (1, m) for n, m in sizes) or np.iscomplexobj(result):
        raise BSSError(
            f"{function.func.__name__} should return real values of shape {values.shape}, or with "
            f"1 for an axis that they share; got {result.dtype} of shape {result.shape}"
        )
    return np.broadcast_to(result, values.shape)


def _combined(function: Function, solver: Solver, traits: dict[str, Any]) -> Method:
    """A method with the settings of both. A name that both have is the user's.

    The solver's setting then goes by `solver_` and that name.
    """
    users, solvers = own_parameters(function, 1), own_parameters(solver, 4)
    public_names = {}
    for name in solvers:
        public_names[name] = name
        while public_names[name] in users:
            public_names[name] = f"solver_{public_names[name]}"

    def loop(
        spectrogram: np.ndarray, n_iter: int, rng: np.random.Generator, /, **settings: Any
    ) -> Estimates:
        for_solver = {
            name: settings.pop(public)
            for name, public in public_names.items()
            if public in settings
        }
        for_user = {"n_iter": n_iter, "rng": rng} | settings
        for_user = {name: value for name, value in for_user.items() if name in users}
        yield from solver(spectrogram, n_iter, rng, partial(function, **for_user), **for_solver)

    loop.__name__, loop.__doc__ = function.__name__, function.__doc__
    parameters = {public_names[name]: parameter for name, parameter in solvers.items()} | users
    return Method(loop, extra_parameters=parameters, **traits)


def _solve_mask(
    spectrogram: np.ndarray,
    n_iter: int,
    rng: np.random.Generator,
    mask_of: partial,
    *,
    mu: Positive = 1.0,
    alpha: Relaxation = 1.75,
) -> Estimates:
    demixer = unit_norm_demixer(spectrogram)

    def packed_mask(z: MaskInput) -> None:
        # The empty top band is not quite zero, so that a mask may divide by |z|.
        z.power[:] = demixer.pack(_checked_call(mask_of, z.plain() + np.float32(1e-15)))

    return primal_dual(demixer, packed_mask, n_iter, mu, 1 / mu, alpha)


def _solve_source_model(
    spectrogram: np.ndarray,
    n_iter: int,
    rng: np.random.Generator,
    weights_of: partial,
    *,
    update: Rule = "ip",
    start: Start = "symmetric",
) -> Estimates:
    demixer = Demixer(spectrogram, update, start, rng)
    for _ in range(n_iter):
        power = demixer.unpack(demixer.power())
        power[:, demixer.n_bins :] = NOISE
        demixer.update(np.maximum(demixer.pack(_checked_call(weights_of, power)), LEAST_WEIGHT))
        demixer.normalise()
        yield demixer.estimate()


def _solve_ilrma(
    spectrogram: np.ndarray,
    n_iter: int,
    rng: np.random.Generator,
    iterate: partial,
    *,
    n_bases: Bases = 10,
    update: Rule = "ip",
    start: Start = "symmetric",
    normalise_every: Annotated[Integer, Field(ge=0)] = NORMALISE_EVERY,
) -> Estimates:
    demixer = Demixer(spectrogram, update, start, rng)
    model = LowRankModel(demixer, n_bases, rng)
    ilrma = Ilrma(demixer, model, n_iter)
    for iteration in range(1, n_iter + 1):
        ilrma.iteration = iteration
        iterate(ilrma)
        ilrma.end_iteration(is_due(iteration, normalise_every))
        offer_cost(ilrma_cost=partial(ilrma_cost, demixer, model))
        yield demixer.estimate()


def ilrma_variant(title: str = "", **traits: Any) -> Callable[[Function], Method]:
    """A decorator that makes a method from one iteration of ILRMA, or of a variant.

    The function takes an `Ilrma`. If it calls `update_T()`, `update_V()` and `update_W()`, the
    method equals `ilrma` for the same seed. Its keyword arguments become settings, beside the
    loop's `n_bases`, `update`, `start` and `normalise_every`. After the first iteration, and
    then that often, the sources are scaled to unit power and the bases to unit mean, as in `ilrma`.

    Args:
        title: The name in tables and plots.
        **traits: As for `method`.
    """
    return lambda function: _combined(function, _solve_ilrma, traits | {"title": title})


def mask(title: str = "", **traits: Any) -> Callable[[Function], Method]:
    """A decorator that puts a mask into Yatabe and Kitamura's primal-dual loop.

    The function takes the complex (sources, bins, frames) array z, and returns a real mask from 0
    to 1 of that shape, or with length 1 along any axis. Its keyword arguments become settings,
    beside the loop's `mu` and `alpha`. If it has one of those names, the loop's is `solver_mu` or
    `solver_alpha`.

    Args:
        title: The name in tables and plots.
        **traits: As for `method`. The STFT and the iterations default to the poster's.
    """
    return lambda function: _combined(function, _solve_mask, POSTER_RUN | traits | {"title": title})


def source_model(title: str = "", **traits: Any) -> Callable[[Function], Method]:
    """A decorator that puts a source model into the auxiliary-function loop.

    The function takes the powers |y|² as (sources, bins, frames), and returns positive weights
    (inverse variances) of that shape, or with length 1 along any axis. Its keyword arguments become
    settings, beside the loop's `update` and `start`. If it has such a name, the loop's gets the
    prefix `solver_`.

    Args:
        title: The name in tables and plots.
        **traits: As for `method`.
    """
    return lambda function: _combined(function, _solve_source_model, traits | {"title": title})
