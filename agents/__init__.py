"""Whatever chooses moves: baselines, solvers, networks and saved policies. Only the networks import torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cluegym.agents.loading import built_in_names, load_agent

if TYPE_CHECKING:
    from cluegym.agents.policies import CodeBreakerPolicy, DavinciPolicy, PlainPolicy, save_policy

__all__ = ["CodeBreakerPolicy", "DavinciPolicy", "PlainPolicy", "built_in_names", "load_agent", "save_policy"]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module("cluegym.agents.policies"), name)
    raise AttributeError(f"module 'cluegym.agents' has no attribute {name!r}")
