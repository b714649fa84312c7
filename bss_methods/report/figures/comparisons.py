"""Figures of the final scores: by method, by condition, by scene, by time and by setting."""

from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bss_methods.metrics.extra import Column
from bss_methods.report.breakdown import Breakdown, is_number, key_title
from bss_methods.report.figures.canvas import (
    COLOURS,
    DASHES,
    MARKERS,
    MOST_CURVES,
    MOST_PANELS,
    Canvas,
    axis_label,
    line_inches,
    log_seconds,
    plotted_metrics,
    shown,
)
from bss_methods.report.results import Results, group_title
from bss_methods.report.statistics import Interval, mean_interval
from bss_methods.study.conditions import as_text
from bss_methods.study.specs import Entry

NEAR_DB, LEAST_REACH_DB = 1.5, 0.6
MOST_ROWS, MOST_TICKS, TALLEST_ROWS = 40, 8, 6.0
MOST_IN_LEGEND = 10


class Rows:
    """Labelled rows, each as high as its label needs. Their places are in inches from the top."""

    def __init__(self, labels: list[str], least_inches: float = 0):
        self._labels = labels
        lines = np.array([label.count("\n") + 1.25 for label in labels])
        self.heights = np.maximum(line_inches() * lines, least_inches)
        self.places, self.inches = self.heights.cumsum() - self.heights / 2, self.heights.sum()

    def name(self, axis: Axes) -> None:
        axis.set_yticks(self.places, self._labels)
        axis.set_ylim(self.inches, 0)
        axis.grid(False, axis="y")


def _method_rows(canvas: Canvas, entries: list[Entry]) -> Rows:
    return Rows([shown(entry.title, 0.48 * canvas.inches, entry.math) for entry in entries])


def _reach(gains: list[tuple[Entry, Interval]], metric: Column) -> tuple[float, float] | None:
    """In dB, a range for the close rivals and the user's methods, where half a decibel shows."""
    near = [gain for entry, gain in gains if entry.stands_out or abs(gain.mean) <= NEAR_DB]
    if metric.unit != "dB" or not near:
        return None
    lows = [np.fmin(gain.mean, np.fmax(gain.low, gain.mean - NEAR_DB)) for gain in near]
    highs = [np.fmax(gain.mean, np.fmin(gain.high, gain.mean + NEAR_DB)) for gain in near]
    return 1.1 * np.nanmin([-LEAST_REACH_DB, *lows]), 1.1 * np.nanmax([LEAST_REACH_DB, *highs])


def _difference_panel(
    canvas: Canvas, axis: Axes, gains: list[tuple[Entry, Interval]], metric: Column, rows: Rows
) -> None:
    if reach := _reach(gains, metric):
        axis.set_xlim(reach)
    for row, (entry, gain) in zip(rows.places, gains, strict=True):
        look = canvas.look(entry)
        if reach and (gain.mean < reach[0] or gain.mean > reach[1]):
            is_left = gain.mean < 0
            text = f"← {gain.mean:.1f}" if is_left else f"+{gain.mean:.1f} →"
            place = {"ha": "left" if is_left else "right", "va": "center", "color": look["color"]}
            axis.text(reach[not is_left], row, shown(text.replace("-", "−")), **place)
        else:
            axis.hlines(row, gain.low, gain.high, color=look["color"], lw=look.get("lw"))
            canvas.draw(axis, entry, [gain.mean], [row], ls="", ms=5)
    axis.axvline(0, color="0.3", lw=0.8)
    rows.name(axis)


