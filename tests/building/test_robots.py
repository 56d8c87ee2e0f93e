"""Imported robots are the robots of their files, wherever they are put."""

import importlib.resources
import shutil

import jax
import mujoco
import numpy as np
import pytest
from helpers import at_start, codes, only_error, scene, written
from mujoco import mjx

from scenecc._build.mjx import support

GYMNASIUM = importlib.resources.files("gymnasium") / "envs/mujoco/assets"
TABLE = {"kind": "table", "size": [1, 0.8, 0.7], "pos": [1.2, 0, 0]}
CAMERA = {"eye": {"kind": "camera", "pos": [1.2, -1.6, 1.2], "look_at": [0, 0, 0.3], "width": 48, "height": 48}}


def robot(file, **keys):
    return {"kind": "robot", "file": str(file), **keys}


def pendulum(folder, name="robot.xml", *, option="", extra="", geom='size="0.1"', actuator='ctrlrange="-1 1"'):
    return written(
        folder,
        f"""<mujoco><option {option}/>
          <worldbody><body name="link" pos="0 0 1"><joint name="swing" axis="0 1 0"/>
              <geom name="bob" pos="0.2 0 0" {geom}/>
          <site name="tip"/></body></worldbody>
          <actuator><motor joint="swing" {actuator}/></actuator>{extra}</mujoco>""",
        name,
    )


@pytest.mark.parametrize(
    "name", ["ant", "half_cheetah", "hopper", "humanoid", "swimmer", "walker2d", "reacher", "pusher_v5"]
)
def test_gymnasium_s_models_move_as_they_do_alone(name):
    """They use degrees, `settotalmass`, `inertiafromgeom`, tendons, fluids and unnamed parts."""
    alone = mujoco.MjModel.from_xml_path(str(GYMNASIUM / f"{name}.xml"))
    physics = {
        "timestep": alone.opt.timestep,
        "substitute": False,
        "iterations": int(alone.opt.iterations),
        "ls_iterations": 50,
    }
    physics["integrator"] = mujoco.mjtIntegrator(alone.opt.integrator).name[6:]
    model, data = at_start(scene(physics=physics, entities={"it": robot(GYMNASIUM / f"{name}.xml")}))
    truth = mujoco.MjData(alone)
    for control in np.random.default_rng(0).uniform(-0.4, 0.4, (30, model.nu)):
        data.ctrl = truth.ctrl = control
        mujoco.mj_step(model, data)
        mujoco.mj_step(alone, truth)
    np.testing.assert_allclose(model.body_mass, alone.body_mass, atol=1e-12)
    np.testing.assert_allclose(data.qpos, truth.qpos, atol=1e-6)


def test_keyframes_follow_two_copies_of_a_robot(shared):
    go1 = shared / "assets/menagerie/unitree_go1/scene.xml"
    entities = {
        "ground": {"kind": "floor"},
        "a": robot(go1, keyframe="home", pos=[1, 2, 0.5], euler_deg=[0, 0, 90]),
        "b": robot(go1, keyframe="home", pos=[-1, 0, 0]),
    }
    built = scene(entities=entities, physics={"substitute": False})
    model, data = at_start(built)
    assert codes(built).count("robot-floor") == 2
    assert (model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE).sum() == model.light_active.sum() == 1
    for qpos in (data.qpos, model.key("a/home").qpos):
        np.testing.assert_allclose(qpos[:10], [1, 2, 0.77, 0.5**0.5, 0, 0, 0.5**0.5, 0, 0.9, -1.8], atol=1e-9)
    np.testing.assert_allclose(data.body("b/trunk").xpos, [-1, 0, 0.27])
    assert built.action_spec.names[11:13] == ("a/RL_calf", "b/FR_hip")


