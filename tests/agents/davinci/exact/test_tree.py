"""The tree and the best response, against the plain reading of the rules."""

import itertools
import random
from collections import defaultdict

import numpy as np
import pytest
from davinci_play import dealt, label, shuffled_pool, side_by_side
from davinci_reference import Game, every_tile
from davinci_targets import SMALL, TINY, Quirky

from cluegym.agents.davinci.exact.strategies import best_response_wins, plan_of, strategy_of
from cluegym.agents.davinci.exact.tree import next_key, tree_of
from cluegym.agents.davinci.target import Target
from cluegym.agents.davinci.view_keys import view_keys
from cluegym.envs.davinci.settings import DavinciSettings


def played_and_seen(game, action, pasts):
    """Plays an action in a reference game, and adds to each seat's past what the rules let it see."""
    mover, is_unseen = game.mover, game.phase == "opening_place"
    game.play(action)

    def sight(viewer):
        def face(tile, owner):
            return tile.name if tile.face_up or owner == viewer else tile.color

        is_building = game.dashes and game.phase.startswith("opening")
        rows = [[face(tile, seat) for tile in row] for seat, row in enumerate(game.rows) if not is_building]
        draws = [tile.name for tile in game.drawn[viewer]]
        hand = face(game.hand, game.mover) if game.hand and not is_building else None
        entries = [[tile.entered for tile in row] for row in game.rows if not is_building]
        return repr((None if is_unseen and mover != viewer else action, rows, draws, hand, entries))

    return [past + sight(viewer) for viewer, past in enumerate(pasts)]


@pytest.mark.parametrize("rules", [SMALL, {"numbers": 2, "opening_tiles": 1, "dashes": True}], ids=label)
def test_two_games_share_an_information_set_just_when_the_seat_has_seen_the_same(rules):
    tree, chance, pairs, visits = tree_of(DavinciSettings(**rules)), random.Random(0), set(), 0
    rules, numbers = {"players": 2, "dashes": False} | rules, {key: n for n, key in enumerate(tree.keys.tolist())}
    for _ in range(600):
        games, game = side_by_side(rules, shuffled_pool(chance, rules))
        pasts, keys = ["0", "1"], np.zeros((2, 1), np.uint64)
        while game.legal:
            if len(game.legal) > 1 or not game.phase.endswith("place"):
                keys[game.mover] = next_key(keys[game.mover], view_keys(games.view([0]).states))
                number = numbers[keys[game.mover].item()]
                assert set(tree.actions[tree.firsts[number] : tree.firsts[number + 1]].tolist()) == game.legal
                pairs.add((number, pasts[game.mover]))
                visits += 1
            action = chance.choice(sorted(game.legal))
            games.advance_alone(action, go_on=False)
            pasts = played_and_seen(game, action, pasts)
    assert len({number for number, _ in pairs}) == len({past for _, past in pairs}) == len(pairs) < 0.7 * visits


@pytest.mark.parametrize("rules", [TINY, SMALL, {"numbers": 2, "opening_tiles": 1, "dashes": True}], ids=label)
def test_a_sets_line_leads_to_its_view(rules):
    games = dealt(500, **rules)
    tree = tree_of(games.settings)
    sets = np.count_nonzero(tree.lines, 1).argsort()[np.linspace(0, len(tree.keys) - 1, 500).astype(int)]
    view = tree.views(sets, games)
    assert np.array_equal(view_keys(view.states), tree.view_keys[sets])
    assert len(set(view.information_states)) == len(sets)


def test_the_best_response_is_the_one_that_the_plain_rules_give():
    """Each information set's worlds are kept together, and the best action is taken for them all."""
    agent, rules, sets = Quirky(), {"players": 2, "dashes": False, **TINY}, set()
    games = dealt(**rules)

    def relived(pool, actions):
        game, pasts = Game(**rules, pool=pool), ["0", "1"]
        for action in actions:
            pasts = played_and_seen(game, action, pasts)
        return game, pasts

    def wins(seat, worlds):
        total, by_past = 0.0, defaultdict(list)
        while worlds:
            pool, actions, weight = worlds.pop()
            game, pasts = relived(pool, actions)
            if not game.legal:
                total += weight * (game.winner == seat)
            elif game.mover == seat:
                by_past[pasts[seat], frozenset(game.legal)].append((pool, actions, weight))
            else:
                games.start(pool=pool)
                for action in actions:
                    games.advance_alone(action, go_on=False)
                chances = agent.probabilities(games.view([0]))[0]
                worlds += [(pool, [*actions, action], weight * chances[action]) for action in game.legal]
        sets.update(by_past)
        for (_, legal), alike in by_past.items():
            total += max(wins(seat, [(pool, [*done, action], w) for pool, done, w in alike]) for action in legal)
        return total

    tiles = every_tile(False, 2)
    pools = [b + w for b, w in itertools.product(*map(itertools.permutations, (tiles[:2], tiles[2:])))]
    expected = [wins(seat, [(pool, [], 1 / len(pools)) for pool in pools]) for seat in range(2)]
    tree = tree_of(games.settings)
    found = best_response_wins(tree, plan_of(tree, strategy_of(Target(agent, games.settings), tree)))
    assert found == pytest.approx(expected, abs=1e-12)
    assert 0.1 < expected[1] < 0.99
    assert len(tree.keys) == len(sets)
