"""Users' files: written so that a crash leaves the old one or the new one, and read however they were saved."""

import codecs
import errno
import os
import signal
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from cluegym.envs.errors import InputError, OutputError, brief
from cluegym.envs.system.file_kinds import KINDS, kind_of
from cluegym.envs.system.signals import handling

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_ENDING_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

_partials: dict[Path, int] = {}
"""The files being written, each with the id of its process, since a forked child inherits this."""


def user_path(path: str | os.PathLike[str]) -> Path:
    """A path as the user gave it, with `~` expanded as a shell would."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"A file is named by its path, not by {brief(path)}.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 - Path.expanduser raises on a name such as "~notes.json"


@contextmanager
def atomic_file(path: str | Path) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` when the block ends without an error."""
    path, is_in_block = user_path(path), False
    try:
        status = _status(path)
        is_stream = status is not None and not stat.S_ISREG(status.st_mode)  # a pipe or a device is not replaced
        with path.open("wb") if is_stream else _replacing(path.resolve()) as file:
            is_in_block = True
            yield file
            is_in_block = False
    except OSError as error:
        if isinstance(error, OutputError) or (is_in_block and error.errno not in _NO_ROOM):
            raise
        raise OutputError(f"Cannot write {path}: {error.strerror}.") from error


@contextmanager
def _replacing(path: Path) -> Iterator[BinaryIO]:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name[:50]}.{os.urandom(4).hex()}.partial")
    unhandled = [number for number in _ENDING_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    with handling(_remove_partials_and_end, *unhandled):
        _partials[partial] = os.getpid()
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
            del _partials[partial]


def _remove_partials_and_end(number: int, frame: Any) -> None:
    """By default these signals end the process at once, and no `finally` runs."""
    for partial, process in list(_partials.items()):
        if process == os.getpid():
            with suppress(OSError):
                partial.unlink()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # the first process of a container outlives its own signal


def write_atomically(path: str | Path, content: bytes | str) -> None:
    with atomic_file(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def check_outputs(inputs: Iterable[object] = (), **paths: str | Path | None) -> None:
    """Refuses, before any work is done, output files that could not be written or that would destroy something.

    Each keyword is one of `file_kinds.KINDS`. An output may replace an empty file or one of its own kind, but not
    another output and not one of `inputs`. Inputs that name no file, such as a built-in agent, are passed over.
    """
    read = [each for each in inputs if isinstance(each, str | os.PathLike)]
    seen: dict[Path, str] = {}
    for kind, given in paths.items():
        if given is None:
            continue
        path = user_path(given)
        try:
            fault = _fault_of_output(path, kind, read)
        except OSError as error:
            fault = error.strerror
        if fault:
            raise InputError(f"Cannot write the {kind} file {path}: {fault}.")
        if seen.setdefault(path.resolve(), kind) != kind:
            raise InputError(f"The {seen[path.resolve()]} and the {kind} file are both {path}. Give each its own.")


def _fault_of_output(path: Path, kind: str, inputs: list[str | os.PathLike[str]]) -> str | None:
    status = _status(path)
    if status is not None and stat.S_ISDIR(status.st_mode):
        return "that is a folder"
    existing = path if status else next(folder for folder in path.resolve().parents if _status(folder))
    if not (status or existing.is_dir()) or not os.access(existing, os.W_OK):
        return f"{existing} is not a place that you can write to"
    if status is None or not stat.S_ISREG(status.st_mode):
        return None
    for each in inputs:
        with suppress(OSError, InputError):
            if path.samefile(user_path(each)):
                return f"it would replace the input {each}. Choose another name"
    if status.st_size and (found := kind_of(path)) != kind:
        return f"it holds {KINDS[found]}, not {KINDS[kind]}. Choose another name, or delete it first"
    return None


def _status(path: Path) -> os.stat_result | None:
    """None if nothing is there. Unlike `Path.exists`, it raises on a loop of links."""
    try:
        return path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return None


def decode_text(content: bytes) -> str:
    """A text file as editors save it: UTF-8 with or without a BOM, UTF-16 with one, or Windows-1252."""
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")
