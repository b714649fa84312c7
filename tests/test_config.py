"""From a config file to a plan."""

import json

import pytest

from bss_methods import BSSError
from bss_methods.registry import MODULES
from bss_methods.study.experiment_plan import plan_experiment
from bss_methods.study.loading import load_study
from bss_methods.study.recordings import Recordings
from bss_methods.study.used_config import used_config
from tests.helpers import ROOT

CONFIG = """\
# café
seeds: 2
methods: [ilrma_sim]
angles: [[050, 130]]
define:
  methods:
    ilrma_sim:
      grid:
        weight:
          - 1e-3
"""


@pytest.fixture
def planned(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def plan(content="", name="table2"):
        (tmp_path / "config.yaml").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        scenes = Recordings(study := load_study(), download=False).scenes(name)
        return plan_experiment(study, name, scenes, lambda key: "launch", []).plan

    return plan


@pytest.mark.parametrize(
    "content",
    [
        CONFIG,
        CONFIG.replace("\n", "\r\n").encode("utf-8-sig"),
        CONFIG.encode("utf-16"),
        CONFIG.encode("cp1252"),
        CONFIG.replace("1e-3", "0,001").replace("seeds: 2", "seeds: '2'\n\n"),
    ],
)
def test_a_config_means_what_it_says(planned, content):
    experiment = planned(content)
    assert [entry.method for entry in experiment.entries] == ["ilrma_sim"]
    assert {run.settings["weight"] for run in experiment.runs} == {0.001}
    assert [scene.recipe.angles for scene in experiment.scenes] == [[50, 130]] * 3
    assert len(experiment.runs) == 6


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("seed: 3", "seed: unknown key; did you mean 'seeds'"),
        ("seeds: 0", "seeds: .* 1"),
        ("seeds: 1000000", "seeds: .* 1000"),
        ("seeds: 2\nseeds: 3", "duplicate key"),
        ("corpus: real", "corpus: .*'sisec'"),
        ("format: 2", "later version"),
        ("methods: [ilrma_altsim]", "did you mean 'ilrma_alt_sim'"),
        ("methods: []", "methods"),
        ("a: [", "not valid YAML"),
        ("define: {rooms: {e2a: {rt_60: 1}}}", "define.rooms.e2a.rt_60: .* 'rt60'"),
        ("define: {methods: {ilrma: {settings: {bases: 2}}}}", "ilrma: bases: .* 'n_bases'"),
        ("define: {methods: {ilrma: {by_group: {speach: {n_bases: 2}}}}}", "'speech'"),
        ("define: {methods: {ilmra: {settings: {n_bases: 2}}}}", "ilmra.* 'ilrma'"),
        ("define: {experiments: {table2: {baseline: ivaa}}}", "baseline.* 'iva'"),
        ("define: {experiments: {../x: {scenes: poster, methods: iva}}}", "names a folder"),
        (
            "define: {scenes: {table2: [{sources: [male1, male2], angles: [1]}]}}",
            "table2.0: angles has 1",
        ),
        ("define: {scenes: {table2: [{draw: 99999, clips: [a, b], angles: [1, 2]}]}}", "draw"),
        ("add_methods: [absent.py:f]", "no such Python file"),
    ],
)
def test_mistakes_name_the_key(planned, content, message):
    with pytest.raises(BSSError, match=message):
        planned(content)


def test_table2_has_the_papers_design(planned):
    runs = planned().runs
    assert len(runs) == 9 * 7 * 10
    assert {run.settings["start"] for run in runs} == {"random_whitened"}
    assert not any("exponent" in run.settings for run in runs)  # the default is the printed one
    assert len({(run.scene, run.seed, run.rng_seed) for run in runs}) == 90  # paired


def test_tuning_is_fair_and_apart_from_what_is_reported(planned):
    def clips(experiment):
        return {path for scene in experiment.scenes for path in scene.inputs}

    tuning = planned(name="tuning")
    families = [entry.method for entry in tuning.entries if entry.point]
    assert {families.count(family) for family in families} == {8}
    for reported in "yardstick", "unseen":
        developed = clips(tuning) | clips(planned(name="ablation"))
        assert not developed & clips(planned(name=reported))
    assert {scene.tuning_clips for scene in planned(name="wide").scenes} == {True, False}


@pytest.mark.parametrize("name", ["regression", "leaderboard"])
def test_every_method_is_covered(planned, name):
    assert set(MODULES) <= {entry.name for entry in planned(name=name).entries}


def test_a_users_setting_beats_the_tuned_ones(planned):
    runs = planned(
        "methods: ilrma_sim\ndefine: {methods: {ilrma_sim: {settings: {weight: 0.5}}}}"
    ).runs
    assert {run.settings["weight"] for run in runs} == {0.5}


def test_letter_case_does_not_split_a_group(planned, tmp_path):
    rows = "Speech,male1,male2,50,90\nspeech,male1,male3,50,90"
    (tmp_path / "list.csv").write_text(f"group,source1,source2,angle1,angle2\n{rows}")
    scenes = planned("define: {experiments: {table2: {scenes: list.csv}}}").scenes
    assert [scene.group for scene in scenes] == ["speech", "speech"]


def test_the_used_config_alone_gives_the_same_runs(planned):
    first = planned(CONFIG)
    assert "leaderboard" not in (text := json.dumps(first.config))
    assert planned(text).runs == first.runs


@pytest.mark.parametrize(("corpus", "rooms"), [("builtin", {"e2a"}), ("sisec", set())])
def test_the_used_config_has_no_simulation_of_a_room_that_was_measured(corpus, rooms):
    config = load_study([ROOT / "config.yaml"], {"corpus": corpus}).config
    assert set(used_config(config, ["table2"])["define"].get("rooms", {})) == rooms


def test_a_grid_on_a_scene_makes_every_combination(planned):
    entry = "{sources: [male1, male2], angles: [50, 90], grid: {rt60: [0.2, '0,25'], snr: [5, 10]}}"
    scenes = planned(f"define: {{scenes: {{table2: [{entry}]}}}}").scenes
    assert [(scene.recipe.room.rt60, scene.recipe.snr) for scene in scenes] == [
        (rt60, snr) for rt60 in (0.2, 0.25) for snr in (5, 10)
    ]
    assert scenes[2].name == "male1+male2_50_90_rt60=0.25_snr=5"


@pytest.mark.parametrize(("baseline", "expected"), [("ilrma", 200), ("unprocessed", 1000)])
def test_the_detail_scene_is_scored_as_far_as_its_figure_goes(baseline, expected):
    table2 = {"methods": ["ozerov_mnmf", baseline], "baseline": baseline}
    study = load_study(overrides={"seeds": 1, "define": {"experiments": {"table2": table2}}})
    scenes = Recordings(study, download=False).scenes("table2")
    plan = plan_experiment(study, "table2", scenes, lambda key: "", []).plan
    detailed = {r.scene: r.dense_until for r in plan.runs if r.dense_until and r.n_iter == 1000}
    assert detailed == {plan.detail_scene: expected}
