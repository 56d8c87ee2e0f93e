import re

import mujoco
import numpy as np
import pytest
from meshes.mesh_files import codes
from numpy.testing import assert_allclose
from urdf.urdf_files import LIMIT, inertial, joint, link, read, shape, simulate

import scenecc

SKEWED = inertial(
    2, (0.03, 0.04, 0.05), '<origin xyz="0.1 0.2 0" rpy="0.3 0.2 0.1"/>', 'ixy="4e-3" ixz="-2e-3" iyz="1e-3"'
)
CHAIN = (
    "".join(link(name, SKEWED) for name in ("base", "a", "b", "c", "d"))
    + link("tool")
    + joint("turn", "revolute", "base", "a", '<limit lower="-3" upper="-0.5" effort="90"/>', rpy="0.4 -0.7 1.9")
    + joint("slide", "prismatic", "a", "b", '<limit lower="0.1" upper="0.4" effort="900"/>', rpy="1 2 3", axis="1 2 2")
    + joint("weld", "fixed", "b", "c", "", rpy="0 1 0", axis="0 0 0")
    + joint("spin", "continuous", "c", "d", '<dynamics damping="0.5" friction="0.25"/>', axis="0 0 -1")
    + joint("mount", "fixed", "d", "tool", "", xyz="0 0.1 0.2")
)
MIMIC = LIMIT + '<mimic joint="turn" multiplier="0.5"/>'
SO_100 = "assets/urdf/example-robot-data/robots/so_arm_description/urdf/so100.urdf"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "robot.urdf"


def assert_moves_as_in_mujoco(path):
    text = re.sub(r"<(visual|collision)>.*?</\1>", "", path.read_text(), flags=re.DOTALL)
    oracle = mujoco.MjModel.from_xml_string(
        text.replace("</robot>", '<mujoco><compiler fusestatic="false"/></mujoco></robot>')
    )
    ours, rng = read(path).spec.compile(), np.random.default_rng(0)
    assert ours.nbody == oracle.nbody
    for _ in range(5):
        expected, found = mujoco.MjData(oracle), mujoco.MjData(ours)
        expected.qpos = found.qpos = rng.uniform(-2, 2, ours.nq)
        expected.qvel = found.qvel = rng.uniform(-2, 2, ours.nv)
        mujoco.mj_forward(oracle, expected)
        mujoco.mj_forward(ours, found)
        for name in (oracle.body(index).name for index in range(oracle.nbody)):
            assert_allclose(found.body(name).xpos, expected.body(name).xpos, atol=1e-9)
            assert_allclose(found.body(name).xmat, expected.body(name).xmat, atol=1e-9)
        assert_allclose(found.qfrc_bias, expected.qfrc_bias, atol=1e-5)
    for field in ("jnt_range", "jnt_actfrcrange", "dof_damping", "dof_frictionloss"):
        assert_allclose(getattr(ours, field), getattr(oracle, field))


def test_kinematics_and_dynamics_match_mujocos_importer(path):
    assert codes(read(path, CHAIN)) == []
    assert_moves_as_in_mujoco(path)


def test_so_100_matches_mujocos_importer(shared):
    assert_moves_as_in_mujoco(shared / SO_100)


def test_so_100_follows_its_servos(shared):
    robot = read(shared / SO_100, gains=(None, None))
    model, data = simulate(robot)
    assert (model.nu, data.ncon, codes(robot)) == (6, 0, ["concave-mesh"])
    data.ctrl = (0.5, 1.2, -1.0, 0.4, -0.8, 0.6)
    mujoco.mj_step(model, data, 500)
    assert_allclose(data.qpos, data.ctrl, atol=0.01)


def test_the_default_pose_is_within_the_limits(path):
    assert_allclose(simulate(read(path, CHAIN))[1].qpos, [-0.5, 0.1, 0])


def test_servos_hold_and_track(path):
    model, data = simulate(read(path, CHAIN, gains=(None, None)))
    assert [model.actuator(index).name for index in range(model.nu)] == ["turn", "slide", "spin"]
    assert_allclose(model.actuator_ctrlrange, [[-3, -0.5], [0.1, 0.4], [-np.pi, np.pi]], atol=1e-5)
    data.ctrl = (-1.5, 0.2, 2)
    mujoco.mj_step(model, data, 1000)
    assert_allclose(data.qpos, data.ctrl, atol=0.015)
    assert np.abs(data.qvel).max() < 1e-2


def test_given_gains_are_kept_and_steady_on_a_feather(path):
    body = link("base") + link("a", inertial(1e-3, (1e-8,) * 3)) + joint("j", "revolute", "base", "a")
    model, data = simulate(read(path, body, gains=(5000, 3)))
    assert_allclose(model.actuator_biasprm[0, :3], [0, -5000, -3])
    data.ctrl = 1
    mujoco.mj_step(model, data, 4000)  # Barely damped, so it rings for seconds.
    assert (data.qpos[0], data.qvel[0]) == pytest.approx((1, 0), abs=1e-4)


def test_too_little_effort_is_reported(path):
    assert codes(read(path, CHAIN.replace('effort="90"', 'effort="0.1"'), gains=(None, None))) == ["urdf-limits"]


