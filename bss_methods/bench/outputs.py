"""The job that writes results/<corpus>/<experiment>/."""

from bss_methods.bench import plots, tables
from bss_methods.bench.formats import write_csv
from bss_methods.bench.results import Results
from bss_methods.bench.store import Record, Store, inputs_of, write_json
from bss_methods.files import write_bytes


def write_experiment(spec: Record, store: Store) -> None:
    (experiment,) = spec["experiments"]
    results, folder = Results(experiment, store), store.results / experiment["name"]
    write_csv(folder / "scores.csv", results.scores)
    write_csv(folder / "curves.csv", results.curves)
    tables.main_table(results).write(folder, "table")
    tables.statistics_table(results).write(folder, "statistics")
    if best := tables.best_settings(results):
        best.write(folder, "best_settings")
    else:
        for form in "csv", "md", "tex":
            (folder / f"best_settings.{form}").unlink(missing_ok=True)
    for name, draw in plots.FIGURES.items():
        figure = draw(results)
        for form in "png", "pdf":
            if figure:
                write_bytes(folder / f"{name}.{form}", plots.render(figure, form))
            else:
                (folder / f"{name}.{form}").unlink(missing_ok=True)  # left by an earlier config
    inputs = inputs_of(experiment["scenes"])
    provenance = {"environment": spec["environment"], "config": spec["config"], "inputs": inputs}
    write_json(
        folder / "provenance.json", provenance | {"runs": [r["key"] for r in experiment["runs"]]}
    )
