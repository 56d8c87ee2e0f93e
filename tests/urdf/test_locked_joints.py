"""Limits that leave a joint no range or no effort."""

import jax
import mujoco
import numpy as np
import pytest
from helpers import at_start, codes, only_error, scene
from numpy.testing import assert_allclose
from urdf.urdf_files import LIMIT, inertial, joint, link, read, simulate

HEAVY = inertial(5, origin='<origin xyz="0.3 0 0"/>')


@pytest.fixture
def path(tmp_path):
    return tmp_path / "robot.urdf"


def locked(value):
    return f'<limit lower="{value}" upper="{value}" effort="10"/>'


def one_joint(limit, kind="revolute", mass=HEAVY):
    return link("base") + link("a", mass) + joint("j", kind, "base", "a", limit, axis="0 1 1")


@pytest.mark.parametrize("kind", ["revolute", "prismatic"])
@pytest.mark.parametrize("value", [0, -0.7])
@pytest.mark.parametrize("mass", [HEAVY, inertial(1e-3, (1e-8,) * 3)], ids=["heavy", "light"])
def test_equal_limits_lock_a_joint_there(path, kind, value, mass):
    free, expected = simulate(read(path, one_joint(LIMIT, kind, mass)))
    expected.qpos = value
    mujoco.mj_kinematics(free, expected)
    robot = read(path, one_joint(locked(value), kind, mass), gains=(None, None))
    model, data = simulate(robot)
    data.qfrc_applied = 20
    mujoco.mj_step(model, data, 500)
    assert (model.nu, codes(robot), data.qpos[0]) == (0, ["urdf-limits"], pytest.approx(value, abs=2e-5))
    assert_allclose(data.xpos, expected.xpos, atol=1e-4)
    assert_allclose(data.xmat, expected.xmat, atol=1e-4)


@pytest.mark.parametrize("limit", ["", '<limit effort="10"/>', '<limit lower="0" upper="-1"/>'])
def test_a_joint_without_a_range_stays_free(path, limit):
    robot = read(path, one_joint(limit))
    model, _ = simulate(robot)
    assert (model.neq, model.jnt_limited[0], codes(robot)) == (0, False, ["urdf-limits"])


def test_a_continuous_joint_has_no_limits_to_lock_it(path):
    robot = read(path, one_joint(locked(0), "continuous"))
    assert (simulate(robot)[0].neq, codes(robot)) == (0, [])


@pytest.mark.parametrize(("leader", "follower", "nu"), [(locked(0.5), LIMIT, 0), (LIMIT, locked(0), 1)])
def test_a_mimic_follows_its_leader_whichever_has_equal_limits(path, leader, follower, nu):
    mimic = follower + '<mimic joint="j" multiplier="-2" offset="0.1"/>'
    body = one_joint(leader, mass=inertial()) + link("b", inertial()) + joint("m", "revolute", "base", "b", mimic)
    model, data = simulate(read(path, body, gains=(None, None)))
    data.ctrl = 0.5
    mujoco.mj_step(model, data, 500)
    assert model.nu == nu
    assert_allclose(data.qpos, [0.5, -0.9], atol=1e-3)


def arm(path, **keys):
    read(path, one_joint(locked(0.5)) + link("b", HEAVY) + joint("wrist", "revolute", "a", "b"))
    return {"arm": {"kind": "robot", "file": str(path), "position_actuators": True, **keys}}


def test_a_scene_may_name_a_locked_joint_but_not_move_it(path):
    _, data = at_start(scene(entities=arm(path, joints={"j": 0.5})))
    assert data.joint("arm/j").qpos == 0.5
    assert only_error(entities=arm(path, joints={"j": 0.6})).code == "out-of-range"


@pytest.mark.slow
@pytest.mark.parametrize("physics", ["mujoco", "mjx"])
def test_the_lock_holds_in_an_environment(path, physics):
    env = scene(entities=arm(path)).env(physics=physics)
    state = env.reset(jax.random.key(0))
    for _ in range(20):
        state = env.step(state, np.ones(1))
    assert (state.data.qpos[0], state.data.qpos[1] > 1) == (pytest.approx(0.5, abs=1e-4), True)


@pytest.mark.parametrize(("effort", "warns"), [('effort="0"', True), ('effort="0.0"', True), ("", False)])
def test_zero_effort_is_no_limit_with_a_warning(path, effort, warns):
    robot = read(path, one_joint(f'<limit lower="-1" upper="1" {effort}/>'))
    assert not simulate(robot)[0].jnt_actfrclimited[0]
    assert ["`j` an `effort` of 0" in warning.message for warning in robot.warnings] == [True] * warns
