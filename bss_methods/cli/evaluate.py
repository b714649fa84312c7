"""`bss evaluate`."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Column, Table

from bss_methods.audio import sound_files
from bss_methods.audio.tracks import Tracks
from bss_methods.cli.inputs import expanded, read_together
from bss_methods.cli.stems import Stem, is_one_stereo_source, stems
from bss_methods.errors import BSSError, about
from bss_methods.limits import MAX_CHANNELS, MAX_SAMPLES_AT_ONCE, check_limit
from bss_methods.metrics.bss_eval import METRICS, TAPS, VARIANT, Scorer, search_lags
from bss_methods.metrics.extra import IMAGE_RATIOS, ImageMetrics, Metric, find_metric
from bss_methods.metrics.images import IMAGE_VARIANT, score_images
from bss_methods.metrics.projections import UnitEnergy
from bss_methods.plugins import describe_failure

Values = dict[str, list[float]]


@dataclass(frozen=True)
class Scored:
    """Its estimates are in the order of the references."""

    variant: str
    references: list[Stem]
    estimates: list[Stem]
    values: Values
    permutation: list[int]
    lags: list[int]


def _read(references: list[Path], estimates: list[Path]) -> tuple[list[Stem], list[Stem], int]:
    true, rate = read_together(references)
    guessed, _ = read_together(estimates, rate=rate)
    n_samples = max(file.n_samples for file in true)
    for path, file in zip(estimates, guessed, strict=True):
        sound_files.check_long_enough(path, file.n_samples / rate, n_samples / rate)
    is_one_stem = len(true) == len(guessed) == 1 and is_one_stereo_source(true[0], rate)
    wanted, found = (
        [
            stem.cut_to(n_samples)
            for stem in stems(paths, files, len(files) == 1 and not is_one_stem)
        ]
        for paths, files in ((references, true), (estimates, guessed))
    )
    if len(found) != len(wanted):
        raise BSSError(f"there are {len(wanted)} references but {len(found)} estimates")
    check_limit("references", len(wanted), MAX_CHANNELS)
    return wanted, found, rate


def _names(sources: list[Stem]) -> str:
    return ", ".join(stem.label for stem in sources)


def _first_channels(sources: list[Stem]) -> Tracks:
    return Tracks([stem.tracks.channels[0] for stem in sources], sources[0].tracks.n_samples)


def _as_sources(references: list[Stem], estimates: list[Stem]) -> Scored:
    references, estimates = ([stem.as_mono() for stem in each] for each in (references, estimates))
    with about(_names(references)):
        scorer = Scorer(_first_channels(references))
    with about(_names(estimates)):
        scores = scorer(_first_channels(estimates))
    values, order = {key: getattr(scores, key).tolist() for key in METRICS}, scores.permutation
    matched = [estimates[n] for n in order]
    return Scored(VARIANT, references, matched, values, order.tolist(), scores.lag.tolist())


def _lag(reference: Stem, estimate: Stem) -> int:
    true, guessed = (UnitEnergy(stem.as_mono().tracks, "stem") for stem in (reference, estimate))
    return int(search_lags(true.piece(true.loudest), guessed.piece(true.loudest))[0])


def _as_images(references: list[Stem], estimates: list[Stem]) -> Scored:
    with about(_names([*references, *estimates])):
        scores = score_images([s.tracks for s in references], [s.tracks for s in estimates])
    values = {key: getattr(scores, key).tolist() for key in [*IMAGE_RATIOS, "si_sdr"]}
    matched = [estimates[n] for n in scores.permutation]
    lags = list(map(_lag, references, matched, strict=True))
    variant = f"{IMAGE_VARIANT}, over all {len(references[0].tracks)} channels of each file"
    return Scored(variant, references, matched, values, scores.permutation.tolist(), lags)


def _measured(name: str, metric: Metric, scored: Scored, rate: int) -> Values:
    """A metric for one channel gives its mean over those in which the reference sounds."""
    true, guessed = ([s.tracks for s in each] for each in (scored.references, scored.estimates))
    if isinstance(metric, ImageMetrics):
        scores = score_images(true, guessed)
        return {f"image_{ratio}": getattr(scores, ratio).tolist() for ratio in IMAGE_RATIOS}
    check_limit(f"metric {name}: samples", true[0].n_samples, MAX_SAMPLES_AT_ONCE)
    (column,), means = metric.columns, []
    for pair in zip(true, guessed, strict=True):
        channels = (
            [each.only([m]).read() for each in pair]
            for m in np.flatnonzero(pair[0].peaks()).tolist()
        )
        try:
            values = [
                metric.measure(first, second, rate)[column.name] for first, second in channels
            ]
        except Exception as error:
            raise BSSError(f"metric {name}: {describe_failure(error)}") from error
        means.append(float(np.mean(values)))
    return {column.name: means}


def _print_table(scored: Scored, values: Values, headings: dict[str, tuple[str, int]]) -> None:
    table = Table(*(Column(name, overflow="fold") for name in ("Reference", "Estimate")), box=None)
    for title in [*(title for title, _ in headings.values()), "Lag"]:
        table.add_column(title, justify="right", no_wrap=True)
    for n, pair in enumerate(zip(scored.references, scored.estimates, strict=True)):
        cells = [f"{values[key][n]:.{decimals}f}" for key, (_, decimals) in headings.items()]
        table.add_row(*(stem.label for stem in pair), *cells, str(scored.lags[n]))
    Console(markup=False, emoji=False, width=None if sys.stdout.isatty() else 300).print(table)
    print(f"{scored.variant}, in dB against the given references. Lags are in samples.")


def evaluate_files(
    reference_paths: list[Path], estimate_paths: list[Path], names: list[str], as_json: bool
) -> None:
    metrics = {name: find_metric(name, name) for name in names if name.lower() not in METRICS}
    references, estimates, rate = _read(expanded(reference_paths), expanded(estimate_paths))
    widths = {len(stem.tracks) for stem in (*references, *estimates)}
    score = _as_images if len(widths) == 1 and widths != {1} else _as_sources
    scored = score(references, estimates)
    values = dict(scored.values)
    headings = {key: (METRICS.get(key, key.upper()), 2) for key in values}
    for name, metric in metrics.items():
        values |= _measured(name, metric, scored, rate)
        headings |= {column.name: (column.title, column.decimals) for column in metric.columns}
    if as_json:
        wanted, matched = (
            [s.label for s in each] for each in (scored.references, scored.estimates)
        )
        named = {"metric": scored.variant, "reference": wanted, "estimate": matched}
        print(
            json.dumps({**named, **values, "permutation": scored.permutation, "lag": scored.lags})
        )
    else:
        _print_table(scored, values, headings)
    forgiven = range(TAPS if score is _as_sources else 1)
    for reference, lag in zip(scored.references, scored.lags, strict=True):
        if lag not in forgiven:
            print(
                f"warning: the estimate of {reference.label} is {abs(lag)} samples "
                f"{'early' if lag < 0 else 'late'}, which counts as distortion",
                file=sys.stderr,
            )
