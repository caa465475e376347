"""The clock for an agent's time per move."""

import time

from numba.core import event

_compiling = event.TimingListener()
event.register("numba:compiler_lock", _compiling)


def working_seconds() -> float:
    """It stands still while code is compiled or loaded from the cache, which would swamp a short evaluation."""
    return time.perf_counter() - (_compiling.duration if _compiling.done else 0.0)
