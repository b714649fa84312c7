"""The job that has mir_eval re-score each method's typical and worst run."""

from collections.abc import Iterator
from itertools import chain, groupby

import numpy as np

from bss_methods.bench.isolation import Lost, isolated
from bss_methods.bench.store import Record, Store, read_json, write_json
from bss_methods.errors import BSSError

TOLERANCE_DB = 0.01


def chosen_runs(experiment: Record, store: Store) -> Iterator[tuple[str, Record]]:
    """The median and the worst successful run of each method, with a grid counting as one."""
    families: dict[str, list[tuple[float, Record]]] = {}
    for run in experiment["runs"]:
        if (record := store.load_run(run["key"]))["status"] == "ok":
            gain = np.mean(record["sdr"]) - np.mean(record["unprocessed"]["sdr"])
            families.setdefault(run["family"], []).append((gain, run))
    for runs in families.values():
        runs.sort(key=lambda scored: scored[0])
        yield "typical", runs[len(runs) // 2][1]
        if len(runs) > 1:
            yield "worst", runs[0][1]


def _plugin(run: Record) -> str:
    """The file of a user's method; empty for any other."""
    return str(run.get("use", "")).rpartition(":")[0]


def check_examples(spec: Record, store: Store) -> None:
    (experiment,) = spec["experiments"]
    runs = [run for _, run in chosen_runs(experiment, store)]
    pending = [run for run in runs if not store.example(run["key"]).exists()]
    pending.sort(key=lambda run: (_plugin(run), run["scene"]))
    task, log = "bss_methods.bench.examples:make_example", store.results / "logs" / "referee.log"
    examples = chain.from_iterable(  # plug-ins may have helpers of the same name
        isolated(task, list(together), store, spec["timeout"] + 300, log)
        for _, together in groupby(pending, _plugin)
    )
    for run, example in zip(pending, examples, strict=True):
        example = {"status": example.cause} if isinstance(example, Lost) else example
        if example["status"] != "ok" and not _plugin(run):
            raise BSSError(f"cannot repeat {run['method']} on {run['scene']}: {example['status']}")
        write_json(store.example(run["key"]), example)
    for run in runs:
        example, where = read_json(store.example(run["key"])), f"{run['method']} on {run['scene']}"
        if example["status"] != "ok":
            continue  # the report says that this plug-in could not be repeated
        if (gap := example["gap"]) > TOLERANCE_DB:
            raise BSSError(f"our scores and mir_eval's differ by {gap:.3f} dB for {where}")
        gap = np.abs(np.subtract(example["sdr"], store.load_run(run["key"])["sdr"])).max()
        if gap > 0.5 and not _plugin(run):
            raise BSSError(f"{where} is {gap:.2f} dB from its stored score; rerun with --forceall")
