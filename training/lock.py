"""One process at a time in a run's or a sweep's folder."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from cluegym.envs.errors import InputError


def take_lock(file: Path, doing: str) -> AbstractContextManager[Any]:
    """Makes the file's folder and locks it. The system frees the lock however this process ends."""
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        return FileLock(file, timeout=0).acquire()
    except Timeout as error:
        raise InputError(f"Another process is {doing} in {file.parent}.") from error
    except OSError as error:
        raise InputError(f"Cannot write to {file.parent}: {error.strerror}.") from error
