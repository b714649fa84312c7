"""Downloads and unpacks an archive under `data_root`."""

import os
import re
import shutil
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

import pooch

from bss_methods.errors import BSSError
from bss_methods.scenes.sisec import Archive

MAX_MEMBER_BYTES = 200_000_000


def _members(path: Path) -> Iterator[tuple[str, int, IO[bytes]]]:
    """Regular files only, so that no link is ever made."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as zipped:
            for entry in zipped.infolist():
                if not entry.is_dir():
                    yield entry.filename, entry.file_size, zipped.open(entry)
    else:
        with tarfile.open(path) as tarred:
            for member in tarred:
                if member.isfile() and (content := tarred.extractfile(member)):
                    yield member.name, member.size, content


def _unpack(path: Path, pattern: str, folder: Path) -> None:
    for name, size, content in _members(path):
        inner = PurePosixPath(name.replace("\\", "/"))
        if inner.is_absolute() or ".." in inner.parts or ":" in name:
            raise ValueError(f"its member {name!r} points outside the folder")
        if re.search(pattern, str(inner), re.IGNORECASE):
            if size > MAX_MEMBER_BYTES:
                raise ValueError(f"its member {name!r} is far larger than any recording")
            (folder / inner).parent.mkdir(parents=True, exist_ok=True)
            with (folder / inner).open("wb") as file:
                shutil.copyfileobj(content, file)


def fetch(archive: Archive, data_root: Path, mirror: str | None = None) -> None:
    """Unpack the user's copy of the archive, or else a download. Existing files are kept."""
    copy, url = data_root / archive.name, f"{mirror}/{archive.name}" if mirror else archive.url
    origin = copy if copy.exists() else url
    print(f"Getting {origin}\nTerms: {archive.terms}", file=sys.stderr)
    try:
        data_root.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=data_root) as work:
            path, unpacked = (
                copy if copy.exists() else Path(work, archive.name),
                Path(work, "files"),
            )
            if not copy.exists():
                pooch.HTTPDownloader(progressbar=True, timeout=60)(url, path, None)
            _unpack(path, archive.members, unpacked)
            for file in [file for file in unpacked.rglob("*") if file.is_file()]:
                target = data_root / archive.name.partition(".")[0] / file.relative_to(unpacked)
                if not os.path.lexists(target):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    file.rename(target)
    except (
        OSError,
        ValueError,
        EOFError,
        zipfile.BadZipFile,
        tarfile.TarError,
        zlib.error,
    ) as error:
        cause = str(error).partition("\n")[0]
        raise BSSError(
            f"cannot use {origin}: {cause}\nPut a whole copy of {archive.url} at {copy}, "
            f"or unpack it anywhere under {data_root}, and run again."
        ) from error
