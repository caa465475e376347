"""Users' files: written so that a crash leaves the old one or the new one, and read however they were saved."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from cluegym.envs.errors import InputError


@contextmanager
def atomic_file(path: str | Path) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` when the block ends without an error."""
    path = Path(path)
    if path.exists() and not path.is_file():  # a pipe or a device is written to, not replaced
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.urandom(4).hex()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: str | Path, content: bytes | str) -> None:
    with atomic_file(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def check_outputs(**paths: str | Path | None) -> None:
    """Refuses, before any work is done, output files that could not be written or that would replace one another."""
    seen: dict[Path, str] = {}
    for name, given in paths.items():
        if given is None:
            continue
        path = Path(given)
        try:
            existing = next(each for each in (path, *path.absolute().parents) if each.exists())
        except OSError as error:
            raise InputError(f"Cannot write the {name} file {path}: {error.strerror}.") from error
        if path.is_dir():
            raise InputError(f"Cannot write the {name} file {path}: that is a folder.")
        if (existing != path and not existing.is_dir()) or not os.access(existing, os.W_OK):
            raise InputError(f"Cannot write the {name} file {path}: {existing} is not a place that you can write to.")
        if seen.setdefault(path.resolve(), name) != name:
            raise InputError(f"The {seen[path.resolve()]} and the {name} file are both {path}. Give each its own.")


def decode_text(content: bytes) -> str:
    """A text file as editors save it: UTF-8 with or without a BOM, UTF-16 with one, or Windows-1252."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")
