"""Finished work, in files named after a digest of all that went into them."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bss_methods.errors import BSSError
from bss_methods.files import sha256, write_text

FORMAT = 1
Record = dict[str, Any]


def write_json(path: Path, values: Record) -> None:
    write_text(path, json.dumps({"format": FORMAT, **values}, default=str, ensure_ascii=False))


def read_json(path: Path) -> Record:
    try:
        values: Record = json.loads(path.read_bytes())
    except ValueError:
        raise BSSError(f"{path} is damaged; delete it and run again") from None
    if values.get("format") != FORMAT:
        raise BSSError(f"{path} has format {values.get('format')}; this version reads {FORMAT}")
    return values


def inputs_of(scenes: Iterable[Record]) -> dict[str, str]:
    """The SHA-256 of every file that these scenes are made from."""
    return {path: sha for scene in scenes for path, sha in scene["inputs"].items()}


def check_unchanged(planned: dict[str, str]) -> None:
    """A file edited since planning would put its result under the old file's key."""
    for path, content in planned.items():
        if not Path(path).exists() or sha256(Path(path)) != content:
            raise BSSError(f"{path} changed while the workflow ran; run it again")


@dataclass(frozen=True)
class Store:
    results: Path  # results/<corpus>

    def scene(self, key: str) -> Path:
        return self.results / "store/scenes" / f"{key}.npz"

    def run(self, key: str) -> Path:
        return self.results / "store/runs" / f"{key}.json"

    def failure(self, key: str) -> Path:
        return self.results / "store/failures" / f"{key}.json"

    def example(self, key: str) -> Path:
        return self.results / "store/examples" / f"{key}.json"

    def stamp(self, target: str) -> Path:
        """Holds the key of the job that last made a target whose file names are fixed."""
        return self.results / "store/stamps" / target

    def save_run(self, key: str, record: Record) -> None:
        paths = [self.run(key), self.failure(key)]
        kept, outdated = paths if record["status"] == "ok" else paths[::-1]
        write_json(kept, record)
        outdated.unlink(missing_ok=True)

    def load_run(self, key: str) -> Record:
        return read_json(self.run(key) if self.run(key).exists() else self.failure(key))
