"""Lists every run of an experiment, each with a key that covers all that decides its result."""

import difflib
import zlib
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import cast

from bss_methods.errors import BSSError
from bss_methods.limits import MAX_ITERATIONS, MAX_RUNS, check_limit
from bss_methods.paths import PACKAGE, PROJECT, PUBLISHED
from bss_methods.plugins import plugin_location
from bss_methods.registry import MODULES
from bss_methods.runs.environment import version_of
from bss_methods.runs.specs import MetricSpec, RunSpec, SceneSpec, Values
from bss_methods.runs.tuning import Tuning
from bss_methods.study.conditions import column_of
from bss_methods.study.config import Config, Experiment
from bss_methods.study.fingerprints import code_digest, code_files, digest, file_digest
from bss_methods.study.loading import Study
from bss_methods.study.looks import looks
from bss_methods.study.method_entries import (
    MethodEntry,
    estimate_files,
    estimates_of,
    method_entries,
)
from bss_methods.study.option_checks import check_options
from bss_methods.study.presentation import FigureOptions
from bss_methods.study.specs import Entry, ExperimentPlan
from bss_methods.study.tuned import check_disjoint, count_with_tuning_clips, tunings_in
from bss_methods.study.used_config import method_names, used_config
from bss_methods.validation import check_known

RUNNER = PACKAGE / "runs" / "perform.py"  # its imports reach the driver and the scorer
LaunchOf = Callable[[str], str]  # from a run's key to the launch that answers for its result


@dataclass(frozen=True)
class PlannedExperiment:
    plan: ExperimentPlan
    files: dict[str, list[Path]]  # for each method, the files that its runs' keys cover
    tunings: dict[str, Tuning]  # for each method that takes its settings from another experiment


@cache
def _runner_digest() -> str:
    return digest(code_digest(RUNNER), [version_of(name) for name in ("numpy", "scipy", "numba")])


def _example_digest() -> str:
    files = "runs/examples.py", "audio/spectrograms.py"
    return digest([file_digest(PACKAGE / file) for file in files], version_of("mir_eval"))


def _figure_options(study: Study, experiment: Experiment) -> FigureOptions:
    """The top level's, changed by the experiment's. A style that is a file gets its full path."""
    options = study.config.figures.model_copy(
        update=experiment.figures.model_dump(exclude_unset=True)
    )
    styles = ["matplotlibrc"] if study.locate("matplotlibrc").is_file() else []
    for name in options.style:
        if Path(name).suffix == ".mplstyle" and not study.locate(name).is_file():
            raise BSSError(f"config: figures.style: no file {study.locate(name)}")
    styles = [str(p) if (p := study.locate(n)).is_file() else n for n in styles + options.style]
    return options.model_copy(update={"style": styles})


def _report_digest(experiment: str, options: FigureOptions) -> str:
    files = [*PACKAGE.glob("report/**/*.*"), *map(Path, options.style)]
    files += (PROJECT / PUBLISHED / "sisec" / experiment).glob("*")
    wanted = [file for file in files if file.is_file() and file.suffix != ".pyc"]
    return digest([file_digest(file) for file in sorted(wanted)])


def _runs(
    config: Config,
    experiment: Experiment,
    row: MethodEntry,
    scenes: list[SceneSpec],
    tuning: Tuning | None,
    n_detailed: int,
) -> Iterator[RunSpec]:
    code, method, needs = row.implementation, row.implementation.method, row.needs
    by_group: dict[str, tuple[Values, bool]] = {}  # the settings, and whether the seed matters
    if method:
        points = [each.point for each in tuning.candidates] if tuning else [{}]
        for group in {scene.group for scene in scenes}:
            checked = [row.settings(experiment, group, config.n_iter, point) for point in points]
            values = checked[0].model_dump(mode="json", exclude_defaults=True)
            values["n_iter"] = checked[0].n_iter
            by_group[group] = values, any(map(method.is_random, checked))
    in_folder = {} if method else estimate_files(Path(code.use))
    wants_costs = experiment.costs or bool(code.origin == "plugin" and method and method.iterative)
    tuning_key = tuning.key if tuning else None
    alike = digest(
        _runner_digest(), code.digest, tuning_key, needs.threads, needs.gpus, wants_costs
    )
    for scene in scenes:
        estimates = estimates_of(scene.name, in_folder)
        settings, is_random = by_group.get(scene.group, ({}, False))
        dense_until = 0
        if scene.name == experiment.detail_scene:
            dense_until = min(cast(int, settings.get("n_iter", 1)), n_detailed)
        given = [file_digest(file) for file in estimates]
        shared = digest(alike, given, scene.key, settings, experiment.curve_points, dense_until)
        for seed in range(_seed_count(config, experiment) if is_random else 1):
            # From the scene and the seed but never the method, so that comparisons are paired.
            rng_seed = zlib.crc32(f"{scene.name}/{seed}".encode())
            yield RunSpec(
                key=digest(shared, rng_seed, None if method or given else code.use),
                launch="",
                entry=row.entry.name,
                method=row.entry.method,
                origin=code.origin,
                use=code.use,
                estimates=estimates,
                settings=settings,
                tuning=tuning_key,
                needs=needs,
                wants_costs=wants_costs,
                scene=scene.name,
                scene_key=scene.key,
                seed=seed,
                rng_seed=rng_seed,
                curve_points=experiment.curve_points,
                dense_until=dense_until,
            )


def _detailed_iterations(
    config: Config, experiment: Experiment, baseline: MethodEntry, scenes: list[SceneSpec]
) -> int:
    """The detail scene's figure ends with the baseline's iterations, if it has any."""
    for scene in scenes:
        if scene.name == experiment.detail_scene and baseline.implementation.method:
            n_iter = baseline.settings(experiment, scene.group, config.n_iter, {}).n_iter
            return n_iter if n_iter > 1 else MAX_ITERATIONS
    return MAX_ITERATIONS


