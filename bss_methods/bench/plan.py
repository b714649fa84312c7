"""Decides what is left to do, and writes one specification for each job.

Snakemake cannot see an edit to imported code, so the keys in the store decide what is stale.
Batches hold only the scenes and runs that the store lacks.
"""

import math
import shutil
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from bss_methods.bench import costs, provenance
from bss_methods.bench.digest import PACKAGE, digest, file_digest
from bss_methods.bench.experiment_plan import plan_experiment
from bss_methods.bench.launch import JOBS, TABLE_FILES
from bss_methods.bench.scene_plan import complete_data_root
from bss_methods.bench.store import Record, Store, inputs_of, read_json, write_json
from bss_methods.bench.study import Study
from bss_methods.validation import check_known

CHECKS = ("regression", "baselines")  # targets that run whenever they are asked for


class Planner:
    def __init__(self, study: Study, experiments: list[Record], force: bool, dry_run: bool):
        self.config, self.store = study.config, Store(study.results)
        self.force, self.dry_run = force, dry_run
        self.experiments = {experiment["name"]: experiment for experiment in experiments}
        self.watched = {k: files for e in experiments for k, files in e.pop("watched").items()}
        self.scenes = {scene["key"]: scene for e in experiments for scene in e["scenes"]}
        self.runs = {run["key"]: run for e in experiments for run in e["runs"]}
        self.slowest_run = max(map(self._run_seconds, self.runs.values()))
        self.code = digest([file_digest(path) for path in sorted(PACKAGE.glob("bench/*.[pj]*"))])
        self.shared = {
            "results": self.store.results,
            "timeout": self.config.timeout,
            "environment": provenance.environment(),
        }
        self.jobs: dict[str, Record] = {}
        self.made_by: dict[str, str] = {}  # the marker of the job that makes a scene or a run

    def markers(self, keys: Iterable[str]) -> list[str]:
        return sorted({self.made_by[key] for key in keys if key in self.made_by})

    def _run_seconds(self, run: Record) -> float:
        return costs.run_seconds(run, self.scenes[run["scene_key"]])

    def _add_batch(self, kind: str, items: list[Record], watched: Record, facts: Record) -> None:
        name = f"{kind}-{digest([item['key'] for item in items])}"
        path, marker = JOBS / f"{name}.json", str(JOBS / f"{name}.done")
        spec = {"kind": kind, "items": items, "marker": marker, "watched": watched}
        write_json(path, self.shared | spec)
        self.jobs[name] = facts | {"spec": str(path)}
        self.made_by |= {item["key"]: marker for item in items}

    def _is_pending(self, run: Record) -> bool:
        if self.force or self.store.run(run["key"]).exists():
            return self.force
        if self.config.retry_failed or not (failure := self.store.failure(run["key"])).exists():
            return True
        return bool(read_json(failure).get("timeout", math.inf) < self.config.timeout)

    def add_scenes(self) -> None:
        stored = self.store.scene
        pending = [s for key, s in self.scenes.items() if self.force or not stored(key).exists()]
        pending.sort(key=lambda scene: str(scene["recipe"]["room"]))  # a job reuses its rooms
        for batch, seconds in costs.batches(pending, costs.mix_seconds, self.config.job_seconds):
            inputs = inputs_of(batch)
            facts = {"label": f"{len(batch)} scenes", "needs": []}
            self._add_batch("mix", batch, inputs, facts | costs.requests("mix", batch, seconds))

    def add_runs(self) -> None:
        families: dict[str, list[Record]] = defaultdict(list)
        for run in filter(self._is_pending, self.runs.values()):
            families[run["family"]].append(run)
        all_scenes = self.markers(self.scenes)  # so that a bad scene is refused before any run
        for family, runs in families.items():
            runs.sort(key=lambda run: run["scene"])  # a job factors each scene's references once
            for batch, seconds in costs.batches(runs, self._run_seconds, self.config.job_seconds):
                facts = {"label": f"{len(batch)} runs of {family}", "needs": all_scenes}
                scenes = [self.scenes[run["scene_key"]] for run in batch]
                requests = costs.requests("separate", scenes, seconds)
                self._add_batch("separate", batch, self.watched[family], facts | requests)

    def add_target(
        self, name: str, spec: Record, needs: list[str], files: Iterable[Path] = ()
    ) -> str:
        """A job with fixed file names. Its fresh specification is an input only if it is stale."""
        key, stamp = digest(spec, self.code), self.store.stamp(name)
        whole = all(file.exists() for file in [stamp, *files]) and stamp.read_text() == key
        due = {job["stamp"] for job in self.jobs.values() if job.get("stale")}
        waits = not due.union(self.made_by.values()).isdisjoint(needs)
        stale = self.force or name in CHECKS or waits or not whole
        if stale and not self.dry_run:
            stamp.unlink(missing_ok=True)
        path, config = JOBS / f"target-{digest(name)}.json", self.config.model_dump(mode="json")
        write_json(path, self.shared | spec | {"key": key, "stamp": stamp, "config": config})
        self.jobs[name] = {
            "label": name,
            "spec": str(path),
            "needs": needs + [str(path)] * stale,
            "stale": stale,
            "stamp": str(stamp),
            **costs.requests("target", self.scenes.values(), 60 + 30 * self.slowest_run),
        }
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
    checks = [target for target in CHECKS if target in targets]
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
    spec: Record = {"experiments": [planner.experiments[name] for name in reported]}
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
        planner.add_target(kind, spec, runs)
    return {"corpus": config.corpus, "experiments": reported, "jobs": planner.jobs}
