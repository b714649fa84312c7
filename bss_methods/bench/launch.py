"""What the Snakefile calls. It stays light: planning and jobs run in processes of their own."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

from filelock import FileLock, Timeout

from bss_methods.threads import core_count

PACKAGE = Path(__file__).parents[1]
PROJECT = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parent
STATE = Path(".snakemake", "bss")
JOBS, PLAN = STATE / "jobs", STATE / "plan.json"
TABLE_FILES = [
    *("scores.csv", "curves.csv", "provenance.json", "convergence.png", "convergence.pdf"),
    *(f"{table}.{form}" for table in ("table", "statistics") for form in ("csv", "md", "tex")),
]
PYTHON = [sys.executable, "-P", "-m", "bss_methods.bench"]
JOB_COMMAND = shlex.join(PYTHON).replace("{", "{{").replace("}", "}}") + " job {params.spec:q}"
_folder_lock = FileLock(STATE / "lock", thread_local=False)


def _stop(message: str = "") -> NoReturn:
    """End at once: Snakemake would bury the message of an exception in a traceback."""
    print(message and f"error: {message}\n", end="", file=sys.stderr, flush=True)
    os._exit(1)


def _make_plan(workflow: Any) -> None:
    try:
        _folder_lock.acquire(timeout=0)
    except Timeout:
        _stop(f"another run is using {Path.cwd()}; wait for it, or use --directory")
    except OSError as error:
        _stop(f"cannot write in {Path.cwd()}: {error.strerror}")
    forced = {str(name) for name in workflow.dag_settings.forcerun}
    request = {
        "files": [str(path) for path in workflow.config_settings.configfiles],
        "overrides": dict(workflow.config_settings.config),
        "launched_in": os.environ.get("PWD", "."),  # --directory has already moved this process
        "targets": [str(target) for target in workflow.dag_settings.targets],
        "force": workflow.dag_settings.forceall or bool(forced & {"mix", "separate"}),
        "dry_run": workflow.dryrun or workflow.executor_plugin is None,
    }
    command = [*PYTHON, "plan", json.dumps(request, default=str)]
    if status := subprocess.run(command, check=False).returncode:
        _stop("" if status == 2 else "planning crashed or hung at the line shown above")


class Plan:
    """The plan, made on first use. A cluster job reads the one that submitted it."""

    def __init__(self, workflow: Any):
        self._workflow = workflow
        if PACKAGE.parent == PROJECT:  # a checkout runs its own code, whatever is installed
            paths = [str(PROJECT), os.environ.get("PYTHONPATH")]
            os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))

    @cached_property
    def _content(self) -> dict[str, Any]:
        workflow = self._workflow
        if workflow.is_main_process:
            _make_plan(workflow)
        if workflow.local_exec and "local_cores" not in workflow.global_resources:
            workflow.register_resource("local_cores", core_count())  # whatever --cores says
        return dict(json.loads(PLAN.read_bytes()))

    def fact(self, job: str, key: str) -> Callable[[Any], Any]:
        """A function for a rule: it looks up a fact about the job that the wildcards name."""

        def look_up(wildcards: Any) -> Any:
            name, corpus = job.format(**wildcards), self._content["corpus"]
            if wildcards.get("corpus", corpus) != corpus or name not in self._content["jobs"]:
                _stop(f"the config, whose corpus is {corpus}, does not make {dict(wildcards)}")
            return self._content["jobs"][name][key]

        return look_up

    def exports(self, wildcards: Any) -> list[str]:
        jobs = self._content["jobs"]
        return [jobs[f"export-{name}"]["stamp"] for name in self._content["experiments"]]
