"""Judges the papers' claims against our intervals."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bss_methods.bench.formats import Table
from bss_methods.bench.papers import MITSUI, YATABE
from bss_methods.bench.results import Results
from bss_methods.bench.statistics import Interval, mean_interval

YES, NO, OPEN = "reproduced", "not reproduced", "inconclusive"
SMALL_DB, POSTER_DB, COST_MARGIN = 0.5, 0.3, 0.15
COMPARISONS = [
    ("ilrma_alt", "ilrma"),
    ("ilrma_sim", "ilrma"),
    ("ilrma_alt_sim", "ilrma"),
    ("ilrma", "iva"),
    ("ilrma", "ozerov_mnmf"),
]
RULES = (
    "A gain is reproduced if our interval is above 0 and reaches the paper's figure, and not "
    f"reproduced if it ends below that figure. A small effect is one within {SMALL_DB} dB. The "
    f"poster's runs are deterministic, so its gain must match within {POSTER_DB} dB on its own "
    f"recordings, and its cost within {COST_MARGIN}."
)
Claim = tuple[str, float, Interval, str]


def judge_gain(ours: Interval, claimed: float = 0.0) -> str:
    if ours.high < claimed:
        return NO
    return YES if ours.low > 0 else OPEN


def judge_small(ours: Interval) -> str:
    if ours.low > SMALL_DB or ours.high < -SMALL_DB:
        return NO
    return YES if ours.low >= -SMALL_DB and ours.high <= SMALL_DB else OPEN


def _mitsui_gains(results: Results) -> Iterator[Claim]:
    for group in [group for group in ("speech", "music") if group in results.groups]:
        scenes = results.by_scene(group)
        for better, worse in [*COMPARISONS, ("ilrma_l1", "ilrma")]:
            if better in scenes and worse in scenes:
                ours = mean_interval(scenes[better] - scenes[worse])
                claimed, is_small = (
                    MITSUI[better][group] - MITSUI[worse][group],
                    better == "ilrma_l1",
                )
                verb = "differs little from" if is_small else "beats"
                claim = f"{results.titles[better]} {verb} {results.titles[worse]} on {group} (dB)"
                yield (
                    claim,
                    claimed,
                    ours,
                    judge_small(ours) if is_small else judge_gain(ours, claimed),
                )


def _mitsui_curves(results: Results) -> Iterator[Claim]:
    """Fig. 2 shows one scene, so here the samples are that scene's seeds."""
    curves = results.curves[results.curves["scene"] == results.experiment["detail_scene"]]
    sdr = {
        method: points.pivot(index="iteration", columns="seed", values="sdr")
        for method, points in curves.groupby("method")
    }
    if "ilrma_alt" not in sdr or (half := len(sdr["ilrma_alt"]) // 2) < 1:
        return
    if "ilrma_sim" in sdr:
        ours = mean_interval((sdr["ilrma_alt"] - sdr["ilrma_sim"]).loc[:half].mean().dropna())
        yield "alt leads sim in the former half of Fig. 2 (mean dB)", np.nan, ours, judge_gain(ours)
    if "ilrma_alt_sim" in sdr:
        falls = {m: (-sdr[m].loc[half:].diff()).clip(lower=0).sum() for m in sdr}
        ours = mean_interval((falls["ilrma_alt"] - falls["ilrma_alt_sim"]).dropna())
        claim = "alt has a sawtooth in the latter half (sum of falls beyond alt+sim's, dB)"
        yield claim, np.nan, ours, judge_gain(ours)


def _yatabe(results: Results) -> Iterator[Claim]:
    if not set(YATABE) <= set(results.titles):
        return
    scenes, times = results.by_scene(), results.by_scene(metric="ms_per_iteration")
    gain = mean_interval(scenes["sparse_iva"] - scenes["pds_iva"])
    own_data = all(scene["recipe"]["room"] is None for scene in results.scenes.values())
    verdict = (YES if gain.mean > 3.3 - POSTER_DB else NO) if own_data else judge_gain(gain, 3.3)
    yield "Sparse IVA beats IVA (dB)", 3.3, gain, verdict
    cost = mean_interval(times["sparse_iva"] / times["pds_iva"])
    verdict = YES if abs(cost.mean - 1.2) <= COST_MARGIN else NO if cost.low > 1.2 else OPEN
    yield "Sparse IVA costs 1.2 times IVA (ratio)", 1.2, cost, verdict


def verdict_table(experiments: list[Results]) -> Table:
    judges = {"mitsui": [_mitsui_gains, _mitsui_curves], "yatabe": [_yatabe], None: []}
    rows = [
        [results.name, claim, claimed, ours.mean, ours.bounds(), verdict]
        for results in experiments
        for judge in judges[results.experiment["paper"]]
        for claim, claimed, ours, verdict in judge(results)
    ]
    frame = pd.DataFrame(rows, columns=["Experiment", "Claim", "Paper", "Ours", "95%", "Verdict"])
    synthetic = any(results.is_synthetic for results in experiments)
    rebuilt = any(s["reconstructed"] for results in experiments for s in results.scenes.values())
    notes = "Synthetic corpus: these verdicts are not about the papers' recordings. " * synthetic
    notes += "Mixture B is measured on reconstructed source images. " * rebuilt
    return Table("The papers' claims", frame, notes + RULES)
