"""The peers' envs under random legal play. It runs in their own venv, where cluegym is not installed."""

from functools import partial

import gymnasium
import numpy as np
from measuring import BATCH, Replay, aec_replay, batch_replay, random_legal, serve, single_replay

RANDOM = np.random.default_rng(0)


def cartpole() -> Replay:
    return single_replay(gymnasium.make("CartPole-v1"), lambda _: RANDOM.integers(2), 20_000)


def cartpole_batch() -> Replay:
    return batch_replay(gymnasium.make_vec("CartPole-v1", BATCH), lambda _: RANDOM.integers(2, size=BATCH), 1000)


def leduc() -> Replay:
    import pettingzoo

    return aec_replay(pettingzoo.make("aec", "classic/leduc_holdem-v4"), partial(random_legal, random=RANDOM), 500)


def open_spiel(name: str, games: int) -> Replay:
    import pyspiel

    game, histories = pyspiel.load_game(name), []
    for _ in range(games):
        state = game.new_initial_state()
        while not state.is_terminal():
            state.apply_action(RANDOM.choice(state.legal_actions()))
        histories.append(state.history())

    def replay() -> int:
        steps = 0
        for history in histories:
            state = game.new_initial_state()
            for action in history:
                if not state.is_chance_node():
                    state.observation_tensor(), state.legal_actions_mask()
                    steps += 1
                state.apply_action(action)
        return steps

    return replay


def pgx_batch(name: str, steps: int) -> Replay:
    import jax
    import pgx
    from pgx.experimental import auto_reset

    env = pgx.make(name)
    start, step = jax.jit(jax.vmap(env.init)), jax.jit(jax.vmap(auto_reset(env.step, env.init)))
    first_keys, *keys = jax.random.split(jax.random.PRNGKey(0), (steps + 1, BATCH))
    state, actions = start(first_keys), []
    for each in keys:
        actions.append(jax.numpy.asarray(random_legal(state.legal_action_mask, RANDOM), np.int32))
        state = step(state, actions[-1], each)

    def replay() -> int:
        state = start(first_keys)
        for action, each in zip(actions, keys, strict=True):
            state = step(state, action, each)
            state.observation.block_until_ready()
        return steps * BATCH

    return replay


CASES = {
    "CartPole-v1": cartpole,
    "CartPole-v1, batch": cartpole_batch,
    "PettingZoo leduc_holdem_v4": leduc,
    "OpenSpiel leduc_poker": partial(open_spiel, "leduc_poker", 5000),
    "OpenSpiel hanabi": partial(open_spiel, "hanabi", 300),
    "pgx tic_tac_toe, batch": partial(pgx_batch, "tic_tac_toe", 400),
    "pgx leduc_holdem, batch": partial(pgx_batch, "leduc_holdem", 200),
    "pgx sparrow_mahjong, batch": partial(pgx_batch, "sparrow_mahjong", 30),
}

if __name__ == "__main__":
    serve(CASES)