def test_a_gripper_mounts_on_an_arm(shared):
    folder = shared / "assets/menagerie/franka_emika_panda"
    entities = {
        "arm": robot(folder / "panda_nohand.xml", keyframe="home"),
        "a_hand": robot(folder / "hand.xml", parent="arm/attachment_site", joints={"finger_joint1": 0.03}),
    }
    built = scene(entities=entities)
    model, data = at_start(built)
    assert built.action_spec.names[0] == "a_hand/actuator8"
    assert data.joint("a_hand/finger_joint2").qpos == pytest.approx(0.03)
    mujoco.mj_step(model, data, 250)
    mujoco.mj_forward(model, data)
    np.testing.assert_allclose(data.body("a_hand/hand").xpos, data.site("arm/attachment_site").xpos, atol=1e-9)
    assert data.joint("a_hand/finger_joint1").qpos == pytest.approx(0.03, abs=1e-3)


@pytest.mark.parametrize("integrator", ["implicitfast", "euler", "rk4"])
def test_the_built_in_arm_holds_its_pose(integrator):
    model, data = at_start(
        scene(physics={"integrator": integrator}, entities={"arm": robot("builtin:arm", joints={"joint1": 1})})
    )
    start = data.qpos.copy()
    data.qvel[:7] = 0.5
    mujoco.mj_step(model, data, 500)
    assert (model.nu, start[0]) == (8, 1)
    np.testing.assert_allclose(data.qpos, start, atol=1e-3)


def test_the_point_robot_has_the_mass_of_the_original():
    body = scene(entities={"r": robot("builtin:point")}).mj_model().body("r/base")
    assert (body.mass[0], body.ipos[0]) == pytest.approx((0.00518879, 0.0192723), rel=1e-5)


def test_menagerie_names(shared, monkeypatch):
    monkeypatch.setenv("MENAGERIE_ROOT", str(shared / "assets/menagerie"))
    by_name = scene(entities={"r": robot("menagerie:trs_so_arm100/so_arm100")})
    assert (
        by_name.fingerprint
        == scene(entities={"r": robot(shared / "assets/menagerie/trs_so_arm100/so_arm100.xml")}).fingerprint
    )
    assert "unitree_go1" in only_error(entities={"r": robot("menagerie:unitre_go1/go1")}).help


def test_includes_and_assets_in_other_folders(tmp_path):
    (tmp_path / "my parts/mesh").mkdir(parents=True)
    written(
        tmp_path / "my parts/mesh", "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n", "é.obj"
    )
    written(tmp_path / "my parts", '<mujoco><asset><mesh name="m" file="mesh/é.obj"/></asset></mujoco>', "assets.xml")
    file = pendulum(tmp_path, "ROBOT.XML", extra='<include file="my parts/assets.xml"/>', geom='type="mesh" mesh="m"')
    scene(entities={"r": robot(file)}).write(tmp_path / "out")
    shutil.rmtree(tmp_path / "my parts")
    assert mujoco.MjModel.from_xml_path(str(tmp_path / "out/scene.xml")).nmeshface == 4


def test_solver_options_come_from_the_scene_then_the_robots(tmp_path):
    first = robot(pendulum(tmp_path, "a.xml", option='timestep="0.01" cone="elliptic" iterations="100"'))
    second = robot(pendulum(tmp_path, "b.xml", option='iterations="3"'), pos=[2, 0, 0])
    option = scene(entities={"a": first}).mj_model().opt
    assert (option.timestep, option.cone, option.iterations, option.ls_iterations) == (0.002, 1, 100, 12)
    assert only_error(entities={"a": first, "b": second}).code == "option-conflict"
    assert scene(physics={"iterations": 7}, entities={"a": first, "b": second}).mj_model().opt.iterations == 7


def test_explicit_pairs_move_to_the_scene_s_floor(tmp_path):
    extra = '<worldbody><geom name="f" type="plane" size="1 1 1"/></worldbody>'
    extra += '<contact><pair geom1="f" geom2="bob" condim="4"/></contact>'
    model = scene(entities={"ground": {"kind": "floor"}, "r": robot(pendulum(tmp_path, extra=extra))}).mj_model()
    assert {model.geom(model.pair_geom1[0]).name, model.geom(model.pair_geom2[0]).name} == {"ground/plane", "r/bob"}
    assert model.pair_dim[0] == 4


