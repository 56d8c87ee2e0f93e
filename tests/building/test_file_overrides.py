"""Keys that correct a robot's file, and the contact parameters of the scene's own geoms."""

import mujoco
import numpy as np
import pytest
from helpers import at_start, codes, only_error, scene, written

HINGED = """
    <mujoco>
      <worldbody>
        <geom type="plane" size="1 1 1"/>
        <body name="base" pos="0 0 0.5" euler="0 0 1.5">
          <geom name="trunk" size="0.1" margin="0.02"/>
          <body name="leg" pos="0.3 0 0">
            <joint name="knee" range="0.5 1.5"/>
            <geom name="shin" type="capsule" size="0.02 0.1" pos="0.1 0 0"/>
          </body>
        </body>
      </worldbody>
    </mujoco>
"""
BALL = {"kind": "object", "shape": {"kind": "sphere", "radius": 0.1}, "pos": [0, 0, 1]}


@pytest.fixture
def robot(tmp_path):
    return {"kind": "robot", "file": str(written(tmp_path, HINGED, "robot.xml")), "joints": {"knee": 0}}


@pytest.mark.parametrize("kind", ["robot", "object"])
def test_angle_gives_the_unit_of_a_file(robot, kind):
    built = scene(entities={"a": robot | {"kind": kind, "angle": "radian"}})
    model, data = at_start(built)
    np.testing.assert_allclose(model.joint("a/knee").range, [0.5, 1.5])
    np.testing.assert_allclose(data.body("a/base").xquat, [np.cos(0.75), 0, 0, np.sin(0.75)], atol=1e-12)
    assert "robot-differs" not in codes(built)


def test_a_joint_may_be_told_to_start_where_its_file_has_it(robot):
    assert codes(scene(entities={"a": robot})) == []
    assert codes(scene(entities={"a": robot | {"joints": {}}})) == ["joint-limit"]
    assert only_error(entities={"a": robot | {"joints": {"knee": -1}}}).code == "out-of-range"


def test_a_floor_is_left_out_without_a_warning(robot):
    built = scene(entities={"a": robot | {"floor": False}})
    assert codes(built) == []
    assert mujoco.mjtGeom.mjGEOM_PLANE.value not in built.mj_model().geom_type.tolist()
    assert only_error(entities={"a": {"kind": "robot", "file": "builtin:point", "floor": False}}).code == "unused-key"


def test_inertia_and_margin(robot):
    properties = [
        {"target": "leg", "inertia": [0.02, 0.03, 0.04, 0.001, -0.002, 0.003], "margin": 0.004},
        {"target": "leg", "mass": 2},
    ]
    model = scene(physics={"engine": "mujoco"}, entities={"a": robot | {"properties": properties}}).mj_model()
    axes = np.zeros((3, 3))
    mujoco.mju_quat2Mat(axes.ravel(), model.body("a/leg").iquat)
    wanted = [[0.02, 0.001, -0.002], [0.001, 0.03, 0.003], [-0.002, 0.003, 0.04]]
    np.testing.assert_allclose(axes * model.body("a/leg").inertia @ axes.T, wanted, atol=1e-9)
    assert model.body("a/leg").mass == 2
    assert (model.geom("a/trunk").margin, model.geom("a/shin").margin) == (0.02, 0.004)


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"inertia": [1, 1, 3]}, "out-of-range"),
        ({"inertia": [1, 1]}, "wrong-length"),
        ({"margin": {"uniform": [0, 1]}}, "not-random"),
    ],
)
def test_bad_properties(robot, change, code):
    assert only_error(entities={"a": robot | {"properties": [{"target": "leg", **change}]}}).code == code


def test_contacts_come_from_the_object_and_then_from_the_scene(robot):
    contacts = {"condim": 4, "friction": [0.5, 0.1, 0.2], "margin": 0.01, "solimp": [0.8, 0.7, 0.02]}
    entities = {
        "a": robot | {"floor": False},
        "ground": {"kind": "floor"},
        "own": BALL | {"contacts": {"condim": 1, "solref": [0.05, 2]}},
        "rough": BALL | {"friction": 2, "rolling_friction": True, "pos": [1, 0, 1]},
    }
    model = scene(physics={"engine": "mujoco", "contacts": contacts}, entities=entities).mj_model()
    ground, own, rough = (model.geom(model.body(name).geomadr[0]) for name in ("ground", "own", "rough"))
    assert [geom.condim for geom in (ground, own, rough, model.geom("a/shin"))] == [4, 1, 6, 3]
    np.testing.assert_allclose([ground.friction, rough.friction], [[0.5, 0.1, 0.2], [2, 0.1, 0.2]])
    np.testing.assert_allclose([ground.solref, own.solref], [[0.02, 1], [0.05, 2]])
    np.testing.assert_allclose(own.solimp, [0.8, 0.7, 0.02, 0.5, 2])
    assert own.margin == 0.01


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        ({"contacts": {}}, "missing-key"),
        ({"contacts": {"condim": 5}}, "out-of-range"),
        ({"contacts": {"solimp": [1, 2, 0.1]}}, "out-of-range"),
        ({"contacts": {"margin": 0.1}, "collides": False}, "unused-key"),
        ({"contacts": {"friction": [1, 0, 0]}, "friction": 1}, "conflicting-keys"),
        ({"angle": "radian"}, "unused-key"),
    ],
)
def test_bad_keys_of_an_object(keys, code):
    assert only_error(entities={"ball": BALL | keys}).code == code


def test_contacts_reach_tables_terrain_and_drawn_shapes():
    shapes = {"choice": [BALL["shape"], {"kind": "box", "size": [0.1, 0.1, 0.1]}]}
    entities = {
        "ground": {"kind": "terrain", "tiles": [{"kind": "rough"}, {"kind": "stairs"}], "levels": 1},
        "table": {"kind": "table", "size": [1, 1, 0.5]},
        "drawn": BALL | {"shape": shapes},
    }
    model = scene(physics={"engine": "mujoco", "contacts": {"condim": 4, "margin": 0.01}}, entities=entities).mj_model()
    collides = (model.geom_contype | model.geom_conaffinity) != 0
    assert {model.body(body).name for body in model.geom_bodyid[collides]} == set(entities)
    assert set(model.geom_condim[collides]) == {4}
    assert set(model.geom_margin[collides]) == {0.01}


def test_contacts_that_reach_nothing(robot):
    assert only_error(physics={"contacts": {"condim": 6}}, entities={"a": robot}).code == "unused-key"
