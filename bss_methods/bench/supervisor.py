"""The job that performs a batch of runs, and the job that reports failed ones."""

from pathlib import Path

from bss_methods.bench.isolation import Lost, isolated
from bss_methods.bench.store import Record, Store, check_unchanged
from bss_methods.errors import BSSError

SHOWN_FAILURES = 10


def separate(spec: Record, store: Store) -> None:
    runs, log = spec["items"], store.results / "logs" / f"{Path(spec['marker']).stem}.log"
    results = isolated("bss_methods.bench.runner:score_run", runs, store, spec["timeout"], log)
    new_worker = True
    for run, record in zip(runs, results, strict=True):
        if new_worker:
            check_unchanged(spec["watched"])
        new_worker = isinstance(record, Lost)
        if isinstance(record, Lost):
            from bss_methods.bench.runner import scene_facts  # slow to import

            limit = {"timeout": spec["timeout"]} if record.timed_out else {}
            record = {"status": record.cause, **limit, **scene_facts(run, store)}
        facts = {name: run[name] for name in ("method", "scene", "seed", "rng_seed", "settings")}
        store.save_run(
            run["key"], record | facts | {"log": log, "environment": spec["environment"]}
        )


def check_status(spec: Record, store: Store) -> None:
    """Fail if any run did, now that the tables are written."""
    runs = {run["key"]: run for experiment in spec["experiments"] for run in experiment["runs"]}
    failed = [
        (run, store.load_run(key)) for key, run in runs.items() if not store.run(key).exists()
    ]
    if failed:
        lines = [
            f"  {run['method']} on {run['scene']}, seed {run['seed']}: {record['status']}"
            for run, record in failed[:SHOWN_FAILURES]
        ]
        raise BSSError(
            f"{len(failed)} of {len(runs)} runs failed. The tables are written and count them.\n"
            + "\n".join(lines)
            + f"\nTracebacks are in {failed[0][1]['log']}. Mend the method, raise `timeout`, "
            "or add `--config retry_failed=true`."
        )
