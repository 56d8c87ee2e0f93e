"""rsl_rl. The truth is Gymnasium's account of the same episodes."""

import jax
import numpy as np
import pytest
from cart import ACTIONS, STEPS, WORLDS, channels_first, episodes, reference, seeing_cart, world_of

pytestmark = pytest.mark.slow
FAR = {"goal": {"pos": [0.9, 0, 0]}}


@pytest.fixture(scope="module")
def env(torch):
    pytest.importorskip("rsl_rl")
    return seeing_cart().rsl_rl_env(WORLDS, physics="mujoco")


def assert_shows(groups, world, obs):
    expected = channels_first(obs)
    expected["rgb"] = expected["rgb"] / 255
    jax.tree.map(lambda *pair: np.testing.assert_allclose(*pair, rtol=1e-6), world_of(groups, world), expected)


def test_steps_are_gymnasium_s_even_if_the_learner_writes_into_them(torch, env):
    first, steps = reference()
    obs, _ = env.reset(seed=0)
    assert_shows(obs, 3, world_of(first, 3))
    assert {group.dtype for group in obs.values()} == {torch.float32}
    for action, expected, ended in zip(ACTIONS, steps, episodes(steps), strict=True):
        before = obs.apply_(lambda group: group.fill_(77))
        action = torch.tensor(action)
        with torch.inference_mode():
            obs, rewards, dones, extras = env.step(action)
        assert (before == 77).all()
        expected_obs, expected_rewards, terminated, truncated, info = expected
        found = rewards, dones, extras["time_outs"], extras["cost"]
        np.testing.assert_array_equal(found, (expected_rewards, terminated | truncated, truncated, info["cost"]))
        for world in range(WORLDS):
            assert_shows(obs, world, world_of(expected_obs, world))
        assert ("log" in extras) == bool(ended)
        for row, (world, totals) in enumerate(ended.items()):
            assert_shows(extras["final_obs"], world, info["final_obs"][world])
            assert env.episode_length_buf[world] == 0
            for name in totals.keys() - {"return", "length"}:
                assert extras["log"][f"Episode/{name}"][row].item() == pytest.approx(totals[name])
        for tensor in (action, *found, *extras["metrics"].values()):
            tensor.fill_(1)
    assert len(env._batch.envs._step._by_signature) == 1


def test_float_observations_and_actions_are_not_copied(torch, env, monkeypatch):
    calls, step = [], env._batch.step
    monkeypatch.setattr(env._batch, "step", lambda *given: calls.append((given[0], step(*given))) or calls[0][1])
    actions = torch.zeros(WORLDS, 1)
    obs = env.step(actions)[0]
    ((given, taken),) = calls
    assert given.unsafe_buffer_pointer() == actions.data_ptr()
    assert all(obs[name].data_ptr() == taken.obs[name].unsafe_buffer_pointer() for name in ("goal", "depth"))


@pytest.mark.parametrize("in_place", [False, True])
def test_episode_length_buf_staggers_the_first_time_outs(torch, env, in_place):
    env.reset(seed=0, layout=FAR)
    head_start = torch.arange(WORLDS) % STEPS
    if in_place:
        env.episode_length_buf[:] = head_start
    else:
        env.episode_length_buf = head_start
    steps = [env.step(torch.zeros(WORLDS, 1)) for _ in range(STEPS)]
    time_outs = torch.stack([extras["time_outs"] for *_, extras in steps])
    assert (time_outs == (torch.arange(1, STEPS + 1)[:, None] == STEPS - head_start)).all()
    obs, _, dones, _ = steps[0]
    assert ((obs["goal"][:, 0] != 0.9) == dones).all()  # those have a new layout


def test_seeds_commands_images_and_odd_actions(torch, env):
    assert (env.reset(seed=5)[0] == env.reset(seed=5)[0]).all()
    assert (env.reset()[0]["goal"] != env.reset(seed=5)[0]["goal"]).any()
    env.reset(layout=FAR)
    env.set_command("walk", [2, 3])
    expanded = torch.ones(1, 1, dtype=torch.float64, requires_grad=True).expand(WORLDS, 1)
    assert env.get_observations()["walk"].tolist() == env.step(expanded)[0]["walk"].tolist() == [[2, 3]] * WORLDS
    newest = env.get_observations()["rgb"][:, 3:].permute(0, 2, 3, 1)
    np.testing.assert_array_equal(env.render(camera="eye"), (255 * newest).round())
    with pytest.raises(ValueError, match=rf"must have shape \({WORLDS}, 1\)"):
        env.step(torch.zeros(WORLDS))


def test_the_runner_learns_from_stacked_images_and_logs_it(torch, env, tmp_path):
    from rsl_rl.runners import OnPolicyRunner
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    config = {
        "num_steps_per_env": 2 * STEPS,
        "save_interval": 100,
        "obs_groups": {"actor": ["rgb"], "critic": ["goal"]},
        "algorithm": {"class_name": "PPO", "gamma": 0.5, "schedule": "fixed", "num_learning_epochs": 2},
        "actor": {
            "class_name": "CNNModel",
            "hidden_dims": [32],
            "cnn_cfg": {"output_channels": [8], "kernel_size": 4, "stride": 4},
            "distribution_cfg": {"class_name": "GaussianDistribution"},
        },
        "critic": {"class_name": "MLPModel", "hidden_dims": [32]},
    }
    torch.manual_seed(0)
    env.reset(seed=0)
    OnPolicyRunner(env, config, str(tmp_path)).learn(20, init_at_random_ep_len=True)
    log = EventAccumulator(str(tmp_path)).Reload()
    first, last = ({tag: log.Scalars(tag)[at].value for tag in log.Tags()["scalars"]} for at in (0, -1))
    # Goals lie to either side alike, so a blind policy gains next to nothing. The best one gains about 0.47 m.
    assert last["Training/mean_reward"] > 0.3
    assert last["Episode/distance"] < first["Episode/distance"] - 0.2
    assert last["Episode/success"] + last["Episode/time_out"] == pytest.approx(1)
    assert last["Episode/cost"] > 0
