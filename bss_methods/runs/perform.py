"""One run: a method on a scene with a seed, timed, and scored at checkpoints."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import pairwise
from typing import Self

import numpy as np

from bss_methods.audio import sound_files
from bss_methods.audio.tracks import Tracks
from bss_methods.contract import Method, RunSettings
from bss_methods.driver import Step, iterate
from bss_methods.errors import BSSError
from bss_methods.files import file_stem
from bss_methods.metrics.bss_eval import METRICS, Scorer
from bss_methods.observing import observed_by, seed_globals
from bss_methods.plugins import describe_failure
from bss_methods.recordings.separation import Separation
from bss_methods.registry import find_method
from bss_methods.runs import processes
from bss_methods.runs.logbook import Logbook
from bss_methods.runs.records import OK, Checkpoint, RunRecord
from bss_methods.runs.scene_store import load_scene
from bss_methods.runs.specs import RunSpec
from bss_methods.runs.store import Store
from bss_methods.runs.timing import Stopwatch
from bss_methods.scenes.mixing import Mixed


@dataclass(frozen=True)
class PreparedScene:
    mixed: Mixed
    microphone: int
    scorer: Scorer
    unprocessed: dict[str, list[float]]  # the mixture's own scores
    unprocessed_metrics: dict[str, dict[str, list[float]]] = field(default_factory=dict)

    @classmethod
    def of(cls, mixed: Mixed, microphone: int) -> Self:
        if microphone >= (count := len(mixed.mixture)):
            raise BSSError(f"ref_mic is {microphone}, but a scene has {count} microphones")
        scorer = Scorer(mixed.images[:, microphone])
        before = scorer.ratios(mixed.mixture[[microphone] * len(mixed.images)])
        return cls(mixed, microphone, scorer, {m: getattr(before, m).tolist() for m in METRICS})

    @property
    def references(self) -> np.ndarray:
        """(sources, samples)."""
        return self.mixed.images[:, self.microphone]

    @property
    def rt60(self) -> float | None:
        return None if np.isnan(self.mixed.rt60) else self.mixed.rt60

    def failure(self, cause: str, timeout: float | None = None) -> RunRecord:
        return RunRecord(
            status=cause, timeout=timeout, unprocessed=self.unprocessed, rt60=self.rt60
        )


@lru_cache(maxsize=1)
def prepare_scene(store: Store, key: str, microphone: int) -> PreparedScene:
    return PreparedScene.of(load_scene(store, key), microphone)


def _check_estimates(run: RunSpec, seconds: float) -> None:
    if not run.estimates:
        raise BSSError(f"{run.use} has no {file_stem(run.scene)}_source1.wav")
    for first, second in pairwise(run.estimates):
        if first.stem.casefold() == second.stem.casefold():
            raise BSSError(f"{first.name} and {second.name} are the same estimate; remove one")
    for path in run.estimates:
        sound_files.check_long_enough(path, sound_files.header(path).seconds, seconds)


def _mended_steps(method: Method, settings: RunSettings, mixed: Mixed, seed: int) -> Iterator[Step]:
    """A generator, so that the survey of the channels is timed too."""
    recording, tell = Tracks.of(mixed.mixture), partial(print, "note:", file=sys.stderr)
    yield from Separation(method, settings, recording, mixed.sample_rate, seed, tell).steps()


def _steps(run: RunSpec, scene: PreparedScene) -> Iterator[Step]:
    mixture, rate, references = scene.mixed.mixture, scene.mixed.sample_rate, scene.references
    if run.origin == "estimates":
        _check_estimates(run, references.shape[1] / rate)
        read = partial(sound_files.read_sources, run.estimates, rate, references.shape[1])
        return iter([Step(read)])
    method = find_method(run.use)
    processes.let_present_helpers_last()
    settings = method.settings({"n_sources": len(references), **run.settings})
    seed_globals(run.rng_seed)
    if method.mends:
        return _mended_steps(method, settings, scene.mixed, run.rng_seed)
    shown = references if method.oracle else None
    return iterate(method, settings, mixture, rate, run.rng_seed, shown)


def checkpoints(n_iter: int, n_points: int) -> set[int]:
    """The iterations that every run of an experiment is scored at."""
    points = {round(n_iter * point / n_points) for point in range(1, n_points)}
    if n_points >= 10:  # a curve is wanted, and most of its rise is early
        points |= {1, 2, 5} | {early for early in (10, 20, 50) if early < n_iter / n_points}
    return points


def measure(run: RunSpec, scene: PreparedScene) -> tuple[RunRecord, np.ndarray]:
    """The run's record, and its sources as float32 in the references' order."""
    steps, watch = _steps(run, scene), Stopwatch()
    wanted = checkpoints(run.n_iter, run.curve_points) | set(range(1, run.dense_until + 1))
    wanted.discard(run.n_iter)
    logbook = Logbook(watch, run.wants_costs, wanted | {1, run.n_iter})
    curve: list[Checkpoint] = []
    n_done = 0
    helpers_before = processes.descendants_cpu_seconds()
    with observed_by(logbook):
        while step := watch.time(lambda: next(steps, None)):
            last, n_done = step, n_done + 1
            if n_done in wanted:
                with suppress(BSSError):  # only the last estimate has to be valid
                    sdr = scene.scorer.ratios(step.sources()).sdr.mean()
                    curve.append((n_done, watch.seconds, float(sdr)))
            logbook.iteration = n_done + 1
        logbook.iteration = n_done
        sources = watch.time(last.sources)
    watch.cpu_seconds += processes.descendants_cpu_seconds() - helpers_before

    is_timed = run.origin != "estimates"
    seconds, scores = watch.seconds if is_timed else None, scene.scorer(sources)
    curve = [point for point in curve if point[0] < n_done]
    return RunRecord(
        status=OK,
        unprocessed=scene.unprocessed,
        rt60=scene.rt60,
        sdr=scores.sdr.tolist(),
        sir=scores.sir.tolist(),
        sar=scores.sar.tolist(),
        si_sdr=scores.si_sdr.tolist(),
        permutation=scores.permutation.tolist(),
        lag=None if run.origin == "builtin" else scores.lag.tolist(),
        curve=[*curve, (n_done, seconds, float(scores.sdr.mean()))],
        seconds=seconds,
        wall_seconds=watch.wall_seconds if is_timed else None,
        cpu_seconds=watch.cpu_seconds if is_timed else None,
        ms_per_iteration=1000 * watch.seconds / n_done if n_done > 1 else None,
        logged=logbook.series,
    ), sources[scores.permutation].astype(np.float32)


def perform(run: RunSpec, store: Store) -> tuple[RunRecord, np.ndarray | None]:
    """As `measure`, but a method's failure becomes the record's status."""
    scene = prepare_scene(store, run.scene_key, run.ref_mic)
    print(f"--- {run.label}", file=sys.stderr, flush=True)
    try:
        return measure(run, scene)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        return scene.failure(describe_failure(error)), None
