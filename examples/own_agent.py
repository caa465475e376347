"""Your own agent, as a function and as a batched class, scored beside a baseline and the optimum."""

import gymnasium
import numpy as np

import cluegym

ENV = "CodeBreaker-Medium-v0"
unpack = gymnasium.make(ENV).unpack


def likeliest_color(observation: np.ndarray, action_mask: np.ndarray) -> int:
    """Fills each slot with its likeliest color, given the pegs already placed."""
    return int(unpack(observation)["next_slot_odds"].argmax())


class RarestColor(cluegym.Agent):
    """Moves in many games at once, which is much faster than a function."""

    name = "rarest_color"

    def act(self, view) -> np.ndarray:
        odds = unpack(view.observations)["next_slot_odds"]
        return np.where(odds > 0, odds, np.inf).argmin(1)


if __name__ == "__main__":
    print(cluegym.evaluate(ENV, [likeliest_color, RarestColor(), "entropy"], explain=2))
