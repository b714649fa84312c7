"""Rough time and memory of jobs, for the size of batches and for a cluster's requests."""

from collections.abc import Callable, Iterable, Iterator

from bss_methods.bench.store import Record
from bss_methods.registry import MODULES

SECONDS_PER_STEP = 4e-9  # for each sample, channel and iteration, with two channels
STEPS_PER_SCORE = 8
PLUGIN_SLOWDOWN = 10
TIME_MARGIN, START_MINUTES = 10, 10
BASE_MB = {"separate": 1000, "target": 2000, "mix": 3000}  # image sources take much memory
MB_PER_SAMPLE = 4e-4


def mix_seconds(scene: Record) -> float:
    rt60 = (scene["recipe"]["room"] or {"rt60": 0})["rt60"]
    return float(scene["n_samples"] / 2e6 + 8 * rt60**3) * scene["n_microphones"] ** 2 / 4


def run_seconds(run: Record, scene: Record) -> float:
    size = scene["n_samples"] * scene["n_microphones"] ** 2.5 / 2**1.5
    steps = run["settings"].get("n_iter", 1) + STEPS_PER_SCORE * run["curve_points"]
    slowdown = 1 if run.get("use") in MODULES else PLUGIN_SLOWDOWN
    return float(SECONDS_PER_STEP * size * steps * slowdown)


def requests(kind: str, scenes: Iterable[Record], seconds: float) -> Record:
    samples = max(scene["n_samples"] * scene["n_microphones"] for scene in scenes)
    return {
        "mem_mb": int(BASE_MB[kind] + MB_PER_SAMPLE * samples),
        "minutes": START_MINUTES + int(TIME_MARGIN * seconds / 60),
    }


def batches(
    items: Iterable[Record], cost: Callable[[Record], float], budget: float
) -> Iterator[tuple[list[Record], float]]:
    """Consecutive items that together cost about `budget` seconds, and that cost."""
    batch, spent = [], 0.0
    for item in items:
        batch.append(item)
        spent += cost(item)
        if spent >= budget:
            yield batch, spent
            batch, spent = [], 0.0
    if batch:
        yield batch, spent
