"""What a method's time counts, and what becomes of the processes that it starts.

The methods here wait or spin for a known time, so each test has a lower bound and no upper one.
"""

import subprocess
import sys
from subprocess import PIPE

import psutil
import pytest

from bss_methods.runs import processes
from bss_methods.runs.perform import checkpoints
from bss_methods.runs.specs import RunSpec
from bss_methods.study import costs
from tests.workflows import bss_run, study, timed_scores

METHODS = """
import concurrent.futures, multiprocessing, os, subprocess, sys, time
import bss_methods as bss

def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass

def waits(x, rate):
    time.sleep(0.5)
    return x

@bss.method(n_iter=20)
def periodic(x, n_iter, rng):
    for iteration in range(1, n_iter + 1):
        time.sleep(0.2 * (iteration % 10 == 0))
        yield x

def pooled(x, rate, start="fork"):
    with multiprocessing.get_context(start).Pool(1) as pool:
        pool.map(spin, [0.3])
    return x

POOLS = []

def lasting(x, rate):
    if not POOLS:
        POOLS.append(concurrent.futures.ProcessPoolExecutor(1))
    print(POOLS[0].submit(os.getpid).result(), file=open("helpers", "a"))
    POOLS[0].submit(spin, 0.3).result()
    return x

def daemon(x, rate):
    subprocess.run("setsid sleep 999 & echo $! >> helpers", shell=True)
    return x
"""
CONFIG = """
define:
  methods:
    pooled: {use: "mine.py:pooled", grid: {start: [fork, spawn, forkserver]}}
  experiments:
    a:
      methods: [mine.py:waits, mine.py:periodic, pooled, mine.py:lasting, mine.py:daemon]
      seeds: 2
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = study(tmp_path_factory.mktemp("timing"), mine=METHODS)
    (folder / "more.yaml").write_text(CONFIG)
    arguments = "--configfile", "more.yaml", "--config", "experiments=[a]", "timeout=120"
    bss_run(folder, "results/builtin/a/scores.csv", *arguments)
    return folder


def test_waiting_periodic_work_and_helpers_all_count(folder):
    table = timed_scores(folder, "a")
    assert set(table["status"]) == {"ok"}
    assert (table["seconds"] >= table[["wall_seconds", "cpu_seconds"]].max(axis=1)).all()
    least = table.groupby("method").min(numeric_only=True)
    assert least.loc["mine.py:waits", "wall_seconds"] >= 0.5
    assert least.loc["mine.py:periodic", "ms_per_iteration"] >= 20
    assert least.loc["mine.py:lasting", "cpu_seconds"] >= 0.25
    assert len(least.filter(like="pooled", axis=0).query("seconds >= 0.3")) == 3

    helpers = [int(line) for line in (folder / "helpers").read_text().split()]
    assert len(set(helpers)) == 4  # none served a second run
    assert not any(map(psutil.pid_exists, helpers))


@pytest.mark.parametrize("origin", ["builtin", "plugin"])
def test_a_job_asks_for_the_time_that_its_timeouts_need(origin):
    runs = [RunSpec.model_construct(origin=origin)] * 5
    assert costs.minutes(costs.longest_seconds(runs, 1, timeout=3600)) > 3 * 60
    assert costs.minutes(costs.longest_seconds(runs, 1, timeout=10)) < 15


def test_a_long_run_is_also_scored_early():
    assert sorted(checkpoints(1000, 10))[:8] == [1, 2, 5, 10, 20, 50, 100, 200]
    assert sorted(checkpoints(200, 20))[:6] == [1, 2, 5, 10, 20, 30]
    assert checkpoints(200, 2) == {100}


def test_an_ended_helper_is_remembered_where_the_system_forgets_it(monkeypatch):
    monkeypatch.setattr(processes, "TIMES_HAS_CHILDREN", False)
    monkeypatch.setattr(processes, "_seconds_of", {})
    code = "import time\nwhile time.process_time() < 0.1: pass\nprint(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", code], stdin=PIPE, stdout=PIPE) as helper:
        helper.stdout.readline()
        while_alive = processes.descendants_cpu_seconds()
        helper.communicate(b"\n")
    assert processes.descendants_cpu_seconds() >= while_alive > 0.05
