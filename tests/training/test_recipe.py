import pytest

from cluegym import InputError
from cluegym.configs import recipe_files
from cluegym.training import load_recipe
from cluegym.training.plain_yaml import parse_assignments
from cluegym.training.recipe_file import as_yaml, check_memory

CLEAN = "env: CodeBreaker-Easy-v0\nsteps: 1000000\nlearning_rate: 0.0003\nanneal: false\noptions:\n  mask: consistent\n"


def load(tmp_path, content, **overrides):
    (tmp_path / "recipe.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_recipe(tmp_path / "recipe.yaml", overrides)


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        ("# café\n" + CLEAN).encode("cp1252"),
        "\n\n" + CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace("  mask", "\tmask"),
        CLEAN.replace(": ", ":\xa0"),
        CLEAN.upper(),
        CLEAN.replace("0.0003", "3e-4").replace("1000000", "1_000_000").replace("false", "No"),
        CLEAN.replace("1000000", "1e6")
        .replace("learning_rate", "learning-rate")
        .replace("CodeBreaker-Easy-v0", "easy"),
        CLEAN.replace("1000000", "1,000,000").replace("0.0003", "'.0003'"),
    ],
)
def test_a_recipe_as_people_save_it_reads_like_a_clean_one(tmp_path, saved):
    recipe = load(tmp_path, saved)
    assert recipe == load(tmp_path, CLEAN)
    assert (recipe.steps, recipe.learning_rate, recipe.anneal, recipe.options) == (
        10**6,
        3e-4,
        False,
        {"mask": "consistent"},
    )


def test_a_recipe_runs_no_code(tmp_path):
    with pytest.raises(InputError, match="line 2 has the tag"):
        load(tmp_path, f"env: easy\nsteps: !!python/object/apply:os.mkdir ['{tmp_path}/made']")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is not a recipe"),
        ("steps: 5", "env is missing"),
        ("env: easy\nlerning_rate: 1", "Did you mean 'learning_rate'"),
        ("env: easy\nshaping: information", "shaping is an env argument"),
        ("env: easy\noptions: {shapin: information}", "Did you mean 'shaping'"),
        ("env: easy\nsteps: many", "steps cannot be 'many'"),
        ("env: easy\nsteps: yes", "steps cannot be True"),
        ("env: easy\ngamma: 0,95", "gamma cannot be '0,95'"),
        ("env: easy\nlearning_rate: 0,003", "learning_rate cannot be '0,003'"),
        ("env: easy\ngamma: 2", "less than or equal to 1"),
        ("env: easy\nsteps: 1\nSteps: 2", "line 3 sets steps a second time"),
        ("env: easy\nsteps: [1", "not valid YAML at line 2"),
        ("env: easy\nopponents: greedy", "opponents is for games with opponents"),
        ("env: easy\nformat: 2", "newer than this version"),
        ("env: easy\na: &a [1]\nb: [*a, *a]", "used again by an alias"),
    ],
)
def test_a_mistake_in_a_recipe_gets_one_clear_message(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content)


def test_an_unknown_recipe_gets_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'codebreaker-easy'"):
        load_recipe("codebraker-easy")


def test_overrides_replace_keys_and_add_options():
    changes = parse_assignments(["options.players=3", "Steps=1e4", "opponents=expert, random", "seed=010"], "--set")
    recipe = load_recipe("davinci-match", changes)
    assert (recipe.steps, recipe.opponents, recipe.seed) == (10_000, ["expert", "random"], 10)
    assert recipe.options == {"reward": "points", "players": 3}


@pytest.mark.parametrize("name", recipe_files())
def test_every_shipped_recipe_fits_and_survives_being_stored(name, tmp_path):
    recipe = load_recipe(name, {"start_from": "1e3"})
    check_memory(recipe)
    assert recipe.options.get("mask", "legal") == "legal"
    assert load(tmp_path, as_yaml(recipe)) == recipe


def test_a_rollout_whose_masks_would_not_fit_is_refused():
    recipe = load_recipe("codebreaker-extreme", {"options.action_mode": "row", "n_steps": 100_000})
    with pytest.raises(InputError, match=r"262,143 actions needs .* use action_mode: peg"):
        check_memory(recipe)
