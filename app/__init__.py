"""cluegym."""

import gymnasium

from cluegym.envs.codebreaker.levels import LEVELS

for n, k in LEVELS.items():
    gymnasium.register(
        f"CodeBreaker-{n.capitalize()}-v0",
        entry_point="cluegym.envs.codebreaker.env:CodeBreakerEnv",
        vector_entry_point="cluegym.envs.codebreaker.env:CodeBreakerVectorEnv",
        kwargs=k,
        order_enforce=False,
        disable_env_checker=True,
    )
