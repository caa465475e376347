"""The env ids, and the settings that each stands for. Importing this loads neither game."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, NamedTuple

from cluegym.envs.codebreaker.levels import LEVELS
from cluegym.envs.errors import InputError, unknown
from cluegym.envs.settings import SPACE_NOTE, Settings

GAMES = {"codebreaker": "CodeBreaker", "davinci": "Davinci"}
"""Each game's folder, and how the names of its classes begin."""


class Entry(NamedTuple):
    game: str
    arguments: Mapping[str, Any]
    short_name: str


ENVS = {
    **{f"CodeBreaker-{level.capitalize()}-v0": Entry("codebreaker", size, level) for level, size in LEVELS.items()},
    "CodeBreaker-v0": Entry("codebreaker", {}, "classic"),
    "Davinci-v0": Entry("davinci", {}, "davinci"),
    "Davinci-Advanced-v0": Entry("davinci", {"dashes": True}, "davinci-advanced"),
    "Davinci-Match-v0": Entry("davinci", {"dashes": True, "match": True}, "davinci-match"),
}


def env_id(name: str) -> str:
    """The id for an id or a short name such as "easy", in any case, with or without the "cluegym:" prefix."""
    wanted = str(name).strip().lower().removeprefix("cluegym:")
    for known, entry in ENVS.items():
        if wanted in (known.lower(), entry.short_name, f"{entry.game}-{entry.short_name}"):
            return known
    raise unknown("env", name, [*ENVS, *LEVELS])


def settings_class(game: str) -> type[Settings]:
    if game not in GAMES:
        raise unknown("game", game, GAMES)
    return getattr(import_module(f"cluegym.envs.{game}.settings"), f"{GAMES[game]}Settings")


def settings_for(env: str, options: Mapping[str, Any] | None = None) -> Any:
    """The settings of an env, with `options` as further env arguments."""
    entry = ENVS[env_id(env)]
    also_known = ("opponents",) if entry.game == "davinci" else ()
    return settings_class(entry.game).from_arguments({**entry.arguments, **(options or {})}, also_known)


def settings_from_note(note: Mapping[str, Any]) -> Any:
    """The reverse of `Settings.note`."""
    arguments = dict(note)
    return settings_class(arguments.pop("game")).from_arguments(arguments)


def settings_of_space(space: Any) -> Any:
    """The settings of the env that an observation space came from."""
    if not hasattr(space, SPACE_NOTE):
        raise InputError("This needs a cluegym env's own observation space, which no wrapper has changed.")
    return settings_from_note(getattr(space, SPACE_NOTE))


def describe_rules(settings: Settings) -> str:
    rules = ", ".join(f"{name}={value}" for name, value in settings.arguments(settings.rule_fields).items())
    return f"{GAMES[settings.game]} with {rules}"
