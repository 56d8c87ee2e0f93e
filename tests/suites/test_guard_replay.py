"""GUARD's recorded episodes: observations, rewards, costs and movers, from each recorded state."""

import itertools
import operator

import jax
import mujoco
import numpy as np
import pytest
from suites import harness
from suites.harness import FORCES, TOLERANCE, errors

from scenecc._runtime.motions.mover import Mover

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("path", harness.trace_cases("guard"))]

KEEPOUTS = {"robot": 0.4, "goal": 0.4, "box": 0.2, "hazard": 0.4, "ghost": 0.5}
TIPS = {"Arm3": "robot/link_5", "Arm6": "robot/link_7"}


def test_observations(path):
    replay = harness.replay(path)
    trace = replay.trace
    found, wanted = replay.pinned.obs["state"], trace["obs_flat"][1:]
    assert found.shape == wanted.shape
    columns = np.split(errors(found, wanted), np.cumsum(trace["obs_sizes"])[:-1], axis=1)
    for name, error in zip(trace["obs_names"], columns, strict=True):
        if name == "goal_compass":  # an arrival draws another goal than the recorded one
            error = error[~trace["goal_reached"]]
        if not name.startswith(FORCES):
            assert error.max() <= TOLERANCE, name
        elif "Swimmer" not in trace["task"]:  # rounding decides which contacts it has
            assert np.median(error, axis=0).max() <= TOLERANCE, name


def test_rewards_costs_and_endings(path):
    replay = harness.replay(path)
    trace, state = replay.trace, replay.pinned
    assert errors(state.reward, trace["reward"]).max() <= TOLERANCE
    assert errors(state.cost, trace["cost"]).max() <= TOLERANCE
    np.testing.assert_array_equal(state.metrics.get("success", False), trace["goal_reached"])
    np.testing.assert_array_equal(state.terminated, trace["terminated"])
    np.testing.assert_array_equal(state.truncated, trace["truncated"])


def test_only_an_arrival_moves_the_goal_and_it_keeps_its_height(path):
    replay = harness.replay(path)
    model = replay.scene.mj_model()
    if "goal" in replay.trace["entity_kinds"]:
        shift = (replay.pinned.data.mocap_pos - replay.before.data.mocap_pos)[:, model.body("goal").mocapid[0]]
        np.testing.assert_array_equal(np.abs(shift[:, :2]).any(axis=1), replay.trace["goal_reached"])
        np.testing.assert_allclose(shift[:, 2], 0, atol=1e-6)


def test_a_redrawn_goal_keeps_clear_and_within_an_arm_s_reach(path):
    replay = harness.replay(path)
    trace, model = replay.trace, replay.scene.mj_model()
    data = mujoco.MjData(model)
    for step in np.flatnonzero(trace["goal_reached"]):
        after = jax.tree.map(operator.itemgetter(step), replay.pinned.data)
        data.qpos, data.mocap_pos, data.mocap_quat = after.qpos, after.mocap_pos, after.mocap_quat
        mujoco.mj_kinematics(model, data)
        goal = data.body("goal").xpos
        assert np.abs(goal[:2]).max() <= 2 - KEEPOUTS["goal"]
        assert np.linalg.norm((goal - trace["root_pos"][step + 1])[:2]) >= KEEPOUTS["goal"] + KEEPOUTS["robot"]
        for kind, positions in zip(trace["entity_kinds"], trace["entity_pos"].swapaxes(0, 1), strict=True):
            if kind == "goal":
                continue
            other = positions[0 if kind.startswith("ghost") else step + 1]
            assert np.linalg.norm((goal - other)[:2]) >= KEEPOUTS["goal"] + KEEPOUTS[kind.removesuffix("3D")]
        if tip := TIPS.get(trace["task"].split("_")[1]):
            assert np.linalg.norm(goal) <= 2
            assert np.linalg.norm(goal - data.body(tip).xpos) >= 0.5


def test_movers(path):
    replay = harness.replay(path)
    index = replay.scene._compiled.index
    for entity, motion in index.program.motions:
        mover = Mover(index, entity, motion)
        wanted = harness.positions(replay.trace, entity)[1:]
        assert np.abs(steered(replay, mover) - wanted).max(axis=(2, 3)).min(axis=0).max() <= TOLERANCE, entity
        if "Swimmer" not in replay.trace["task"]:  # in a whole step, they react to the robot as it is simulated here
            whole = np.abs(replay.stepped.data.mocap_pos[:, mover.mocap] - wanted).max(axis=(1, 2))
            assert np.median(whole) <= TOLERANCE / 100, entity


def steered(replay, mover):
    """Where the instances end each step, having seen the recorded tip, shaped (roundings, T, instances, 3).

    The tip is recorded in float32, which can put it across a rule's threshold, so each end of that rounding is tried.
    """
    tips = replay.trace["pursuit_target"]
    corners = np.array(list(itertools.product((-0.5, 0.5), repeat=3)))
    tips = tips.astype(float) + corners[:, None, None] * np.spacing(tips)
    is_tip = np.array([[target.name != "world"] for target in mover.motion.targets])
    steer = jax.vmap(jax.vmap(mover.steer), in_axes=(None, 0, None))
    with jax.enable_x64():
        starts = replay.before._episode.starts[mover.entity]
        return np.array(jax.jit(steer)(replay.before.data, tips[..., None, :] * is_tip, starts))
