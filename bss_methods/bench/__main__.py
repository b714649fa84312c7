"""The two commands that the Snakefile runs: `plan REQUEST` and `job SPECIFICATION`."""

import faulthandler
import json
import sys
from importlib import import_module
from pathlib import Path

from bss_methods.bench.store import Store, read_json, write_json
from bss_methods.errors import BSSError
from bss_methods.files import write_text

JOB_FUNCTIONS = {
    "mix": "scene_jobs:mix_scenes",
    "export": "scene_jobs:export_mixtures",
    "separate": "supervisor:separate",
    "tables": "outputs:write_experiment",
    "referee": "referee:check_examples",
    "report": "report:write_report",
    "status": "supervisor:check_status",
    "regression": "regression:compare",
    "baselines": "regression:refresh",
}


def make_plan(request_json: str) -> None:
    from bss_methods.bench.launch import PLAN
    from bss_methods.bench.plan import plan
    from bss_methods.bench.study import load_study

    request = json.loads(request_json)
    launched_in = Path(request["launched_in"])
    files = [(launched_in / file).resolve() for file in request["files"]]
    study = load_study(files, request["overrides"], launched_in)
    write_json(PLAN, plan(study, request["targets"], request["force"], request["dry_run"]))


def run_job(path: str) -> None:
    spec = read_json(Path(path))
    module, function = JOB_FUNCTIONS[spec["kind"]].split(":")
    getattr(import_module(f"bss_methods.bench.{module}"), function)(
        spec, Store(Path(spec["results"]))
    )
    write_text(Path(spec.get("stamp") or spec["marker"]), spec.get("key", ""))


if __name__ == "__main__":
    faulthandler.enable()
    try:
        {"plan": make_plan, "job": run_job}[sys.argv[1]](sys.argv[2])
    except (BSSError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(2)
