"""Writes report.html and demo.html, single files that need no network."""

import base64
import io
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from ruamel.yaml import YAML

from bss_methods.files import write_text
from bss_methods.report import summary
from bss_methods.report.formats import Table
from bss_methods.report.listening import Listening, replay_command
from bss_methods.report.papers import CITATIONS
from bss_methods.report.provenance import Provenance
from bss_methods.report.published import LABEL, Published
from bss_methods.report.results import Results
from bss_methods.report.stages import reported_results
from bss_methods.report.tables import make_table
from bss_methods.report.text import to_plain
from bss_methods.report.verdicts import verdict_table
from bss_methods.runs.cross_check import CrossCheck
from bss_methods.runs.specs import Values, inputs_of
from bss_methods.study.specs import ReportPlan

MEDIA_BYTES = 30_000_000  # of sounds and spectrograms, shared among the experiments
MOST_LISTED = 200  # failed runs, and input files
CAPTIONS = {
    "readings": "Each variant's gain over ILRMA, under each reading of the paper.",
    "conditions": "Means under each condition, with 95% intervals over scenes.",
    "differences": "Differences from the baseline on the same scenes, with 95% intervals. "
    "A method beyond the axis is given in figures.",
    "convergence": "Mean SDR improvement by iteration and by time.",
    "fig2": "Every iteration on one scene, as the mean over seeds. Panels (b) to (d) show the "
    "ILRMA variants and your own methods; (b) only those within 2 dB of the baseline.",
    "sensitivity": "Sensitivity to each setting, with the others at their best.",
    "spread": "Each run, scene by scene. With more than 40 scenes, the hardest.",
    "quality_time": "Quality, and the median time of a run.",
}


@dataclass(frozen=True)
class Picture:
    stem: str
    caption: str
    png: bytes
    pdf: bytes


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    done: str
    outcome: str
    tables: dict[str, Table]
    failures: list[tuple[str, str, str]]  # the run, the cause, and the command that repeats it
    n_failed: int
    pictures: list[Picture]
    listening: Listening


def _data_url(content: str | bytes, kind: str) -> str:
    encoded = base64.b64encode(content.encode() if isinstance(content, str) else content)
    return f"data:{kind};base64,{encoded.decode()}"


def _rendered(template: str, **values: object) -> str:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    options = {"trim_blocks": True, "lstrip_blocks": True}
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, **options)  # type: ignore[arg-type]
    environment.filters |= {"data_url": _data_url, "plain": to_plain}
    return environment.get_template(template).render(date=date.today().isoformat(), **values)


def _listening(results: Results, budget: float) -> Listening:
    folder = results.plan.results / results.plan.name
    return Listening(results, CrossCheck.load(folder / "cross_check.json").cases, budget)


def _pictures(results: Results) -> list[Picture]:
    folder = results.plan.results / results.plan.name
    captions = {name: CAPTIONS[name] for name in results.plan.figures}
    for name, stem in results.logged_stems.items():
        captions[f"logged/{stem}"] = f"The logged value {name}, as the mean over runs."
    return [
        Picture(
            Path(path).name,
            caption,
            *((folder / f"{path}.{f}").read_bytes() for f in ("png", "pdf")),
        )
        for path, caption in captions.items()
    ]


def _section(results: Results, budget: float) -> Section:
    plan = results.plan
    failed = [(run, record) for run, record in results.records if record.failed]
    return Section(
        plan.name,
        plan.title,
        summary.what_was_done(results),
        summary.what_came_out(results),
        {name: make_table(results, name) for name in ["table", "statistics", *plan.extra_tables]},
        [
            (run.label, record.status, replay_command(results, run))
            for run, record in failed[:MOST_LISTED]
        ],
        len(failed),
        _pictures(results),
        _listening(results, budget),
    )


def _verdicts(experiments: list[Results]) -> list[Table]:
    """This run's own on the real recordings, and the stored ones otherwise."""
    tables = [verdict_table([each for each in experiments if each.plan.is_on_real_recordings])]
    for results in experiments:
        published, title = Published.beside(results), f"{results.plan.title}: {LABEL}, not this run"
        if published and (stored := published.table("verdicts", title)):
            tables.append(stored)
    return [table for table in tables if len(table.frame)]


def _as_yaml(config: Values) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.representer.sort_base_mapping_type_on_output = False
    yaml.width = 100
    yaml.dump(config, text)
    return text.getvalue()


def write_page(manifest: Path, output: Path) -> None:
    """The stage `report`."""
    report = ReportPlan.load(manifest)
    experiments = reported_results(report)
    scenes = [scene for results in experiments for scene in results.plan.scenes]
    sections = [_section(each, MEDIA_BYTES / len(experiments)) for each in experiments]
    verdicts = _verdicts(experiments)
    tables = [*verdicts, *(table for section in sections for table in section.tables.values())]
    prose = [text for section in sections for text in (section.done, section.outcome)]
    inputs = sorted({(path.name, sha) for path, sha in inputs_of(scenes).items()})
    provenance = Provenance.load(report.results / report.experiments[0] / "provenance.json")
    html = _rendered(
        "report.jinja",
        corpus=report.corpus,
        synthetic=any(results.is_synthetic for results in experiments),
        papers=list(dict.fromkeys(CITATIONS[e.plan.paper] for e in experiments if e.plan.paper)),
        blocked=report.blocked,
        sections=sections,
        verdicts=verdicts,
        terms=summary.terms_in(" ".join([*prose, *(table.markdown() for table in tables)])),
        environment=provenance.environment,
        inputs=inputs[:MOST_LISTED],
        n_inputs=len(inputs),
        config=_as_yaml(report.config),
    )
    write_text(output, html)


def write_demo(runs_file: Path, output: Path) -> None:
    """The stage `demo`."""
    results = Results.load(runs_file)
    html = _rendered(
        "demo.jinja",
        title=results.plan.title,
        corpus=results.plan.corpus,
        done=summary.what_was_done(results),
        is_chosen=bool(results.plan.listen),
        listening=_listening(results, MEDIA_BYTES),
        sdr=summary.GLOSSARY["SDR"],
    )
    write_text(output, html)
