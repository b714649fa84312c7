"""Whole runs of the workflow, kept small."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

from bss_methods.audio import sound_files
from tests.helpers import RATE, ROOT, cli, easy_scene
from tests.presentation import opened_page, typeset
from tests.workflows import STUDY, copy_project, edit, scores, snakemake, stamps

SMALL = "seeds=2", "n_iter=24", "angles=[[50,130]]"
FILES = [
    *("scores.csv", "curves.csv", "provenance.json", "convergence.png", "convergence.pdf"),
    *(f"{table}.{form}" for table in ("table", "statistics") for form in ("csv", "md", "tex")),
]


@pytest.fixture(scope="module")
def main_job(tmp_path_factory):
    """Parallel workers share one run."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "main job"
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            folder.mkdir()
            snakemake(folder, "--config", *SMALL, cores=16)
    return folder


def test_the_main_job_makes_every_file_and_then_rests(main_job):
    results = main_job / "results/builtin"
    for experiment in "table2", "sparse_iva":
        assert all((results / experiment / file).stat().st_size for file in FILES)
        for form in "csv", "md", "tex":
            assert "Synthetic" in (results / experiment / f"table.{form}").read_text()
    table = scores(main_job, "table2")
    assert len(table) == 3 * 7 * 2 * 2
    assert set(table["status"]) == {"ok"}
    assert table.query("method == 'ilrma'")["sdr_improvement"].mean() > 3
    assert "7.06" in (results / "table2/table.md").read_text()
    assert (results / "table2/fig2.pdf").exists()
    assert list(pd.read_csv(results / "verdicts.csv")["Verdict"]) == ["not judged"] * 16
    assert len(json.loads((results / "table2/provenance.json").read_text())["inputs"]) == 6
    before = stamps(main_job)
    assert "Nothing to be done" in snakemake(main_job, "--config", *SMALL)
    assert stamps(main_job) == before


def test_snakemakes_own_tools_work(main_job, tmp_path):
    shutil.copytree(main_job, tmp_path, dirs_exist_ok=True)
    stored = stamps(tmp_path, "results/*/store/runs/*")
    assert "report_page" in snakemake(tmp_path, "--dag", "--config", *SMALL)
    snakemake(tmp_path, "--report", tmp_path / "snakemake.html", "--config", *SMALL)
    assert "convergence.png" in (tmp_path / "snakemake.html").read_text()
    snakemake(tmp_path, "--delete-all-output", "--config", *SMALL)
    left = {path.relative_to(tmp_path).parts[2] for path in stamps(tmp_path)}
    assert left <= {"store", "logs"}
    assert stamps(tmp_path, "results/*/store/runs/*") == stored
    text = snakemake(tmp_path, "--dry-run", "--config", *SMALL)
    assert "report_page" in text
    assert " runs of " not in text


def test_every_rule_has_a_docstring_and_every_job_a_log():
    sources = [ROOT / "Snakefile", *ROOT.glob("workflow/rules/*.smk")]
    rules = [rule for path in sources for rule in path.read_text().split("rule ")[1:]]
    rules = [rule for rule in rules if re.match(r"\w+:\n", rule)]
    assert len(rules) > 10
    for rule in rules:
        assert rule.splitlines()[1].startswith('    """'), rule
        assert ("shell:" in rule) == ("log:" in rule), rule


def test_the_main_jobs_tables_and_figures_fit_a_paper(main_job, tmp_path):
    typeset(main_job / "results/builtin", tmp_path)


def test_the_main_jobs_report_says_what_it_is(main_job):
    with opened_page(main_job / "results/builtin/report.html") as page:
        opening = page.locator("main").inner_text()[:2000]
        for phrase in "source separation", "synthetic", "7 methods", "2 seeds", "ICASSP 2017":
            assert phrase in opening
        assert {"SDR", "ILRMA", "MNMF", "PDS"} <= set(page.locator("dt").all_inner_texts())
        assert "not this run" in page.locator("#verdicts + p").inner_text()
        assert len(page.locator("#config").text_content().splitlines()) < 150


