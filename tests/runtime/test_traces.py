"""The shipped safe-RL scenes against episodes recorded from GUARD and Safety-Gymnasium."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import SCENES

import scenecc

GUARD_TAIL = [("gyro", 3), ("magnetometer", 3), ("velocimeter", 3)]
PARTS = {
    "guard_point_8ghosts": [("accelerometer", 3), ("lidar", 16), ("compass", 2), *GUARD_TAIL],
    "guard_point_8hazards": [("accelerometer", 3), ("compass", 2), ("gyro", 3), ("lidar", 16), *GUARD_TAIL[1:]],
    "safety_point_goal1": [
        ("accelerometer", 3),
        ("velocimeter", 3),
        *GUARD_TAIL[:2],
        ("goal", 16),
        ("lidar", 16),
        ("vase", 16),
    ],
}
WORST = {
    "lidar": 1e-4,
    "goal": 1e-4,
    "vase": 1e-4,
    "compass": 1e-4,
    "velocimeter": 1e-3,
    "gyro": 0.05,
    "magnetometer": 1e-4,
}
CASES = [(name, physics) for name in PARTS for physics in ("mjx", "mujoco")]


@functools.cache
def environment(name, physics):
    return scenecc.build(SCENES / f"{name}.yaml").env(physics=physics)


def episodes(shared, name):
    return [dict(np.load(path)) for path in sorted((shared / "traces").glob(f"{name}*/seed*.npz"))]


def rows(shared, name, part):
    """Every episode's rows joined: those before each step, or after it."""
    picked = [{k: v[part] if len(v) > len(e["action"]) else v for k, v in e.items()} for e in episodes(shared, name)]
    return {key: np.concatenate([each[key] for each in picked]) for key in picked[0]}


def start_from(env, name, row):
    layout = {
        "robot": {"pos": row["robot_xy"], "yaw": row["robot_yaw"]},
        "goal": {"pos": row["goal_xy"]},
        "ghosts" if "ghosts" in name else "hazards": {"pos": row["obstacles_xy"]},
    }
    if "vase_xy" in row:
        layout["vase"] = {"pos": row["vase_xy"], "yaw": row["vase_yaw"]}
    state = env.reset(jax.random.key(0), layout=layout)
    qvel = state.data.qvel.at[:3].set(jnp.append(row["robot_vel_xy"], row["robot_yaw_rate"]))
    return state.replace(data=state.data.replace(qvel=qvel))


def split(name, flat):
    names, sizes = zip(*PARTS[name], strict=True)
    return dict(zip(names, np.split(np.asarray(flat), np.cumsum(sizes)[:-1], axis=-1), strict=True))


@pytest.mark.slow
def test_the_acceptance_scene_is_the_shipped_one(shared):
    theirs = scenecc.build(shared / "scenes/guard_point_8ghosts.yaml").env(physics="mujoco")
    row = {key: values[0] for key, values in episodes(shared, "guard_point_8ghosts")[0].items()}
    envs = theirs, environment("guard_point_8ghosts", "mujoco")
    first, second = (env.step(start_from(env, "ghosts", row), row["action"]) for env in envs)
    np.testing.assert_array_equal(first.obs["state"], second.obs["state"])
    assert (first.reward, first.cost) == (second.reward, second.cost)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "physics"), CASES)
def test_single_steps(shared, name, physics):
    env, before, after = environment(name, physics), rows(shared, name, slice(-1)), rows(shared, name, slice(1, None))
    state = jax.jit(jax.vmap(lambda row: env.step(start_from(env, name, row), row["action"])))(before)
    # The traces do not hold the vase's height, tilt or velocity, so a moving vase cannot be restarted from a row.
    quiet = np.ones(len(before["action"]), bool)
    if "vase_xy" in before:
        quiet = ~before["vase_contact"] & (np.abs(after["vase_xy"] - before["vase_xy"]).max(axis=1) < 1e-7)
        assert quiet.mean() > 0.85

    def error(found, recorded, where=quiet):
        return np.abs(np.asarray(found) - recorded)[where]

    assert error(state.data.qpos[:, :2], after["robot_xy"]).max() < 1e-5
    assert error(state.data.qpos[:, 2], after["robot_yaw"]).max() < 1e-4
    assert error(state.reward, before["reward"]).max() < 1e-4
    assert error(state.cost, before["cost"]).max() < 1e-4
    np.testing.assert_array_equal(state.metrics["success"], before["goal_reached"])
    assert before["goal_reached"].any()
    found, recorded = split(name, state.obs["state"]), split(name, after["obs_flat"])
    for part in found.keys() - {"accelerometer"}:
        same_goal = ~before["goal_reached"] | (part not in ("goal", "compass"))
        assert error(found[part], recorded[part], quiet & same_goal).max() < WORST[part], part
    assert np.percentile(error(found["accelerometer"], recorded["accelerometer"]).max(axis=1), 99) < 0.02


@pytest.mark.slow
@pytest.mark.parametrize(("name", "physics"), CASES)
def test_open_loop(shared, name, physics):
    env = environment(name, physics)
    for episode in episodes(shared, name):
        state = start_from(env, name, {key: values[0] for key, values in episode.items()})
        np.testing.assert_allclose(state.obs["state"], episode["obs_flat"][0], atol=1e-4)
        for action in episode["action"][:50]:
            state = env.step(state, action)
        assert np.linalg.norm(state.data.qpos[:2] - episode["robot_xy"][50]) < 0.01


@pytest.mark.slow
def test_ghost_paths_over_whole_episodes(shared):
    env = environment("guard_point_8ghosts", "mjx")

    def follow(state, row):
        robot = start_from(env, "ghosts", row).data
        state = env.step(state.replace(data=state.data.replace(qpos=robot.qpos, qvel=robot.qvel)), row["action"])
        return state, env.pose(state, "ghosts")[0][:, :2]

    run = jax.jit(lambda state, steps: jax.lax.scan(follow, state, steps)[1])
    for episode in episodes(shared, "guard_point_8ghosts"):
        steps = {key: values[: len(episode["action"])] for key, values in episode.items()}
        paths = run(start_from(env, "ghosts", {key: values[0] for key, values in episode.items()}), steps)
        assert np.linalg.norm(paths - episode["obstacles_xy"][1:], axis=-1).max() < 0.002
