import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer
from sb3_contrib.common.maskable.distributions import MaskableCategoricalDistribution

from cluegym.agents.policies import NetworkPolicy
from cluegym.training import make_vec_env
from cluegym.training.learner import LeanRolloutBuffer

STEPS, GAMES, ACTIONS = 6, 5, 4


def fill(buffer, seed):
    random = np.random.default_rng(seed)
    buffer.reset()
    for _ in range(STEPS):
        values, log_probs = torch.from_numpy(random.random((2, GAMES), np.float32))
        step = random.random((GAMES, 3)), random.integers(ACTIONS, size=GAMES), random.random(GAMES)
        masks = random.random((GAMES, ACTIONS)) < 0.5
        buffer.add(*step, random.random(GAMES) < 0.3, values, log_probs, action_masks=masks)
    buffer.compute_returns_and_advantage(values, random.random(GAMES) < 0.3)


def samples(buffer, batch_size):
    """A line for each step, with all its fields, in the order of the first observed number."""
    lines = torch.cat([torch.column_stack([field.float() for field in batch]) for batch in buffer.get(batch_size)])
    return lines[lines[:, 0].argsort()]


@pytest.mark.parametrize("batch_size", [None, 10, 7])
def test_the_lean_buffer_gives_the_samples_of_the_librarys_own(batch_size):
    arguments = STEPS, spaces.Box(0, 1, (3,)), spaces.Discrete(ACTIONS), "cpu", 0.8, 0.9, GAMES
    ours, theirs = LeanRolloutBuffer(*arguments), MaskableRolloutBuffer(*arguments)
    for rollout in range(2):
        fill(ours, rollout)
        fill(theirs, rollout)
        for _ in range(2):
            assert torch.equal(samples(ours, batch_size), samples(theirs, batch_size))
    assert [len(batch.actions) for batch in ours.get(29)] == [30]


@pytest.mark.parametrize("env_id", ["easy", "davinci"])
def test_actions_are_evaluated_as_by_the_librarys_distribution(env_id):
    env = make_vec_env(env_id, 16, mask="consistent")
    policy = MaskablePPO(NetworkPolicy, env, n_steps=4, policy_kwargs={"width": 8}, seed=0).policy
    observations = env.reset()
    for _ in range(5):
        observations = env.step(policy.predict(observations, action_masks=env.action_masks())[0])[0]
    observations, masks = torch.from_numpy(observations), env.action_masks()
    actions = policy(observations, action_masks=masks)[0]
    logits, values = policy.network(observations)
    distribution = MaskableCategoricalDistribution(masks.shape[1]).proba_distribution(logits)
    distribution.apply_masking(masks)

    ours = policy.evaluate_actions(observations, actions, masks)
    theirs = values[:, None], distribution.log_prob(actions), distribution.entropy()
    assert not masks.all()
    torch.testing.assert_close(ours, theirs)
    gradients = [torch.autograd.grad(sum(map(torch.mean, each)), list(policy.parameters())) for each in (ours, theirs)]
    torch.testing.assert_close(*gradients)
