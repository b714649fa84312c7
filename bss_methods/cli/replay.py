"""`bss replay`: one run of an experiment again, in the foreground."""

import pdb
import sys
import traceback
from pathlib import Path
from statistics import fmean

import pandas as pd

from bss_methods.audio import sound_files
from bss_methods.errors import BSSError, about
from bss_methods.files import file_stem
from bss_methods.report.formats import write_csv
from bss_methods.report.results import CollectedRuns, Results
from bss_methods.runs.perform import PreparedScene, measure
from bss_methods.runs.records import RunRecord
from bss_methods.runs.scene_store import load_scene
from bss_methods.runs.scoring import with_metrics
from bss_methods.runs.specs import RunSpec
from bss_methods.runs.store import Store
from bss_methods.runs.tuning import with_tuned_settings
from bss_methods.scenes.mixing import Mixed, mix
from bss_methods.study.loading import load_study
from bss_methods.study.metric_plan import plan_metrics
from bss_methods.study.planner import plan_experiments
from bss_methods.study.recordings import Recordings, describe_blocked
from bss_methods.study.specs import ExperimentPlan
from bss_methods.validation import check_known

WORST = "worst"
SAME_DB = 0.005
Stored = dict[str, RunRecord]  # by key


def _last_results(experiment: str, corpus: str | None) -> CollectedRuns | None:
    files = [Path("results", name, experiment, "runs.json") for name in ("builtin", "sisec")]
    found = [file for file in files if file.exists() and corpus in (None, file.parts[1])]
    return CollectedRuns.load(max(found, key=lambda file: file.stat().st_mtime)) if found else None


def _planned_now(experiment: str, corpus: str | None) -> ExperimentPlan:
    study = load_study(overrides={"corpus": corpus} if corpus else None)
    store, recordings = Store(study.results), Recordings(study, download=False)

    def launch_of(key: str) -> str:
        record = store.find_run(key)
        return record.launch if record else ""

    planned = plan_experiments(study, [experiment], recordings, launch_of, plan_metrics(study))
    if recordings.blocked:
        raise BSSError(describe_blocked(recordings.blocked))
    return planned[-1].plan


def _chosen(
    plan: ExperimentPlan, stored: Stored, method: str, scene: str, seed: int | None
) -> RunSpec:
    check_known("method", method, {n: 0 for e in plan.entries for n in (e.method, e.name)})
    runs = [run for run in plan.runs if method in (run.entry, run.method)]
    scenes = [each.name for each in plan.scenes]
    if scene == WORST and WORST not in scenes:
        if not stored:
            raise BSSError(f"experiment {plan.name} has no results, and so no worst run")
        return min(runs, key=lambda r: (not stored[r.key].failed, stored[r.key].sdr_improvement))
    check_known("scene", scene, scenes)
    runs = [run for run in runs if run.scene == scene]
    if len(entries := list(dict.fromkeys(run.entry for run in runs))) > 1:
        raise BSSError(f"{method} has a grid; name one point, such as '{entries[0]}'")
    if (seed or 0) >= len(runs):
        raise BSSError(f"{method} runs there with seeds up to {len(runs) - 1}, not {seed}")
    return runs[seed or 0]


def _mixed(plan: ExperimentPlan, run: RunSpec) -> Mixed:
    store = Store(plan.results)
    if store.scene_path(run.scene_key).exists():
        return load_scene(store, run.scene_key)
    with about(f"scene {run.scene}"):
        return mix(next(scene.recipe for scene in plan.scenes if scene.name == run.scene))


def _write_scores(plan: ExperimentPlan, run: RunSpec, record: RunRecord, folder: Path) -> None:
    alone = plan.model_copy(update={"runs": [run], "keep_audio": False})
    results = Results(CollectedRuns(plan=alone, records=[record]))
    for name in "scores", "curves", "logged":
        write_csv(folder / f"{name}.csv", getattr(results, name))
    columns = ["source", "sdr_improvement", *record.scores]
    shown: pd.DataFrame = results.scores[columns]
    print(shown.to_string(index=False, float_format="{:.3f}".format))


def _compare(record: RunRecord, stored: RunRecord | None) -> None:
    if stored and stored.failed:
        print(f"The stored run failed: {stored.status}")
    elif stored:
        change = fmean(record.sdr) - fmean(stored.sdr)
        verdict = "the same as" if abs(change) < SAME_DB else f"{change:+.2f} dB from"
        print(f"Its SDR is {verdict} the stored run's.")


def replay_run(
    experiment: str,
    method: str,
    scene_name: str,
    seed: int | None,
    corpus: str | None,
    folder: Path,
    debug: bool,
) -> None:
    """With today's code, and the settings of the last results, or else of the config."""
    stored: Stored = {}
    if last := _last_results(experiment, corpus):
        stored = {run.key: record for run, record in zip(last.plan.runs, last.records, strict=True)}
    has_run = last and any(method in (run.entry, run.method) for run in last.plan.runs)
    plan = (
        last.plan if last and (has_run or scene_name == WORST) else _planned_now(experiment, corpus)
    )
    run = _chosen(plan, stored, method, scene_name, seed)
    if run.key in stored:
        run = run.model_copy(update={"settings": stored[run.key].settings})
    elif run.tuning and not Store(plan.results).choice_path(run.tuning).exists():
        raise BSSError(f"{method} is not tuned yet; `bss run` does that")
    else:
        run = with_tuned_settings(run, Store(plan.results))
    scene = PreparedScene.of(_mixed(plan, run), run.ref_mic)
    stem, rate = file_stem(run.scene), scene.mixed.sample_rate
    print(
        f"{run.label}; in Python, seed={run.rng_seed} with the settings {run.settings}", flush=True
    )
    sound_files.write(folder / f"{stem}_mixture.wav", scene.mixed.mixture, rate)
    sound_files.write(folder / f"{stem}_references.wav", scene.references, rate)
    watched = run.model_copy(update={"dense_until": run.n_iter, "wants_costs": True})
    try:
        record, sources = measure(watched, scene)
    except Exception as error:
        traceback.print_exc()
        if debug:
            pdb.post_mortem(error.__traceback__)
        sys.exit(1)
    for number, source in enumerate(sources, start=1):
        sound_files.write(folder / f"{stem}_source{number}.wav", source, rate)
    record = with_metrics(record, plan.metrics, scene, sources)
    _write_scores(plan, run, record.model_copy(update={"settings": run.settings}), folder)
    _compare(record, stored.get(run.key))
    print(f"Wrote the audio, scores and logged values to {folder}")
