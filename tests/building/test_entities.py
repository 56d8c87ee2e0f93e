"""What entities become in the MJCF, checked against MuJoCo's own kinematics."""

import mujoco
import numpy as np
import pytest
import trimesh
from helpers import at_start, codes, only_error, scene
from scipy.spatial.transform import Rotation

from scenecc._link.pairs import collision_pairs

BALL = "kind: object, shape: {kind: sphere, radius: 0.05}"


def pair_names(model):
    return {frozenset(model.geom(geom).name for geom in pair) for pair in collision_pairs(model)}


def test_poses_compose_through_parents():
    _, data = at_start(
        scene(f"""
        entities:
          table: {{kind: table, size: [1, 1, 0.7], pos: [1, 2, 0], euler_deg: [0, 0, 90]}}
          fixed: {{{BALL}, parent: table/top, pos: [0.1, 0, 0.05], euler_deg: [10, 20, 30], fixed: true}}
          free: {{{BALL}, parent: fixed, pos: [0, 0, 0.3]}}
        """)
    )
    turn = Rotation.from_euler("z", 90, degrees=True) * Rotation.from_euler("xyz", [10, 20, 30], degrees=True)
    np.testing.assert_allclose(data.body("fixed").xpos, [1, 2.1, 0.75], atol=1e-12)
    np.testing.assert_allclose(data.body("fixed").xmat, turn.as_matrix().ravel(), atol=1e-12)
    np.testing.assert_allclose(data.qpos[:3], turn.apply([0, 0, 0.3]) + np.array([1, 2.1, 0.75]), atol=1e-9)


@pytest.mark.parametrize(
    ("shape", "extents"),
    [
        ("{kind: box, size: [1, 2, 3]}", [1, 2, 3]),
        ("{kind: ellipsoid, size: [1, 2, 3]}", [1, 2, 3]),
        ("{kind: sphere, radius: 1}", [2, 2, 2]),
        ("{kind: cylinder, radius: 1, height: 3}", [2, 2, 3]),
        ("{kind: capsule, radius: 1, height: 3}", [2, 2, 3]),
    ],
)
def test_sizes_are_full_extents_and_placed_shapes_rest(shape, extents):
    model, data = at_start(
        scene(f"entities: {{it: {{kind: object, shape: {shape}, mass: 2, place: {{extent: [0, 0]}}}}}}")
    )
    np.testing.assert_allclose(2 * model.geom_aabb[0, 3:], extents)
    np.testing.assert_allclose(data.qpos[:3], [0, 0, extents[2] / 2], atol=1e-9)
    assert model.body("it").mass == pytest.approx(2)


def test_a_mesh_object_keeps_its_origin_and_rests_on_the_table(tmp_path):
    trimesh.creation.box([40, 40, 100]).apply_translation([300, 0, 80]).export(tmp_path / "peg.stl")
    model, data = at_start(
        scene(f"""
        entities:
          table: {{kind: table, size: [1, 1, 0.5]}}
          peg: {{kind: object, shape: {{kind: mesh, file: {tmp_path}/peg.stl, units: mm}},
              parent: table/top, place: {{extent: [0, 0]}}}}
        """)
    )
    mujoco.mj_step(model, data, 300)
    np.testing.assert_allclose(data.body("peg").xpos, [0, 0, 0.47], atol=1e-3)
    np.testing.assert_allclose(data.body("peg").xipos, [0.3, 0, 0.55], atol=1e-3)
    assert model.body("peg").mass == pytest.approx(0.16)


def test_a_size_that_suggests_other_units(tmp_path):
    trimesh.creation.box([5000, 4000, 2500]).export(tmp_path / "room.ply")
    room = {"kind": "background", "file": tmp_path / "room.ply"}
    (warning,) = scene(entities={"room": room}).warnings
    assert warning.code == "units"
    assert "`units: mm` makes it 5 m" in warning.help
    assert not scene(entities={"room": room | {"units": "mm"}}).warnings


def test_a_table_s_legs_collide_only_on_request():
    def pairs(option):
        return pair_names(scene(f"entities: {{t: {{kind: table, size: [1, 1, 1]{option}}}, b: {{{BALL}}}}}").mj_model())

    assert pairs("") == {frozenset({"t/slab", "b/shape"})}
    assert len(pairs(", legs_collide: true")) == 5


def test_only_pairs_that_can_act_are_compiled():
    model = scene(f"""
        entities:
          floor: {{kind: floor}}
          robot: {{kind: robot, file: "builtin:point"}}
          pillar: {{{BALL}, fixed: true, place: {{extent: [4, 4]}}}}
          lamp: {{{BALL}, fixed: true, pos: [0, 0, 2]}}
          pit: {{kind: hazard, radius: 1}}
        """).mj_model()
    assert pair_names(model) == {frozenset({"pillar/shape", f"robot/{geom}"}) for geom in ("ball", "nose")}


def test_an_arm_keeps_its_pairs_with_what_it_can_reach():
    model = scene(f"""
        entities:
          arm: {{kind: robot, file: "builtin:arm"}}
          near: {{{BALL}, fixed: true, pos: [0.8, 0, 0.3]}}
          far: {{{BALL}, fixed: true, pos: [2, 0, 0.3]}}
        """).mj_model()
    assert frozenset({"near/shape", "arm/left_pad"}) in pair_names(model)
    assert not any("far/shape" in pair for pair in pair_names(model))


