"""The metrics that a config or `bss evaluate` can add: STOI, PESQ, image metrics, and a user's."""

import inspect
import math
import warnings
from annotationlib import Format
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from bss_methods.audio import sound_files
from bss_methods.errors import BSSError
from bss_methods.metrics.images import evaluate_images
from bss_methods.plugins import import_function, plugin_location
from bss_methods.validation import check_known

PESQ_MODES, PESQ_SECONDS = {8000: "nb", 16_000: "wb"}, 60  # its C code overruns on long audio
IMAGE_RATIOS = "sdr", "isr", "sir", "sar"


@dataclass(frozen=True)
class Column:
    """A figure that runs have, under `name` in scores.csv."""

    name: str
    title: str
    unit: str = ""
    decimals: int = 2
    higher_is_better: bool = True
    has_improvement: bool = True  # an unprocessed mixture has no artefacts, and so no SAR


@dataclass(frozen=True)
class Metric:
    """`function` takes (reference, estimate, sample_rate), and gives one number."""

    function: Callable[..., Any]
    columns: tuple[Column, ...]
    library: str | None = None  # from the extra `metrics`

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    def measure(
        self, references: np.ndarray, estimates: np.ndarray, rate: int
    ) -> dict[str, list[float]]:
        """By column, for matched (sources, samples) arrays."""
        (column,), values = self.columns, []
        signature = inspect.signature(self.function, annotation_format=Format.FORWARDREF)
        takes_rate = len(signature.parameters) > 2
        for pair in zip(references.astype(float), estimates.astype(float), strict=True):
            value = self.function(*pair, rate) if takes_rate else self.function(*pair)
            if np.size(value) != 1 or not math.isfinite(number := float(np.ravel(value)[0])):
                raise BSSError(f"it should give one finite number, but gave {value!r:.60}")
            values.append(number)
        return {column.name: values}


class ImageMetrics(Metric):
    def measure(
        self, references: np.ndarray, estimates: np.ndarray, rate: int
    ) -> dict[str, list[float]]:
        scores = self.function(references[:, None], estimates[:, None])
        return {f"image_{ratio}": getattr(scores, ratio).tolist() for ratio in IMAGE_RATIOS}


def metric(
    title: str = "", *, unit: str = "", decimals: int = 2, higher_is_better: bool = True
) -> Callable[[Callable[..., Any]], Metric]:
    """A decorator that says how a metric of your own is shown and compared.

    The function takes `(reference, estimate, sample_rate)`, for one source, and returns a number.

    Args:
        title: The name in tables and plots.
        unit: Such as "dB".
        decimals: In tables.
        higher_is_better: If not, its improvement is the mixture's value less the estimate's.
    """
    return lambda function: Metric(function, (Column("", title, unit, decimals, higher_is_better),))


def stoi(reference: np.ndarray, estimate: np.ndarray, rate: int, extended: bool = False) -> float:
    import pystoi

    try:
        with warnings.catch_warnings(action="error", category=RuntimeWarning):
            return float(pystoi.stoi(reference, estimate, rate, extended))
    except RuntimeWarning:  # pystoi would return 1e-5
        raise BSSError("STOI needs a reference that sounds for at least 0.4 s") from None


def estoi(reference: np.ndarray, estimate: np.ndarray, rate: int) -> float:
    return stoi(reference, estimate, rate, extended=True)


def pesq(reference: np.ndarray, estimate: np.ndarray, rate: int) -> float:
    """Narrow band (P.862) at 8 kHz, and otherwise wide band (P.862.2) at 16 kHz."""
    import pesq as library

    if len(reference) > PESQ_SECONDS * rate:
        raise BSSError(f"PESQ takes at most {PESQ_SECONDS} s")
    target = rate if rate in PESQ_MODES else 16_000
    pair = sound_files.resample(np.array([reference, estimate]), rate, target)
    try:
        return float(library.pesq(target, *pair, PESQ_MODES[target]))
    except library.PesqError as error:
        raise BSSError(f"PESQ: {error.args[0].decode()}") from None


BUILT_IN = {
    "stoi": Metric(stoi, (Column("stoi", "STOI", decimals=3),), "pystoi"),
    "estoi": Metric(estoi, (Column("estoi", "ESTOI", decimals=3),), "pystoi"),
    "pesq": Metric(pesq, (Column("pesq", "PESQ"),), "pesq"),
    "images": ImageMetrics(
        evaluate_images,
        tuple(
            Column(f"image_{ratio}", f"Image {ratio.upper()}", "dB", has_improvement=ratio != "sar")
            for ratio in IMAGE_RATIOS
        ),
    ),
}


def find_metric(use: str, name: str) -> Metric:
    """One of ours, or `file.py:function`, whose column is then called `name`."""
    if not (location := plugin_location(use)):
        check_known("metric", use.lower(), BUILT_IN)
        found = BUILT_IN[use.lower()]
        if found.library and not find_spec(found.library):
            raise BSSError(f"the metric {use} needs {found.library}: install the extra `metrics`")
        return found
    function = import_function(*location)
    found = function if isinstance(function, Metric) else metric()(function)
    (column,) = found.columns
    return replace(found, columns=(replace(column, name=name, title=column.title or location[1]),))
