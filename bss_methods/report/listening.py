"""The audio of the report and the demo page: by scene, and each method's worst run."""

from dataclasses import dataclass, field

import numpy as np

from bss_methods.report.results import Results, group_title
from bss_methods.runs.cross_check import Case
from bss_methods.runs.records import OK, Clip
from bss_methods.runs.specs import RunSpec
from bss_methods.shell import command_line


@dataclass(frozen=True)
class Player:
    label: str
    clip: Clip


@dataclass
class Row:
    """The mixture, the references, or one run's estimates."""

    title: str
    players: list[Player] = field(default_factory=list)
    remark: str = ""


@dataclass
class Heard:
    """One scene. Its players share their position."""

    title: str
    seconds: float = 0
    rows: list[Row] = field(default_factory=list)


@dataclass(frozen=True)
class Worst:
    title: str
    run: RunSpec
    improvement: float
    settings: str
    command: str
    heard: Heard


def replay_command(results: Results, run: RunSpec) -> str:
    names = [results.plan.name, run.entry, run.scene]
    options = ["--seed", str(run.seed), "--corpus", results.plan.corpus, "-o", "replay"]
    if any(name.startswith("-") for name in names):
        return command_line(["bss", "replay", *options, "--", *names])
    return command_line(["bss", "replay", *names, *options])


class Listening:
    """Scenes come first, then worst runs, for as long as `budget` bytes of media last."""

    def __init__(self, results: Results, cases: list[Case], budget: float):
        self._results, self._budget = results, budget
        heard: dict[str, Heard] = {}
        for case in [case for case in cases if case.kind == "typical"]:
            scene = results.scenes[case.run.scene]
            title = (
                scene.name if scene.group == "all" else f"{group_title(scene.group)}: {scene.name}"
            )
            self._add(heard.setdefault(scene.name, Heard(title)), case)
        self.scenes = list(heard.values())
        self.worst = [self._worst(case) for case in cases if case.kind == "worst"]
        self.largest_gap = max((case.example.gap or 0 for case in cases), default=None)

    def _add(self, heard: Heard, case: Case) -> None:
        example, names = case.example, self._results.scenes[case.run.scene].source_names
        title = self._results.plain_title(case.run.entry)
        if example.status != OK:
            return heard.rows.append(
                Row(title, remark=f"It could not be repeated: {example.status}")
            )
        mixture, *references = example.clips[: len(names) + 1]
        estimates = example.clips[len(names) + 1 :]
        needed = estimates if heard.seconds else example.clips
        self._budget -= sum(len(clip.sound) + len(clip.picture) for clip in needed)
        if self._budget < 0:
            return heard.rows.append(Row(title, remark="Left out, to keep this file small."))
        if not heard.seconds:
            heard.seconds = example.seconds
            heard.rows[:0] = [
                Row("Mixture", [Player("at the reference microphone", mixture)]),
                Row("Reference", list(map(Player, names, references, strict=True))),
            ]
        labels = [
            f"{name}, SDR {sdr:z.1f} dB" for name, sdr in zip(names, example.sdr, strict=True)
        ]
        row = Row(title, list(map(Player, labels, estimates, strict=True)))
        if not np.allclose(example.sdr, case.stored_sdr, atol=0.05):
            row.remark = "Repeated with the same seed, this run gave another result."
        heard.rows.append(row)

    def _worst(self, case: Case) -> Worst:
        results, run = self._results, case.run
        record = next(record for each, record in results.records if each.key == run.key)
        self._add(heard := Heard(run.scene), case)
        settings = ", ".join(f"{key}={value}" for key, value in record.settings.items())
        title, command = results.plain_title(run.entry), replay_command(results, run)
        return Worst(title, run, record.sdr_improvement, settings, command, heard)
