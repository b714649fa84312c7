"""What a result was computed with."""

import platform
import subprocess
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

LIBRARIES = ("bss-methods", "numpy", "scipy", "numba", "pyroomacoustics", "soxr", "soundfile")
LIBRARIES_OF_REPORTS = ("mir_eval", "pandas", "matplotlib", "snakemake")


@cache
def version_of(distribution: str) -> str:
    try:
        return version(distribution)
    except PackageNotFoundError:
        return "not installed"


def commit_of(folder: Path) -> str | None:
    """With `-dirty` if tracked files have changed; none outside a git checkout."""
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        answer = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    except OSError:
        return None
    return answer.stdout.strip() or None


def environment() -> dict[str, object]:
    checkout = Path(__file__).parents[2]
    return {
        "commit": commit_of(checkout) if (checkout / ".git").exists() else None,
        "study_commit": commit_of(Path.cwd()),
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        "versions": {name: version_of(name) for name in LIBRARIES + LIBRARIES_OF_REPORTS},
    }
