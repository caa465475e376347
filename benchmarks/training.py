"""Each shipped recipe's steps a second, the share of that time which the env takes, and what a second thread gains.

Each trains for a few rollouts from the shipped policy where that fits, so that the games are a competent player's.
"""

import time
from collections.abc import Callable
from typing import Any

from measuring import print_table, spread

from cluegym import InputError
from cluegym.configs import recipe_files
from cluegym.training import learner, load_recipe
from cluegym.training.memory import keep_freed_memory
from cluegym.training.trainer import prepare
from cluegym.training.updater import updater_for

STEPS = 50_000
ROUNDS = TIMED_ROLLOUTS = 3


class Stopwatch:
    def __init__(self) -> None:
        self.seconds = 0.0

    def watch(self, owner: Any, method: str) -> None:
        original: Callable[..., Any] = getattr(owner, method)

        def timed(*arguments: Any, **keywords: Any) -> Any:
            started = time.process_time()
            result = original(*arguments, **keywords)
            self.seconds += time.process_time() - started
            return result

        setattr(owner, method, timed)


def gain_of_two_threads(model: Any, updater: Any) -> float:
    """By the clock, once the second process is under way."""

    def seconds_for(rollouts: int) -> float:
        started = time.perf_counter()
        model.learn(rollouts * model.n_steps * model.n_envs, reset_num_timesteps=False)
        return time.perf_counter() - started

    alone, model.updater = seconds_for(TIMED_ROLLOUTS), updater
    seconds_for(2)  # until its first update has come back
    together, model.updater = seconds_for(TIMED_ROLLOUTS), None
    updater.collect(model)
    return alone / together


def row(name: str) -> list[str]:
    recipe = load_recipe(name, {"start_from": "trained", "learning_rate": 1e-5})
    try:
        model, pool = prepare(recipe, None)
    except InputError:
        model, pool = prepare(load_recipe(name), None)
    env, opponents, network = Stopwatch(), Stopwatch(), learner.network_of(model)
    if recipe.self_play:
        for steps in range(recipe.pool_size):
            pool.add(steps, network, network.state_dict())
            opponents.watch(pool.past[steps], "logits")
        model.env.batch.set_opponents(pool.mixture())
    model.learn(2 * recipe.rollout_steps)
    env.watch(model.env, "step")
    env.watch(model.env, "env_method")
    opponents.seconds, first, started = 0.0, model.num_timesteps, time.process_time()
    model.learn(STEPS, reset_num_timesteps=False)
    seconds = time.process_time() - started
    shares = (
        f"{(env.seconds - opponents.seconds) / seconds:.1%}",
        f"{opponents.seconds / seconds:.0%}" * bool(recipe.self_play),
    )
    rate = f"{round((model.num_timesteps - first) / seconds, -2):,.0f}"
    with updater_for(recipe.model_copy(update={"threads": 2})) as updater:
        return [name, rate, *shares, spread([gain_of_two_threads(model, updater) for _ in range(ROUNDS)])]


if __name__ == "__main__":
    keep_freed_memory()
    with learner.tuned_process(1):
        header = ["recipe", "steps a second", "env", "opponents' networks", "two threads over one"]
        print_table(header, [row(name) for name in recipe_files()])