def test_an_edit_redoes_exactly_the_runs_that_it_affects(main_job, tmp_path):
    project, folder = copy_project(tmp_path / "project"), tmp_path / "study"
    shutil.copytree(main_job / "results", folder / "results")

    def due(*changes):
        text = snakemake(folder, "--dry-run", "--config", *SMALL, *changes, project=project)
        return {line.split(" runs of ")[1] for line in text.splitlines() if " runs of " in line}

    edit(
        project / "bss_methods/steps/nmf.py", '"""A low-rank', '# A comment.\n"""Reworded, low-rank'
    )
    assert due() == set()
    assert due("define={methods: {ilrma_l1: {settings: {n_bases: 3}}}}") == {"ilrma_l1"}
    edit(project / "bss_methods/methods/masking.py", "OUTLIER_RATIO = 1.6", "OUTLIER_RATIO = 1.7")
    edit(project / "bss_methods/steps/mosie_table.py", "128.0", "120.0")
    assert due() == {"sparse_iva", "pds_iva", "ilrma_alt", "ilrma_sim", "ilrma_alt_sim"}
    shutil.copy(ROOT / "bss_methods/methods/masking.py", project / "bss_methods/methods")
    assert due() == {"ilrma_alt", "ilrma_sim", "ilrma_alt_sim"}
    shutil.copy(project / "data/clips/male1.flac", project / "data/clips/female3.flac")
    assert due() == {"sparse_iva", "pds_iva", "ilrma_alt", "ilrma_sim", "ilrma_alt_sim"}


def test_half_an_estimate_and_a_doubled_one_are_failures(tmp_path):
    sources = easy_scene()[1]
    for stem, signals in {"a": sources[0], "b": sources[1]}.items():
        sound_files.write(tmp_path / f"{stem}.wav", [signals, np.roll(signals, 1)], RATE)
    for n, source in enumerate(sources, start=1):
        sound_files.write(tmp_path / f"half/s_source{n}.wav", source[:40_000], RATE)
    for suffix in "wav", "flac":
        sound_files.write(tmp_path / f"twice/s_source1.{suffix}", sources[0], RATE)
    (tmp_path / "config.yaml").write_text(
        "experiments: [my test]\ndefine:\n"
        "  methods: {half: {estimates: half}, twice: {estimates: twice}}\n"
        "  scenes: {own: [{name: s, images: [a.wav, b.wav]}]}\n"
        "  experiments: {my test: {scenes: own, methods: [half, twice]}}\n"
    )
    assert "2 of 2 runs failed" in cli("run", cwd=tmp_path, ok=False)
    half, twice = scores(tmp_path).groupby("method")["status"].first()
    assert "lasts 2.5 s, but its reference 5.0 s" in half
    assert "s_source1.flac and s_source1.wav are the same estimate" in twice


def test_plugins_estimates_and_failures(tmp_path):
    (tmp_path / "config.yaml").write_text(STUDY.replace("timeout: 20", "timeout: 4"))
    cli("run", "mixtures", "--cores", 2, cwd=tmp_path)
    for path in (tmp_path / "results/builtin/my test/references").iterdir():
        for n, source in enumerate(sound_files.read(path)[0][::-1], start=1):
            sound_files.write(tmp_path / "matlab" / f"{path.stem}_source{n}.wav", source[1:], RATE)
    (tmp_path / "helper.py").write_text("LEAK = 0.1\n")
    (tmp_path / "fine.py").write_text(
        "import helper\ndef fine(x, rate):\n    return x + helper.LEAK * x[::-1]\n"
    )
    (tmp_path / "bad.py").write_text(
        "import os, time, zlib\n"
        "FAULTS = dict(raises=lambda x: 1 / 0, nan=lambda x: x * 1e999 * 0, mute=lambda x: 0*x,\n"
        "              crash=lambda x: os.abort(), hang=lambda x: time.sleep(999))\n"
        "def bad(x, rate, seed, fault='raises'):\n"
        "    return FAULTS[fault](x) if seed == zlib.crc32('話者/1'.encode()) else x\n"
    )
    (tmp_path / "more.yaml").write_text(
        "add_methods: ['=1+1', '50%_a&b', 'alt+sim']\n"
        "define:\n  methods:\n    '=1+1': {use: fine.py}\n    '50%_a&b': {estimates: matlab}\n"
        "    alt+sim: {use: bad.py, grid: {fault: [raises, nan, mute, crash, hang]}}\n"
    )
    arguments = "run", "--cores", 2, "--configfile", "more.yaml"
    assert "5 of 28 runs failed" in cli(*arguments, cwd=tmp_path, ok=False)
    table = scores(tmp_path)
    failed = table[table["status"] != "ok"].drop_duplicates("method")
    causes = "ZeroDivisionError", "NaN", "silent", "SIGABRT", "timeout"
    assert all(cause in status for cause, status in zip(causes, failed["status"], strict=True))
    assert set(table.query("method == '50%_a&b'")["lag"]) == {-1}
    assert {"'=1+1", "room 1,a", "話者"} <= {*table["method"], *table["scene"]}
    statistics = pd.read_csv(tmp_path / "results/builtin/my test/statistics.csv")
    assert statistics["Failures"].sum() == 5
    assert set(statistics["Scenes"]) == {2}
    page = (tmp_path / "results/builtin/report.html").read_text()
    assert "<td>&lt;b&gt;</td>" in page
    assert "lag by -1 samples" in page

    before = stamps(tmp_path, "results/*/store/[rf]*/*")
    (tmp_path / "helper.py").write_text("LEAK = 0.2\n")
    cli(*arguments, cwd=tmp_path, ok=False)
    redone = {
        path for path, _ in stamps(tmp_path, "results/*/store/[rf]*/*").items() - before.items()
    }
    assert [json.loads(path.read_text())["method"] for path in redone] == ["=1+1"] * 4
    assert not scores(tmp_path)["sdr"].equals(table["sdr"])
    cli("run", "--cores", 2, cwd=tmp_path)
    assert set(scores(tmp_path)["method"]) == {"iva"}


