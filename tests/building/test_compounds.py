"""Objects of several shapes, bins, and the friction of floors and tables."""

import dataclasses

import jax
import mujoco
import numpy as np
import pytest
import trimesh
from helpers import at_start, codes, only_error, scene

HAMMER = [
    {"kind": "capsule", "radius": 0.01, "height": 0.2, "euler_deg": [0, 90, 0], "color": [0.5, 0.3, 0.1]},
    {"kind": "box", "size": [0.03, 0.08, 0.03], "pos": [0.1, 0, 0]},
    {"kind": "ellipsoid", "size": [0.02, 0.1, 0.04], "pos": [-0.1, 0, -0.01], "euler_deg": [60, 0, 0]},
    {"kind": "cylinder", "radius": 0.01, "height": 0.02, "pos": [0, 0.05, 0]},
    {"kind": "sphere", "radius": 0.01, "pos": [0, -0.05, 0]},
]
HAMMER_MJCF = """<mujoco><worldbody><body>
  <geom type="capsule" size="0.01 0.09" euler="0 90 0"/><geom type="box" size="0.015 0.04 0.015" pos="0.1 0 0"/>
  <geom type="ellipsoid" size="0.01 0.05 0.02" pos="-0.1 0 -0.01" euler="60 0 0"/>
  <geom type="cylinder" size="0.01 0.01" pos="0 0.05 0"/><geom size="0.01" pos="0 -0.05 0"/>
</body></worldbody></mujoco>"""


def with_object(**keys):
    return scene(entities={"ground": {"kind": "floor"}, "thing": {"kind": "object", **keys}})


def inertia_tensor(body):
    axes = np.zeros(9)
    mujoco.mju_quat2Mat(axes, body.iquat)
    return axes.reshape(3, 3) @ np.diag(body.inertia) @ axes.reshape(3, 3).T


def test_a_compound_shares_its_mass_by_volume_and_rests_on_its_lowest_part():
    model, data = at_start(with_object(shape=HAMMER, mass=0.7, color=[0, 0, 1], place={"extent": [1, 1]}))
    body, truth = model.body("thing"), mujoco.MjModel.from_xml_string(HAMMER_MJCF).body(1)
    assert body.mass[0] == pytest.approx(0.7)
    np.testing.assert_allclose(body.ipos, truth.ipos, atol=1e-9)
    np.testing.assert_allclose(inertia_tensor(body), inertia_tensor(truth) * 0.7 / truth.mass, atol=1e-9)
    gap = mujoco.mj_geomDistance(model, data, model.geom("ground/plane").id, model.geom("thing/shape2").id, 1, None)
    assert gap == pytest.approx(0, abs=1e-6)
    np.testing.assert_allclose(model.geom("thing/shape0").rgba, [0.5, 0.3, 0.1, 1])
    np.testing.assert_allclose(model.geom("thing/shape1").rgba, [0, 0, 1, 1])


@pytest.mark.parametrize("weight", [{"mass": 2}, {"density": 500}])
def test_a_concave_mesh_in_a_compound_weighs_what_it_encloses(tmp_path, weight):
    ring, cube = trimesh.creation.annulus(0.04, 0.05, 0.02), trimesh.creation.box([0.02, 0.03, 0.04])
    ring.export(tmp_path / "ring.stl")
    cube.export(tmp_path / "cube.stl")
    shape = [
        {"kind": "mesh", "file": str(tmp_path / "ring.stl"), "pos": [0.1, 0, 0], "euler_deg": [30, 0, 0]},
        {"kind": "mesh", "file": str(tmp_path / "cube.stl"), "pos": [0, 0.1, 0]},
        {"kind": "box", "size": [0.02, 0.03, 0.04]},
    ]
    body = with_object(shape=shape, pos=[0, 0, 1], **weight).mj_model().body("thing")
    ring.apply_transform(trimesh.transformations.rotation_matrix(np.radians(30), [1, 0, 0]))
    truth = ring.apply_translation([0.1, 0, 0]) + cube.copy().apply_translation([0, 0.1, 0]) + cube
    truth.density = weight.get("density") or 2 / truth.volume
    assert body.mass[0] == pytest.approx(truth.mass, rel=1e-5)
    np.testing.assert_allclose(body.ipos, truth.center_mass, atol=1e-6)
    np.testing.assert_allclose(inertia_tensor(body), truth.moment_inertia, atol=1e-5 * truth.moment_inertia.max())


