"""Our envs under random and under competent play, and the limit that writing their observations sets."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from measuring import BATCH, Replay, aec_replay, batch_replay, random_legal, serve, single_replay

import cluegym
from cluegym.envs import davinci_v0
from cluegym.envs.catalog import env_id, settings_for

COMPETENT = {"codebreaker": "consistent", "davinci": "expert"}

# Each env's short name, arguments, and how many games are stepped at once. None is the AEC env.
ENVS: dict[str, tuple[str, dict[str, Any], int | None]] = {
    "medium, single": ("medium", {}, 1),
    **{f"{level}, batch": (level, {}, BATCH) for level in ("easy", "medium", "hard", "extreme")},
    "Davinci, AEC": ("davinci", {}, None),
    "Davinci, single": ("davinci", {}, 1),
    "Davinci, batch": ("davinci", {}, BATCH),
    "Davinci with dashes, batch": ("davinci-advanced", {}, BATCH),
    "Davinci for four, batch": ("davinci", {"players": 4}, BATCH),
    "Davinci for four with dashes, batch": ("davinci-advanced", {"players": 4}, BATCH),
}


def played(name: str, options: dict[str, Any], size: int | None, competent: bool, steps: int | None = None) -> Replay:
    settings, random = settings_for(name, options), np.random.default_rng(0)
    agent = cluegym.load_agent(COMPETENT[settings.game], settings)
    env: Any
    if size is None:
        env = davinci_v0.env(**options)
        return aec_replay(env, lambda mask: agent.act(env.view())[0] if competent else random_legal(mask, random), 400)
    env = gymnasium.make(env_id(name), **options) if size == 1 else gymnasium.make_vec(env_id(name), size, **options)

    def choose(info: dict[str, Any]) -> Any:
        if not competent:
            return random_legal(info["action_mask"], random)
        return agent.act(env.view())[0] if size == 1 else agent.act(env.view())

    if size == 1:
        return single_replay(env, choose, 20_000 if settings.game == "codebreaker" else 3000)
    return batch_replay(env, choose, steps or (360 if settings.game == "codebreaker" else 60))


def writing(name: str, options: dict[str, Any], size: int | None) -> Replay:
    """Merely making and filling a fresh observation and mask for each step."""
    settings, games = settings_for(name, options), size or 1
    shapes, steps = ((games, settings.layout.size), (games, settings.action_count)), 20_000 if games == 1 else 200

    def replay() -> int:
        for _ in range(steps):
            np.empty(shapes[0], np.float32).view(np.uint8).fill(0)
            np.empty(shapes[1], np.int8).fill(1)
        return steps * games

    return replay


CASES: dict[str, Callable[[], Replay]] = {}
for label, env_spec in ENVS.items():
    CASES[f"{label}: random"] = partial(played, *env_spec, False)
    CASES[f"{label}: competent"] = partial(played, *env_spec, True)
    CASES[f"{label}: limit"] = partial(writing, *env_spec)

if __name__ == "__main__":
    cluegym.set_threads(1)
    serve(CASES)
