"""An agent is taken for the policy that it really plays, or refused."""

import itertools
import random
import re

import gymnasium
import numpy as np
import pytest
from davinci_targets import SMALL, TINY, Quirky, Tiring, TiringByTheTable, drawn, lowest
from sb3_contrib import MaskablePPO

import cluegym
from cluegym import AgentError, InputError
from cluegym.agents.davinci.exact.strategies import strategy_of
from cluegym.agents.davinci.exact.tree import tree_of
from cluegym.agents.davinci.target import Target
from cluegym.agents.memory import EpisodeMemory
from cluegym.envs.catalog import settings_for
from cluegym.envs.davinci.opponents import Baseline


def exact(agent, **arguments):
    return cluegym.exploit("davinci", agent, options=SMALL, **arguments)[0].win_rate


class Likeliest(Quirky):
    def act(self, view):
        return self.probabilities(view).argmax(1)


class Playing(cluegym.Agent):
    """Hides all of an agent but its moves and, if it samples, its probabilities."""

    def __init__(self, agent):
        self._act, self.encoding = agent.act, agent.encoding
        if agent.deterministic is False:
            self.probabilities = agent.probabilities

    def act(self, view):
        return self._act(view)


@pytest.mark.parametrize("sample", [False, True])
def test_a_network_counts_as_it_plays(sample):
    network = cluegym.load_agent("trained-v1", settings_for("davinci", SMALL), sample=sample)
    assert exact("trained-v1", sample=sample) == pytest.approx(exact(Playing(network)), abs=1e-6)
    assert abs(exact(network) - exact(network.sampling(not sample))) > 0.001


def test_probabilities_that_an_agent_does_not_draw_from_are_not_its_policy():
    assert exact(Likeliest()) == exact(Playing(Likeliest())) != exact(Quirky())
    claims_to_sample = type("Claiming", (Likeliest,), {"deterministic": False})
    with pytest.raises(InputError, match="does not draw its moves from the probabilities"):
        exact(claims_to_sample)


def test_an_agent_with_memory_is_asked_in_the_order_of_its_moves():
    assert exact(Tiring()) == pytest.approx(exact(TiringByTheTable()), abs=1e-12)
    assert exact("greedy") < exact(Tiring()) < exact("random")


class ByInformationState(cluegym.Agent):
    """As a table from OpenSpiel would: it guesses as `greedy` if it drew its lower opening tile first."""

    def probabilities(self, view):
        pasts = [re.findall(r"draws [BW](\d)", past)[:2] for past in view.information_states]
        return _by_order(view, np.array([past == sorted(past) for past in pasts]))

    def act(self, view):
        return drawn(self.probabilities(view), view)


class ByMemory(ByInformationState):
    has_memory = True

    def __init__(self):
        self._values = EpisodeMemory(dict)

    def probabilities(self, view):
        is_ascending = []
        for values, held in zip(
            self._values.of(view), view.states["held"][np.arange(len(view)), view.seats], strict=True
        ):
            values |= {tile: tile // 2 for tile in range(4) if held >> tile & 1}
            is_ascending.append(list(values.values()) == sorted(values.values()))
        return _by_order(view, np.array(is_ascending))


def _by_order(view, is_ascending):
    return np.where(is_ascending[:, None], *(Baseline(name).probabilities(view) for name in ("greedy", "random")))


def test_an_agent_may_read_its_information_states():
    read, remembered, greedy, random = (
        cluegym.exploit("davinci", each, options=TINY)[0].win_rate
        for each in (ByInformationState, ByMemory, "greedy", "random")
    )
    assert greedy < read == pytest.approx(remembered) and read < random
    with pytest.raises(InputError, match="Only a small game's exact best response"):
        cluegym.exploit("davinci", ByInformationState, games=2)


def test_a_model_that_samples_is_asked_through_its_frame_stack():
    env = gymnasium.wrappers.FrameStackObservation(gymnasium.make("cluegym:Davinci-v0", **TINY), 2)
    model = MaskablePPO("MlpPolicy", env, seed=0, policy_kwargs={"net_arch": [8]})
    model.policy.action_net.weight.data *= 300  # so that the earlier frame matters
    target = Target(cluegym.load_agent(model, env, sample=True), env.unwrapped.settings)
    assert (target.is_random, target.agent.has_memory) == (True, True)


def rolling(observation, mask, dice=random.Random(0)):  # noqa: B008 - its state is the point
    return dice.choice(np.flatnonzero(mask))


def counting(observation, mask, calls=itertools.count()):  # noqa: B008
    return np.flatnonzero(mask)[next(calls) % mask.sum()]


class Noisy(cluegym.Agent):
    def act(self, view):
        return drawn(view.masks, view)


class RememberingOnlyInAct(Tiring):
    def probabilities(self, view):
        return (
            view.masks / view.masks.sum(1, keepdims=True)
            if not self._moves.of(view)[0]
            else Quirky().probabilities(view)
        )

    def act(self, view):
        actions = super().act(view)
        for seen in self._moves.of(view):
            seen.add(0)
        return actions


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        (rolling, "played another move"),
        (counting, "played another move"),
        (Noisy, "played another move"),
        (type("Claiming", (Noisy,), {"deterministic": True}), "played another move"),
        (type("Honest", (Noisy,), {"deterministic": False}), "plays at random, and gives no probabilities"),
        (cluegym.per_episode(lambda: lowest), "has memory, and gives no probabilities"),
        (RememberingOnlyInAct, "gave other probabilities"),
    ],
)
def test_an_agent_whose_policy_is_unknown_is_refused_with_the_way_to_give_it(agent, cause):
    with pytest.raises(InputError, match=rf"{cause}.*probabilities\(view\)"):
        exact(agent)


@pytest.mark.parametrize(
    ("give", "message"),
    [
        (lambda view: view.masks, "do not sum to 1"),
        (lambda view: np.full(view.masks.shape, 1 / 198), "do not sum to 1 over the mask"),
        (lambda view: np.full(view.masks.shape, np.nan), "do not sum to 1"),
        (lambda view: np.ones(198), "of shape"),
        (lambda view: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_faulty_probabilities_name_the_fault(give, message):
    agent = Noisy()
    agent.probabilities = give
    with pytest.raises(AgentError, match=message):
        exact(agent)


class Changing(cluegym.Agent):
    """Stands for an agent whose fault is in positions that the trial games do not reach."""

    def act(self, view):
        return view.masks.argmax(1)


@pytest.mark.parametrize(
    ("later", "message"),
    [(Noisy().act, "played another move"), (lambda view: np.full(len(view), 2), r"asked it about.*masked action 2")],
)
def test_a_fault_that_the_trial_games_miss_is_still_found(later, message):
    target = Target(Changing(), settings_for("davinci", SMALL))
    target.agent.act = later
    with pytest.raises(InputError, match=message):
        strategy_of(target, tree_of(target.settings))
