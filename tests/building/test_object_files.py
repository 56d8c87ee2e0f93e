"""Objects from MJCF and URDF files."""

import shutil

import jax
import mujoco
import numpy as np
import pytest
from helpers import at_start, codes, only_error, scene, written
from PIL import Image

import scenecc

CABINET = """
<mujoco>
  <asset>
    <texture name="paint" type="cube" file="paint.png"/><material name="paint" texture="paint"/>
    <mesh name="knob" vertex="0 0 0  .02 0 0  0 .02 0  0 0 .02"/>
  </asset>
  <default><geom contype="1" conaffinity="0" material="paint"/></default>
  <worldbody>
    <body name="case" pos="1 2 3">
      <freejoint/>
      <geom name="case" type="box" size="0.1 0.1 0.08" mass="3"/>
      <body name="drawer">
        <joint name="slide" type="slide" axis="1 0 0" range="0 0.15" damping="1"/>
        <geom type="box" size="0.11 0.08 0.05" mass="0.9"/>
        <geom type="mesh" mesh="knob" pos="0.11 0 0" mass="0.1"/>
        <site name="handle" pos="0.12 0 0"/>
      </body>
    </body>
  </worldbody>
  <keyframe><key name="open" qpos="0 0 0 1 0 0 0 0.1"/></keyframe>
  %s
</mujoco>
"""
BOX_WITH_LID = """
<robot name="box">
  <link name="base"><collision><geometry><box size="0.2 0.2 0.1"/></geometry></collision></link>
  <link name="lid"><collision><origin xyz="0.1 0 0"/><geometry><box size="0.2 0.2 0.01"/></geometry></collision></link>
  <joint name="hinge" type="revolute"><parent link="base"/><child link="lid"/><origin xyz="-0.1 0 0.055"/>
    <axis xyz="0 -1 0"/><limit lower="0" upper="2" effort="1" velocity="1"/></joint>
</robot>
"""
GROUND = {"kind": "floor"}


def cabinet(folder, extra="", **keys):
    Image.new("RGB", (8, 8), "red").save(folder / "paint.png")
    return {"kind": "object", "file": str(written(folder, CABINET % extra, "cabinet.xml")), **keys}


@pytest.mark.parametrize("fixed", [False, True])
def test_instances_rest_on_the_floor_with_their_joints_set_and_share_assets(tmp_path, fixed):
    keys = {"count": 3, "fixed": fixed, "joints": {"slide": 0.05}, "place": {"extent": [2, 2], "yaw_deg": 90}}
    built = scene(entities={"ground": GROUND, "cabinet": cabinet(tmp_path, **keys)})
    assert not built.warnings
    model, data = at_start(built)
    assert (model.nmesh, model.nu, model.nv) == (1, 0, 3 if fixed else 21)
    assert len({model.geom(f"cabinet/{instance}/case").matid[0] for instance in range(3)}) == 1
    mujoco.mj_step(model, data, 200)
    for instance in range(3):
        origin = data.body(f"cabinet/{instance}").xpos
        assert origin[2] == pytest.approx(0.08, abs=1e-3)
        np.testing.assert_allclose(data.site(f"cabinet/{instance}/handle").xpos - origin, [0, 0.17, 0], atol=1e-3)


def test_a_drawer_is_not_jammed_by_fixing_its_case_and_instances_collide(tmp_path):
    entities = {"low": cabinet(tmp_path, fixed=True), "high": cabinet(tmp_path, pos=[0, 0, 0.159])}
    model, data = at_start(scene(entities=entities))
    assert {frozenset(model.geom(geom).name for geom in pair) for pair in data.contact.geom} == {
        frozenset(["low/case", "high/case"])
    }


def test_keys_act_on_every_part(tmp_path):
    keys = {"mass": 2, "friction": 0.2, "color": [0, 1, 0], "rolling_friction": True, "pos": [0, 0, 0.079]}
    ghost = cabinet(tmp_path, visible=False, collides=False, pos=[0, 0, 0.05])
    built = scene(entities={"ground": GROUND, "cabinet": cabinet(tmp_path, **keys), "ghost": ghost})
    assert not built.warnings
    model, data = at_start(built)
    assert [model.body(f"cabinet/{name}").mass[0] for name in ("case", "drawer")] == pytest.approx([1.5, 0.5])
    assert {(contact.friction[0], contact.dim) for contact in data.contact} == {(0.2, 6)}
    np.testing.assert_array_equal(model.geom("cabinet/case").rgba, [0, 1, 0, 1])
    assert model.geom("ghost/case").group[0] == 3


@pytest.mark.parametrize("fixed", [False, True])
def test_a_urdf_object(tmp_path, fixed):
    box = {"kind": "object", "file": str(written(tmp_path, BOX_WITH_LID, "box.urdf")), "fixed": fixed, "count": 2}
    model, data = at_start(scene(entities={"box": box | {"joints": {"hinge": 1}, "place": {"extent": [2, 2]}}}))
    assert model.nv == (2 if fixed else 14)
    assert data.joint("box/1/hinge").qpos[0] == 1
    assert data.body("box/1/base").xpos[2] == pytest.approx(0.05)


def test_actuators_are_left_out_with_a_warning(tmp_path):
    extra = '<actuator><motor name="m" joint="slide"/></actuator><sensor><actuatorfrc actuator="m"/></sensor>'
    built = scene(entities={"cabinet": cabinet(tmp_path, extra)})
    assert codes(built) == ["object-actuators"]
    assert built.action_spec.shape == (0,)


