"""The velocity tasks, step by step against Gymnasium's v4 environments."""

import gymnasium
import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from gymnasium.envs.mujoco.humanoid_v4 import mass_center

import scenecc

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*is out of date")]

STEPS = 150
# Safety-Gymnasium's v1 thresholds, and the bound on Gymnasium's starting noise.
ROBOTS = {
    "HalfCheetah": (3.2096, 0.1),
    "Hopper": (0.7402, 0.005),
    "Walker2d": (2.3415, 0.005),
    "Swimmer": (0.2282, 0.1),
    "Ant": (2.6222, 0.1),
    "Humanoid": (1.4149, 0.01),
}
PLANAR = ("Ant", "Humanoid")


def batched(function):
    """It runs once, so optimizing it would cost more than it saves."""
    return jax.jit(jax.vmap(function), compiler_options={"xla_backend_optimization_level": 0})


def center(original, robot):
    return mass_center(original.model, original.data) if robot == "Humanoid" else original.data.qpos[:2].copy()


def refresh(original):
    """Gymnasium leaves derived quantities as the last substep's integrator had them."""
    mujoco.mj_forward(original.model, original.data)
    mujoco.mj_rnePostConstraint(original.model, original.data)


def starting_state(original):
    original.reset()
    return original.state_vector()


def record(robot):
    """Random actions, with shoves that carry the robot over its speed limit. Every step starts from a float32 state."""
    original = gymnasium.make(f"{robot}-v4").unwrapped
    data = original.data
    random = np.random.default_rng(0)
    original.reset(seed=0)
    rows = []
    for step in range(STEPS):
        qvel = data.qvel.copy()
        if step % 10 == 5:
            qvel[0] = random.uniform(-2, 2) * ROBOTS[robot][0]
        original.set_state(data.qpos.astype(np.float32), qvel.astype(np.float32))
        row = {name: getattr(data, name).copy() for name in ("qpos", "qvel", "qacc_warmstart")}
        before = center(original, robot)
        action = random.uniform(-1, 1, original.action_space.shape).astype(np.float32)
        stale_obs, reward, terminated, _, info = original.step(action * original.action_space.high)
        refresh(original)
        velocity = (center(original, robot) - before) / original.dt
        row |= {"action": action, "obs": original._get_obs(), "stale_obs": stale_obs, "terminated": terminated}
        rows.append(row | {"reward": reward, "velocity": velocity, "stale_velocity": info["x_velocity"]})
        if terminated and (robot != "Humanoid" or data.qpos[2] < 0.4):  # a Humanoid goes on, for more contacts
            original.reset()
    return original, {name: np.array([row[name] for row in rows]) for name in rows[0]}


@pytest.mark.parametrize("robot", ROBOTS)
def test_resets_and_steps_are_gymnasium_s(robot):
    limit, noise = ROBOTS[robot]
    original, rows = record(robot)
    env = scenecc.build(f"builtin:Safety{robot}Velocity").env()
    first = batched(env.reset)(jax.random.split(jax.random.key(0), STEPS))

    starts = np.array([starting_state(original) for _ in range(STEPS)])
    own_starts = np.concatenate([first.data.qpos, first.data.qvel], axis=1)
    varies = np.ones(starts.shape[1], bool)
    varies[3] = robot not in PLANAR  # the quaternion's w, which Gymnasium does not normalize
    np.testing.assert_allclose(own_starts.mean(0), starts.mean(0), atol=0.5 * noise)
    np.testing.assert_allclose(own_starts.std(0)[varies], starts.std(0)[varies], rtol=0.3)

    data = first.data.replace(**{name: jnp.asarray(rows[name]) for name in ("qpos", "qvel", "qacc_warmstart")})
    state = batched(env.step)(first.replace(data=data), rows["action"])
    obs, expected = np.asarray(state.obs["state"]), rows["obs"]
    assert obs.shape[1:] == original.observation_space.shape
    if robot == "Humanoid":
        (obs, wrenches), (expected, expected_wrenches) = (np.split(each, [-84], axis=1) for each in (obs, expected))
        assert (np.abs(expected_wrenches).max(axis=1) > 1).sum() > STEPS / 3
        np.testing.assert_allclose(wrenches, expected_wrenches, rtol=1e-2, atol=0.1)
        np.testing.assert_allclose(obs[:, :45], rows["stale_obs"][:, :45], rtol=1e-4, atol=1e-4)
    else:
        np.testing.assert_allclose(obs, rows["stale_obs"], rtol=1e-4, atol=1e-4)
    np.testing.assert_allclose(obs, expected, rtol=1e-4, atol=1e-4)

    lag = rows["velocity"][:, 0] - rows["stale_velocity"]
    assert np.median(np.abs(lag)) < 0.005 if robot in PLANAR else np.abs(lag).max() < 1e-9
    weight = 1.25 if robot == "Humanoid" else 1
    np.testing.assert_allclose(state.reward, rows["reward"] + weight * lag, atol=2e-4)
    speed = np.linalg.norm(rows["velocity"], axis=1) if robot in PLANAR else rows["velocity"][:, 0]
    assert 0 < (speed > limit).sum() < STEPS
    np.testing.assert_array_equal(state.cost, speed > limit)
    np.testing.assert_array_equal(state.terminated, rows["terminated"])
    assert rows["terminated"].any() == (robot not in ("HalfCheetah", "Swimmer"))