def differences(results: Results) -> Figure:
    """From the baseline, paired by scene, with 95% intervals. A far method is given in figures."""
    baseline = results.entries[results.plan.baseline]
    panels = list(product(plotted_metrics(results), results.groups))[:MOST_PANELS]
    canvas = Canvas(
        results, "differences", is_wide=len(panels) > (1 if len(results.entries) > 12 else 2)
    )
    entries = [entry for entry in canvas.entries if entry != baseline]
    rows = _method_rows(canvas, entries)
    axes = canvas.panels(len(panels), 2, 4.5 * line_inches() + rows.inches, sharey=True)
    canvas.panel_inches *= 0.65
    for axis, (metric, group) in zip(axes, panels, strict=True):
        scenes = results.by_scene(group, metric.name)
        gains = [(e, mean_interval(scenes[e.name] - scenes[baseline.name])) for e in entries]
        _difference_panel(canvas, axis, gains, metric, rows)
        canvas.name_panel(axis, group_title(group) if len(results.groups) > 1 else "")
        unit = f" ({metric.unit})" if metric.unit else ""
        text = f"{metric.title.removesuffix(' improvement')} less {baseline.title}'s{unit}"
        axis.set_xlabel(shown(text, canvas.panel_inches, baseline.math))
    return canvas.figure


