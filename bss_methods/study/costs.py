"""Rough time and memory of jobs, for the size of batches and for a cluster's requests."""

import math
from collections.abc import Callable, Iterable, Iterator

from bss_methods.runs.isolation import MAX_TIMEOUTS
from bss_methods.runs.specs import MetricSpec, RunSpec, SceneSpec

SECONDS_PER_STEP = 4e-9  # for each sample, channel and iteration, with two channels
STEPS_PER_SCORE = 5
SECONDS_PER_METRIC_SAMPLE = 5e-7
PLUGIN_SLOWDOWN = 10
TIME_MARGIN, START_MINUTES = 10, 10
PLUGIN_JOB_SECONDS = 4 * 3600  # the most that a batch of a plug-in's runs may need, at the timeout
BASE_MB = {"separate": 1000, "cross_check": 2000, "mix": 3000}  # image sources take much memory
MB_PER_SAMPLE = 4e-4


def mix_seconds(scene: SceneSpec) -> float:
    rt60 = scene.recipe.room.rt60 if scene.recipe.room else 0
    if scene.recipe.mixture:
        return scene.n_samples * scene.n_microphones / 2e7
    return (scene.n_samples / 2e6 + 8 * rt60**3) * scene.n_microphones**2 / 4


def run_seconds(run: RunSpec, scene: SceneSpec) -> float:
    size = scene.n_samples * scene.n_microphones**2.5 / 2**1.5
    steps = run.n_iter + STEPS_PER_SCORE * (run.curve_points + run.dense_until)
    slowdown = PLUGIN_SLOWDOWN if run.origin == "plugin" else 1
    return float(SECONDS_PER_STEP * size * steps * slowdown)


def metric_seconds(metrics: list[MetricSpec], scene: SceneSpec) -> float:
    return SECONDS_PER_METRIC_SAMPLE * len(metrics) * scene.n_samples * len(scene.source_names)


def memory_mb(stage: str, scenes: Iterable[SceneSpec]) -> int:
    samples = max(scene.n_samples * scene.n_microphones for scene in scenes)
    return int(BASE_MB[stage] + MB_PER_SAMPLE * samples)


def minutes(longest_seconds: float) -> int:
    return START_MINUTES + math.ceil(longest_seconds / 60)


def longest_seconds(runs: list[RunSpec], estimate: float, timeout: float) -> float:
    """A job must outlast its timeouts. Of a plug-in's runs, nothing else is known."""
    all_at_timeout = len(runs) * timeout
    if any(run.origin == "plugin" for run in runs):
        return all_at_timeout
    return min(all_at_timeout, TIME_MARGIN * estimate + MAX_TIMEOUTS * timeout)


def most_runs_in_batch(run: RunSpec, timeout: float) -> float:
    return PLUGIN_JOB_SECONDS / timeout if run.origin == "plugin" else math.inf


def batches[Item](
    items: Iterable[Item], cost: Callable[[Item], float], budget: float, most: float = math.inf
) -> Iterator[tuple[list[Item], float]]:
    """Up to `most` consecutive items that together cost about `budget` seconds, and that cost."""
    batch: list[Item] = []
    spent = 0.0
    for item in items:
        batch.append(item)
        spent += cost(item)
        if spent >= budget or len(batch) + 1 > most:
            yield batch, spent
            batch, spent = [], 0.0
    if batch:
        yield batch, spent