def test_mimics_follow_through_a_chain_and_past_their_own_limits(path):
    body = link("base") + "".join(link(name, inertial()) for name in "abc")
    body += joint("third", "revolute", "base", "c", LIMIT + '<mimic joint="second" multiplier="0.5" offset="0.2"/>')
    narrow = '<limit lower="0" upper="1"/><mimic joint="first" multiplier="-2" offset="0.1"/>'
    body += joint("second", "revolute", "base", "b", narrow) + joint("first", "revolute", "base", "a")
    model, data = simulate(read(path, body, gains=(None, None)))
    assert (model.nu, model.actuator(0).name) == (1, "first")
    assert_allclose(data.qpos, [0.25, 0.1, 0])
    data.ctrl = 0.5
    mujoco.mj_step(model, data, 500)
    assert_allclose(data.qpos, [-0.25, -0.9, 0.5], atol=1e-3)


@pytest.mark.parametrize(("kind", "free_base", "nq"), [("fixed", False, 0), ("fixed", True, 7), ("floating", False, 7)])
def test_a_world_link_is_the_world(path, kind, free_base, nq):
    body = link("world") + link("base", inertial()) + joint("j", kind, "world", "base", xyz="1 2 3")
    model, data = simulate(read(path, body, free_base=free_base))
    assert (model.nbody, model.nq, data.body("base").xpos.tolist()) == (2, nq, [1, 2, 3])


def test_a_world_link_with_a_moving_child_stays_a_body(path):
    model, _ = simulate(read(path, link("world") + link("cart", inertial()) + joint("j", "prismatic", "world", "cart")))
    assert [model.body(index).name for index in range(model.nbody)] == ["world", "world_link", "cart"]


def test_a_free_base_may_be_an_empty_frame(path):
    robot = read(
        path, link("footprint") + link("a", inertial(3)) + joint("j", "fixed", "footprint", "a"), free_base=True
    )
    model, data = simulate(robot)
    assert (codes(robot), model.body_subtreemass[0], data.qacc[2]) == ([], 3, pytest.approx(-9.81))


def test_planar_and_inner_floating_joints(path):
    body = link("base") + link("a", inertial()) + link("b", inertial())
    body += joint("p", "planar", "base", "a", axis="0 0 1") + joint("f", "floating", "a", "b")
    model, data = simulate(read(path, body))
    assert model.nv == 3 + 6
    assert_allclose(model.jnt_axis[:3], np.eye(3))
    assert_allclose(data.qacc, [0, 0, 0, 0, 0, -9.81, 0, 0, 0], atol=1e-9)


@pytest.mark.parametrize(
    ("parts", "mass"),
    [
        ([inertial(2, (0, 0, 0)), shape("collision")], 2),
        ([inertial(2, (1, 0.1, 0.1))], 2),
        ([inertial(2, (1, 1, -1))], 2),
        ([inertial(0), shape("collision", '<sphere radius="0.1"/>')], 4 / 3 * np.pi),
        ([shape("visual")], 1),
        ([], 1e-3),
    ],
)
def test_inertia_is_repaired_with_a_warning(path, parts, mass):
    robot = read(path, link("base") + link("a", *parts) + joint("j", "revolute", "base", "a"))
    model, _ = simulate(robot)
    assert (codes(robot), model.body("a").mass[0]) == (["urdf-inertia"], pytest.approx(mass))


def test_links_that_overlap_do_not_jam_but_others_collide(path):
    arm = shape("collision", '<box size="0.5 0.05 0.05"/>', '<origin xyz="0.25 0 0"/>')
    body = link("base", shape("collision")) + link("a", inertial(), arm) + link("b", inertial(), shape("collision"))
    body += link("far", inertial(), shape("collision")) + joint(
        "first", "revolute", "base", "a", xyz="0 0 0", axis="0 0 1"
    )
    body += joint("second", "revolute", "a", "b", xyz="0.02 0 0") + joint(
        "third", "revolute", "base", "far", xyz="0 0.4 0"
    )
    model, data = simulate(read(path, body))
    assert data.ncon == 0
    data.joint("first").qpos = np.pi / 2
    mujoco.mj_forward(model, data)
    assert {model.body(model.geom_bodyid[geom]).name for each in data.contact for geom in each.geom} == {"a", "far"}


def test_in_a_scene_the_robot_moves_as_it_does_alone(path):
    _, alone = simulate(read(path, CHAIN + link("e", inertial()) + joint("copy", "revolute", "d", "e", MIMIC)))
    robot = {"kind": "robot", "file": str(path), "pos": [0, 0, 1], "position_actuators": True, "joints": {"turn": -2}}
    model = scenecc.build({"scenecc": 1, "entities": {"arm": robot}}).mj_model()
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("initial").id)
    mujoco.mj_forward(model, data)
    alone.qpos = (-2, 0.1, 0, -1)
    mujoco.mj_forward(alone.model, alone)
    assert_allclose(data.body("arm/tool").xpos - (0, 0, 1), alone.body("tool").xpos, atol=1e-4)
    mujoco.mj_step(model, data, 500)
    assert_allclose(data.qpos, alone.qpos, atol=0.01)


def test_so_100_in_a_scene(shared):
    robot = {"kind": "robot", "file": str(shared / SO_100), "position_actuators": True}
    scene = scenecc.build({"scenecc": 1, "entities": {"left": robot, "right": robot | {"pos": [1, 0, 0]}}})
    model = scene.mj_model()
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 250)
    assert model.nu == 12
    assert_allclose(data.qpos, 0, atol=0.01)
