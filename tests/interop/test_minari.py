import gymnasium
import minari
import numpy as np
import pytest

import cluegym

pytestmark = pytest.mark.filterwarnings("ignore:.*is set to None")  # an author, a description and the like


class OnlyTheMask(minari.StepDataCallback):
    """Minari needs the same info keys at every step."""

    def __call__(self, env, obs, info, **step):
        return super().__call__(env, obs, {"action_mask": info["action_mask"]}, **step)


@pytest.mark.parametrize("keeps_masks", [False, True])
@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [("CodeBreaker-Medium-v0", {"secrets": "train"}), ("Davinci-Advanced-v0", {"players": 3, "opponents": "expert"})],
)
def test_a_collected_dataset_replays_in_the_recovered_env(tmp_path, monkeypatch, env_id, arguments, keeps_masks):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    options = {"record_infos": True, "step_data_callback": OnlyTheMask} if keeps_masks else {}
    env = minari.DataCollector(gymnasium.make(env_id, **arguments), **options)
    agent = cluegym.load_agent("consistent", env.unwrapped)
    for seed in (0, 1, None):
        env.reset(seed=seed)
        while not env.step(agent.act(env.unwrapped.view())[0])[2]:
            pass
    env.create_dataset("cluegym/consistent-v0")

    dataset = minari.load_dataset("cluegym/consistent-v0")
    recovered = dataset.recover_environment()
    assert dataset.total_episodes == 3
    for episode, about in zip(dataset, dataset.storage.get_episode_metadata(range(3)), strict=True):
        first, info = recovered.reset(seed=int(about["seed"]))
        observations, rewards, terminations, _, infos = zip(*map(recovered.step, episode.actions), strict=True)
        assert np.array_equal(episode.observations, [first, *observations])
        assert (episode.rewards.tolist(), episode.terminations.tolist()) == ([*rewards], [*terminations])
        assert terminations[-1]
        if keeps_masks:
            assert np.array_equal(episode.infos["action_mask"], [each["action_mask"] for each in (info, *infos)])