def test_an_actuator_without_a_range_needs_a_scale(tmp_path):
    entities = {"r": robot(pendulum(tmp_path, actuator=""))}
    assert only_error(entities=entities).code == "no-control-range"
    assert scene(entities=entities, actions={"kind": "range", "scale": 3}).action_spec.names == ("r/swing",)


@pytest.mark.parametrize(
    "content", ["", "<mujoco><worldbody>", "<html/>", '<mujoco><include file="x.xml"/></mujoco>', "<mujoco/>"]
)
def test_a_bad_robot_file_is_named(tmp_path, content):
    assert only_error(entities={"r": robot(written(tmp_path, content, "r.xml"))}).code == "bad-robot"


@pytest.mark.slow
@pytest.mark.parametrize(
    "changes",
    [
        {"option": 'solver="PGS"'},
        {"option": 'integrator="implicit"'},
        {"option": 'viscosity="0.1"'},
        {"geom": 'type="cylinder" size="0.1 0.3"'},
        {"geom": 'type="cylinder" size="0.1 0.02" margin="0.001"'},
        {"geom": 'type="ellipsoid" size="0.1 0.2 0.3"'},
        {"option": 'cone="elliptic"', "geom": 'size="0.1" condim="1" priority="1"'},
        {"extra": '<sensor><e_kinetic name="e"/></sensor>'},
    ],
)
def test_what_mjx_lacks_is_substituted_unless_that_is_off(tmp_path, changes):
    crate = {"kind": "object", "shape": {"kind": "box", "size": [0.1, 0.1, 0.1]}, "pos": [0, 0, 2]}
    entities = {"crate": crate, "r": robot(pendulum(tmp_path, **changes))}
    built = scene(entities=entities)
    assert {(warning.code, warning.key) for warning in built.warnings} == {("mjx-substitute", "entities.r.file")}
    mjx.put_model(built.mj_model()), mjx.make_data(built.mj_model())

    exact = scene(entities=entities, physics={"substitute": False})
    assert set(codes(exact)) == {"mjx-unsupported"}
    with pytest.raises(NotImplementedError):
        mjx.put_model(exact.mj_model()), mjx.make_data(exact.mj_model())
    with pytest.raises(ValueError, match='physics="mujoco"'):
        exact.env()


def test_what_has_no_substitute_is_an_error(tmp_path):
    extra = '<actuator><adhesion name="suck" body="link" ctrlrange="0 1"/></actuator>'
    error = only_error(entities={"r": robot(pendulum(tmp_path, extra=extra))})
    assert (error.code, error.key) == ("mjx-unsupported", "entities.r.file")


def test_a_can_stands_on_a_table_and_stays_round_for_the_floor():
    can = {
        "kind": "object",
        "shape": {"kind": "cylinder", "radius": 0.03, "height": 0.12},
        "parent": "table/top",
        "pos": [0, 0, 0.06],
    }
    model, data = at_start(scene(entities={"ground": {"kind": "floor"}, "table": TABLE, "can": can}))
    mujoco.mj_step(model, data, 500)
    np.testing.assert_allclose(data.qpos, [1.2, 0, 0.76, 1, 0, 0, 0], atol=1e-3)
    data.qpos[:3] = [-1, 0, 0.059]
    mujoco.mj_forward(model, data)
    assert {model.geom(geom).name for geom in data.contact.geom.ravel()} == {"ground/plane", "can/shape"}


def test_the_lists_of_what_mjx_supports_are_true():
    enums = ("TrnType", "DynType", "GainType", "BiasType", "EqType", "TendonType", "SensorType")
    for name, (_, listed) in zip(enums, support.SUPPORTED.values(), strict=True):
        assert set(listed.split()) == {member.name for member in getattr(mjx, name)}
    lacking = {
        (a, b)
        for a in range(2, 8)
        for b in range(1, 8)
        if not mjx._src.collision_driver.has_collision_fn(*sorted((a, b)))
    }
    assert {frozenset(pair) for pair in lacking} == {frozenset((a, b)) for a in support.ROUND for b in support.FACETED}


