"""A policy that was trained in MuJoCo Playground walks here as it does in plain MuJoCo."""

import jax
import mujoco
import numpy as np
import pytest

import scenecc

COMMANDS = np.array([[1, 0, 0], [0, 0.5, 0], [0, 0, 1.0]])
"""Forward, sideways and turning."""
SETTLING, STEPS = 100, 400


def act(weights, state):
    hidden = (state - weights["mean"]) * weights["inv_std"]
    for layer in range(3):
        hidden = hidden @ weights[f"w{layer}"] + weights[f"b{layer}"]
        hidden = hidden / (1 + np.exp(-hidden))
    return np.tanh((hidden @ weights["w3"] + weights["b3"])[..., :12])


def speeds(qpos, qvel):
    """Of the trunk, in its own axes: forward, sideways and turning."""
    axes = np.zeros(9)
    mujoco.mju_quat2Mat(axes, np.array(qpos[3:7], float))
    return [*(qvel[:3] @ axes.reshape(3, 3))[:2], qvel[5]]


def in_plain_mujoco(model, weights, command):
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("home").id)
    home, action, seen = data.qpos[7:].copy(), np.zeros(12), []
    for _ in range(STEPS):
        mujoco.mj_forward(model, data)
        gravity = -data.site("imu").xmat[6:]
        imu = [data.sensor("local_linvel").data, data.sensor("gyro").data, gravity]
        action = act(weights, np.concatenate([*imu, data.qpos[7:] - home, data.qvel[6:], action, command]))
        data.ctrl = home + 0.5 * action
        mujoco.mj_step(model, data, 5)
        seen.append(speeds(data.qpos, data.qvel))
    return np.mean(seen[SETTLING:], axis=0)


@pytest.mark.slow
def test_the_policy_reaches_its_speeds(shared):
    folder = shared / "assets/playground_go1"
    weights = dict(np.load(folder / "go1_policy.npz"))
    model = mujoco.MjModel.from_xml_path(str(folder / "scene_mjx_feetonly_flat_terrain.xml"))
    model.opt.timestep = 0.004
    expected = np.array([in_plain_mujoco(model, weights, command) for command in COMMANDS])
    assert (np.diag(expected) > 0.7 * np.diag(COMMANDS)).all()

    envs = scenecc.build(shared / "scenes/go1_policy.yaml").vector_env(len(COMMANDS))
    state = envs.set_command(envs.reset(jax.random.key(0)), "command", COMMANDS)
    seen = []
    for _ in range(STEPS):
        state = envs.step(state, act(weights, np.array(state.obs["state"])))
        seen.append(list(map(speeds, np.array(state.data.qpos), np.array(state.data.qvel))))
    np.testing.assert_allclose(np.mean(seen[SETTLING:], axis=0), expected, atol=0.03)
