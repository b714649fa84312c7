"""The rows of an experiment: each method, once for each point of its grid."""

import faulthandler
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from bss_methods.bench.config import Experiment, MethodDefinition, Settings
from bss_methods.bench.digest import PACKAGE, code_digest, code_parts, digest, file_digest
from bss_methods.bench.study import Study
from bss_methods.contract import Method
from bss_methods.errors import BSSError
from bss_methods.files import file_stem
from bss_methods.limits import MAX_GRID_POINTS, check_limit
from bss_methods.registry import MODULES, find_method, plugin_location
from bss_methods.validation import check_known

IMPORT_SECONDS = 300


@dataclass(frozen=True)
class Contender:
    name: str
    title: str
    family: str  # the name without its grid point
    point: Settings
    definition: MethodDefinition
    method: Method | None = None  # none for a folder of estimates
    use: str = ""
    code: str = ""
    files: tuple[Path, ...] = ()  # the code and inputs that `code` covers

    def settings(self, experiment: Experiment, group: str, n_iter: int | None) -> Settings:
        """Every setting that differs from the default, validated."""
        if self.method is None:
            return {}
        values = self.definition.settings | self.definition.by_group.get(group, {})
        values |= experiment.settings
        values |= ({"n_iter": n_iter} if n_iter else {}) | self.point
        checked = self.method.settings(values, f"config: settings of {self.family}")
        changed = checked.model_dump(mode="json", exclude_defaults=True)
        return changed | {"n_iter": checked.n_iter}


def estimate_files(folder: Path, scene: str) -> list[Path]:
    """<scene>_source1.wav and so on, or one <scene>.wav with a channel for each source."""
    pattern = re.compile(re.escape(file_stem(scene)) + r"(?:_source(\d+))?\.\w+", re.IGNORECASE)
    matches = [(pattern.fullmatch(path.name), path) for path in folder.iterdir()]
    numbered = sorted((int(match[1] or 0), path) for match, path in matches if match)
    return [path for number, path in numbered if number] or [path for _, path in numbered]


def _load(study: Study, use: str) -> tuple[Method, str, tuple[Path, str | None]]:
    """A method, the name by which a job finds it, and where its code starts."""
    if location := plugin_location(use):
        path = study.locate_or_shipped(str(location[0]))
        use = f"{path}:{location[1]}"
        faulthandler.dump_traceback_later(min(IMPORT_SECONDS, 60 + study.config.timeout), exit=True)
        try:
            return find_method(use), use, (path, None)
        finally:
            faulthandler.cancel_dump_traceback_later()
    check_known("method", use, dict.fromkeys([*MODULES, *study.config.define.methods]))
    return find_method(use), use, (PACKAGE / "methods" / f"{MODULES[use]}.py", use)


def _input_files(path: Path) -> list[Path]:
    if not path.exists():
        raise BSSError(f"inputs: {path} does not exist")
    return sorted(file for file in [path, *path.rglob("*")] if file.is_file())


def _label(point: dict[str, Any]) -> str:
    return f" [{', '.join(f'{key}={value}' for key, value in point.items())}]" if point else ""


def contenders(study: Study, experiment: Experiment, name: str) -> Iterator[Contender]:
    definition = study.config.define.methods.get(name, MethodDefinition())
    if definition.estimates:
        if not (folder := study.locate(definition.estimates)).is_dir():
            raise BSSError(f"config: define.methods.{name}.estimates: no folder {folder}")
        yield Contender(name, definition.title or name, name, {}, definition, use=str(folder))
        return
    method, use, entry = _load(study, definition.use or name)
    inputs = [file for path in definition.inputs for file in _input_files(study.locate(path))]
    code = digest(code_digest(*entry), use.rpartition(":")[2], [*map(file_digest, inputs)])
    files = *inputs, *(file for file, _ in code_parts(*entry))
    is_variant = definition.use in MODULES and definition.use != name
    title = definition.title or (name if is_variant else method.title or name)
    title += " (oracle)" if method.oracle else ""
    grid = experiment.grids.get(name, definition.grid)
    check_limit(
        f"points in the grid of {name}", math.prod(map(len, grid.values())), MAX_GRID_POINTS
    )
    for values in product(*grid.values()):
        checked = method.settings(
            definition.settings | dict(zip(grid, values, strict=True)),
            f"config: settings of {name}",
        )
        point = {key: getattr(checked, key) for key in grid}
        label = _label(point)
        yield Contender(
            name + label, title + label, name, point, definition, method, use, code, files
        )
