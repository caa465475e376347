"""The decorators for compiled code, and its cache on disk.

Compiled code never allocates: callers pass every array, or it uses `bits.scratch`. So numba's reference counting
is off, which otherwise costs more than a step of either game.
"""

import contextlib
import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy
from numba.core import caching, compiler, serialize

from cluegym.envs.system.files import write_atomically

Function = TypeVar("Function", bound=Callable[..., Any])
Struct = Any
"""One element of a structured array, whose fields compiled code reads as attributes."""

compile_listeners: list[Callable[[str], None]] = []
"""Each is called with a kernel's module name just before that kernel is compiled, having missed the cache."""

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_OWN_IMPORT = re.compile(rb"^from (cluegym[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compiles a function that Python calls. It is cached on disk and releases the GIL."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    if not numba.config.DISABLE_JIT:
        dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


def inner(function: Function) -> Function:
    """Compiles a function that only compiled code calls. It is cached as a part of its callers."""
    return cast(Function, numba.extending.register_jitable(**_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Like `inner`, for a small function on a hot path: passing it arrays would cost more than its work."""
    return cast(Function, numba.extending.register_jitable(forceinline=True, **_OPTIONS)(function))


def returns_view(function: Function) -> Function:
    """Like `inner`, for a function that returns a slice of an array, which numba then allows only by pasting it in."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def cache_folder() -> Path:
    """Where compiled kernels are kept. It is never inside the install, which may be read-only."""
    if chosen := os.environ.get("CLUEGYM_CACHE_DIR"):
        return Path(chosen)
    base = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(base or Path.home() / ".cache") / "cluegym"


@cache
def _source(module: str) -> bytes:
    file = getattr(sys.modules.get(module), "__file__", None)
    return Path(file).read_bytes() if file else b""


@cache
def _sources_hash(module: str) -> str:
    """A hash of a module and of all that it imports from this package, however indirectly."""
    reached, waiting = set(), [module]
    while waiting:
        name = waiting.pop()
        if name not in reached:
            reached.add(name)
            for package, names in _OWN_IMPORT.findall(_source(name)):
                waiting.append(package.decode())
                waiting.extend(f"{package.decode()}.{member.decode()}" for member in re.findall(rb"\w+", names))
    return hashlib.sha256(b"".join(_source(name) for name in sorted(reached))).hexdigest()


class _KernelCache(caching.NullCache):
    """One file per kernel, signature, processor and state of the sources.

    numba's own cache misses edits to functions in other files, needs a writable folder, and has an index file
    on which cold processes race.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._module = function.__module__
        self._name = f"{function.__module__}.{function.__qualname__}"
        # Hashed on import, so that the hash is of the code in memory even if the files change later.
        self._sources = _sources_hash(self._module)

    def _file(self, signature: Any, codegen: Any) -> Path:
        versions = (sys.version, numba.__version__, numpy.__version__, numba.config.BOUNDSCHECK)
        key = repr((self._sources, str(signature), codegen.magic_tuple(), versions))
        return cache_folder() / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.bin"

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            stored = self._file(signature, target_context.codegen()).read_bytes()
        except (OSError, RuntimeError):  # RuntimeError: there is no home folder
            stored = b""
        checksum, payload = stored[:32], stored[32:]
        if hashlib.sha256(payload).digest() == checksum:
            return compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))
        for listener in compile_listeners:
            listener(self._module)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        payload = serialize.dumps(result._reduce())
        with contextlib.suppress(OSError, RuntimeError):  # with nowhere to write, each process compiles
            write_atomically(self._file(signature, result.codegen), hashlib.sha256(payload).digest() + payload)
