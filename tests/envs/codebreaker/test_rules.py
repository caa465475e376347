import math

import codebreaker_reference as reference
import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cluegym import InputError
from cluegym.envs.codebreaker import LEVELS
from cluegym.envs.codebreaker.rules import Rules

RE, YE, BL, OR, PU, GR, BR = range(7)


def play_row(env, row):
    for peg in row:
        step = env.step(env.settings.colors if peg is None else peg)
    return step


@pytest.mark.parametrize(
    ("level", "secret", "guess", "clue"),
    [
        ("Medium", [RE, YE, BL, OR], [RE, BL, PU, OR], (2, 1)),
        ("Medium", [RE, YE, BL, OR], [OR, BL, YE, RE], (0, 4)),
        ("Medium", [RE, YE, BL, OR], [RE, RE, RE, RE], (1, 0)),
        ("Medium", [RE, YE, BL, OR], [RE, None, BL, None], (2, 0)),
        ("Hard", [OR, YE, YE, OR, BR], [YE, YE, YE, YE, YE], (2, 0)),
        ("Medium", [0, 1, 2, 3], [0, 0, 1, 1], (1, 1)),
    ],
)
def test_the_worked_examples_get_their_clues(level, secret, guess, clue):
    env = gymnasium.make(f"CodeBreaker-{level}-v0")
    env.reset(options={"secret": secret})
    info = play_row(env, guess)[4]
    assert (info["exact"], info["misplaced"]) == clue == reference.clue(secret, guess)


@pytest.mark.parametrize(
    ("level", "secrets", "guesses"),
    [("easy", 60, 215), ("medium", 360, 2400), ("hard", 14_070, 32_767), ("extreme", 113_610, 262_143)],
)
def test_each_level_has_its_secrets_and_guesses(level, secrets, guesses):
    env = gymnasium.make(f"CodeBreaker-{level.capitalize()}-v0", action_mode="row")
    rules = env.settings.rules
    assert (rules.secret_count, env.action_space.n) == (secrets, guesses)
    assert list(map(tuple, rules.secrets.tolist())) == reference.all_secrets(
        rules.pegs, rules.colors, rules.max_repeats
    )


@pytest.mark.parametrize("level", ["Easy", "Medium"])
def test_every_guess_against_every_secret_agrees_with_the_reference(level):
    size = LEVELS[level.lower()]
    rows = reference.all_rows(size["pegs"], size["colors"])
    envs = gymnasium.make_vec(f"CodeBreaker-{level}-v0", len(rows), action_mode="row")
    for secret in reference.all_secrets(size["pegs"], size["colors"], 1):
        envs.reset(options={"secret": secret})
        _, _, ended, _, infos = envs.step(np.arange(len(rows)))
        clues = list(zip(infos["exact"].tolist(), infos["misplaced"].tolist(), strict=True))
        assert clues == [reference.clue(secret, row) for row in rows]
        assert ended.tolist() == [row == secret for row in rows]


def check_observation(parts, game):
    def one_hot(values, width, length):
        lines = [[value == each or (value is None and each == width - 1) for each in range(width)] for value in values]
        return lines + [[0] * width] * (length - len(lines))

    expected = {
        "row": one_hot(game.row, game.colors + 1, game.pegs),
        "slot": one_hot([len(game.row)], game.pegs, 1)[0],
        "rows_left": [1 - len(game.guesses) / game.rows],
    }
    if "odds" in parts:
        left, matching = len(game.possible), game.matching()
        listed = [game.ranks[secret] for secret in game.possible] if left <= 32 else []
        expected |= {
            "odds": game.slot_odds(game.possible),
            "odds_given_row": game.slot_odds(matching),
            "next_slot_odds": game.slot_odds(matching)[len(game.row)],
            "color_odds": game.color_odds(),
            "secrets_left": [math.log(left) / 15, 1 / left],
            "secrets": [rank / len(game.ranks) for rank in listed] + [0] * (32 - len(listed)),
            "secrets_given_row": [len(matching) / left, 1 / len(matching) if matching else 0],
        }
    else:
        guesses = game.guesses + [()] * (game.rows - len(game.guesses))
        expected |= {
            "guesses": [one_hot(guess, game.colors + 1, game.pegs) for guess in guesses],
            "exact": one_hot([clue[0] for clue in game.clues], game.pegs + 1, game.rows),
            "misplaced": one_hot([clue[1] for clue in game.clues], game.pegs + 1, game.rows),
        }
    assert parts.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(parts[name], np.array(values, float), atol=1e-6, err_msg=name)


def check_game(size, action_mode, observation, mask, seed):
    env = gymnasium.make("CodeBreaker-v0", **size, action_mode=action_mode, observation=observation, mask=mask)
    random = np.random.default_rng(seed)
    secrets = reference.all_secrets(size["pegs"], size["colors"], size["max_repeats"])
    game = reference.Game(secrets[random.integers(len(secrets))], **size)
    seen, info = env.reset(options={"secret": game.secret})
    while not game.over:
        check_observation(env.unpack(seen), game)
        assert info["action_mask"].tolist() == env.action_masks().tolist() == game.mask(action_mode, mask)
        choices = np.flatnonzero(info["action_mask"])
        if action_mode == "peg" and game.matching() and random.random() < 0.6:
            choices = [game.matching()[-1][len(game.row)]]  # so that rows in progress often still match
        action, played = int(random.choice(choices)), len(game.guesses)
        seen, reward, terminated, truncated, info = env.step(action)
        assert (reward, terminated, truncated) == (game.play(action_mode, action), game.over, False)
        clue = game.clues[-1] if len(game.guesses) > played else (None, None)
        assert (info.get("exact"), info.get("misplaced")) == clue
        assert (info.get("is_success"), info.get("secret")) == (
            (game.won, list(game.secret)) if game.over else (None, None)
        )
    check_observation(env.unpack(seen), game)


