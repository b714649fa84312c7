"""What the rules ask about the plan. The planner itself runs in a process of its own."""

import atexit
import json
import os
import subprocess
import sys
from collections import ChainMap
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import NoReturn, Protocol

from filelock import FileLock, Timeout

from bss_methods.errors import EXPLAINED
from bss_methods.files import write_bytes
from bss_methods.paths import FOLDER_FILE, PACKAGE, PLANS, PROJECT, SCHEDULE
from bss_methods.pipeline import snakemake_internals, warm_start
from bss_methods.schedule import ExperimentJobs, Job, Request, Schedule, visible_gpus
from bss_methods.shell import command_line
from bss_methods.threads import core_count

COMMAND = [sys.executable, "-P", "-m", "bss_methods.pipeline"]
STAGE = command_line(COMMAND)
TABLE_FORMS, PLOT_FORMS = ("csv", "md", "tex"), ("png", "pdf")
_folder_lock = FileLock(PLANS / "lock", thread_local=False)  # it ends with its process


class Wildcards(Protocol):
    corpus: str
    experiment: str
    batch: str


def _stop(message: str | None) -> NoReturn:
    """End at once: Snakemake would bury the message of an exception in a traceback."""
    if message:
        print(f"error: {message}", file=sys.stderr, flush=True)
    os._exit(1)


def _start_stage_server() -> None:
    command = [sys.executable, "-P", "-m", "bss_methods.pipeline.stage_server"]
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    assert server.stdout
    os.environ[warm_start.ADDRESS] = server.stdout.readline().strip()
    atexit.register(server.communicate)


def _run_planner(request: Request) -> None:
    try:
        _folder_lock.acquire(timeout=0)
    except Timeout:
        _stop(f"another run is using {Path.cwd()}; wait for it, or use --directory")
    except OSError as error:
        _stop(f"cannot write in {Path.cwd()}: {error.strerror}")
    command = [*COMMAND, "plan", json.dumps(asdict(request), default=str)]
    status = subprocess.run(command, env=os.environ | {"OMP_NUM_THREADS": "1"}).returncode
    if status:
        _stop(None if status == EXPLAINED else "planning crashed or hung at the line shown above")
    if FOLDER_FILE in os.environ:
        write_bytes(Path(os.environ[FOLDER_FILE]), os.getcwdb())


def _machine(schedule: Schedule) -> dict[str, int]:
    """What local jobs share. A job that asks for more than there is runs alone."""
    jobs = [*schedule.mix_batches.values(), *schedule.run_batches.values()]
    jobs += [each.cross_check for each in schedule.experiments.values()]
    amounts = {"local_cores": max([core_count(), *(job.threads for job in jobs)])}
    if gpus := max((job.gpus for job in jobs), default=0):
        amounts["gpu"] = max(gpus, len(visible_gpus()))
    if schedule.asks_for_memory:
        import psutil

        amounts["mem_mb"] = max(psutil.virtual_memory().total >> 20, *(j.mem_mb for j in jobs))
    return amounts


