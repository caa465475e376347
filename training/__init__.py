"""Training with MaskablePPO: recipes, self-play, checkpoints and sweeps. torch loads on first use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cluegym.training.recipe import Recipe
    from cluegym.training.recipe_file import load_recipe
    from cluegym.training.sweeps.sweep import sweep
    from cluegym.training.trainer import Run, train
    from cluegym.training.vec_env import make_vec_env

__all__ = ["Recipe", "Run", "load_recipe", "make_vec_env", "sweep", "train"]

_HOMES = {
    "Recipe": "recipe",
    "Run": "trainer",
    "load_recipe": "recipe_file",
    "make_vec_env": "vec_env",
    "sweep": "sweeps.sweep",
    "train": "trainer",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"cluegym.training.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'cluegym.training' has no attribute {name!r}")