def test_a_file_whose_world_holds_geoms_and_a_floor(tmp_path):
    text = """<mujoco><worldbody><geom type="plane" size="1 1 1"/><geom name="post" size="0.1"/><site name="tip"/>
        <body name="flap"><joint/><geom size="0.05" pos="0.3 0 0"/></body></worldbody></mujoco>"""
    post = {"kind": "object", "file": str(written(tmp_path, text, "post.xml")), "place": {"extent": [1, 1]}}
    lamp = {"kind": "goal", "radius": 0.1, "parent": "post/tip"}
    built = scene(entities={"post": post, "lamp": lamp})
    assert codes(built) == ["robot-floor"]
    model, data = at_start(built)
    assert model.body("post").mass[0] == pytest.approx(1000 * 4 / 3 * np.pi * 0.1**3)
    assert data.body("lamp").xpos[2] == pytest.approx(0.1)
    assert only_error(entities={"post": post | {"mass": 1}}).code == "unused-key"


@pytest.mark.parametrize(
    ("keys", "extra", "code"),
    [
        ({"density": 10}, "", "unused-key"),
        ({"shape": {"kind": "sphere", "radius": 1}}, "", "conflicting-keys"),
        ({"file": None}, "", "missing-key"),
        ({"file": "nowhere.xml"}, "", "missing-file"),
        ({"file": None, "shape": {"kind": "sphere", "radius": 1}, "joints": {"slide": 0}}, "", "unused-key"),
        ({"joints": {"slid": 0}}, "", "unknown-joint"),
        ({"joints": {"slide": 1}}, "", "out-of-range"),
        ({}, '<worldbody><body><geom size="1"/></body></worldbody>', "mixed-roots"),
    ],
)
def test_mistakes(tmp_path, keys, extra, code):
    assert only_error(entities={"cabinet": cabinet(tmp_path, extra) | keys}).code == code


def test_a_file_without_a_base_must_be_fixed(tmp_path):
    text = '<mujoco><worldbody><body><joint/><geom size="0.05"/></body></worldbody></mujoco>'
    dial = {"kind": "object", "file": str(written(tmp_path, text, "dial.xml"))}
    assert "fixed: true" in only_error(entities={"dial": dial}).help
    assert scene(entities={"dial": dial | {"fixed": True}}).mj_model().nv == 1


def test_robosuite_objects_mean_what_they_do_in_mujoco(shared, tmp_path):
    folder = shared / "assets/robosuite/objects"
    place = {"parent": "table/top", "place": {"extent": [3, 3]}}
    entities = {
        "table": {"kind": "table", "size": [4, 4, 0.7]},
        "door": {"kind": "object", "file": str(folder / "door.xml"), "fixed": True, **place},
        "can": {"kind": "object", "file": str(folder / "can.xml"), "count": 2, **place},
    }
    built = scene(entities=entities)
    assert set(codes(built)) - {"mjx-substitute", "slow-collisions"} == {"angle-unit"}
    model, data = at_start(built)
    start = data.qpos.copy()
    mujoco.mj_step(model, data, 200)
    np.testing.assert_allclose(data.qpos, start, atol=0.01)
    alone = mujoco.MjModel.from_xml_path(str(folder / "can.xml"))
    assert model.body("can/1").subtreemass[0] == pytest.approx(alone.body_mass.sum())
    np.testing.assert_allclose(model.joint("door/hinge").range, np.radians([0, 0.4]))
    assert data.body("door").xpos[2] == pytest.approx(1.0)

    shutil.copytree(folder.parent, tmp_path, dirs_exist_ok=True)
    door = tmp_path / "objects/opening.xml"
    door.write_text('<mujoco><compiler angle="radian"/><include file="door.xml"/></mujoco>')
    mended = scene(entities={"door": {"kind": "object", "file": str(door), "fixed": True}})
    assert "angle-unit" not in codes(mended)
    np.testing.assert_allclose(mended.mj_model().joint("door/hinge").range, [0, 0.4])


@pytest.mark.slow
@pytest.mark.parametrize("physics", ["mujoco", "mjx"])
def test_each_instance_draws_its_own_values_and_is_sensed(tmp_path, physics):
    keys = {"count": 2, "joints": {"slide": {"uniform": [0, 0.1]}}, "mass": {"choice": [1, 3]}}
    file = cabinet(tmp_path, **keys, place={"extent": [2, 2]})
    written(tmp_path, CABINET.replace('mesh="knob"', 'mesh="knob" contype="0"') % "", "cabinet.xml")  # MJX is quicker
    camera = {"kind": "camera", "pos": [0, 0.1, 4], "look_at": [0, 0, 0], "width": 64, "height": 64}
    sensors = {
        "first": {"kind": "joints", "target": "cabinet/0"},
        "all": {"kind": "joints", "target": "cabinet"},
        "touch": {"kind": "contact", "parent": "cabinet/1"},
        "eye": camera,
    }
    observations = {"first": "first.position", "all": "all.position", "force": "touch.force", "ids": "eye.segmentation"}
    built = scene(entities={"ground": GROUND, "cabinet": file}, sensors=sensors, observations=observations)
    built.write(tmp_path / "bundle")
    envs = scenecc.load(tmp_path / "bundle").vector_env(8, physics=physics)
    state = envs.reset(jax.random.key(0))
    opened = np.asarray(state.obs["all"])
    assert len(np.unique(opened)) == 16
    np.testing.assert_array_equal(state.obs["first"], opened[:, :1])
    for _ in range(15):
        state = envs.step(state, np.zeros((8, 0)))
    weights = np.linalg.norm(state.obs["force"], axis=-1) / 9.81
    assert set(weights.astype(float).round(1).ravel()) == {1.0, 3.0}
    assert set(np.unique(state.obs["ids"])) >= {built.segments.index(f"cabinet/{i}/case") for i in range(2)}