def test_a_bin_weighs_its_walls_and_holds_a_ball():
    model, data = at_start(
        scene("""
        entities:
          ground: {kind: floor}
          bin: {kind: object, shape: {kind: bin, size: [0.3, 0.2, 0.1], wall: 0.01}, place: {extent: [0, 0]}}
          ball: {kind: object, shape: {kind: sphere, radius: 0.02}, pos: [0, 0, 0.035]}
        """)
    )
    assert model.body("bin").mass[0] == pytest.approx(1000 * (0.3 * 0.2 * 0.1 - 0.28 * 0.18 * 0.09))
    data.joint("ball").qvel[:2] = 0.4, -0.3
    mujoco.mj_step(model, data, round(2 / model.opt.timestep))
    x, y, z = data.body("ball").xpos
    assert abs(x) < 0.125
    assert abs(y) < 0.075
    assert z == pytest.approx(0.03, abs=1e-3)


@pytest.mark.parametrize(
    ("keys", "code", "words"),
    [
        ({"shape": []}, "wrong-length", "empty"),
        ({"shape": [HAMMER[0], {"kind": "bin", "size": [1, 1, 1], "wall": 0.5}]}, "out-of-range", "no room"),
        ({"shape": [HAMMER[0], {"kind": "sphere"}]}, "missing-key", "radius"),
        ({"shape": [[HAMMER[0]]]}, "wrong-type", "found a list"),
        ({"shape": [HAMMER[0]], "color": [1, 0, 0]}, "unused-key", "no effect"),
        ({"shape": HAMMER[1], "cost": {"kind": "inside", "target": "thing"}}, "missing-key", "posed"),
    ],
)
def test_mistakes_in_a_compound(keys, code, words):
    error = only_error(entities={"thing": {"kind": "object", **keys}})
    assert error.code == code
    assert words in error.message


SURFACES = """
entities:
  ground: {kind: floor, friction: %s}
  table: {kind: table, size: [1, 1, 0.5], friction: %s}
  low: {kind: object, shape: {kind: box, size: [0.1, 0.1, 0.02]}, pos: [2, 0, 0.0099], %s}
  high: {kind: object, shape: {kind: box, size: [0.1, 0.1, 0.02]}, pos: [0, 0, 0.5099]}
"""


def test_the_friction_of_a_floor_or_a_table_holds_in_its_contacts():
    built = scene(SURFACES % (0.2, 0.4, ""))
    _, data = at_start(built)
    assert {(round(contact.pos[2], 1), contact.friction[0]) for contact in data.contact} == {(0, 0.2), (0.5, 0.4)}
    assert not built.warnings


def test_rolling_friction_that_a_surface_would_override_is_reported():
    assert codes(scene(SURFACES % (0.2, 0.4, "rolling_friction: true"))) == ["overridden-friction"]
    assert not scene(SURFACES % (0.2, 0.4, "rolling_friction: true, friction: 0.1")).warnings


@pytest.mark.slow
def test_a_box_slides_as_far_as_the_episodes_floor_friction_lets_it():
    built = scene("""
    physics: {timestep: 0.002, substeps: 500}
    entities:
      ground: {kind: floor, friction: {choice: [0.1, 0.4]}}
      box: {kind: object, shape: {kind: box, size: [0.2, 0.2, 0.02]}, pos: [0, 0, 0.01]}
    """)
    envs = built.vector_env(8, physics="mujoco")
    state = envs.reset(jax.random.key(0))
    pushed = dataclasses.replace(state, data=state.data.replace(qvel=state.data.qvel.at[:, 0].set(0.8)))
    distances = np.asarray(envs.step(pushed, np.zeros((8, 0))).data.qpos[:, 0])
    frictions = 0.1 + np.asarray(state.data.userdata[:, 0])
    assert len(set(frictions)) == 2
    np.testing.assert_allclose(distances, 0.8**2 / (2 * 9.81 * frictions), rtol=0.1)
