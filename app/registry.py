"""Registers the envs with Gymnasium and PettingZoo. No game is imported until one is made."""

import gymnasium
import pettingzoo

from cluegym.envs.catalog import ENVS, GAMES

# Davinci's opponents may be given by name, and names become agents here, above `envs`.
_ENV_MODULES = {"codebreaker": "cluegym.envs.codebreaker.env", "davinci": "cluegym.davinci_envs"}
_AEC_ID = "cluegym/davinci-v0"


def register_envs() -> None:
    for env_id, entry in ENVS.items():
        if env_id not in gymnasium.registry:
            gymnasium.register(
                env_id,
                entry_point=f"{_ENV_MODULES[entry.game]}:{GAMES[entry.game]}Env",
                vector_entry_point=f"{_ENV_MODULES[entry.game]}:{GAMES[entry.game]}VectorEnv",
                kwargs=dict(entry.arguments),
                # Either wrapper would hide `action_masks`. The envs check the order of calls themselves.
                order_enforce=False,
                disable_env_checker=True,
            )
    if _AEC_ID not in pettingzoo.aec_registry:
        pettingzoo.register("aec", _AEC_ID, "cluegym.envs.davinci_v0:env")
