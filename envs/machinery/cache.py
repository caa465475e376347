"""The cache of compiled kernels on disk.

numba's own cache misses edits to functions in other files, needs a writable folder, and has an index file on which
cold processes race. This one keeps one file for each kernel, signature, processor and state of the sources.
"""

import contextlib
import hashlib
import os
import pickle
import re
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy
from numba.core import caching, compiler, serialize

from cluegym.envs.machinery.sources import sources_hash
from cluegym.envs.system.files import user_path, write_atomically

UNUSED_DAYS = 30
"""An entry that nothing has used for this long is deleted. Other installs share the folder, so age is the only test."""

_FORMAT = 1
_OWN_FILE = re.compile(r".+-[0-9a-f]{24}\.bin|\..+\.[0-9a-f]{8}\.partial")


def cache_folder() -> Path:
    """Where compiled kernels are kept. It is never inside the install, which may be read-only."""
    if chosen := os.environ.get("CLUEGYM_CACHE_DIR"):
        return user_path(chosen)
    base = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return user_path(base or Path.home() / ".cache") / "cluegym"


class KernelCache(caching.NullCache):
    def __init__(self, function: Callable[..., Any], listeners: list[Callable[[str], None]]) -> None:
        self._module = function.__module__
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._listeners = listeners
        # Hashed on import, so that the hash is of the code in memory even if the files change later.
        self._sources = sources_hash(self._module)

    def _file(self, signature: Any, codegen: Any) -> Path:
        versions = (_FORMAT, sys.version, numba.__version__, numpy.__version__, numba.config.BOUNDSCHECK)
        key = repr((self._sources, str(signature), codegen.magic_tuple(), versions))
        return cache_folder() / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.bin"

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        stored = b""
        with contextlib.suppress(OSError, RuntimeError):  # RuntimeError: there is no home folder
            file = self._file(signature, target_context.codegen())
            stored = file.read_bytes()
            os.utime(file)  # notes the use, which many file systems do not
        checksum, payload = stored[:32], stored[32:]
        if hashlib.sha256(payload).digest() == checksum:
            return compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))
        for listener in self._listeners:
            listener(self._module)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        payload = serialize.dumps(result._reduce())
        with contextlib.suppress(OSError, RuntimeError):  # with nowhere to write, each process compiles
            write_atomically(self._file(signature, result.codegen), hashlib.sha256(payload).digest() + payload)
            _prune(cache_folder())


@cache  # once in a process, and only in one that adds an entry
def _prune(folder: Path) -> None:
    oldest = time.time() - UNUSED_DAYS * 24 * 3600
    for file in folder.iterdir():
        with contextlib.suppress(OSError):
            if _OWN_FILE.fullmatch(file.name) and file.stat().st_mtime < oldest:
                file.unlink()
