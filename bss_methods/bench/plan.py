"""Decides what is left to do, and writes one specification for each job.

Snakemake cannot see an edit to imported code, so the keys in the store decide what is stale.
Batches hold only the scenes and runs that the store lacks.
"""

import math
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from bss_methods.bench import provenance
from bss_methods.bench.digest import PACKAGE, digest, file_digest
from bss_methods.bench.experiment_plan import plan_experiment
from bss_methods.bench.launch import JOBS, TABLE_FILES
from bss_methods.bench.scene_plan import complete_data_root
from bss_methods.bench.store import Record, Store, read_json, write_json
from bss_methods.bench.study import Study
from bss_methods.registry import MODULES
from bss_methods.validation import check_known

# Rough costs, for the size of batches and for a cluster's requests.
SECONDS_PER_STEP = 4e-9  # for each sample, channel and iteration, with two channels
PLUGIN_SLOWDOWN = 10
BASE_MB, MB_PER_SAMPLE = 1000, 4e-4


def _batches(items: Iterable[Record], cost: Callable[[Record], float], budget: float) -> Iterator:
    batch: list[Record] = []
    spent = 0.0
    for item in items:
        batch.append(item)
        spent += cost(item)
        if spent >= budget:
            yield batch, spent
            batch, spent = [], 0.0
    if batch:
        yield batch, spent


class Planner:
    def __init__(self, study: Study, experiments: list[Record], force: bool, dry_run: bool):
        self.study, self.store, self.force, self.dry_run = (
            study,
            Store(study.results),
            force,
            dry_run,
        )
        self.experiments = {experiment["name"]: experiment for experiment in experiments}
        self.watched = {k: files for e in experiments for k, files in e.pop("watched").items()}
        self.scenes = {scene["key"]: scene for e in experiments for scene in e["scenes"]}
        self.environment = provenance.environment()
        self.code = digest([file_digest(path) for path in sorted(PACKAGE.glob("bench/*.[pj]*"))])
        self.jobs: dict[str, Record] = {}
        self.made_by: dict[str, str] = {}  # the marker of the job that makes a scene or a run

    def _add(self, name: str, spec: Record, needs: Iterable[str], **facts: object) -> None:
        shared = {"results": self.store.results, "timeout": self.study.config.timeout}
        write_json(JOBS / f"{name}.json", spec | shared | {"environment": self.environment})
        self.jobs[name] = {"spec": str(JOBS / f"{name}.json"), "needs": sorted(set(needs)), **facts}

    def _requests(
        self, scene_keys: Iterable[str], seconds: float, base_mb: int = BASE_MB
    ) -> Record:
        scenes = [self.scenes[key] for key in scene_keys]
        samples = max(scene["n_samples"] * scene["n_microphones"] for scene in scenes)
        return {"mem_mb": int(base_mb + MB_PER_SAMPLE * samples), "minutes": 10 + int(seconds / 6)}

    def markers(self, keys: Iterable[str]) -> list[str]:
        return [self.made_by[key] for key in keys if key in self.made_by]

    def _add_batch(
        self, kind: str, items: list[Record], needs: list[str], watched: Record, **facts: object
    ) -> None:
        name = f"{kind}-{digest([item['key'] for item in items])}"
        marker = str(JOBS / f"{name}.done")
        self._add(
            name,
            {"kind": kind, "items": items, "marker": marker, "watched": watched},
            needs,
            **facts,
        )
        self.made_by |= {item["key"]: marker for item in items}

    def _run_seconds(self, run: Record) -> float:
        scene = self.scenes[run["scene_key"]]
        size = scene["n_samples"] * scene["n_microphones"] ** 2.5 / 2**1.5
        steps = run["settings"].get("n_iter", 1) + 8 * run["curve_points"]
        return (
            SECONDS_PER_STEP * size * steps * (1 if run.get("use") in MODULES else PLUGIN_SLOWDOWN)
        )

    def _is_pending(self, run: Record) -> bool:
        if self.force or self.store.run(run["key"]).exists():
            return self.force
        if (
            not (failure := self.store.failure(run["key"])).exists()
            or self.study.config.retry_failed
        ):
            return True
        return bool(read_json(failure).get("timeout", math.inf) < self.study.config.timeout)

    def add_scenes(self) -> None:
        pending = [
            s for key, s in self.scenes.items() if self.force or not self.store.scene(key).exists()
        ]
        pending.sort(key=lambda scene: str(scene["recipe"]["room"]))  # a job reuses its rooms

        def cost(scene: Record) -> float:
            rt60 = (scene["recipe"]["room"] or {"rt60": 0})["rt60"]
            return (scene["n_samples"] / 2e6 + 8 * rt60**3) * scene["n_microphones"] ** 2 / 4

        for batch, seconds in _batches(pending, cost, self.study.config.job_seconds):
            requests = self._requests([scene["key"] for scene in batch], seconds, 3 * BASE_MB)
            inputs = {path: sha for scene in batch for path, sha in scene["inputs"].items()}
            self._add_batch("mix", batch, [], inputs, label=f"{len(batch)} scenes", **requests)

    def add_runs(self) -> None:
        families: dict[str, list[Record]] = defaultdict(list)
        for run in {r["key"]: r for e in self.experiments.values() for r in e["runs"]}.values():
            if self._is_pending(run):
                families[run["family"]].append(run)
        for family, runs in families.items():
            runs.sort(key=lambda run: run["scene"])  # a job factors each scene's references once
            for batch, seconds in _batches(runs, self._run_seconds, self.study.config.job_seconds):
                scenes = {run["scene_key"] for run in batch}
                label, requests = f"{len(batch)} runs of {family}", self._requests(scenes, seconds)
                self._add_batch(
                    "separate",
                    batch,
                    self.markers(scenes),
                    self.watched[family],
                    label=label,
                    **requests,
                )

    def add_target(
        self,
        name: str,
        spec: Record,
        needs: list[str],
        files: Iterable[Path] = (),
        stale: bool = False,
    ) -> str:
        """A job with fixed file names. Its fresh specification is an input only if it is stale."""
        key, stamp = digest(spec, self.code), self.store.stamp(name)
        whole = all(file.exists() for file in [stamp, *files]) and stamp.read_text() == key
        waits = any(job["stale"] for job in self.jobs.values() if job.get("stamp") in needs)
        stale |= self.force or not whole or waits or any(need.endswith(".done") for need in needs)
        if stale and not self.dry_run:
            stamp.unlink(missing_ok=True)
        config = self.study.config.model_dump(mode="json")
        job = f"target-{digest(name)}"
        slowest = max(self._run_seconds(r) for e in self.experiments.values() for r in e["runs"])
        self._add(
            job,
            spec | {"key": key, "stamp": stamp, "config": config},
            needs + [str(JOBS / f"{job}.json")] * stale,
            label=name,
            stale=stale,
            stamp=str(stamp),
            **self._requests(self.scenes, 60 + 30 * slowest, 2 * BASE_MB),
        )
        self.jobs[name] = self.jobs.pop(job)
        return str(stamp)

    def add_experiment(self, name: str) -> list[str]:
        experiment, folder = self.experiments[name], self.store.results / name
        scenes = self.markers(scene["key"] for scene in experiment["scenes"])
        runs = self.markers(run["key"] for run in experiment["runs"])
        spec, files = {"experiments": [experiment]}, [folder / file for file in TABLE_FILES]
        self.add_target(f"export-{name}", spec | {"kind": "export"}, scenes, [folder / "mixtures"])
        return [
            self.add_target(f"tables-{name}", spec | {"kind": "tables"}, runs, files),
            self.add_target(f"referee-{name}", spec | {"kind": "referee"}, scenes + runs),
        ]


