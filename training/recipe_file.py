"""Finds, reads and checks a recipe, so that a mistake shows before any training."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from cluegym.configs import recipe_files
from cluegym.envs.catalog import GAMES, env_id, settings_for
from cluegym.envs.errors import InputError, unknown
from cluegym.training.plain_yaml import normal_key, plain_value, read_yaml
from cluegym.training.recipe import FORMAT, OPPONENT_KEYS, Recipe

_MEMORY_SHARE = 0.5
_ASSUMED_MEMORY = 16 * 2**30

RecipeSource = str | os.PathLike[str] | Mapping[str, Any] | Recipe


def load_recipe(source: RecipeSource, overrides: Mapping[str, Any] | None = None) -> Recipe:
    """A recipe from a shipped name, a YAML file or a dict. An override's key may be dotted: `options.players`."""
    if isinstance(source, Recipe):
        values, where = as_values(source), "the recipe"
    elif isinstance(source, Mapping):
        values, where = {normal_key(key): value for key, value in source.items()}, "the recipe"
    else:
        values, where = read_yaml(_recipe_path(os.fspath(source))), os.fspath(source)
        if not isinstance(values, dict):
            raise InputError(f"{where} is not a recipe: that is lines of `key: value`, with at least `env`.")
    for key, value in (overrides or {}).items():
        outer, _, inner = normal_key(key).partition(".")
        if (
            outer == "options"
            and isinstance(values.get(outer) or {}, Mapping)
            and (inner or isinstance(value, Mapping))
        ):
            values[outer] = {**(values.get(outer) or {}), **({inner: value} if inner else value)}
        else:
            values[normal_key(key)] = value
    return _checked(values, where)


def recipe_name(source: RecipeSource) -> str:
    return Path(source).stem.lower() if isinstance(source, str | os.PathLike) else "run"


def as_values(recipe: Recipe) -> dict[str, Any]:
    """Every key that applies to the recipe's game."""
    return recipe.model_dump(exclude=set() if recipe.opponents else set(OPPONENT_KEYS))


def as_yaml(recipe: Recipe) -> str:
    class Dumper(yaml.SafeDumper):
        pass

    def represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
        # A folder named "none" or "1e3" must come back as text.
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if plain_value(text) == text else '"')

    Dumper.add_representer(str, represent_text)
    return yaml.dump(as_values(recipe), Dumper=Dumper, sort_keys=False, allow_unicode=True)


def _recipe_path(text: str) -> Path:
    path, shipped = Path(text).expanduser(), recipe_files()
    if os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a name that is too long
        return path
    if text.strip().lower() in shipped:
        return shipped[text.strip().lower()]
    if path.suffix or len(path.parts) > 1:
        raise InputError(f"No recipe file is at {text}. The shipped recipes are: {', '.join(shipped)}.")
    raise unknown("recipe", text, shipped)


def _checked(values: dict[str, Any], where: str) -> Recipe:
    if isinstance(values.get("format"), int) and values["format"] > FORMAT:
        raise InputError(f"{where} has format {values['format']}, newer than this version's {FORMAT}. Upgrade cluegym.")
    for key in values:
        if key not in Recipe.model_fields:
            raise _unknown_key(key, values)
    try:
        recipe = Recipe(**values)
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["type"] == "missing":
            raise InputError(f"In {where}, env is missing. Add a line such as `env: CodeBreaker-Easy-v0`.") from error
        reason = fault["msg"].removeprefix("Value error, ").replace("Input", "it")
        raise InputError(f"In {where}, {fault['loc'][0]} cannot be {fault['input']!r}: {reason}.") from error
    if "opponents" in recipe.options:
        raise InputError("A recipe has opponents as a key of its own, not under options.")
    settings = settings_for(recipe.env, recipe.options)
    if "opponents" not in GAMES[settings.game].other_arguments and (
        misplaced := [key for key in OPPONENT_KEYS if key in values]
    ):
        raise InputError(f"{misplaced[0]} is for games with opponents, and {env_id(recipe.env)} has one player.")
    if recipe.rollout_steps < 2:
        raise InputError("A rollout needs at least two steps: raise n_envs or n_steps.")
    options = settings.arguments(tuple(recipe.options)) if recipe.options else {}
    return recipe.model_copy(update={"env": env_id(recipe.env), "options": options})


def _unknown_key(key: str, values: dict[str, Any]) -> InputError:
    if isinstance(values.get("env"), str) and key in settings_for(values["env"]).arguments():
        return InputError(f"{key} is an env argument. Put it under options, or set options.{key}.")
    return unknown("recipe key", key, Recipe.model_fields)


def check_memory(recipe: Recipe) -> None:
    """Refuses a recipe whose rollout, with one gradient batch of logits, would take over half of the memory."""
    settings = settings_for(recipe.env, recipe.options)
    stored = recipe.rollout_steps * (settings.action_count + 4 * settings.layout.size)
    working = max(min(recipe.batch_size, recipe.rollout_steps), recipe.n_envs) * settings.action_count * 32
    has_sysconf = hasattr(os, "sysconf")
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if has_sysconf else _ASSUMED_MEMORY
    if stored + working > _MEMORY_SHARE * memory:
        advice = ", or use action_mode: peg" if settings.note().get("action_mode") == "row" else ""
        raise InputError(
            f"A rollout of {recipe.rollout_steps:,} steps with {settings.action_count:,} actions needs "
            f"{(stored + working) / 2**30:,.1f} GB for its masks, observations and logits, over half of this "
            f"machine's {memory / 2**30:,.0f} GB. Lower n_envs, n_steps or batch_size{advice}."
        )