@st.composite
def sizes(draw):
    pegs, colors = draw(
        st.sampled_from([(1, 1), (1, 4), (2, 2), (2, 16), (3, 5), (3, 9), (4, 6), (5, 3), (7, 2), (10, 2)])
    )
    max_repeats = draw(st.integers(-(-pegs // colors), pegs))
    return {"pegs": pegs, "colors": colors, "rows": draw(st.integers(1, 5)), "max_repeats": max_repeats}


@settings(max_examples=150)
@given(
    sizes(),
    st.sampled_from(["peg", "row"]),
    st.sampled_from(["belief", "history"]),
    st.sampled_from(["legal", "consistent"]),
    st.integers(0, 10**6),
)
def test_random_games_of_any_size_agree_with_the_reference(size, action_mode, observation, mask, seed):
    check_game(size, action_mode, observation, mask, seed)


@pytest.mark.parametrize(
    ("size", "mask", "seed"),
    [
        *((LEVELS["hard"], mask, seed) for mask in ("legal", "consistent") for seed in range(2)),
        (LEVELS["extreme"], "legal", 0),
        ({"pegs": 4, "colors": 16, "rows": 3, "max_repeats": 4}, "legal", 0),  # fills both words to the last bit
    ],
)
def test_games_of_large_sizes_agree_with_the_reference(size, mask, seed):
    check_game(size, "peg", "belief", mask, seed)


FULL_CHUNKS = [{"pegs": pegs, "colors": colors, "rows": 4, "max_repeats": pegs} for pegs, colors in ((3, 8), (9, 2))]


@pytest.mark.parametrize("size", [LEVELS["easy"], LEVELS["medium"], *FULL_CHUNKS], ids=str)
def test_the_levels_with_a_kernel_of_their_own_and_sizes_of_just_512_secrets_agree_with_the_reference(size):
    for seed in range(10):
        check_game(size, "peg", "belief", "legal", seed)


@settings(max_examples=200)
@given(st.sampled_from(["hard", "extreme"]), st.data())
def test_clues_at_the_large_levels_agree_with_the_reference(level, data):
    rules = Rules(**LEVELS[level])
    secret = rules.secrets[data.draw(st.integers(0, rules.secret_count - 1))].tolist()
    guess = data.draw(st.lists(st.integers(0, rules.colors), min_size=rules.pegs, max_size=rules.pegs))
    assert tuple(count[0] for count in rules.clues(guess, [secret])) == reference.clue(secret, guess)


def test_every_secret_is_equally_likely():
    envs = gymnasium.make_vec("CodeBreaker-v0", 30_000, **LEVELS["easy"] | {"rows": 1}, action_mode="row")
    envs.reset(seed=0)
    _, counts = np.unique(envs.step(np.zeros(30_000, int))[4]["secret"], axis=0, return_counts=True)
    assert len(counts) == 60
    assert ((counts - 500) ** 2 / 500).sum() < 100  # chi-square with 59 degrees: 99.9% of fair draws are below 98.3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"pegs": 0}, "pegs must be a whole number from 1 to 10"),
        ({"pegs": "four"}, "pegs must be a whole number"),
        ({"pegs": True}, "pegs must be a whole number"),
        ({"rows": 101}, "rows must be a whole number from 1 to 100"),
        ({"colors": 3, "max_repeats": 1}, "No secret exists"),
        ({"pegs": 9, "colors": 8}, "past the limit of 64"),
        ({"pegs": 8, "colors": 8}, "16,777,216 secrets, past the limit of 2,097,152"),
        ({"pegs": 8, "colors": 8, "max_repeats": 1, "action_mode": "row"}, "Use action_mode='peg'"),
        ({"action_mode": "pegs"}, "Did you mean 'peg'"),
        ({"observaton": "belief"}, "Did you mean 'observation'"),
        ({"shaping_scale": float("nan")}, "shaping_scale must be a number"),
    ],
)
def test_an_impossible_size_or_option_gets_a_clear_message(arguments, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make("CodeBreaker-v0", **arguments)


@pytest.mark.parametrize(
    ("secret", "message"),
    [
        ([0, 1], "list of 3 color numbers"),
        ("012", "list of 3 color numbers"),
        (7, "list of 3 color numbers"),
        ([0, 1, 5], "from 0 to 4, not 5"),
        ([0, 1, None], "from 0 to 4, not None"),
        ([0, 1, 1], "color 1 2 times, but max_repeats is 1"),
    ],
)
def test_an_impossible_secret_is_refused_and_the_game_goes_on(secret, message):
    env = gymnasium.make("CodeBreaker-Easy-v0")
    env.reset(options={"secret": [2, 1, 0]})
    env.step(2)
    with pytest.raises(InputError, match=message):
        env.reset(seed=5, options={"secret": secret})
    assert play_row(env, [1, 0])[4]["is_success"]