def test_the_initial_layout_keeps_its_distances():
    _, data = at_start(
        scene("entities: {h: {kind: hazard, radius: 0.1, count: 20, place: {extent: [4, 3], keepout: 0.2}}}")
    )
    gaps = np.linalg.norm(data.mocap_pos[:, None] - data.mocap_pos, axis=-1) + np.eye(20)
    assert gaps.min() >= 0.4
    assert (np.abs(data.mocap_pos) <= [1.8, 1.3, 0]).all()


@pytest.mark.parametrize(
    ("text", "code", "word"),
    [
        ("entities: {a: {kind: floor}, b: {kind: floor}}", "two-floors", "`a`"),
        ("entities: {h: {kind: hazard, radius: 1, count: 2}}", "missing-key", "place"),
        (
            "entities: {h: {kind: hazard, radius: 1, count: 9, place: {extent: [2.5, 2.5], keepout: 0.45}}}",
            "crowded",
            "`h`",
        ),
        ("entities: {h: {kind: goal, radius: 1, place: {extent: [1, 1], keepout: 0.6}}}", "crowded", "`h`"),
        ("entities: {h: {kind: hazard, radius: 1, cost: {kind: contact, target: h}}}", "no-contact", "inside"),
        (
            f"entities: {{b: {{{BALL}}}, g: {{kind: goal, radius: 1, parent: b, place: {{extent: [1, 1]}}}}}}",
            "moving-parent",
            "`b`",
        ),
        (
            f"{{entities: {{b: {{{BALL}}}}}, sensors: {{c: {{kind: camera, pos: [1, 1, 1], look_at: b}}}}}}",
            "moving-target",
            "`b`",
        ),
        (
            "{entities: {h: {kind: hazard, radius: 1, count: 2, place: {extent: [1, 1]}}}, "
            "sensors: {c: {kind: compass, target: h}}}",
            "ambiguous-frame",
            "`h/0`",
        ),
        (
            "{entities: {g: {kind: goal, radius: 1}}, task: {kind: reach, frame: g, target: g, on_success: respawn}}",
            "not-placed",
            "`g`",
        ),
    ],
)
def test_what_cannot_be_built_is_named(text, code, word):
    error = only_error(text)
    assert error.code == code
    assert word in f"{error.message} {error.help}"


@pytest.mark.parametrize(
    ("sensor", "expected"),
    [
        ("{kind: camera, pos: [-2, 0, 0.5]}", []),
        ("{kind: camera, pos: [2, 0, 0.5]}", ["sees-nothing"]),
        ("{kind: camera, pos: [-2, 0, 0.5], far: 1}", ["sees-nothing"]),
        ("{kind: camera, pos: [0, 0, 0.5]}", ["inside-geom"]),
        ("{kind: camera, pos: [-2, 0, 0.5], intrinsics: {fx: 600, fy: 600, cx: 100, cy: 32}}", ["principal-point"]),
        ("{kind: rays, pos: [2, 0, 0.5], pattern: {kind: lidar, azimuth: {count: 90}}}", []),
        ("{kind: rays, pos: [2, 0, 1.1], pattern: {kind: lidar, azimuth: {count: 90}}}", ["passes-over"]),
    ],
)
def test_sensors_that_see_nothing_useful_get_a_warning(sensor, expected):
    crate = "{kind: object, shape: {kind: box, size: [1, 1, 1]}, pos: [0, 0, 0.5], fixed: true}"
    assert codes(scene(f"{{entities: {{crate: {crate}}}, sensors: {{s: {sensor}}}}}")) == expected


def test_a_large_background_leaves_the_near_plane_near(tmp_path):
    trimesh.creation.box([100, 100, 10]).export(tmp_path / "hall.ply")
    model = scene(f"entities: {{hall: {{kind: background, file: {tmp_path}/hall.ply}}, b: {{{BALL}}}}}").mj_model()
    assert model.vis.map.znear * model.stat.extent == pytest.approx(0.01)
    assert model.vis.map.zfar * model.stat.extent > 100


def test_an_object_that_starts_buried_gets_a_warning():
    text = "entities: {{t: {{kind: table, size: [1, 1, 1]}}, b: {{{}, parent: t/top, pos: [0, 0, {}]}}}}"
    assert [codes(scene(text.format(BALL, height))) for height in (0, 0.05)] == [["buried"], []]


@pytest.mark.parametrize(
    ("goal", "other", "task", "code"),
    [
        ("motion: {kind: orbit, speed: 1}", "fixed: true", "kind: reach", "conflicting-keys"),
        ("", "fixed: true, parent: g, place: {extent: [1, 1]}", "kind: reach", "moving-parent"),
        ("", "fixed: true", "kind: push, object: b", "not-free"),
    ],
)
def test_tasks_that_could_not_work_are_refused(goal, other, task, code):
    error = only_error(f"""
        entities:
          g: {{kind: goal, radius: 1, place: {{extent: [4, 4]}}, {goal}}}
          b: {{{BALL}, {other}}}
        task: {{{task}, frame: b, target: g, on_success: respawn}}
        """)
    assert error.code == code
