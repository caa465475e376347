"""The decorators for compiled code.

Compiled code never allocates: callers pass every array, or it uses `bits.scratch`. So numba's reference counting
is off, which otherwise costs more than a step of either game.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from cluegym.envs.errors import InputError
from cluegym.envs.machinery.cache import KernelCache
from cluegym.envs.machinery.linking import LinkedOnly

if numba.config.DISABLE_JIT:
    raise InputError(
        "cluegym cannot run with NUMBA_DISABLE_JIT set: its engines exist only as compiled code. Unset it."
    )

Function = TypeVar("Function", bound=Callable[..., Any])
Struct = Any
"""One element of a structured array, whose fields compiled code reads as attributes."""

compile_listeners: list[Callable[[str], None]] = []
"""Each is called with a kernel's module name just before that kernel is compiled, having missed the cache."""

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compiles a function that Python calls. It is cached on disk and releases the GIL."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = KernelCache(function, compile_listeners)
    return cast(Function, dispatcher)


def inner(function: Function) -> Function:
    """Compiles a function that only compiled code calls. It is cached as a part of its callers."""
    return cast(Function, numba.extending.register_jitable(pipeline_class=LinkedOnly, **_OPTIONS)(function))


def inlined(function: Function) -> Function:
    """Like `inner`, for a small function on a hot path: passing it arrays would cost more than its work."""
    return cast(
        Function, numba.extending.register_jitable(forceinline=True, pipeline_class=LinkedOnly, **_OPTIONS)(function)
    )


def returns_view(function: Function) -> Function:
    """Like `inner`, for a function that returns a slice of an array, which numba then allows only by pasting it in."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))
