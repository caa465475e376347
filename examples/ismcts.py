"""Information-set Monte Carlo tree search for Davinci Code, on worlds drawn from the seat's exact belief."""

import sys
from collections import Counter

import gymnasium
import numpy as np

import cluegym

ENV, STOP, FIRST_GUESS = "Davinci-v0", 2, 29
unpack = gymnasium.make(ENV).unpack


def priors(state: cluegym.State, most: int) -> dict[int, float]:
    """The moves worth trying: the likeliest guesses by their odds and the stop, or else every legal move."""
    legal = state.legal_actions()
    if legal[-1] < FIRST_GUESS:
        return dict.fromkeys(legal, 1 / len(legal))
    odds = unpack(state.observation())["belief"].ravel()
    guesses = {FIRST_GUESS + int(guess): float(odds[guess]) for guess in np.argsort(-odds)[:most] if odds[guess]}
    return guesses | ({STOP: 0.1} if STOP in legal else {})


class Ismcts(cluegym.Agent):
    name, assists, deterministic = "ismcts", ("search",), False

    def __init__(self, simulations: int) -> None:
        self.simulations = simulations

    def act(self, view) -> np.ndarray:
        return np.array([self.search(view.worlds(game, self.simulations)) for game in range(len(view))])

    def search(self, worlds: list[cluegym.State]) -> int:
        """A node is an information state, so no seat's choice in the tree depends on tiles that it cannot see."""
        root, tree, visits, totals = worlds[0].information_state_string(), {}, Counter(), Counter()

        def promise(node: str, action: int) -> float:
            tries = 1 + visits[node, action]
            return (totals[node, action] + 3 * tree[node][action] * (1 + visits[node]) ** 0.5) / tries

        for world in worlds:
            path, is_new = [], False
            while not (world.is_terminal() or is_new):  # down the tree, which gains one node
                node = world.information_state_string()
                if is_new := node not in tree:
                    tree[node] = priors(world, 5)
                action = max(tree[node], key=lambda action: promise(node, action))
                path.append((node, action, world.current_player()))
                world.apply_action(action)
            while not world.is_terminal():  # and on to the end, by the likeliest guesses
                world.apply_action(next(iter(priors(world, 1))))
            for node, action, seat in path:
                visits.update([node, (node, action)])
                totals[node, action] += world.returns()[seat]
        return max(tree[root], key=lambda action: visits[root, action])


if __name__ == "__main__":
    games, simulations = map(int, sys.argv[1:] or (200, 50))
    print(cluegym.evaluate(ENV, [Ismcts(simulations), "greedy"], options={"opponents": "consistent"}, games=games))
