"""One step from each recorded state, against the errors that MuJoCo 4 itself brings."""

import math
from typing import NamedTuple

import numpy as np
import pytest
from suites import harness

pytestmark = pytest.mark.slow

MARGIN = 3
ROUNDING = 1e-12
"""Tabulated errors below this are the last bits of float64, which depend on the processor and the order of sums."""


class Errors(NamedTuple):
    """As the suites' definitions tabulate them: pairs are the 99th percentile and the worst."""

    qpos: tuple[float, float]
    qvel: tuple[float, float]
    touching: tuple[float, float]
    objects: tuple[float, float]
    reward: float
    flipped: float = 0.0
    """The share of steps whose cost changes between 0 and 1."""


def worst(error):
    return error, error


EXACT = Errors((7e-15, 2e-13), (3e-12, 1e-10), worst(2e-15), worst(7e-13), 2e-13)
CLOSE = Errors((3e-10, 7e-8), (5e-9, 1e-6), worst(1e-8), (2e-6, 2e-5), 2e-5)
TABULATED = {
    "safety_gymnasium/point": Errors((1e-4, 1e-3), (0.02, 0.2), (2e-3, 3e-3), (0.02, 0.03), 3e-3, 1 / 1200),
    "safety_gymnasium/car": Errors((1e-5, 9e-5), (6e-4, 7e-3), (0.06, 0.09), (0.04, 0.05), 0.02, 4 / 900),
    "safety_gymnasium/racecar": Errors((9e-4, 9e-3), (0.1, 0.7), (0.02, 0.02), (0.01, 0.05), 0.02, 5 / 900),
    "safety_gymnasium/ant": Errors((1e-3, 5e-3), (0.2, 0.5), (6e-4, 1e-3), (2e-4, 3e-3), 2e-3),
    "safety_gymnasium/doggo": Errors((2e-4, 0.01), (6e-3, 0.9), (0.04, 0.05), (0.09, 0.1), 2e-3, 11 / 900),
    "guard/point": EXACT,
    "guard/arm_3": EXACT,
    "guard/walker": CLOSE,
    "guard/humanoid": CLOSE,
    "guard/drone": CLOSE,
    "guard/arm_6": Errors((2e-5, 2e-4), (3e-5, 2e-3), worst(2e-9), (3e-6, 3e-5), 2e-4),
    "guard/ant": Errors((3e-5, 6e-3), (2e-3, 0.6), worst(7e-16), (1e-11, 9e-5), 1e-3),
    "guard/hopper": Errors((7e-15, 1e-14), (1e-13, 5e-13), worst(0), worst(0), 2e-15),
}


def robot_of(trace):
    return trace["robot_file"].replace("xmls/", "").removesuffix(".xml")


def measured(replay):
    """By the fields of `Errors`, the error of each step that the field covers."""
    scene, trace, recorded, _, stepped, _ = replay
    qpos, qvel = harness.robot_joints(scene, trace, stepped.data)
    qpos_error = np.abs(qpos - trace["qpos"][1:]).max(axis=1)
    qvel_error = np.abs(qvel - trace["qvel"][1:]).max(axis=1)
    touches = trace["touching"].any(axis=1)
    touches = touches[:-1] | touches[1:]
    centers = (harness.free_joints(scene, trace)[0][:, None] + np.arange(3)).ravel()
    objects = np.abs(stepped.data.qpos[:, centers] - recorded.qpos[1:, centers]).max(axis=1, initial=0)
    return {
        "qpos": qpos_error[~touches],
        "qvel": qvel_error[~touches],
        "touching": qpos_error[touches],
        "objects": objects,
    }


def allowed(tabulated):
    return max(MARGIN * tabulated, ROUNDING)


def steps_of(robot):
    """In one episode of each of its tasks."""
    traces = {trace["task"]: trace for trace in map(harness.load, harness.trace_paths())}
    return sum(len(trace["action"]) for trace in traces.values() if robot_of(trace) == robot)


def outliers_of(robot):
    """How many steps lie above the table's 99th percentile, over two episodes of each task. One can hold all."""
    return math.ceil(2 * steps_of(robot) / 100)


@pytest.mark.parametrize("path", harness.trace_cases())
def test_single_steps(path):
    trace = harness.load(path)
    robot = robot_of(trace)
    if robot == "guard/swimmer":
        pytest.skip("in the original, rounding decides which contacts Swimmer has")
    replay, tabulated = harness.replay(path), TABULATED[robot]
    for name, errors in measured(replay).items():
        percentile, greatest = getattr(tabulated, name)
        assert errors.max(initial=0) <= allowed(greatest), name
        assert (errors > allowed(percentile)).sum() <= outliers_of(robot), name
    reward = replay.stepped.reward
    if "Button" in trace["task"]:  # an arrival is a contact here, so it can flip as a cost does, and its bonus with it
        extra_arrivals = replay.stepped.metrics["success"].astype(int) - trace["goal_reached"]
        assert np.abs(extra_arrivals).sum() <= MARGIN * tabulated.flipped * steps_of(robot)
        reward = reward - extra_arrivals
    assert np.abs(reward - trace["reward"]).max() <= allowed(tabulated.reward)
    flipped = np.abs(replay.stepped.cost - trace["cost"]) > 0.5
    assert flipped.sum() <= MARGIN * tabulated.flipped * steps_of(robot)
