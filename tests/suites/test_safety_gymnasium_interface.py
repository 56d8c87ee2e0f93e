import gymnasium
import numpy as np
import pytest

from scenecc import safety_gymnasium

pytestmark = pytest.mark.slow

# No planar speed is below this limit.
ALWAYS_COSTS = {"python_task": {"settings": {"speed_limit": -1}}}


@pytest.mark.parametrize(
    ("env_id", "size", "high", "steps"),
    [
        ("SafetyRacecarCircle1-v0", 28, [20, 0.785], 500),
        ("SafetyPointGoal1-v0", 60, [1, 1], 1000),
        ("SafetyHumanoidVelocity-v1", 376, [0.4] * 17, 1000),
        ("Goal_Hopper_8Hazards", 49, [1] * 6, 1000),
        ("Chase_Drone_8Hazards", 140, [1] * 4, 1000),
    ],
)
def test_spaces_are_the_original_s(shared, env_id, size, high, steps):
    env = safety_gymnasium.make(env_id)
    assert env.observation_space == gymnasium.spaces.Box(-np.inf, np.inf, (size,), np.float64)
    np.testing.assert_allclose([-env.action_space.low, env.action_space.high], [high, high])
    assert (env.spec.id, env.spec.max_episode_steps) == (env_id, steps)


def test_actions_are_the_controls(shared):
    env = safety_gymnasium.make("SafetyRacecarCircle0-v0")
    env.reset(seed=0)
    env.step([5, -2])
    np.testing.assert_allclose(env._state.data.ctrl, [5, -0.785], rtol=1e-6)
    with pytest.raises(ValueError, match=r"takes \(2,\)"):
        env.step(1.0)


def test_one_world_gives_six_values_and_can_reset_itself():
    env = safety_gymnasium.make("SafetySwimmerVelocity-v0", 2, autoreset=True, overrides=ALWAYS_COSTS)
    first, _ = env.reset(seed=3)
    assert first in env.observation_space
    obs, reward, cost, terminated, truncated, info = env.step(np.array([1, 0.5]))
    assert (cost, terminated, truncated, info["cost_sum"]) == (1, False, False, 1)
    assert reward == pytest.approx(info["x_velocity"] - 1e-4 * 1.25, abs=1e-6)
    obs, _, cost, _, truncated, info = env.step(np.array([1, 0.5]))
    assert (cost, truncated, info["final_info"]["cost_sum"]) == (1, True, 1)
    assert np.abs(obs).max() <= 0.1 < np.abs(info["final_observation"]).max()
    np.testing.assert_array_equal(env.reset(seed=3)[0], first)


def test_a_batch_resets_in_the_same_step():
    envs = safety_gymnasium.vector.make(
        env_id="SafetySwimmerVelocity-v0", num_envs=3, asynchronous=False, max_episode_steps=2, overrides=ALWAYS_COSTS
    )
    assert envs.reset(seed=0)[0] in envs.observation_space
    actions = np.ones((3, 2))
    assert "final_observation" not in envs.step(actions)[-1]
    obs, reward, cost, terminated, truncated, info = envs.step(actions)
    assert (cost.tolist(), terminated.any(), truncated.all(), info["_final_observation"].all()) == ([1] * 3, 0, 1, 1)
    assert np.abs(obs).max() <= 0.1 < np.abs(np.stack(info["final_observation"])).max(axis=1).min()
    np.testing.assert_allclose(reward, [each["x_velocity"] - 2e-4 for each in info["final_info"]], atol=1e-6)


def test_velocity_ids_have_their_version_s_limit():
    for version, limit, speed in (("v0", 0.04845, "planar"), ("v1", 0.2282, "forward")):
        task = safety_gymnasium.make(f"SafetySwimmerVelocity-{version}")._env._engine.python_task.task
        assert (task.speed_limit, task.speed) == (limit, speed)


def test_a_wrong_id_names_the_right_one():
    with pytest.raises(gymnasium.error.NameNotFound, match="the nearest is `SafetyCarButton2-v0`"):
        safety_gymnasium.make("SafetyCarButton2-v1")


def test_a_missing_camera_is_refused_at_once():
    with pytest.raises(ValueError, match="no camera `vision`; use one of `track`"):
        safety_gymnasium.make("SafetySwimmerVelocity-v1", render_mode="rgb_array", camera_name="vision")
