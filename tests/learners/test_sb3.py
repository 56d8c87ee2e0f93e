"""Stable-Baselines3. The truth is Gymnasium's account of the same episodes."""

import copy
import csv

import jax
import numpy as np
import pytest
from cart import ACTIONS, STEPS, WORLDS, cart, channels_first, episodes, reference, seeing_cart, world_of
from helpers import scene

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def sb3(torch):
    return pytest.importorskip("stable_baselines3")


@pytest.fixture(scope="module")
def env(sb3):
    return seeing_cart().sb3_env(WORLDS, physics="mujoco", render_mode="rgb_array")


def same(first, second):
    jax.tree.map(np.testing.assert_array_equal, first, second)


def test_a_policy_s_run_can_be_recorded(env, tmp_path):
    built = seeing_cart()
    env.seed(0)
    env.reset()
    with built.recorder(tmp_path / "run.npz") as recorder:
        rewards = env.step(ACTIONS[0])[1]
        recorder.add(env.snapshot())
    recorded = built.read_recording(tmp_path / "run.npz")
    same(recorded["reward"][0], rewards)
    np.testing.assert_allclose(recorded["action"][0], np.clip(ACTIONS[0], -1, 1), rtol=1e-6)


def test_steps_are_gymnasium_s_even_if_the_learner_writes_into_them(env):
    first, steps = reference()
    env.seed(0)
    obs = env.reset()
    same(world_of(obs, 3), channels_first(world_of(first, 3)))
    for action, expected, ended in zip(ACTIONS, steps, episodes(steps), strict=True):
        for array in obs.values():
            array[...] = 77
        before = obs
        obs, rewards, dones, infos = env.step(action)
        assert all((array == 77).all() for array in before.values())
        expected_obs, expected_rewards, terminated, truncated, expected_info = expected
        same((rewards, dones), (expected_rewards, terminated | truncated))
        for world, info in enumerate(infos):
            assert world_of(obs, world) in env.observation_space
            same(world_of(obs, world), channels_first(world_of(expected_obs, world)))
            assert (info["TimeLimit.truncated"], info["cost"]) == (truncated[world], expected_info["cost"][world])
            assert ("episode" in info) == ("terminal_observation" in info) == (world in ended)
        for world, totals in ended.items():
            info = infos[world]
            same(info["terminal_observation"], channels_first(expected_info["final_obs"][world]))
            found = info["episode_metrics"] | {"return": info["episode"]["r"], "length": info["episode"]["l"]}
            assert {name: found[name] for name in totals} == pytest.approx(totals)
            assert info["is_success"] == terminated[world]
        rewards[:] = 77
        dones[:] = True


def test_an_observation_is_jax_s_own_memory(env, monkeypatch):
    env.reset()
    taken, step = [], env._batch.step
    monkeypatch.setattr(env._batch, "step", lambda *given, **named: taken.append(step(*given, **named)) or taken[0])
    for name, array in env.step(ACTIONS[0])[0].items():
        is_stacked_color = name == "rgb"  # whose planes must be reordered
        assert (array.ctypes.data == taken[0].obs[name].unsafe_buffer_pointer()) != is_stacked_color


def test_layouts_commands_and_video(env):
    env.set_options({"layout": {"goal": {"pos": [0.7, 0, 0]}}})
    np.testing.assert_allclose(env.reset()["goal"], [[0.7, 0, 0]] * WORLDS)
    assert env.set_command("walk", [2, 3])["walk"].tolist() == env.step(ACTIONS[0])[0]["walk"].tolist()
    assert np.ptp(env.reset()["goal"][:, 0]) > 1
    frames = env.get_images()
    assert (frames[0] != frames[1]).any()
    same(env.render()[:360, 480:960], frames[1])
    assert env.metadata["render_fps"] == 10


def test_what_a_batch_cannot_do_is_refused(env):
    with pytest.raises(TypeError, match="a row for each world"):
        env.set_options([{}] * WORLDS)
    with pytest.raises(NotImplementedError, match=r"call `env\.set_command`"):
        env.env_method("set_command", "walk", [0, 0], indices=[0])
    with pytest.raises(RuntimeError, match="call reset first"):
        cart().sb3_env(2, physics="mujoco").step(ACTIONS[0, :2])
    tiny = scene("sensors: {eye: {kind: camera, pos: [0, 0, 1], width: 8, height: 16, stack: 4}}")
    with pytest.raises(ValueError, match="`eye` has 12 channels of 8 x 16 pixels"):
        tiny.sb3_env(2, physics="mujoco")


def test_frame_stacks_normalization_and_seeds(sb3, env):
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

    def trained(seed):
        stacked = VecFrameStack(copy.deepcopy(env), 2, channels_order="first")
        wrapped = VecNormalize(stacked, norm_obs_keys=["goal"])
        model = sb3.PPO("MultiInputPolicy", wrapped, n_steps=8, n_epochs=1, seed=seed).learn(8 * WORLDS)
        return model, model.policy.parameters_to_vector(), model.rollout_buffer.rewards

    (model, *first), (_, *again), (_, _, other_rewards) = trained(1), trained(1), trained(2)
    same(first, again)
    assert (first[1] != other_rewards).any()
    assert model.observation_space["rgb"].shape == (12, 36, 40)
    assert type(model.policy.features_extractor.extractors["rgb"]).__name__ == "NatureCNN"

    raw = []
    returns, lengths = evaluate_policy(
        model,
        model.env,
        WORLDS,
        return_episode_rewards=True,
        callback=lambda names, _: raw.append(model.env.get_original_reward()[names["i"]]),
    )
    assert (sum(returns), sum(lengths)) == (pytest.approx(sum(raw), abs=1e-5), len(raw))


def test_ppo_learns_from_stacked_images_and_logs_it(sb3, tmp_path):
    from stable_baselines3.common.logger import configure

    env = cart(rgb="eye.rgb").sb3_env(WORLDS, physics="mujoco")
    model = sb3.PPO("CnnPolicy", env, n_steps=2 * STEPS, batch_size=48, n_epochs=2, gamma=0.5, seed=0)
    model.set_logger(configure(str(tmp_path), ["csv"]))
    model.learn(20 * 2 * STEPS * WORLDS, callback=env.logging_callback())
    first, *_, last = csv.DictReader((tmp_path / "progress.csv").read_text().splitlines())
    # Goals lie to either side alike, so a blind policy gains next to nothing. The best one gains about 0.47 m.
    assert float(last["rollout/ep_rew_mean"]) > 0.3
    assert float(last["episode/distance"]) < float(first["episode/distance"]) - 0.2
    assert float(last["episode/success"]) == pytest.approx(float(last["rollout/success_rate"]))
    assert float(last["episode/reward/alive"]) == pytest.approx(0.001 * float(last["rollout/ep_len_mean"]))
    assert float(last["episode/cost"]) > 0
