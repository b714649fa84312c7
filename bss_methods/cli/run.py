"""`bss run`: starts Snakemake, and shows its progress and results in place of its log."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from bss_methods.paths import FOLDER_FILE, PROJECT, SCHEDULE
from bss_methods.pipeline import warm_start
from bss_methods.schedule import Schedule

POLL_SECONDS = 0.02
BAR_SECONDS = 0.25
STOP_SECONDS = 5
INTERRUPT = signal.SIGTERM if sys.platform == "win32" else signal.SIGINT  # as Popen can send it
PLANNING_STARTS = "Building DAG of jobs...\n"
SETS_CORES = re.compile(r"-[a-zA-Z]*[cje](\d|all|$)|--(cor|jobs|profile|executor)")
ERROR = re.compile(r"^error: .*\n(?:  .*\n)*", re.MULTILINE)  # as a stage writes it


def _snakemake_command(arguments: list[str]) -> list[str]:
    arguments = list(arguments)
    for position, option in enumerate(arguments[:-1]):
        if [option, arguments[position + 1]] == ["--profile", "slurm"] and not Path(
            "slurm"
        ).exists():
            arguments[position + 1] = str(PROJECT / "profiles/slurm")
    if not any(SETS_CORES.match(argument) for argument in arguments):
        arguments += ["--cores", "all"]
    snakefile = ["--snakefile", str(PROJECT / "Snakefile")]
    return [sys.executable, "-P", "-m", "snakemake", *snakefile, *arguments]


def _planned(folder_file: Path) -> tuple[Path, Schedule] | None:
    """The folder that Snakemake works in and its schedule, once the planner has made one."""
    if not (name := folder_file.read_bytes()):
        return None
    folder = Path(os.fsdecode(name))
    return folder, Schedule.load(folder / SCHEDULE)


def _follow(
    snakemake: subprocess.Popen, wait: Callable[[float], None], folder_file: Path, show_bar: bool
) -> None:
    bar, next_update = None, 0.0
    with ExitStack() as cleanup:
        while snakemake.poll() is None:
            wait(POLL_SECONDS)
            if show_bar and (planned := _planned(folder_file)):
                show_bar = False
                if planned[1].executes:
                    from bss_methods.cli.progress import ProgressBar

                    bar = cleanup.enter_context(closing(ProgressBar(*planned)))
            if bar and time.monotonic() > next_update:
                bar.update()
                next_update = time.monotonic() + BAR_SECONDS


def _stop(snakemake: subprocess.Popen) -> None:
    """A terminal's Ctrl-C has reached Snakemake too, and a second would break off its clean-up."""
    with suppress(subprocess.TimeoutExpired):
        snakemake.wait(STOP_SECONDS)
    if snakemake.poll() is None:
        snakemake.send_signal(INTERRUPT)
    snakemake.wait()


def _has_fresh_report(folder: Path, schedule: Schedule, status: int) -> bool:
    """Failed runs fail only the last job, `status`, after the report is written."""
    last_log = folder / schedule.results / "logs/status.log"
    if not status or not last_log.exists():
        return schedule.makes_report and not status
    return last_log.stat().st_mtime_ns > (folder / SCHEDULE).stat().st_mtime_ns


def _summarise(status: int, log: str, planned: tuple[Path, Schedule] | None) -> None:
    if not planned and status:
        sys.stderr.write(log.rpartition(PLANNING_STARTS)[2])
    elif not planned or not planned[1].executes:
        sys.stderr.write(log)  # the answer to an option such as --dry-run
    else:
        from bss_methods.cli.progress import print_results

        if _has_fresh_report(*planned, status):
            print_results(*planned)
        if status:
            sys.stdout.flush()
            sys.stderr.write("".join(dict.fromkeys(ERROR.findall(log))) or log)


def run_workflow(arguments: list[str], verbose: bool) -> int:
    """Snakemake's exit status."""
    with ExitStack() as cleanup:
        scratch = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        folder_file, log = scratch / "folder", scratch / "log"
        folder_file.touch()
        environment = os.environ | {FOLDER_FILE: str(folder_file)}
        wait: Callable[[float], None] = time.sleep
        if sys.platform == "linux":
            from bss_methods.pipeline.stage_server import StageServer

            server = cleanup.enter_context(closing(StageServer()))
            environment[warm_start.ADDRESS], wait = server.address, server.serve
        with log.open("wb") as file:
            snakemake = subprocess.Popen(
                _snakemake_command(arguments), env=environment, stderr=None if verbose else file
            )
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            _follow(snakemake, wait, folder_file, show_bar=not verbose)
        except KeyboardInterrupt:
            _stop(snakemake)
            print("Stopped. The same command carries on from here.", file=sys.stderr)
            return 130
        _summarise(snakemake.returncode, log.read_text(errors="replace"), _planned(folder_file))
        return snakemake.returncode