def _seed_count(config: Config, experiment: Experiment) -> int:
    return min(config.seeds, experiment.seeds or config.seeds)


def _check_definitions(config: Config) -> None:
    """A misspelt name here would leave its settings unused, unnoticed."""
    for name, definition in config.define.methods.items():
        if not (definition.use or definition.estimates or plugin_location(name)):
            check_known("method (it has no `use`) under define.methods:", name, MODULES)


def _check_groups(row: MethodEntry, groups: set[str]) -> None:
    for group in row.definition.by_group.keys() - groups - {"speech", "music"}:
        if near := difflib.get_close_matches(group, groups, n=1, cutoff=0.8):
            where = f"config: {row.entry.method}.by_group.{group}"
            raise BSSError(f"{where}: did you mean {near[0]!r}?")


def _rows(study: Study, name: str, tuned: Container[str]) -> list[MethodEntry]:
    experiment = study.config.define.experiments[name]
    methods = method_names(study.config, experiment)
    where = f"method in define.experiments.{name}"
    for gridded in experiment.grids:
        check_known(f"{where}.grids:", gridded, [*experiment.methods, *methods])
    _check_definitions(study.config)
    rows = [
        row
        for method in methods
        for row in method_entries(study, experiment, method, method in tuned)
    ]
    names = [row.entry.name for row in rows]
    if len(set(names)) < len(names):
        raise BSSError(f"config: a grid in experiment {name} lists a value twice")
    if experiment.baseline:
        known = dict.fromkeys([*experiment.methods, *methods, *names])
        check_known(f"{where}.baseline:", experiment.baseline, known)
    return rows


def _distinctly_titled(entries: list[Entry]) -> list[Entry]:
    titles = [entry.title for entry in entries]
    return [
        entry
        if titles.count(entry.title) == 1
        else entry.model_copy(update={"title": entry.name, "math": False})
        for entry in entries
    ]


def _entries(study: Study, rows: list[MethodEntry], tunings: dict[str, Tuning]) -> list[Entry]:
    entries, look_of = [], looks(study)
    for entry in (row.entry for row in rows):
        stands_out, look = look_of[entry.method]
        tuning = tunings.get(entry.method)
        tuned_keys = list(tuning.candidates[0].point) if tuning else []
        changes = {"stands_out": stands_out, "look": look, "tuned_keys": tuned_keys}
        entries.append(entry.model_copy(update=changes))
    return _distinctly_titled(entries)


def _tunings(study: Study, name: str, tuned_on: ExperimentPlan | None) -> dict[str, Tuning]:
    if not tuned_on:
        return {}
    experiment = study.config.define.experiments[name]
    methods = method_names(study.config, experiment)
    tunings = {m: tuning for m, tuning in tunings_in(tuned_on).items() if m in methods}
    if not tunings and not study.config.methods:
        raise BSSError(f"experiment {name}: none of its methods has a grid in {tuned_on.name}")
    if both := tunings.keys() & experiment.grids:
        raise BSSError(f"experiment {name}: {min(both)} is tuned, so it cannot have a grid here")
    return tunings


def plan_experiment(
    study: Study,
    name: str,
    scenes: list[SceneSpec],
    launch_of: LaunchOf,
    metrics: list[MetricSpec],
    tuned_on: ExperimentPlan | None = None,
) -> PlannedExperiment:
    config, experiment = study.config, study.config.define.experiments[name]
    if tuned_on:
        check_disjoint(tuned_on, name, scenes)
    tunings = _tunings(study, name, tuned_on)
    rows = _rows(study, name, tunings)
    for row in rows:
        _check_groups(row, {scene.group for scene in scenes})
    if experiment.detail_scene and not config.angles and not experiment.paper:
        check_known("detail_scene", experiment.detail_scene, [scene.name for scene in scenes])
    n_runs = len(rows) * len(scenes) * _seed_count(config, experiment)
    check_limit(f"runs in experiment {name}", n_runs, MAX_RUNS)
    named = [row for row in rows if experiment.baseline in (row.entry.name, row.entry.method)]
    baseline = (named or rows)[0]
    n_detailed, runs = _detailed_iterations(config, experiment, baseline, scenes), list[RunSpec]()
    for row in rows:
        runs += _runs(config, experiment, row, scenes, tunings.get(row.entry.method), n_detailed)
    entries, figure_options = _entries(study, rows, tunings), _figure_options(study, experiment)
    as_given = {"note", "paper", "ranked", "detail_scene", "tuned_on", "listen"}
    plan = ExperimentPlan(
        **experiment.model_dump(include=as_given),
        **config.model_dump(include={"corpus", "timeout", "keep_audio"}),
        name=name,
        title=experiment.title or name,
        results=study.results,
        baseline=baseline.entry.name,
        entries=entries,
        scenes=scenes,
        runs=[run.model_copy(update={"launch": launch_of(run.key)}) for run in runs],
        metrics=metrics,
        tolerances=config.regression.tolerances,
        by=[column_of(key) for key in experiment.by],
        n_with_tuning_clips=count_with_tuning_clips(tuned_on, scenes) if tuned_on else 0,
        table=experiment.table,
        figure_options=figure_options,
        config=used_config(config, [name]),
        example_code=_example_digest(),
        report_code=_report_digest(name, figure_options),
    )
    check_options(plan, experiment.methods)
    files = {row.entry.method: [*row.implementation.files, *code_files(RUNNER)] for row in rows}
    return PlannedExperiment(plan, files, tunings)
