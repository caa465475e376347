"""The list of games, and their registration with Gymnasium and PettingZoo. No engine loads until an env is made."""

import gymnasium
import pettingzoo

from cluegym.envs import codebreaker, davinci
from cluegym.envs.catalog import ENVS, GAMES, Game

_AEC_ID = "cluegym/davinci-v0"
_TEXT_ID = "Text-v0"


def add_game(game: Game, env_module: str | None = None) -> None:
    """Makes a game known to every layer. Its env classes are in `env_module`, by default its own `env.py`."""
    GAMES[game.name] = game
    ENVS.update(game.ids)
    classes = f"{env_module or f'{game.package}.envs.{game.name}.env'}:{game.class_prefix}"
    for env_id, entry in game.ids.items():
        if env_id not in gymnasium.registry:
            gymnasium.register(
                env_id,
                entry_point=f"{classes}Env",
                vector_entry_point=f"{classes}VectorEnv",
                kwargs=dict(entry.arguments),
                # Either wrapper would hide `action_masks`. The envs check the order of calls themselves.
                order_enforce=False,
                disable_env_checker=True,
            )


def register_envs() -> None:
    add_game(codebreaker.GAME)
    # Davinci's opponents may be given by name, and names become agents above `envs`.
    add_game(davinci.GAME, "cluegym.davinci_envs")
    if _TEXT_ID not in gymnasium.registry:
        gymnasium.register(_TEXT_ID, "cluegym.text_env:TextEnv", order_enforce=False, disable_env_checker=True)
    if _AEC_ID not in pettingzoo.aec_registry:
        pettingzoo.register("aec", _AEC_ID, "cluegym.envs.davinci_v0:env")
