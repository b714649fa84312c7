"""Tables, figures and the page, for a study with 30 methods, a grid, conditions and failures."""

import shlex
import shutil
from pathlib import Path

import matplotlib.text
import pandas as pd
import pytest

from bss_methods.errors import BSSError
from bss_methods.report.figures.canvas import render, styled
from bss_methods.report.figures.stages import DRAWERS
from bss_methods.report.formats import Table
from bss_methods.report.results import CollectedRuns, Results
from bss_methods.report.tables import make_table
from bss_methods.study.presentation import FigureOptions, TableOptions
from tests.helpers import cli
from tests.presentation import opened_page, typeset
from tests.workflows import bss_run, edit, stamps

LONG = "A method whose name goes on for longer than any column of a paper could hold"
AWKWARD = "[x] <b>50%_a&b</b> $5 or $6 λ*"
OTHERS = [f"m{n}" for n in range(26)]
DEFINED = "\n".join(
    f"    {name}: {{use: 'mine.py:fixed', settings: {{gain: {n / 9}}}}}"
    for n, name in enumerate(OTHERS)
)
CONFIG = rf"""
seeds: 2
keep_audio: true
experiments: [many, small]
define:
  methods:
    base: {{use: mine.py, title: Base}}
    grid: {{use: mine.py, title: 'Mine, $\gamma={{gain}}$', math: true, grid: {{gain: [1, 6]}}}}
    awkward: {{use: mine.py, title: "{AWKWARD}", settings: {{gain: -1}}}}
    broken: {{use: mine.py, title: {LONG}, settings: {{fails: true}}}}
{DEFINED}
  scenes:
    one: [&one {{sources: [female1, male1], angles: [50, 130], rt60: 0.13, seconds: 2}}]
    conditions:
      - <<: *one
        angles: [[50, 130], [30, 100], [70, 150]]
        grid: {{snr: [40, 30], seconds: [1, 2]}}
  experiments:
    many: {{scenes: one, methods: [base, grid, awkward, broken, {", ".join(OTHERS)}]}}
    small: {{scenes: conditions, methods: [base, grid, awkward], by: [snr, seconds]}}
figures: {{highlight: [grid]}}
"""
MINE = """\
import zlib
import bss_methods as bss

def mine(mixture, rate, rng, references, seed, gain: float = 0, fails: bool = False):
    assert not (fails and seed == zlib.crc32(b"female1+male1_50_130/1")), "it broke"
    bss.log(step=gain)
    leak = 10 ** ((rng.random() / 10 - gain - 10) / 20)
    return references + leak * references[::-1] + 0.01 * abs(references)

mine, fixed = bss.method(oracle=True)(mine), bss.method(oracle=True, random=False)(mine)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "config.yaml").write_text(CONFIG)
    (folder / "mine.py").write_text(MINE)
    assert "1 of" in bss_run(folder, ok=False)
    return folder


def results_of(folder, experiment="small", **options):
    """The oracles here stand in for blind methods, because their scores are known."""
    collected = CollectedRuns.load(folder / f"results/builtin/{experiment}/runs.json")
    entries = [
        entry.model_copy(update={"is_oracle": False, "title": entry.title.replace(" (oracle)", "")})
        for entry in collected.plan.entries
    ]
    plan = collected.plan.model_copy(update={"entries": entries, **options})
    return Results(collected.model_copy(update={"plan": plan}))


def test_by_gives_a_column_for_each_value_and_a_block_for_each_of_the_second_key(folder):
    table = make_table(results_of(folder), "table")
    scores = pd.read_csv(folder / "results/builtin/small/scores.csv")
    means = scores.groupby(["snr", "scene_seconds", "method"])["sdr_improvement"].mean()
    assert table.columns[:3] == ["Length (s)", "Method", "30 dB (dB)"]
    assert table.frame["40 dB (dB)"][4] == pytest.approx(means[40, 2, "base"], abs=1e-3)
    assert {row for row, column in table.best if column == "30 dB (dB)"} == {2, 6}
    assert {row for row, _ in table.significant} == {1, 2, 3, 5, 6, 7}
    assert set(scores["gain"].dropna()) == {1, 6}
    by_setting = make_table(results_of(folder, by=["gain"]), "table").frame
    assert list(by_setting["1 (dB)"] == by_setting["6 (dB)"]) == [True, False, True]


def test_she_chooses_rows_columns_metrics_and_decimals(folder):
    options = TableOptions(
        rows=["grid", "base"], columns=["40"], metrics=["sir", "seconds"], decimals={"sir": 0}
    )
    table = make_table(results_of(folder, by=["snr"], table=options), "table")
    assert table.columns == [
        "Method",
        "40 dB: SIR (dB)",
        "40 dB: SIR 95%",
        "40 dB: Time (s)",
        "Failures",
    ]
    assert [row[1].text for row in table.rows] == ["11", "16", "10"]
    latex = table.latex()
    assert r"Mine, $\gamma={6.0}$ & \textbf{16}$^\dagger$" in latex
    assert r"\label{tab:small}" in latex
    assert r"\caption{small: mean SIR and Time by SNR}" in latex
    assert "95" not in latex
    assert "resizebox" not in latex


def test_empty_columns_are_dropped_and_other_text_stays_text(folder):
    table = make_table(results_of(folder, "many"), "table")
    assert not [column for column in table.columns if "95%" in column]
    assert r"\$5 or \$6" in table.markdown()
    assert r"\$5" in table.latex()
    assert "The scene has a simulated room." in table.notes


def test_everything_fits_an_ieee_paper(folder, tmp_path):
    shutil.copytree(
        folder / "results/builtin",
        parts := tmp_path / "parts",
        ignore=shutil.ignore_patterns("store"),
    )
    many = {f"{LONG[: 3 * n]} {n}": [-1234.5] * 70 for n in range(14)}
    frame = pd.DataFrame({"a_b": [AWKWARD, "*\\{~^|--", "W" * 90, *"x" * 67], **many})
    Table("#1", frame, "word" * 40).write(parts, "awkward")
    typeset(parts, tmp_path)


def texts_of(figure):
    figure.set_dpi(matplotlib.rcParams["savefig.dpi"])  # so that extents are in the file's pixels
    render(figure, "png")
    return [
        text
        for text in figure.findobj(matplotlib.text.Text)
        if text.get_text() and text.get_visible()
    ]


@pytest.mark.parametrize("name", ["differences", "convergence", "spread", "quality_time"])
def test_figures_have_a_papers_size_whole_names_and_no_title(folder, name):
    with styled([]):
        options = FigureOptions(width="column")
        figure = DRAWERS[name](results_of(folder, "many", figure_options=options))
        texts = texts_of(figure)
    assert figure.get_figwidth() == pytest.approx(3.48)
    assert not figure.get_suptitle()
    assert min(text.get_fontsize() for text in texts) >= 8
    (long,) = [text for text in texts if " ".join(text.get_text().split()) == LONG]
    assert all(figure.bbox.contains(*corner) for corner in long.get_window_extent().corners())
    for axis in [axis for axis in figure.axes if axis.get_xlabel() == "Time (s)"]:
        low, high = axis.get_xlim()
        assert sum(low <= tick <= high for tick in axis.get_xticks()) > 1


def looks_in(figure):
    legend = figure.legends[0]
    return {
        text.get_text().strip(): (line.get_color(), line.get_marker())
        for text, line in zip(legend.get_texts(), legend.legend_handles, strict=True)
    }


def test_a_method_keeps_its_colour_and_lines_differ_in_greyscale(folder):
    with styled([]):
        small = looks_in(DRAWERS["conditions"](results_of(folder)))
        wide = looks_in(DRAWERS["spread"](results_of(folder, "many")))
    assert small.items() <= wide.items()
    assert len({marker for _, marker in small.values()}) == len(small) == 4
    hers = small[r"Mine, $\gamma={1.0}$"][0]
    assert [colour for colour, _ in wide.values()].count(hers) == 2


def test_many_methods_get_a_named_row_each_with_the_best_first(folder):
    results = results_of(folder, "many")
    with styled([]):
        quality, seconds = DRAWERS["quality_time"](results).axes
    means = [line.get_xdata()[0] for line in quality.lines]
    assert means == sorted(results.by_scene().mean(), reverse=True)
    assert [line.get_ydata()[0] for line in seconds.lines] == list(quality.get_yticks())


def test_half_a_decibel_shows_beside_a_far_method(folder):
    entries = [e.model_copy(update={"stands_out": False}) for e in results_of(folder).plan.entries]
    with styled([]):
        figure = DRAWERS["differences"](results_of(folder, entries=entries))
        assert any(text.get_text() == "+6.0 →" for text in texts_of(figure))
    low, high = figure.axes[0].get_xlim()
    assert high - low < 3


def test_her_style_is_honoured_and_a_bad_formula_is_named(folder, tmp_path):
    (tmp_path / "mine.mplstyle").write_text("font.size: 11\naxes.prop_cycle: cycler(color=['g'])")
    with styled([str(tmp_path / "mine.mplstyle")]):
        figure = DRAWERS["conditions"](results_of(folder, figure_options=FigureOptions(title="T")))
        assert {text.get_fontsize() for text in texts_of(figure)} == {11}
    assert (looks_in(figure)["Base"][0], figure.get_suptitle()) == ("g", "T")
    entries = results_of(folder).plan.entries
    entries[1] = entries[1].model_copy(update={"title": r"$\gama$"})
    with styled([]), pytest.raises(BSSError, match="gama"):
        DRAWERS["conditions"](results_of(folder, entries=entries))


def test_an_option_redraws_and_reruns_nothing(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    stored = stamps(tmp_path, "results/*/store/**/*")
    edit(tmp_path / "config.yaml", "title: Base", "title: Plain")
    edit(tmp_path / "config.yaml", "by: [snr, seconds]", "by: snr, table: {decimals: 4, label: t}")
    targets = [f"results/builtin/small/{name}" for name in ("table.tex", "demo.html")]
    bss_run(tmp_path, *targets, "--config", "experiments=[small]")
    assert r"\label{t}" in (tmp_path / targets[0]).read_text()
    assert stamps(tmp_path, "results/*/store/**/*") == stored
    with opened_page(tmp_path / targets[1]) as page:
        assert page.locator(".who b").all_inner_texts()[:3] == [
            "Mixture",
            "Reference",
            "Plain (oracle)",
        ]
        assert not page.locator("table").count()
    edit(tmp_path / "config.yaml", "by: snr", "by: rt6")
    assert "did you mean 'rt60'" in bss_run(tmp_path, ok=False)


def test_the_page_plays_sorts_and_downloads(folder):
    with opened_page(folder / "results/builtin/report.html") as page:
        scene = page.locator(".scene").first
        assert scene.locator(".row").count() == 2 + 30
        assert scene.get_by_label("Reference: male1").count() == 1
        assert page.locator("audio:not([aria-label]), img:not([alt])").count() == 0
        first, second = (scene.locator("audio").nth(n).element_handle() for n in (0, 5))
        first.evaluate("audio => { audio.playbackRate = 0.1; return audio.play() }")
        first.evaluate("audio => { audio.currentTime = 1.2 }")
        second.evaluate("audio => { audio.playbackRate = 0.1; return audio.play() }")
        assert first.evaluate("audio => audio.paused")
        assert second.evaluate("audio => audio.currentTime") >= 1.2

        table = page.locator("table").first
        table.get_by_role("button", name="All scenes (dB)").focus()
        page.keyboard.press("Enter")
        column = [float(text) for text in table.locator("td:nth-child(2)").all_inner_texts()]
        assert len(column) == 31
        assert column == sorted(column, reverse=True)
        names = table.locator("tbody th").all_inner_texts()
        assert names[0].replace(" ", "") == "Mine,γ=6.0(oracle)"
        assert f"{AWKWARD} (oracle)" in names

        for link, file in {
            "CSV": "table.csv",
            "LaTeX": "table.tex",
            "PDF": "differences.pdf",
        }.items():
            with page.expect_download() as download:
                page.locator("a[download]", has_text=link).first.click()
            expected = folder / "results/builtin/many" / file
            assert Path(download.value.path()).read_bytes() == expected.read_bytes()
        assert "it broke" in page.locator("main").inner_text()
        worst = page.locator(".worst", has_text="γ").first
        assert "gain=1.0" in worst.text_content()
        command = shlex.split(worst.locator("code").text_content())
    assert "the same as the stored run" in cli(*command[1:], cwd=folder)


def test_the_page_suits_a_phone_in_the_dark(folder):
    phone = {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}
    with opened_page(folder / "results/builtin/report.html", **phone) as page:
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        colours = page.evaluate(
            "(s => [s.backgroundColor, s.color])(getComputedStyle(document.body))"
        )
        paper, ink = (int(colour[4:].split(",")[0]) for colour in colours)
        assert paper < 50 < 200 < ink
        for region in page.locator(".scroll").all():
            region.evaluate("region => region.scrollLeft = 9999")
            assert region.locator("tbody th").first.bounding_box()["x"] >= 0
