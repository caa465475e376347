"""Multi-agent play through PettingZoo: your own function and two built-in agents at one table."""

from collections import Counter

import numpy as np

import cluegym
from cluegym.envs import davinci_v0

FIRST_GUESS = 29

random = np.random.default_rng(0)
env = davinci_v0.env(players=3, dashes=True, render_mode="ansi")
rivals = {"player_1": cluegym.load_agent("consistent", env), "player_2": cluegym.load_agent("expert", env)}


def likeliest_guess(observation: dict) -> int:
    mask = observation["action_mask"]
    if mask[FIRST_GUESS:].any():
        return FIRST_GUESS + int(env.unpack(observation)["belief"].argmax())  # its flat order is that of the actions
    return int(random.choice(np.flatnonzero(mask)))


returns = Counter()
for game in range(200):
    env.reset(seed=game)
    for agent in env.agent_iter():
        observation, reward, terminated, truncated, info = env.last()
        returns[agent] += reward
        if terminated or truncated:
            env.step(None)
        elif agent in rivals:
            env.step(rivals[agent].act(env.view())[0])
        else:
            env.step(likeliest_guess(observation))

print(env.render())
print("Returns over 200 games:", dict(sorted(returns.items())))
