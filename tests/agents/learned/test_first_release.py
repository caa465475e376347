"""`trained-v1` is the first release's policies, for good."""

import hashlib

import pytest

import cluegym
from cluegym.envs.catalog import settings_for

WEIGHTS = [
    ("easy", {}, "1e0a6dee413e"),
    ("easy", {"observation": "history"}, "a4b5e94bb531"),
    ("medium", {}, "7bc291f4b042"),
    ("medium", {"observation": "history"}, "f039f69b66d5"),
    ("hard", {}, "6357c07642ff"),
    ("extreme", {}, "d60086658be8"),
    ("davinci", {}, "a34ddd22fcb0"),
    ("davinci", {"players": 4}, "6f88b3ebbc00"),
    ("davinci-match", {}, "71fefc0682d9"),
    ("davinci-advanced", {"players": 3}, "efc39f03f7a9"),
]


def digest(agent):
    weights = sorted(agent.network.state_dict().items())
    return hashlib.sha256(b"".join(weight.numpy().tobytes() for _, weight in weights)).hexdigest()[:12]


@pytest.mark.parametrize(("env", "options", "weights"), WEIGHTS)
def test_trained_v1_has_the_weights_that_trained_was_released_with(env, options, weights):
    agent = cluegym.load_agent("trained-v1", settings_for(env, options))
    assert (digest(agent), agent.name, agent.version, agent.deterministic) == (weights, "trained-v1", None, True)