class Plan:
    """Made when a rule first asks. A cluster job reads the plan that submitted it.

    Methods that take `wildcards` are the rules' input functions.
    """

    def __init__(self, workflow: snakemake_internals.Workflow):
        self._workflow = workflow
        if snakemake_internals.is_cluster_job(workflow):
            os.environ.pop(warm_start.ADDRESS, None)
        if PACKAGE.parent == PROJECT:  # a checkout runs its own code, whatever is installed
            paths = [str(PROJECT), os.environ.get("PYTHONPATH")]
            os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))

    @cached_property
    def schedule(self) -> Schedule:
        if not snakemake_internals.is_cluster_job(self._workflow):
            request = snakemake_internals.request_of(self._workflow)
            is_served = warm_start.ADDRESS in os.environ
            if request.executes and sys.platform == "linux" and not is_served:
                _start_stage_server()
            _run_planner(request)
        schedule = Schedule.load(SCHEDULE)
        for resource, amount in _machine(schedule).items():
            snakemake_internals.limit_locally(self._workflow, resource, amount)
        snakemake_internals.lift_local_rate_limit(self._workflow)
        return schedule

    def _check_corpus(self, wildcards: Wildcards) -> None:
        if Path(self.schedule.results).name != wildcards.corpus:
            _stop(f"this config writes {self.schedule.results}; add corpus={wildcards.corpus}")

    def experiment(self, wildcards: Wildcards) -> ExperimentJobs:
        self._check_corpus(wildcards)
        if wildcards.experiment not in self.schedule.experiments:
            _stop(f"the config defines no experiment {wildcards.experiment!r}")
        return self.schedule.experiments[wildcards.experiment]

    def job(self, wildcards: Wildcards) -> Job:
        """A batch's job, or else an experiment's cross-check."""
        if not hasattr(wildcards, "batch"):
            return self.experiment(wildcards).cross_check
        schedule = self.schedule
        batches = ChainMap(schedule.mix_batches, schedule.tuning_batches, schedule.run_batches)
        return batches[wildcards.batch]

    def threads(self, wildcards: Wildcards) -> int:
        return self.job(wildcards).threads

    def gpus(self, wildcards: Wildcards) -> int:
        return self.job(wildcards).gpus

    def mem_mb(self, wildcards: Wildcards, attempt: int) -> int:
        return int(self.job(wildcards).mem_mb * 2 ** (attempt - 1))

    def minutes(self, wildcards: Wildcards, attempt: int) -> int:
        return int(self.job(wildcards).minutes * 2 ** (attempt - 1))

    def manifest(self, wildcards: Wildcards) -> str:
        self.experiment(wildcards)
        return (PLANS / wildcards.corpus / wildcards.experiment / "manifest.json").as_posix()

    def scene_manifest(self, wildcards: Wildcards) -> str:
        return Path(self.manifest(wildcards)).with_name("scenes.json").as_posix()

    def report_manifest(self, wildcards: Wildcards) -> str:
        self._check_corpus(wildcards)
        return (PLANS / wildcards.corpus / "report.json").as_posix()

    def _listings(self, stage: str, batches: list[str]) -> list[str]:
        return [f"{self.schedule.results}/store/batches/{batch}.{stage}" for batch in batches]

    def all_due_scenes(self, wildcards: Wildcards) -> list[str]:
        return self._listings("scenes", list(self.schedule.mix_batches))

    def due_scenes(self, wildcards: Wildcards) -> list[str]:
        return self._listings("scenes", self.experiment(wildcards).mix_batches)

    def due_runs(self, wildcards: Wildcards) -> list[str]:
        return self._listings("runs", self.experiment(wildcards).run_batches)

    def runs_to_choose_from(self, wildcards: Wildcards) -> list[str]:
        return self._listings("runs", self.job(wildcards).waits_for)

    def due_tuning(self, wildcards: Wildcards) -> list[str]:
        return self._listings("tuning", self.job(wildcards).waits_for)

    def in_results(self, *names: str) -> list[str]:
        return [f"{self.schedule.results}/{name}" for name in names]

    def in_each_experiment(self, *names: str) -> list[str]:
        """These files of each experiment that the report shows."""
        return self.in_results(
            *(f"{each}/{name}" for each in self.schedule.reported for name in names)
        )

    def tables_and_plots(self, wildcards: Wildcards) -> list[str]:
        names = []
        for name in self.schedule.reported:
            jobs = self.schedule.experiments[name]
            tables = ["table", "statistics", *jobs.extra_tables]
            names += [f"{name}/{table}.{form}" for table in tables for form in TABLE_FORMS]
            names += [f"{name}/{figure}.{form}" for figure in jobs.figures for form in PLOT_FORMS]
            names.append(f"{name}/logged")
        return self.in_results(*names)

    def earlier_exports(self, wildcards: Wildcards) -> list[str]:
        """Mixtures that were once exported stay true to their scenes."""
        experiments = self.schedule.experiments
        exported = [name for name in self.schedule.reported if experiments[name].is_exported]
        return self.in_results(*(f"{name}/exported.txt" for name in exported))

    def regression_runs(self, wildcards: Wildcards) -> list[str]:
        return self.in_results(f"{self.schedule.regression_experiment}/runs.json")
