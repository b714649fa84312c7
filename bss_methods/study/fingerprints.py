"""Digests of code: whole files, followed through their imports.

Comments, docstrings and layout do not count. Anything else in a file does, used or not: a needless
rerun is cheap, and a stale score is not.
"""

import ast
import hashlib
import json
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path

from bss_methods.edits import watch
from bss_methods.files import sha256
from bss_methods.paths import PACKAGE
from bss_methods.plugins import is_installed

CALLS_BY_NAME = re.compile(r"\b(separate|learn_demixing|find_method)\b")  # reaches any method
IMPORT_CALL = re.compile(r"(?:import_module|__import__)\(\s*['\"]([\w.]+)['\"]")
BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")  # the fields that hold statements


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()[:20]


@cache
def file_digest(path: Path) -> str:
    watch([path])
    return sha256(path)


@dataclass(frozen=True)
class Import:
    module: str  # dotted, and it may end in a name that the module defines
    level: int = 0  # the leading dots of a relative import


@dataclass(frozen=True)
class SourceFile:
    digest: str
    imports: list[Import]
    calls_methods_by_name: bool = False


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for field in BLOCKS:
        for child in getattr(node, field, []):
            yield from _statements(child)


@cache
def _read(path: Path) -> SourceFile:
    watch([path])
    source = path.read_bytes()
    try:
        tree = ast.parse(source)
    except SyntaxError, ValueError:
        return SourceFile(file_digest(path), [])
    imports = [Import(name) for name in IMPORT_CALL.findall(source.decode("latin-1"))]
    for node in _statements(tree):
        if isinstance(node, ast.Import):
            imports += [Import(alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            prefix = f"{node.module}." if node.module else ""
            imports += [Import(prefix + alias.name, node.level) for alias in node.names]
        elif isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
    code = ast.unparse(tree)
    return SourceFile(digest(path.name, code), imports, bool(CALLS_BY_NAME.search(code)))


@cache
def _files_of(module: str, folders: tuple[str, ...], absolute: bool) -> list[Path]:
    """The files that importing a dotted name runs, found without running them."""
    files: list[Path] = []
    for depth, part in enumerate(module.split(".")):
        if part == "*":  # a package's `__all__` can name any of its modules
            return files + [file for folder in folders for file in Path(folder).glob("*.py")]
        specification = PathFinder.find_spec(part, folders)
        if absolute and not depth and not specification and part != "__main__":
            specification = find_spec(part)  # editable installs can bring their own finder
        if specification is None:
            break
        if specification.has_location and specification.origin:
            files.append(Path(specification.origin))
            is_package = specification.submodule_search_locations is not None
            folders = (str(files[-1].parent),) if is_package else ()
        else:  # a folder without __init__.py
            folders = tuple(str(Path(folder, part)) for folder in folders)
    return files


def _is_ours(path: Path) -> bool:
    return path.is_relative_to(PACKAGE)


@cache
def _imported_files(path: Path, search: tuple[str, ...]) -> set[Path]:
    source, files = _read(path), set[Path]()
    if _is_ours(path):
        # Our libraries count by their versions. Importing the package itself runs no method.
        own = [each.module for each in source.imports if each.module.startswith(PACKAGE.name)]
        files.update(*(_files_of(module, (str(PACKAGE.parent),), True) for module in own))
        return files - {PACKAGE / "__init__.py"}
    for each in source.imports:
        if each.level:
            files.update(_files_of(each.module, (str(path.parents[each.level - 1]),), False))
        elif each.module.partition(".")[0] not in sys.stdlib_module_names:
            files.update(_files_of(each.module, search, True))
    if source.calls_methods_by_name:
        files.update(PACKAGE.glob("methods/*.py"))
    return files


@cache
def code_files(path: Path) -> dict[Path, str]:
    """A file and all that it imports, each with its digest."""
    search = () if _is_ours(path) else (str(path.parent), str(PACKAGE.parent), *sys.path)
    pending, found = [path], dict[Path, str]()
    while pending:
        if (file := pending.pop()) in found:
            continue
        is_library = file != path and not _is_ours(file) and is_installed(str(file))
        if is_library or file.suffix.lower() != ".py":
            found[file] = f"{file.name} {watch([file])[file]}"  # changes with each upgrade
        else:
            found[file] = _read(file).digest
            pending += _imported_files(file, search)
    return found


def code_digest(path: Path) -> str:
    return digest(sorted(code_files(path).values()))
