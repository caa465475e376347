"""`observation="reading"`, against a plain count of the rows that the table allows."""

import random
from collections import defaultdict

import numpy as np
import pytest
from davinci_play import each_variant, lively_action, shuffled_pool, side_by_side
from davinci_reference import DASH, Tile

import cluegym
from cluegym.training import make_vec_env

TELLS = ("table_odds", "table_odds_if_honest", "guesses_since", "support", "passed_over", "named_odds")


def table_rows(game, seat, honest):
    """Each way to fill a seat's hidden tiles with numbers, as a tuple for the whole row, with its weight."""
    shown = {tile.name for drawn in game.drawn for tile in drawn if tile.face_up}
    ways = [((), 1.0, (-1, ""))]
    for tile in game.rows[seat]:
        free = [v for v in range(game.numbers) if v not in tile.wrong and Tile(tile.color, v).name not in shown]
        doubted = tile.named if honest and not tile.face_up else ()
        ways = [
            ((*row, value), weight * (1e-4 if value in doubted else 1), last if value == DASH else (value, tile.color))
            for row, weight, last in ways
            for value in ([tile.value] if tile.face_up else free)
            if value == DASH or (value, tile.color) > last
        ]
    return [(row, weight) for row, weight, _ in ways]


def odds_of(ways, tiles):
    odds = np.zeros((13, 13))
    for row, weight in ways:
        odds[range(len(row)), row] += weight
    odds[[position for position, tile in enumerate(tiles) if tile.face_up]] = 0
    return odds / sum(weight for _, weight in ways)


def note_guess(game, action, notes):
    """Adds what a guess tells to the notes of each tile that its maker holds."""
    seat, target, value = game.guesses()[action]
    tiles, ways = game.rows[seat], table_rows(game, seat, honest=True)
    position = tiles.index(target)
    if not (if_right := [(row, weight) for row, weight in ways if row[position] == value]):
        return
    before, after = odds_of(ways, tiles), odds_of(if_right, tiles)
    for held in game.drawn[game.mover]:
        note, alike = notes[held], [index for index, tile in enumerate(tiles) if tile.color == held.color]
        support, highest = (1.05 - after[alike].sum(0)) / (1.05 - before[alike].sum(0)), before[alike].max(0, initial=0)
        if held.color == target.color:
            support[value], note["named_odds"][value] = 1, before[position, value]
        note["support"] *= support
        note["passed_over"] += np.maximum(highest - before[position, value], 0) / (highest + 0.05)
        note["guesses_since"] += 1


@pytest.mark.parametrize(
    ("players", "dashes", "numbers", "opening_tiles"),
    [(2, False, 7, 3), (2, True, 6, 3), (3, False, 7, 2), (4, True, 7, 2)],
)
def test_every_seat_gets_the_tells_of_a_plain_count(players, dashes, numbers, opening_tiles):
    rules, chance = (
        {"players": players, "dashes": dashes, "numbers": numbers, "opening_tiles": opening_tiles},
        random.Random(0),
    )
    told = 0
    for _ in range(12):
        games, game = side_by_side(rules, shuffled_pool(chance, rules))
        settings = games.settings.replace(observation="reading")
        notes = defaultdict(
            lambda: {
                "support": np.ones(13),
                "passed_over": np.zeros(13),
                "named_odds": np.zeros(13),
                "guesses_since": 0,
            }
        )
        while game.legal:
            if (action := lively_action(game, chance, 0.35)) >= 29:
                note_guess(game, action, notes)
            game.play(action)
            games.play([0], [action])
            if game.phase.startswith("opening"):
                continue
            viewer = chance.randrange(players)
            parts = settings.layout.unpack(games.view([0], settings, [viewer]).observations[0])
            expected = {name: np.zeros_like(parts[name]) for name in TELLS}
            for seat, tiles in enumerate(game.rows):
                line = (seat - viewer) % players
                for name, honest in () if dashes else (("table_odds", False), ("table_odds_if_honest", True)):
                    expected[name][line] = odds_of(table_rows(game, seat, honest), tiles)
                for position, tile in enumerate(tiles):
                    for name, value in {} if tile.face_up else notes[tile].items():
                        expected[name][line, position] = value if name == "named_odds" else value / (1 + value)
                    assert tile.face_up or parts["table_odds"][line, position, tile.value] > 0
            for name in TELLS[2 * dashes :]:
                assert parts[name] == pytest.approx(expected[name], abs=1e-5), name
            told += expected["passed_over"].any()
    assert told > 50


@each_variant
def test_it_begins_with_the_belief_observation_and_stays_in_its_space(rules):
    envs = [make_vec_env("Davinci-v0", 16, 0, **rules, observation=name) for name in ("belief", "reading")]
    plain, rich = (env.reset() for env in envs)
    expert = cluegym.load_agent("expert", envs[0].settings)
    for _ in range(40):
        assert np.array_equal(rich[:, : plain.shape[1]], plain)
        assert 0 <= rich.min() <= rich.max() <= 1
        view = envs[0].games.view()
        assert np.array_equal(view.enriched().observations, rich)
        plain, rich = (env.step(expert.act(view))[0] for env in envs)
