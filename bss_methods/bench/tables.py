"""The tables of one experiment."""

import numpy as np
import pandas as pd

from bss_methods.bench.formats import Table
from bss_methods.bench.papers import MITSUI, YATABE, YATABE_COLUMNS
from bss_methods.bench.results import Results
from bss_methods.bench.statistics import holm, mean_interval, paired_p_value

GROUP_TITLES = {
    "speech": "Speech",
    "music": "Music",
    "mixture_a": "Mixture A",
    "mixture_b": "Mixture B",
}


def group_title(group: str | None) -> str:
    return "All scenes" if group is None else GROUP_TITLES.get(group, group)


def _groups_and_all(results: Results) -> list[str | None]:
    return [*results.groups, *[None] * (len(results.groups) > 1)]


def _improvements(results: Results) -> pd.DataFrame:
    ranked, methods = results.experiment["ranked"], list(results.titles)
    frame = pd.DataFrame({"Method": results.titles})
    for group in _groups_and_all(results) if ranked else results.groups:
        name, scenes = group_title(group), results.by_scene(group)
        intervals = [mean_interval(scenes[method]) for method in methods]
        frame[f"{name} (dB)"] = [interval.mean for interval in intervals]
        frame[f"{name} 95%"] = [interval.bounds() for interval in intervals]
        if results.experiment["paper"] == "mitsui":
            frame[f"{name}, paper"] = [MITSUI.get(m, {}).get(str(group), np.nan) for m in methods]
    by_method = results.runs.groupby("method")
    if not results.experiment["paper"]:
        frame["SI-SDR improvement (dB)"] = by_method["si_sdr_improvement"].mean()
        frame["Seconds"] = by_method["seconds"].median()
    frame["Failures"] = by_method["failed"].sum()
    order = results.by_scene().mean().sort_values(ascending=False, kind="stable").index
    return frame.loc[order] if ranked else frame


def _poster(results: Results) -> pd.DataFrame:
    ours = pd.DataFrame(
        {
            column: results.in_group(None if column[0] == "all" else column[0])
            .groupby("method")[column[1]]
            .mean()
            for column in YATABE_COLUMNS
        }
    ).reindex(list(results.titles))
    paper = pd.DataFrame(YATABE).T
    rows = []
    for method, title in results.titles.items():
        rows.append([title, "ours", *ours.loc[method]])
        if method in YATABE:
            rows.append([title, "paper", *paper.loc[method]])
    if set(YATABE) <= set(results.titles):
        for title, compare in ("Difference", np.subtract), ("Ratio", np.divide):
            for origin, frame in ("ours", ours), ("paper", paper):
                rows.append(
                    [title, origin, *compare(frame.loc["sparse_iva"], frame.loc["pds_iva"])]
                )
    names = [f"{group[-1].upper()}: {metric.upper()}" for group, metric in YATABE_COLUMNS[:-1]]
    return pd.DataFrame(rows, columns=["Method", "From", *names, "ms / iteration"])


def main_table(results: Results) -> Table:
    title = results.experiment["title"]
    if results.experiment["paper"] == "yatabe":
        return Table(f"{title}: mixtures A and B, in dB", _poster(results), results.notes())
    return Table(f"{title}: mean SDR improvement", _improvements(results), results.notes())


def statistics_table(results: Results) -> Table:
    baseline, rows = results.experiment["baseline"], []
    for group in _groups_and_all(results):
        scenes, runs = results.by_scene(group), results.in_group(group).groupby("method")
        differences = scenes.sub(scenes[baseline], axis=0).drop(columns=baseline)
        p_values = holm([paired_p_value(differences[method]) for method in differences])
        corrected = dict(zip(differences, p_values, strict=True))
        for method, title in results.titles.items():
            own, level = runs.get_group(method), mean_interval(scenes[method])
            gain = mean_interval(differences[method]) if method != baseline else None
            rows.append(
                {
                    "Group": group_title(group),
                    "Method": title,
                    "Mean": level.mean,
                    "Mean 95%": level.bounds(),
                    "Median": own["sdr_improvement"].median(),
                    "Worst": own["sdr_improvement"].min(),
                    "Difference": gain.mean if gain else np.nan,
                    "Difference 95%": gain.bounds() if gain else "",
                    "p (Holm)": corrected.get(method, np.nan),
                    "Scenes": len(scenes),
                    "Runs": len(own),
                    "Failures": own["failed"].sum(),
                }
            )
    notes = (
        f"Differences are from {results.titles[baseline]}, paired by scene; p is from a t-test, "
        "corrected within each group. Median and worst are over runs. "
    )
    title = f"{results.experiment['title']}: statistics of the SDR improvement, in dB"
    return Table(title, pd.DataFrame(rows), notes + results.notes())


def best_settings(results: Results) -> Table | None:
    """The best point of each grid, for each group."""
    gridded = [method for method in results.experiment["methods"] if method["point"]]
    rows = []
    for family in dict.fromkeys(method["family"] for method in gridded):
        points = {m["name"]: m["point"] for m in gridded if m["family"] == family}
        for group in _groups_and_all(results):
            means = results.by_scene(group)[list(points)].mean()
            best = ", ".join(f"{key}: {value}" for key, value in points[means.idxmax()].items())
            rows.append([family, group_title(group), best, means.max(), means.min(), len(points)])
    columns = ["Method", "Group", "Best settings", "Best (dB)", "Worst (dB)", "Points"]
    title = f"{results.experiment['title']}: best point of each grid"
    return Table(title, pd.DataFrame(rows, columns=columns), results.notes()) if rows else None
