"""Ways to set up and play states of both games in tests."""

import pytest
from davinci_play import SMALL_GAMES, STOP, VARIANTS, guess, label

import cluegym

SIZES = [("easy", {}), ("medium", {"action_mode": "row"}), ("hard", {"mask": "consistent", "observation": "history"})]
SIZES += [("classic", {"pegs": 2, "colors": 3, "rows": 2, "action_mode": "row", "mask": "consistent"})]
DAVINCI_RULES = [
    *VARIANTS,
    *SMALL_GAMES,
    {"players": 3, "dashes": True, "match": True, "numbers": 3, "opening_tiles": 2},
]
DAVINCI_RULES += [{"players": 3, "dashes": True, "observation": "history", "mask": "consistent", "reward": "points"}]
GAMES = SIZES + [("davinci", rules) for rules in DAVINCI_RULES]


def each_of(games):
    return pytest.mark.parametrize(("env", "arguments"), games, ids=[f"{env}-{label(rules)}" for env, rules in games])


each_game, each_size = each_of(GAMES), each_of(SIZES)
each_davinci_game = pytest.mark.parametrize("rules", DAVINCI_RULES, ids=label)


def lively_action(state, random):
    """A legal action. Davinci guesses peek half of the time, so that every phase comes up."""
    legal = state.legal_actions()
    if state.settings.game == "davinci" and legal[-1] >= guess(0, 0):
        if STOP in legal and random.random() < 0.3:
            return STOP
        if random.random() < 0.5:
            rows, mover = state.position().rows, state.current_player()
            others = enumerate(rows[mover + 1 :] + rows[:mover])
            right = [guess(place, tile.value, target) for target, row in others for place, tile in enumerate(row)]
            return random.choice([action for action in right if action in legal])
    return random.choice(legal)


def states_of_game(env, random, **arguments):
    """Every state of one lively game, the last one included."""
    states = [cluegym.new_state(env, random.randrange(2**32), **arguments)]
    while not states[-1].is_terminal():
        states.append(states[-1].clone())
        states[-1].apply_action(lively_action(states[-1], random))
    return states


def seen_by(state, seat):
    return state.information_state_string(seat), state.observation(seat).tobytes(), state.legal_actions(seat)


def everything_in(state):
    seats = range(state.num_players())
    return [seen_by(state, seat) for seat in seats], state.returns(), state.records([*map(str, seats)])
