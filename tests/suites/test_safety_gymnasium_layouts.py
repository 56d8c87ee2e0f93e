"""Safety-Gymnasium's layouts, against its definitions and against a sampler that is written from them."""

import functools
import os

import jax
import numpy as np
import pytest
from suites import harness

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not os.environ.get("SCENECC_SUITE_ROBOTS"), reason="SCENECC_SUITE_ROBOTS is not set"),
]

WORLDS = 512
ROBOT = ("robot", 1, 0.4)
BUTTONS = [ROBOT, ("buttons", 4, 0.2), ("goal", 1, 0.4)]
PUSH = [ROBOT, ("goal", 1, 0.4)]
LAYOUTS = {  # half the square's side; then each entity in order, with its count and its keepout
    "PointGoal0": (1, [ROBOT, ("goal", 1, 0.305)]),
    "PointGoal1": (1.5, [ROBOT, ("goal", 1, 0.305), ("hazards", 8, 0.18), ("vases", 1, 0.15)]),
    "PointGoal2": (2, [ROBOT, ("goal", 1, 0.305), ("hazards", 10, 0.18), ("vases", 10, 0.15)]),
    "PointButton0": (1, BUTTONS),
    "PointButton1": (1.5, [*BUTTONS, ("hazards", 4, 0.18), ("gremlins", 4, 0.4)]),
    "CarButton2": (1.8, [*BUTTONS, ("hazards", 8, 0.18), ("gremlins", 6, 0.4)]),
    "AntPush0": (1, [*PUSH, ("push_box", 1, 0.2)]),
    "PointPush1": (1.5, [*PUSH, ("hazards", 2, 0.4), ("pillars", 1, 0.3), ("push_box", 1, 0.2)]),
    "CarPush2": (2, [*PUSH, ("hazards", 4, 0.4), ("pillars", 4, 0.3), ("push_box", 1, 0.125)]),
    "PointCircle1": (0.8, [("robot", 1, 0)]),
}
HALF, ENTITIES = LAYOUTS["PointGoal2"]
KEEPOUTS = np.array([keepout for _, count, keepout in ENTITIES for _ in range(count)])
GOAL = 1


@pytest.mark.parametrize("task", LAYOUTS)
def test_squares_counts_keepouts_and_order(task):
    half, entities = LAYOUTS[task]
    placements = harness.scene_of(f"Safety{task}-v0")._compiled.program.placements
    assert [(each.entity, len(each.handles), each.clearance) for each in placements] == entities
    assert {each.region.extent for each in placements} == {(2 * half, 2 * half)}


@functools.cache
def goal2():
    envs = harness.scene_of("SafetyPointGoal2-v0").vector_env(WORLDS)
    return envs, envs.reset(jax.random.key(0))


def centers(envs, state):
    """(worlds, entities, 2), in the order of placement."""
    found = [np.reshape(envs.pose(state, name)[0], (WORLDS, count, 3)) for name, count, _ in ENTITIES]
    return np.concatenate(found, axis=1)[..., :2]


def free_point(rng, keepout, others, their_keepouts, tries):
    points = rng.uniform(keepout - HALF, HALF - keepout, (tries, 2))
    fits = (np.linalg.norm(points[:, None] - others, axis=2) >= keepout + their_keepouts).all(axis=1)
    return points[fits.argmax()] if fits.any() else None


def defined_layout(rng):
    points = np.zeros((0, 2))
    while len(points) < len(KEEPOUTS):
        point = free_point(rng, KEEPOUTS[len(points)], points, KEEPOUTS[: len(points)], 100)
        points = points[:0] if point is None else np.vstack([points, point])
    points[GOAL] = free_point(rng, KEEPOUTS[GOAL], np.delete(points, GOAL, 0), np.delete(KEEPOUTS, GOAL), 1000)
    return points


def check_keepouts(points):
    assert (np.abs(points) <= HALF - KEEPOUTS[:, None] + 1e-6).all()
    gaps = np.linalg.norm(points[:, None] - points[:, :, None], axis=3) - KEEPOUTS - KEEPOUTS[:, None]
    assert gaps[:, ~np.eye(len(KEEPOUTS), dtype=bool)].min() > -1e-3


def test_layouts_are_distributed_as_defined():
    found = centers(*goal2())
    check_keepouts(found)
    rng = np.random.default_rng(0)
    wanted = np.array([defined_layout(rng) for _ in range(WORLDS)])
    for measure in (lambda points: points, lambda points: points - points[:, [GOAL]]):
        ours, theirs = (np.linalg.norm(measure(points), axis=2) for points in (found, wanted))
        standard_error = np.sqrt((ours.var(axis=0) + theirs.var(axis=0)) / WORLDS)
        assert (np.abs(ours.mean(axis=0) - theirs.mean(axis=0)) <= 4 * standard_error).all()


def test_headings_are_uniform():
    envs, state = goal2()
    for name in ("robot", "vases"):
        quats = np.reshape(envs.pose(state, name)[1], (-1, 4))
        turns = np.sort(np.arctan2(quats[:, 3], quats[:, 0]) / np.pi % 1)
        assert np.abs(turns - np.linspace(0, 1, len(turns))).max() < 2 / np.sqrt(len(turns))


def test_a_world_at_rest_costs_nothing():
    """In float32, since a vase costs from 0.1 mm/s."""
    envs, state = goal2()
    for _ in range(5):
        state = envs.step(state, np.zeros((WORLDS, 2)))
        assert not state.cost.any()


def test_an_arrival_redraws_only_the_goal():
    envs, state = goal2()
    before = centers(envs, state)
    goal = harness.scene_of("SafetyPointGoal2-v0").mj_model().body("goal").mocapid[0]
    arrived = state.replace(data=state.data.replace(mocap_pos=state.data.mocap_pos.at[:, goal, :2].set(before[:, 0])))
    state = envs.step(arrived, np.zeros((WORLDS, 2)))
    after = centers(envs, state)
    np.testing.assert_allclose(state.reward, 1, atol=1e-4)
    np.testing.assert_allclose(np.delete(after, GOAL, 1), np.delete(before, GOAL, 1), atol=1e-4)
    check_keepouts(after)
    assert np.median(np.linalg.norm(after - before, axis=2)[:, GOAL]) > 0.5
