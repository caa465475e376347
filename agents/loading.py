"""Turns whatever a user calls an agent into an `Agent`."""

import os
import re
import sys
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

from cluegym.agents.game_agents import agents_of
from cluegym.envs.agent import Agent, FunctionAgent
from cluegym.envs.catalog import settings_for
from cluegym.envs.errors import InputError, unknown
from cluegym.envs.settings import Settings

_IMPORT_PATH = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")


class UnknownAgentError(InputError):
    """A name that is neither a built-in agent of the game, nor a path, nor module:attribute."""


def built_in_names(game: str) -> list[str]:
    """The built-in agents of a game such as "codebreaker", weakest first."""
    return list(agents_of(game).built_in)


def load_agent(agent: Any, env: Any, name: str | None = None) -> Agent:
    """The `Agent` that plays `env` (an id, an env or its settings) for any of these:

    a built-in name; a run folder, policy file or Stable-Baselines3 `.zip`; "module:attribute"; a function
    `(observation, action_mask) -> action`; a Stable-Baselines3 model; an `Agent`.

    `name` is what messages call a function or a model.
    """
    settings = _settings_of(env)
    if isinstance(agent, str) and agent.strip().lower() in built_in_names(settings.game):
        return agents_of(settings.game).built_in[agent.strip().lower()](settings)
    if isinstance(agent, str | os.PathLike):
        return _load_named(os.fspath(agent), settings)
    return _adapt(agent, settings, name)


def _settings_of(env: Any) -> Settings:
    if isinstance(env, str):
        return settings_for(env)
    settings = getattr(getattr(env, "unwrapped", env), "settings", env)
    if not isinstance(settings, Settings):
        raise InputError(f"env must be a cluegym env or its id, not {env!r}.")
    return settings


def _load_named(text: str, settings: Settings) -> Agent:
    path = Path(text).expanduser()
    for file in (path, Path(f"{path}.zip")):  # model.save("name") writes name.zip
        if text.strip() and os.path.exists(file):  # noqa: PTH110 - Path.exists raises on a name that is too long
            from cluegym.agents.learned.saved import load_saved

            return load_saved(file, settings, text)
    if _IMPORT_PATH.fullmatch(text):
        return _adapt(_import_attribute(text), settings, text)
    if path.suffix in (".zip", ".safetensors") or len(path.parts) > 1:
        raise InputError(f"No run folder or saved model is at {text}.")
    error = unknown("agent", text, built_in_names(settings.game))
    raise UnknownAgentError(f"{error} Or give a run folder, a saved model or module:attribute.")


def _import_attribute(text: str) -> Any:
    module_name, attribute = text.split(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # a console script does not look in the current folder
    try:
        module = import_module(module_name)
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot import agent {text!r}: {type(error).__name__}: {error}") from error
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        raise unknown(f"attribute of {module_name}", attribute, [n for n in vars(module) if n[0] != "_"]) from None


def _adapt(agent: Any, settings: Settings, name: str | None) -> Agent:
    if isinstance(agent, type) and issubclass(agent, Agent):
        try:
            agent = agent()
        except Exception as error:
            raise InputError(
                f"Cannot make agent {name or agent.__name__!r}: {type(error).__name__}: {error}"
            ) from error
    if isinstance(agent, Agent):
        agent.check(settings)
        return agent
    if hasattr(agent, "predict") and hasattr(agent, "observation_space"):
        from cluegym.agents.learned.saved import model_agent

        return model_agent(agent, settings, name or type(agent).__name__)
    if callable(agent):
        return FunctionAgent(agent, name)
    raise InputError(
        f"{name or repr(agent)} is not an agent. Give a built-in name, a run folder or saved model, a function "
        "(observation, action_mask) -> action, a Stable-Baselines3 model or a cluegym.Agent."
    )
