"""Gymnasium, Playground and Brax."""

import json
import sys

import gymnasium
import jax
import numpy as np
import ppo_lagrangian
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import scene
from PIL import Image

from scenecc._builtin_scenes import builtin_names

SHORT = """
    episode: {steps: 3}
    entities:
      robot: {kind: robot, file: "builtin:point", place: {extent: [2, 2]}}
      goal: {kind: goal, radius: 0.01, place: {extent: [4, 4]}}
      pit: {kind: hazard, radius: 9, cost: {kind: inside, target: robot}}
    sensors: {goal: {kind: pose, parent: robot, target: goal}}
    task: {kind: reach, frame: robot, target: goal}
    """


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*Box observation space m")
@pytest.mark.parametrize("name", ["GuardPoint8Hazards", "Tabletop"])
def test_registered_environments_pass_the_checker(name):
    env = gymnasium.make(f"scenecc/{name}-v1", physics="mujoco", render_mode="rgb_array")
    check_env(env.unwrapped, skip_close_check=True)
    env.reset(seed=0)
    assert env.render().std() > 5


def test_every_shipped_scene_has_an_id():
    registered = [spec.kwargs["scene"] for spec in gymnasium.registry.values() if spec.namespace == "scenecc"]
    assert registered == [name for name in builtin_names() if name != "SafetyPointGoal1"]  # its id is a file's
    assert gymnasium.make_vec("scenecc/SafetyPointGoal1-v1", 3, physics="mujoco").observation_space.shape == (3, 60)


def test_standard_wrappers():
    wrappers = gymnasium.wrappers
    env = wrappers.RecordEpisodeStatistics(
        wrappers.NormalizeObservation(wrappers.ClipAction(scene(SHORT).gym_env(physics="mujoco")))
    )
    env.reset(seed=1)
    for _ in range(3):
        *_, terminated, truncated, info = env.step(np.array([3, 0], np.float32))
    assert (terminated, truncated, info["cost"], info["episode"]["l"]) == (False, True, 1, 3)


@pytest.mark.slow
def test_the_vector_environment_resets_in_the_next_step():
    wrappers, inner = (
        gymnasium.wrappers.vector,
        scene(SHORT).gym_vector_env(2, physics="mujoco", render_mode="rgb_array"),
    )
    envs = wrappers.RecordEpisodeStatistics(inner)
    first, _ = envs.reset(seed=0)
    steps = [envs.step(np.zeros((2, 2), np.float32)) for _ in range(7)]
    assert [truncated.all() for *_, truncated, _ in steps] == [False, False, True, False, False, False, True]
    assert [info["cost"][0] for *_, info in steps] == [1, 1, 1, 0, 1, 1, 1]
    np.testing.assert_allclose(steps[2][0], first, atol=1e-6)
    assert np.abs(steps[3][0] - first)[:, :2].min() > 1e-3
    assert steps[6][-1]["episode"]["l"].tolist() == [3, 3]
    assert len(envs.render()) == 2
    normalised = wrappers.NormalizeObservation(wrappers.NormalizeReward(inner))
    normalised.reset(seed=0)
    assert normalised.step(normalised.action_space.sample())[0].shape == (2, 3)


@pytest.mark.slow
def test_the_training_wrapper_samples_fresh_layouts_and_keeps_truncation():
    env = scene(SHORT).playground_env(physics="mujoco")
    batch = env.wrap_for_brax_training(env, episode_length=1000)
    step, states = jax.jit(batch.step), [jax.jit(batch.reset)(jax.random.split(jax.random.PRNGKey(0), 2))]
    for _ in range(6):
        states.append(step(states[-1], np.zeros((2, 2))))
    assert (
        [state.info["truncation"][0] for state in states]
        == [state.done[0] for state in states]
        == [0, 0, 0, 1, 0, 0, 1]
    )
    assert len({round(float(state.obs[world, 0]), 4) for state in states for world in range(2)}) == 6
    assert states[6].info["episode_metrics"]["cost"].tolist() == [3, 3]
    assert (env.observation_size, env.action_size, env.dt) == (3, 2, 0.02)


@pytest.mark.slow
def test_brax_s_ppo_learns():
    from brax.training.agents.ppo import train as ppo

    env, returns = scene(SHORT, episode={"steps": 40}).playground_env(physics="mujoco"), []
    ppo.train(
        env,
        wrap_env_fn=env.wrap_for_brax_training,
        num_timesteps=100_000,
        episode_length=40,
        num_envs=64,
        batch_size=16,
        num_minibatches=4,
        num_updates_per_batch=4,
        learning_rate=1e-3,
        reward_scaling=10,
        num_evals=2,
        progress_fn=lambda _, metrics: returns.append(metrics["eval/episode_reward"]),
    )
    assert returns[-1] > returns[0] + 0.15


@pytest.mark.slow
def test_the_ppo_example_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(ppo_lagrangian, "WORLDS", 16)
    monkeypatch.setattr(sys, "argv", ["", "--steps", "3000", "--physics", "mujoco", "-o", str(tmp_path)])
    ppo_lagrangian.main()
    assert json.loads((tmp_path / "result.json").read_text())["random_cost"] > 0
    assert Image.open(tmp_path / "policy.gif").n_frames > 50
    assert Image.open(tmp_path / "curves.png").width > 500