def test_a_killed_run_carries_on_with_the_same_scores_on_other_cores(tmp_path):
    calm, killed = tmp_path / "calm", tmp_path / "killed"
    for folder in calm, killed:
        folder.mkdir()
        (folder / "config.yaml").write_text(STUDY.replace("[iva]", "[iva, ilrma, fdica]"))
    command = [sys.executable, "-m", "bss_methods", "run", "--cores", "1"]
    process = subprocess.Popen(
        command, cwd=killed, start_new_session=True, stderr=subprocess.DEVNULL
    )
    while process.poll() is None and not stamps(killed, "results/*/store/runs/[!.]*"):
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGSTOP)
    assert "another run is using" in snakemake(killed, ok=False)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    kept = stamps(killed, "results/*/store/runs/[!.]*")
    snakemake(killed, cores=1)
    snakemake(calm, cores=16)
    assert kept.items() <= stamps(killed).items()
    pd.testing.assert_frame_equal(scores(killed), scores(calm), check_exact=True)


def test_a_plugin_that_crashes_on_import(tmp_path):
    (tmp_path / "mine.py").write_text("import os\nos.abort()\n")
    text = snakemake(tmp_path, "--config", "methods=[mine.py]", ok=False)
    assert 'mine.py", line 2' in text
    assert "planning crashed" in text


@pytest.mark.parametrize(
    ("method", "file", "old", "new"),
    [
        ("ilrma_alt", "methods/sparse_ilrma.py", "mosie.target(done / n_iter, power)", "power"),
        (
            "iva",
            "steps/demixer.py",
            "self.filter(self.projected_back(), self.x)",
            "self.filter(self.w, self.x)",
        ),
        (
            "sparse_iva",
            "methods/masking.py",
            "return excess / excess.mean()",
            "return np.ones_like(excess)",
        ),
    ],
    ids=["MOSIE bypassed", "projection back dropped", "flat weights"],
)
def test_the_regression_check_catches_planted_faults(method, file, old, new, tmp_path):
    project = copy_project(tmp_path)
    edit(project / "bss_methods" / file, old, new)
    text = snakemake(
        project, "regression", "--config", f"methods=[{method}]", ok=False, project=project
    )
    assert any(
        line.startswith(f"  {method} on ") and "dropped" in line for line in text.splitlines()
    ), text


def test_the_poster_reproduces(real_data, tmp_path):
    snakemake(
        tmp_path, "--config", "corpus=sisec", f"data_root={real_data}", "experiments=[sparse_iva]"
    )
    table = pd.read_csv(tmp_path / "results/sisec/sparse_iva/table.csv").iloc[:4]
    ours, paper = (table[table["From"] == who].iloc[:, 2:8].to_numpy() for who in ("ours", "paper"))
    assert abs(ours - paper).max() < 0.3
    distances = pd.read_csv(tmp_path / "results/sisec/sparse_iva/against_published.csv")
    assert distances["Largest difference"].max() < 0.05
    assert "input files are the same" in distances["Notes"][0]
    with opened_page(tmp_path / "results/sisec/report.html") as page:
        assert page.locator("td.yes").first.inner_text() == "reproduced"
        assert page.get_by_label("Reference: female4").count()
        assert not page.locator(".notice").count()