def _positions(axis: Axes, values: list[Any]) -> np.ndarray:
    """Numbers stand at their values, on a log scale if they span decades, and others in turn."""
    places = np.arange(len(values), dtype=float)
    if all(map(is_number, values)):
        places = np.array(values, float)
        if len(places) > 2 and 0 < 30 * places.min() <= places.max():
            places = np.log10(places)
    step = -(-len(values) // MOST_TICKS)
    labels = [shown(as_text(value), 2.4 / len(values[::step])) for value in values[::step]]
    axis.set_xticks(places[::step], labels)
    return places


def conditions(results: Results) -> Figure:
    """Means and 95% intervals against the first key in `by`. The second key gives panels."""
    split = Breakdown(results)
    blocks, rows = split.blocks[:MOST_PANELS], list(split.rows.values())
    rows = (
        sorted(rows, key=lambda row: not row.stands_out)[:MOST_CURVES]
        if len(rows) > MOST_CURVES
        else rows
    )
    canvas = Canvas(results, "conditions", is_wide=len(blocks) > 1)
    panels = list(product(plotted_metrics(results), blocks))
    across = min(4, len(blocks)) if len(blocks) > 1 else 2
    first_of_metric: dict[str, Axes] = {}
    for axis, (metric, block) in zip(canvas.panels(len(panels), across, 2.0), panels, strict=True):
        if (first := first_of_metric.setdefault(metric.name, axis)) is not axis:
            axis.sharey(first)
        places = _positions(axis, [part.value for part in split.columns])
        scenes = [split.by_scene(metric.name, part, block) for part in split.columns]
        nudge = 0.12 * np.diff(np.sort(places)).min(initial=np.ptp(places) or 1) / len(rows)
        for number, row in enumerate(rows):
            mean, low, high = np.transpose([mean_interval(each[row.name]) for each in scenes])
            x, look = places + nudge * (number - (len(rows) - 1) / 2), canvas.look(row, rows)
            canvas.draw(axis, row, x, mean, look=look)
            axis.vlines(x, low, high, color=look["color"], lw=0.7, alpha=0.7)
        if split.block_key:
            canvas.name_panel(axis, f"{key_title(split.block_key)}: {as_text(block.value)}")
        axis.set_xlabel(shown(key_title(split.key), canvas.panel_inches))
        if axis is first or not canvas.is_wide:
            axis.set_ylabel(axis_label(metric))
    canvas.legend()
    return canvas.figure


def quality_time(results: Results) -> Figure:
    """One against the other. Across a page, many methods get a row each, with the best first."""
    are_many, metric = len(results.entries) > MOST_IN_LEGEND, plotted_metrics(results)[0]
    canvas = Canvas(results, "quality_time", is_wide=are_many)
    seconds = results.runs.groupby("method")["seconds"].median()
    quality = results.by_scene(metric=metric.name).mean()
    if not (are_many and canvas.is_wide):
        (axis,) = canvas.panels(1, 1, 3.2 if canvas.is_wide else 2.3)
        for entry in canvas.entries:
            canvas.draw(axis, entry, [seconds[entry.name]], [quality[entry.name]], ls="", ms=5)
        axis.set_ylabel(axis_label(metric))
        log_seconds(axis)
        canvas.legend()
        return canvas.figure

    ranks = quality.rank(ascending=not metric.higher_is_better, na_option="bottom")
    entries = sorted(canvas.entries, key=lambda entry: ranks[entry.name])
    rows = _method_rows(canvas, entries)
    axes = canvas.panels(2, 2, 4.5 * line_inches() + rows.inches, sharey=True)
    for axis, values in zip(axes, (quality, seconds), strict=True):
        for row, entry in zip(rows.places, entries, strict=True):
            canvas.draw(axis, entry, [values[entry.name]], [row], ls="", ms=5)
        rows.name(axis)
        axis.grid(True, axis="y")
    axes[0].set_xlabel(axis_label(metric))
    log_seconds(axes[1])
    return canvas.figure


def spread(results: Results) -> Figure:
    """Each run as a dot, for each scene. With many scenes, the hardest ones."""
    canvas = Canvas(results, "spread", is_wide=True)
    entries, metric = canvas.entries, plotted_metrics(results)[0]
    hardest = results.by_scene().mean(axis=1).nsmallest(MOST_ROWS)
    scenes = [name for name in results.scenes if name in hardest]
    least = min(0.5, 0.1 + 0.03 * len(entries), TALLEST_ROWS / len(scenes))
    rows = Rows([shown(name, 0.45 * canvas.inches) for name in scenes], least)
    (axis,), place_of = (
        canvas.panels(1, 1, 0.6 + rows.inches),
        dict(zip(scenes, rows.places, strict=True)),
    )
    of_method = results.runs[results.runs["scene"].isin(scenes)].groupby("method")
    for number, entry in enumerate(entries):
        runs, share = of_method.get_group(entry.name), (number + 0.5) / len(entries) - 0.5
        places = runs["scene"].map(place_of) + 0.7 * least * share
        canvas.draw(axis, entry, runs[metric.name], places, ls="", alpha=0.8, markevery=None)
    for place, height in zip(rows.places[::2], rows.heights[::2], strict=True):
        axis.axhspan(place - height / 2, place + height / 2, color="0.5", alpha=0.1, lw=0, zorder=0)
    rows.name(axis)
    axis.set_xlabel(axis_label(metric, 0.55 * canvas.inches))
    canvas.legend()
    return canvas.figure


def sensitivity(results: Results) -> Figure:
    """For each parameter of each grid, the mean with the other parameters at their best."""
    entries = results.plan.entries
    panels = list(dict.fromkeys((entry.method, key) for entry in entries for key in entry.point))
    canvas = Canvas(results, "sensitivity", is_wide=len(panels) > 1)
    metric, groups = plotted_metrics(results)[0], results.groups[:MOST_PANELS]
    means = {group: results.by_scene(group, metric.name).mean() for group in groups}
    marks = {}
    for axis, (method, key) in zip(canvas.panels(len(panels), 3, 2.0), panels, strict=True):
        own = [entry for entry in entries if entry.method == method]
        texts = {entry.name: as_text(entry.point[key]) for entry in own}
        values = {as_text(entry.point[key]): entry.point[key] for entry in own}
        places = _positions(axis, list(values.values()))
        for number, (group, mean) in enumerate(means.items()):
            by_value = mean[list(texts)].groupby(texts, sort=False)
            best = by_value.max() if metric.higher_is_better else by_value.min()
            colour = canvas.look(own[0])["color"] if len(groups) == 1 else COLOURS[(5 + number) % 7]
            look: dict[str, Any] = {
                "ls": DASHES[(2 + number) % len(DASHES)],
                "marker": MARKERS[(4 + number) % 11],
            }
            order = np.argsort(places)
            (marks[shown(group_title(group), 2.5)],) = axis.plot(
                places[order], best.iloc[order], color=colour, **look
            )
        canvas.name_panel(axis, method if len({name for name, _ in panels}) > 1 else "")
        axis.set(xlabel=shown(key, canvas.panel_inches), ylabel=axis_label(metric))
    if len(groups) > 1:
        canvas.legend(dict(marks))
    return canvas.figure