def test_many_pairs_get_a_warning_with_a_remedy_that_works(shared):
    panda = robot(shared / "assets/menagerie/franka_emika_panda/panda.xml", keyframe="home")
    (warning,) = scene(entities={"panda": panda}).warnings
    assert (warning.code, "self_collision: false" in warning.help) == ("slow-collisions", True)
    assert not scene(entities={"panda": panda | {"self_collision": False}}).warnings


@pytest.mark.slow
def test_go1_stands_beside_a_table_under_mjx(shared):
    go1 = robot(shared / "assets/menagerie/unitree_go1/go1.xml", keyframe="home", self_collision=False)
    built = scene(
        entities={"ground": {"kind": "floor"}, "table": TABLE, "go1": go1}, actions={"kind": "offset", "scale": 0.3}
    )
    env = built.env()
    state = env.reset(jax.random.key(0))
    for _ in range(100):
        state = env.step(state, np.zeros(12))
    pos, quat = env.pose(state, "go1")
    assert state.data.time == pytest.approx(2, abs=1e-4)
    assert 0.24 < pos[2] < 0.29
    assert quat[0] > 0.999


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "keys"),
    [
        ("menagerie/franka_emika_panda/panda.xml", {"keyframe": "home"}),
        ("menagerie/trs_so_arm100/scene.xml", {"keyframe": "home"}),
        ("urdf/example-robot-data/robots/so_arm_description/urdf/so100.urdf", {"position_actuators": True}),
        (GYMNASIUM / "humanoid.xml", {}),
    ],
    ids=["panda", "so100", "so100-urdf", "humanoid"],
)
def test_real_robots_build_render_and_step(shared, file, keys):
    built = scene(
        entities={"ground": {"kind": "floor"}, "r": robot(shared / "assets" / file, **keys)},
        sensors=CAMERA,
        observations={"parts": "eye.segmentation"},
    )
    mjx.make_data(built.mj_model())
    env = built.env(physics="mujoco")
    state = env.step(start := env.reset(jax.random.key(0)), np.full(built.action_spec.shape, 0.3))
    assert len({built.segments[index] for index in np.unique(state.obs["parts"]) if index >= 0} - {"ground"}) > 2
    assert not state.terminated
    assert np.abs(state.data.qpos - start.data.qpos).max() > 1e-3


PINNED = """<mujoco><worldbody><body name="b" pos="0 0 1">{}<geom size=".1" pos=".2 0 0"/></body></worldbody>
  <equality>{}</equality></mujoco>"""


@pytest.mark.parametrize("pose", [{"pos": [2, 1, 0]}, {"place": {"extent": [6, 6]}}], ids=["pos", "place"])
@pytest.mark.parametrize(
    ("joint", "equality"),
    [
        ("<freejoint/>", '<weld body1="b"/>'),
        ("<freejoint/>", '<weld body1="world" body2="b" relpose="0 0 1.2 1 0 0 0"/>'),
        ('<joint type="slide"/>', '<connect body1="world" body2="b" anchor=".2 0 1"/>'),
    ],
)
def test_equalities_to_the_world_go_where_the_robot_goes(tmp_path, pose, joint, equality):
    file = written(tmp_path, PINNED.format(joint, equality), "r.xml")
    truth = mujoco.MjData(alone := mujoco.MjModel.from_xml_path(str(file)))
    mujoco.mj_step(alone, truth, 200)
    env = scene(physics={"substeps": 200}, entities={"r": robot(file, **pose)}).env(physics="mujoco")
    start = env.reset(jax.random.key(0))
    moved = env.pose(env.step(start, np.zeros(0)), "r")[0] - env.pose(start, "r")[0]
    np.testing.assert_allclose(moved, truth.xpos[1] - np.array([0, 0, 1]), atol=1e-3)


def test_a_free_robot_with_parts_fixed_to_its_world_cannot_be_placed(tmp_path):
    file = written(
        tmp_path, PINNED.format("<freejoint/>", "").replace("<worldbody>", '<worldbody><geom size=".5"/>'), "r.xml"
    )
    assert only_error(entities={"r": robot(file, place={"extent": [1, 1]})}).code == "mixed-roots"
