"""Davinci Code under PettingZoo's names: `davinci_v0.env(players=2, dashes=False, match=False)`."""

from typing import Any

from cluegym.envs.davinci.aec import DavinciAECEnv

__all__ = ["env", "raw_env"]

raw_env = DavinciAECEnv


def env(players: int = 2, dashes: bool = False, match: bool = False, **arguments: Any) -> DavinciAECEnv:
    """The AEC env. It checks its own input and order of calls, so it has no wrappers."""
    return DavinciAECEnv(players=players, dashes=dashes, match=match, **arguments)