def plan(study: Study, targets: list[str], force: bool = False, dry_run: bool = False) -> Record:
    config = study.config
    checks = [target for target in ("regression", "baselines") if target in targets]
    named = [Path(target).parent.name for target in targets]
    reported = config.experiments if len(checks) < max(1, len(targets)) else []
    names = [*reported, *[config.regression.experiment] * bool(checks)]
    names = list(dict.fromkeys([*names, *(n for n in named if n in config.define.experiments)]))
    for name in names:
        check_known("experiment", name, config.define.experiments)
    sets = [config.define.experiments[name].scenes for name in names]
    root = complete_data_root(study, sets, download=not dry_run)
    planner = Planner(study, [plan_experiment(study, name, root) for name in names], force, dry_run)

    shutil.rmtree(JOBS, ignore_errors=True)
    planner.add_scenes()
    planner.add_runs()
    stamps = {name: planner.add_experiment(name) for name in names}
    spec = {"experiments": [planner.experiments[name] for name in reported]}
    needs = [stamp for name in reported for stamp in stamps[name]]
    files = [study.results / "report.html", study.results / "verdicts.md"]
    report = planner.add_target("report", spec | {"kind": "report"}, needs, files)
    planner.add_target("status", spec | {"kind": "status"}, [report])
    for kind in checks:
        experiment = planner.experiments[config.regression.experiment]
        relative = config.regression.baselines.replace("{corpus}", config.corpus)
        path = (study.locate_or_shipped if kind == "regression" else study.locate)(relative)
        spec = {"kind": kind, "experiments": [experiment], "baselines": path}
        runs = planner.markers(run["key"] for run in experiment["runs"])
        planner.add_target(kind, spec, runs, stale=True)
    return {"corpus": config.corpus, "experiments": reported, "jobs": planner.jobs}
