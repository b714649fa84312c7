"""The job that writes the verdicts and report.html, one file that needs no network."""

import base64
import json
from pathlib import Path

import numpy as np
from jinja2 import Environment, StrictUndefined

from bss_methods.bench import tables
from bss_methods.bench.formats import Table
from bss_methods.bench.referee import chosen_runs
from bss_methods.bench.results import Results
from bss_methods.bench.store import Record, Store, inputs_of, read_json
from bss_methods.bench.verdicts import verdict_table
from bss_methods.files import write_text

MEDIA_BYTES = 25_000_000  # of sounds and spectrograms, shared among the experiments
CAPTIONS = {
    "convergence": "Convergence by iteration and by time: means, and the middle half of the runs",
    "fig2": "Every iteration on one scene; (b) shows the methods within 1.5 dB of the baseline",
    "spread": "Each run, scene by scene",
    "quality_time": "Quality against median processor time",
    "sensitivity": "Sensitivity to each parameter, with the others at their best",
}


def _cases(results: Results, store: Store, media: dict[str, int], budget: float) -> list[Record]:
    """`media` numbers each distinct file, so that the page holds a scene's sounds once."""
    cases: list[Record] = []
    for kind, run in chosen_runs(results.experiment, store):
        example, stored = read_json(store.example(run["key"])), store.load_run(run["key"])
        case: Record = {"kind": kind, "run": run, "title": results.titles[run["method"]]}
        case |= {
            "sdr": np.mean(stored["sdr"]),
            "gap": example.get("gap"),
            "remark": "",
            "clips": [],
        }
        cases.append(case)
        if example["status"] != "ok":
            case["remark"] = f"The run could not be repeated: {example['status']}"
            continue
        if not np.allclose(example["sdr"], stored["sdr"], atol=0.05):
            case["remark"] = "Repeated with the same seed, this run gave another result."
        budget -= sum(len(f) for clip in example["clips"] for f in clip.values() if f not in media)
        if budget < 0:
            case["remark"] += " Its audio is left out to keep this file small."
            continue
        labels = ["Mixture", *(f"Reference {n + 1}" for n in range(len(example["sdr"])))]
        labels += [f"Estimate {n + 1}: SDR {sdr:.1f} dB" for n, sdr in enumerate(example["sdr"])]
        for label, clip in zip(labels, example["clips"], strict=True):
            numbers = {kind: media.setdefault(file, len(media)) for kind, file in clip.items()}
            case["clips"].append({"label": label, **numbers})
    return cases


def _section(results: Results, store: Store, media: dict[str, int], budget: float) -> Record:
    pictures = {name: store.results / results.name / f"{name}.png" for name in CAPTIONS}
    failed = results.runs.loc[results.runs["failed"], ["method", "scene", "seed", "status"]]
    shown = (
        tables.main_table(results),
        tables.statistics_table(results),
        tables.best_settings(results),
    )
    return {
        "title": results.experiment["title"],
        "tables": list(filter(None, shown)),
        "failures": Table(f"{len(failed)} failed runs", failed.head(500)),
        "figures": [
            (CAPTIONS[name], base64.b64encode(path.read_bytes()).decode())
            for name, path in pictures.items()
            if path.exists()
        ],
        "cases": _cases(results, store, media, budget),
    }


def write_report(spec: Record, store: Store) -> None:
    experiments = [Results(experiment, store) for experiment in spec["experiments"]]
    verdicts, media = verdict_table(experiments), dict[str, int]()
    verdicts.write(store.results, "verdicts")
    scenes = [scene for results in experiments for scene in results.scenes.values()]
    template = Path(__file__).with_name("report.jinja").read_text(encoding="utf-8")
    page = Environment(autoescape=True, undefined=StrictUndefined).from_string(template)
    config = spec["config"]
    html = page.render(
        corpus=config["corpus"],
        verdicts=verdicts,
        sections=[_section(r, store, media, MEDIA_BYTES / len(experiments)) for r in experiments],
        media=list(media),
        environment=spec["environment"],
        inputs=sorted({(Path(path).name, sha) for path, sha in inputs_of(scenes).items()}),
        config=json.dumps(config, indent=1, ensure_ascii=False),
    )
    write_text(store.results / "report.html", html)
