"""What a separation method is, whether ours or a user's.

An iterative method is a generator function `(spectrogram, n_iter, rng, *, settings...)`. It takes a
(channels, bins, frames) spectrogram, and after each iteration yields an `Estimate`, or an array,
of the sources at the first channel. Any other function is `(mixture, sample_rate, *, settings...)`
and returns waveforms. Typed keyword arguments are the schema, help text and defaults at once.
"""

import inspect
from annotationlib import Format
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from types import SimpleNamespace
from typing import Annotated, Any, get_type_hints

import numpy as np
from pydantic import Field, ValidatorFunctionWrapHandler, WrapValidator, create_model

from bss_methods.audio.stft import Window
from bss_methods.errors import BSSError
from bss_methods.limits import MAX_CHANNELS, MAX_ITERATIONS, MAX_WINDOW
from bss_methods.validation import Checked, Count, Integer, validate

SUPPLIED = {"stft", "rng", "seed", "state", "references"}  # passed to functions that name them
STFT_SETTINGS = {"n_fft", "hop", "window"}
NO_DEFAULT = inspect.Parameter.empty
AUTO = "auto"  # as `n_sources`; `driver.with_source_count` replaces it
SourceCount = Annotated[Count, Field(le=MAX_CHANNELS)]
Parameters = dict[str, inspect.Parameter]


@dataclass(frozen=True)
class Estimate:
    """Computes its results only when asked, and is valid until the method resumes."""

    images: Callable[[], np.ndarray]  # (sources, bins, frames)
    demixing: Callable[[], np.ndarray] | None = None  # (bins, sources, channels)


Estimates = Iterator[Estimate]


def _or_word(*words: str) -> Callable[[Any, ValidatorFunctionWrapHandler], Any]:
    """A validator that lets these words pass in place of a number."""

    def validated(value: Any, as_number: ValidatorFunctionWrapHandler) -> Any:
        word = value.strip().lower() if isinstance(value, str) else ""
        if word.isalpha() and word not in words:
            raise ValueError(f"should be a number, or {' or '.join(words)}")
        return word if word in words else as_number(value)

    return validated


class RunSettings(Checked):
    """The settings that every method has."""

    n_iter: Annotated[Count, Field(le=MAX_ITERATIONS)]
    n_fft: Annotated[Integer, Field(ge=16, le=MAX_WINDOW)] | None = None
    hop: Count | None = None
    window: Window
    n_sources: Annotated[SourceCount | None, WrapValidator(_or_word(AUTO))] = None
    ref_mic: Annotated[Integer, Field(ge=0), WrapValidator(_or_word("best", "all"))] = 0


def check_one_microphone(ref_mic: int | str) -> None:
    if isinstance(ref_mic, str):
        raise BSSError(f"ref_mic={ref_mic!r} is only for `separate`; give a microphone's index")


class SettingsGroup:
    """The base of a dataclass of settings that several methods share.

    A parameter of such a type stands for the dataclass's fields, which users set by their names.
    """


def _is_group(parameter: inspect.Parameter) -> bool:
    kind = parameter.annotation
    return isinstance(kind, type) and SettingsGroup in kind.__mro__


def _typed_if_known(parameter: inspect.Parameter, names: dict[str, Any]) -> inspect.Parameter:
    hinted = SimpleNamespace(__annotations__={"kind": parameter.annotation})
    try:
        kind = get_type_hints(hinted, names, include_extras=True)["kind"]
    except NameError:
        kind = parameter.empty
    return parameter.replace(annotation=kind)


