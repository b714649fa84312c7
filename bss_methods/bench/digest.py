"""Fingerprints of code. Comments, docstrings and layout do not count."""

import ast
import hashlib
import json
import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from bss_methods.bench.launch import PACKAGE
from bss_methods.files import sha256

Import = tuple[Path, frozenset[str] | None]  # a file, and the names wanted from it if not all
CALLS_BY_NAME = re.compile(rb"\b(separate|learn_demixing|find_method)\b")  # any method of ours
file_digest = cache(sha256)


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:20]


@cache
def _statements(path: Path) -> list[ast.stmt]:
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError:
        return [ast.Expr(ast.Constant(file_digest(path)))]
    for node in ast.walk(tree):
        documented = ast.Module | ast.FunctionDef | ast.ClassDef
        if isinstance(node, documented) and ast.get_docstring(node) is not None:
            del node.body[0]
    return tree.body


def _used(statements: list[ast.stmt], names: frozenset[str]) -> list[ast.stmt]:
    """The definitions and imports that `names` need, in a module without side effects."""
    definitions: dict[str, ast.stmt] = {}
    for statement in statements:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            definitions[statement.name] = statement
        elif isinstance(statement, ast.ImportFrom):
            for alias in statement.names:
                single = ast.ImportFrom(statement.module, [alias], statement.level)
                definitions[alias.asname or alias.name] = single
        elif isinstance(statement, ast.Import):
            definitions |= {(a.asname or a.name).split(".")[0]: statement for a in statement.names}
        else:
            for node in ast.walk(statement):
                if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                    definitions[node.id] = statement
    found, pending = set(), set(names)
    while pending:
        if (name := pending.pop()) in definitions and name not in found:
            found.add(name)
            pending |= {n.id for n in ast.walk(definitions[name]) if isinstance(n, ast.Name)}
    return [definitions[name] for name in sorted(found)]


def _files_of(module: str, folders: list[str], absolute: bool) -> Iterator[Path]:
    """The files that importing a dotted name runs, found without running them."""
    for depth, part in enumerate(module.split(".")):
        specification = PathFinder.find_spec(part, folders)
        if absolute and not depth and not specification and part != "__main__":
            specification = find_spec(part)  # editable installs can bring their own finder
        if specification is None:
            return
        if specification.has_location and specification.origin:
            yield Path(specification.origin)
            is_package = specification.submodule_search_locations is not None
            folders = [str(Path(specification.origin).parent)] if is_package else []
        else:
            folders = [str(Path(folder, part)) for folder in folders]


def _imports(path: Path, statements: list[ast.stmt], search: list[str]) -> Iterator[Import]:
    for node in (node for statement in statements for node in ast.walk(statement)):
        modules, names, folders = [], None, search
        if isinstance(node, ast.Import):
            modules = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = frozenset(alias.name for alias in node.names)
            modules = [f"{node.module or ''}.{name}".lstrip(".") for name in names]
            folders = [str(path.parents[node.level - 1])] if node.level else search
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
            modules = [str(name.value) for name in node.args[:1] if isinstance(name, ast.Constant)]
        for module in modules:
            if folders is search and module.split(".")[0] in sys.stdlib_module_names:
                continue
            for file in _files_of(module, folders, folders is search):
                ours = PACKAGE in path.parents
                if not ours or (PACKAGE in file.parents and file.name != "__init__.py"):
                    yield file, None if file.stem in (names or ()) else names


@cache
def _summary(
    path: Path, names: frozenset[str] | None, search: tuple[str, ...]
) -> tuple[str, list[Import]]:
    statements = _used(_statements(path), names) if names else _statements(path)
    text = digest(path.name, [ast.unparse(statement) for statement in statements])
    return text, list(_imports(path, statements, list(search)))


@cache
def code_parts(path: Path, function: str | None = None) -> frozenset[tuple[Path, str]]:
    """A file and all that it imports. For one of our methods, only what `function` uses."""
    search = [str(path.parent)] * (PACKAGE not in path.parents) + [str(PACKAGE.parent), *sys.path]
    pending: list[Import] = [(path, frozenset([function]) if function else None)]
    seen, parts = set(), set()
    while pending:
        file, names = pending.pop()
        wanted = names if file.parent == PACKAGE / "methods" else None
        if (file, wanted) in seen:
            continue
        seen.add((file, wanted))
        installed = {"site-packages", "dist-packages"} & set(file.parts) and file != path
        if file.suffix != ".py" or (installed and PACKAGE not in file.parents):
            parts.add((file, f"{file.name} {file.stat().st_mtime_ns}"))  # changes with each upgrade
        else:
            text, imports = _summary(file, wanted, tuple(search))
            parts.add((file, text))
            pending += imports
            if PACKAGE not in file.parents and CALLS_BY_NAME.search(file.read_bytes()):
                pending += [(module, None) for module in PACKAGE.glob("methods/*.py")]
    return frozenset(parts)


@cache
def code_digest(path: Path, function: str | None = None) -> str:
    return digest(sorted(text for _, text in code_parts(path, function)))


def file_code_digest(path: Path) -> str:
    """Covers one file without its imports."""
    return _summary(path, None, ())[0]
