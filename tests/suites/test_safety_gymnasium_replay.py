"""Safety-Gymnasium's recorded episodes: observations, rewards, costs and gremlins, from each recorded state."""

import numpy as np
import pytest
from suites import harness
from suites.harness import FORCES, TOLERANCE, errors

from scenecc._link.motions import anchor_name

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("path", harness.trace_cases("safety_gymnasium"))]


def test_observations(path):
    replay = harness.replay(path)
    trace = replay.trace
    found, wanted = replay.pinned.obs["state"], trace["obs_flat"][1:]
    assert found.shape == wanted.shape
    columns = np.split(errors(found, wanted), np.cumsum(trace["obs_sizes"])[:-1], axis=1)
    is_clear = ~trace["touching"][1:].any(axis=1)  # a robot can push on something for most of an episode
    for name, error in zip(trace["obs_names"], columns, strict=True):
        if name == "goal_lidar":  # an arrival draws another goal than the recorded one
            error = error[~trace["goal_reached"]]
        if not name.startswith(FORCES):
            assert error.max() <= TOLERANCE, name
        elif is_clear.any():
            assert np.median(error[is_clear], axis=0).max() <= TOLERANCE, name


def test_rewards_costs_and_endings(path):
    replay = harness.replay(path)
    trace, state = replay.trace, replay.pinned
    assert errors(state.reward, trace["reward"]).max() <= TOLERANCE
    assert errors(state.cost, trace["cost"]).max() <= TOLERANCE
    np.testing.assert_array_equal(state.metrics.get("success", False), trace["goal_reached"])
    np.testing.assert_array_equal(state.terminated, trace["terminated"])
    np.testing.assert_array_equal(state.truncated, trace["truncated"])


def test_what_moves_by_rule(path):
    """The goal, the buttons' timer, and the targets that gremlins are welded to."""
    scene, trace, _, before, _, after = harness.replay(path)
    model, task = scene._compiled.model, scene._compiled.program.task
    if task:
        goal = model.body("goal").mocapid[0]
        moved = (after.data.mocap_pos[:, goal] != before.data.mocap_pos[:, goal]).any(axis=1)
        assert not moved[~trace["goal_reached"]].any()
        assert task.buttons or moved[trace["goal_reached"]].all()
    if task and task.buttons:
        np.testing.assert_array_equal(after.data.userdata[:, task.buttons.address], trace["button_timer"][1:])
    time = trace["time"][1:] - trace["timestep"]
    shift = np.stack([0.35 * np.sin(time), 0.35 * np.cos(time), np.full_like(time, 0.1)], axis=1)
    for number, start in enumerate(harness.positions(trace, "gremlins")[0]):
        anchor = model.body(anchor_name(f"gremlins/{number}")).mocapid[0]
        np.testing.assert_allclose(after.data.mocap_pos[:, anchor], start + shift, atol=1e-9)
