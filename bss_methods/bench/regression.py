"""Compares an experiment's quality with stored baselines, or stores them."""

import json
from pathlib import Path

import numpy as np

from bss_methods.bench.store import FORMAT, Record, Store, read_json
from bss_methods.errors import BSSError
from bss_methods.files import write_text

# SI-SDR notices a wrong scale in each bin, which BSS Eval's filter would forgive.
METRICS = ("sdr", "si_sdr")


def _measure(spec: Record, store: Store) -> tuple[dict[str, Record], list[str]]:
    """Mean scores for each run, and the runs that failed."""
    scores, problems = {}, []
    for run in spec["experiments"][0]["runs"]:
        name, record = (
            f"{run['method']} on {run['scene']}, seed {run['seed']}",
            store.load_run(run["key"]),
        )
        if record["status"] == "ok":
            scores[name] = {metric: round(float(np.mean(record[metric])), 3) for metric in METRICS}
        else:
            problems.append(f"{name}: {record['status']}")
    return scores, problems


def refresh(spec: Record, store: Store) -> None:
    (scores, problems), path = _measure(spec, store), Path(spec["baselines"])
    name = spec["experiments"][0]["name"]
    if problems:
        raise BSSError("failed runs cannot be baselines:\n  " + "\n  ".join(problems))
    if path.exists() and read_json(path).get("experiment") != name:
        raise BSSError(
            f"{path} is not for experiment {name}; set regression.baselines to a new file"
        )
    stored = {"format": FORMAT, "experiment": name, "scores": scores}
    write_text(path, json.dumps(stored, indent=1, ensure_ascii=False) + "\n")
    print(f"Wrote {len(scores)} baselines to {path}")


def compare(spec: Record, store: Store) -> None:
    (scores, problems), path = _measure(spec, store), Path(spec["baselines"])
    if not path.exists():
        raise BSSError(f"{path} does not exist; the target `baselines` makes it")
    baselines, tolerance, largest = (
        read_json(path)["scores"],
        spec["config"]["regression"]["tolerance"],
        0.0,
    )
    for name, now in scores.items():
        if name not in baselines:
            problems.append(f"{name}: no baseline; the target `baselines` adds it")
            continue
        metric = max(METRICS, key=lambda metric: baselines[name][metric] - now[metric])
        before, drop = baselines[name][metric], baselines[name][metric] - now[metric]
        largest = max(largest, *(abs(baselines[name][key] - now[key]) for key in METRICS))
        label = metric.upper().replace("_", "-")
        if drop > tolerance:
            problems.append(f"{name}: {label} dropped {drop:.2f} dB, from {before:.2f}")
        elif (rise := now["sdr"] - baselines[name]["sdr"]) > tolerance:
            problems.append(
                f"{name}: SDR rose {rise:.2f} dB; if that is meant, refresh the baselines"
            )
    if problems:
        raise BSSError(f"quality differs from {path}:\n  " + "\n  ".join(problems))
    print(f"{len(scores)} runs match their baselines; the largest change is {largest:.3f} dB")
