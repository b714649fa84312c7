"""Files that are either whole or absent, whatever happens while they are written."""

import hashlib
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bss_methods.errors import BSSError

# With more to choose from, a lone accent in Windows-1252 is often taken for another script.
ENCODINGS = "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be cp1252 cp932 gb18030".split()  # noqa: SIM905


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Give a temporary path, which becomes `path` if the block succeeds."""
    partial = path.with_name(f".partial-{secrets.token_hex(6)}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise BSSError(f"cannot write {path}: {error.strerror or error}") from error


def write_bytes(path: Path, content: bytes) -> None:
    with whole_file(path) as partial:
        partial.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise BSSError(f"cannot read {path}: {error.strerror}") from error


def read_text(path: Path) -> str:
    """Text as editors and spreadsheets save it, in one of `ENCODINGS`."""
    import chardet

    content = read_bytes(path)
    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=ENCODINGS)
    try:
        return content.decode(found["encoding"] or "").replace("\N{NO-BREAK SPACE}", " ")
    except LookupError, UnicodeError:
        raise BSSError(f"{path} is not text; save it as UTF-8") from None


def file_stem(name: str) -> str:
    """A name with the characters that some file system forbids replaced."""
    return re.sub(r'[\x00-\x1f/\\:*?"<>|]|^\.', "_", name)