def _all_parameters(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        return list(inspect.signature(function, eval_str=True).parameters.values())
    except NameError:  # a type that is imported only for type checkers; the others still count
        signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
        names = getattr(inspect.unwrap(function), "__globals__", {})
        return [_typed_if_known(parameter, names) for parameter in signature.parameters.values()]


def own_parameters(function: Callable[..., Any], n_inputs: int) -> Parameters:
    """The named parameters that follow a function's `n_inputs` positional inputs."""
    parameters = _all_parameters(function)
    if len(parameters) < n_inputs:
        raise BSSError(
            f"{function.__name__} should take (spectrogram, n_iter, rng) if it yields, "
            "and (mixture, sample_rate) if it returns"
        )
    variadic = inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD
    return {p.name: p for p in parameters[n_inputs:] if p.kind not in variadic}


def _field(parameter: inspect.Parameter) -> tuple[Any, Any]:
    """A parameter's type and default. With no annotation, the default gives the type."""
    kind, default = parameter.annotation, parameter.default
    if kind is parameter.empty:
        by_default: dict[type, Any] = {bool: bool, int: int | float, float: float, str: str}
        kind = by_default.get(type(default), Any)
    return kind, ... if default is parameter.empty else default


@dataclass(frozen=True, eq=False)
class Method:
    """A separation function with its title and defaults. Calling it runs the function.

    Attributes:
        function: A generator function or a plain one, as this module describes.
        title: The name in tables and plots.
        paper: A short citation.
        n_iter: The default number of iterations.
        window, window_seconds, hops_per_window: The default STFT, at any sample rate.
        random: If not, a benchmark runs it once instead of once for each seed.
        oracle: Only an oracle is given `references`.
        time_varying: Its filter differs from frame to frame, so it has no demixing matrix.
        all_channels: It gets every channel, also when they outnumber the sources. Otherwise they
            are first reduced to the principal components.
        spatial: It needs two channels, even if it takes more sources than channels.
        mends: Faulty channels are left out for it, clocks are synchronised, and a long recording
            comes in blocks. Other methods get the recording as it is.
        extra_parameters: What `function` takes through `**settings`.
    """

    function: Callable[..., Any]
    title: str = ""
    paper: str = ""
    n_iter: int = 200
    window: Window = "hamming"
    window_seconds: float = 0.256
    hops_per_window: int = 4
    random: bool = True
    oracle: bool = False
    time_varying: bool = False
    all_channels: bool = False
    spatial: bool = False
    mends: bool = False
    extra_parameters: Parameters = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def iterative(self) -> bool:
        return inspect.isgeneratorfunction(self.function)

    @property
    def takes_more_sources(self) -> bool:
        """Than channels. A generator shows that by asking for `n_sources`."""
        return not self.iterative or "n_sources" in self.parameters

    @cached_property
    def _declared(self) -> Parameters:
        return own_parameters(self.function, 3 if self.iterative else 2) | self.extra_parameters

    @cached_property
    def _groups(self) -> dict[str, Parameters]:
        groups = {name: p.annotation for name, p in self._declared.items() if _is_group(p)}
        return {name: own_parameters(group, 0) for name, group in groups.items()}

    @cached_property
    def uses_stft(self) -> bool:
        """Whether the run makes an STFT. If not, `n_fft`, `hop` and `window` are free names."""
        asked_for = {name for name, p in self._declared.items() if p.default is NO_DEFAULT}
        return self.iterative or "stft" in self._declared or bool(asked_for & STFT_SETTINGS)

    @cached_property
    def parameters(self) -> Parameters:
        """Everything that the method takes by name: its settings, and what the run supplies.

        Raises:
            BSSError: If one of its own settings has a name that the run uses for something else.
        """
        found: Parameters = {}
        for name, parameter in self._declared.items():
            found |= self._groups.get(name, {name: parameter})
        if "references" in found and not self.oracle:
            raise BSSError(f"{self.name} asks for references, which only oracle=True methods get")
        for name, parameter in found.items():
            if clash := self._clash(name, parameter.default):
                raise BSSError(f"{self.name}: rename its setting {name!r}, because {clash}")
        return found

    def _clash(self, name: str, default: Any) -> str | None:
        """Why a parameter cannot have this name. One with a default is a setting of its own."""
        to_receive = "to receive that, give the parameter no default"
        if name == "ref_mic":
            return "every method has that one, and gets the reference microphone as channel 0"
        if name.startswith("_") or (name.startswith("model_") and hasattr(Checked, name)):
            return "that name is reserved"
        if default is NO_DEFAULT:
            return None
        if name in STFT_SETTINGS and self.uses_stft:
            return f"that name sets the method's STFT; {to_receive}"
        if default is None or (name == "seed" and type(default) is int):
            return None  # a placeholder for the run's value
        if name in SUPPLIED:
            return f"the run supplies a value of that name; {to_receive}"
        if name in ("n_iter", "n_sources") and self.iterative:
            return f"that name sets the loop that runs the method; {to_receive}"
        return None

    @cached_property
    def schema(self) -> type[RunSettings]:
        """The common settings with this method's defaults, and its own settings."""
        common = RunSettings.model_fields
        defaults = {"n_iter": self.n_iter, "window": self.window}
        own: dict[str, Any] = {}
        for name, parameter in self.parameters.items():
            if name in SUPPLIED:
                continue
            if name not in common or (name in STFT_SETTINGS and not self.uses_stft):
                own[name] = _field(parameter)
            elif parameter.default is not NO_DEFAULT and parameter.default is not None:
                defaults[name] = parameter.default  # a plain function's `n_iter` or `n_sources`
        fields: dict[str, Any] = {
            name: (common[name].rebuild_annotation(), Field(default, validate_default=True))
            for name, default in defaults.items()
        }
        return create_model(self.name, __base__=RunSettings, **fields | own)

    def settings(
        self, values: dict[str, Any], where: str = "", is_typed: bool = True
    ) -> RunSettings:
        """Validate `values` and fill in the defaults. Typed numbers may have a decimal comma.

        Raises:
            BSSError: For an unknown key or a bad value. The message starts with `where`.
        """
        return validate(self.schema, values, where or self.name, is_typed)

    def is_random(self, settings: RunSettings) -> bool:
        """Whether the seed matters under these validated settings, as with a random start."""
        return self.random or str(getattr(settings, "start", "")).startswith("random")

    def __call__(self, *arguments: Any, **settings: Any) -> Any:
        """Run the function on its inputs, with settings given by their own names."""
        for name, members in self._groups.items():
            given = {key: settings.pop(key) for key in members if key in settings}
            settings[name] = self._declared[name].annotation(**given)
        return self.function(*arguments, **settings)


def method(title: str = "", **traits: Any) -> Callable[[Callable[..., Any]], Method]:
    """A decorator that declares a method's title and defaults.

    Args:
        title: The name in tables and plots.
        **traits: Other attributes of `Method`, such as `paper`, `n_iter`, `window` and `random`.
    """
    return lambda function: Method(function, title, **traits)
