from types import SimpleNamespace

import mujoco
import numpy as np
import pytest
import trimesh
from helpers import at_start, codes, only_error, scene
from rooms.room_files import HALF_X, block, boxes_of, clearance, goal, room, room_mesh, rover, saved, sheet
from scipy.spatial import KDTree

import scenecc
from scenecc._build.rooms import boxes
from scenecc._watch.viewer.colliders import Colliders, boxes_mesh

FLOOR = {"kind": "floor"}
AUTO = {"engine": "auto"}
C_ENGINE = {"engine": "mujoco"}


@pytest.fixture
def plain(tmp_path):
    return saved(tmp_path / "room.stl", room_mesh())


def furnished():
    ball = trimesh.creation.icosphere(2, 0.2).apply_translation((-1, 0.5, 0.2))
    return room_mesh(extras=[ball, sheet((0.3, -1, 0), (0.6, 0.2, 0.4), (0, 0.5, 0))])


def outside_boxes(built, points):
    centers, axes, half_sizes = boxes_of(*at_start(built))
    local = np.einsum("pbi,bij->pbj", points[:, None] - centers, axes)
    return (np.abs(local) - half_sizes).max(axis=2).min(axis=1)


@pytest.mark.parametrize(("yaw_deg", "resolution"), [(0, 0.05), (31.7, 0.05), (-80, 0.1)])
def test_the_boxes_hold_the_whole_surface_and_stay_near_it(tmp_path, yaw_deg, resolution):
    file = saved(tmp_path / "room.stl", furnished(), yaw_deg=yaw_deg, shift=(3, -2, 0.4))
    mesh = trimesh.load(file)
    built = scene(entities={"room": room(file, resolution=resolution)})
    points = trimesh.sample.sample_surface(mesh, 200_000, seed=0)[0]
    assert outside_boxes(built, np.concatenate([points[:3000], mesh.vertices])).max() < 1e-4

    model, _ = at_start(built)
    drawn = trimesh.Trimesh(*boxes_mesh(model, model.body("room").id))
    distances, _ = KDTree(points).query(trimesh.sample.sample_surface(drawn, 3000, seed=0)[0])
    assert np.quantile(distances, 0.95) < resolution
    assert distances.max() < 3**0.5 * resolution


def test_a_room_takes_no_more_boxes_for_being_turned_or_lying_on_its_side(tmp_path):
    def count(mesh, yaw_deg=0, **keys):
        file = saved(tmp_path / "room.stl", mesh, yaw_deg=yaw_deg)
        return len(boxes_of(*at_start(scene(entities={"room": room(file, **keys)})))[0])

    on_its_side = room_mesh().apply_transform(trimesh.transformations.rotation_matrix(-1.0, (1, 0, 0)))
    most = 1.5 * count(room_mesh())
    assert count(room_mesh(), yaw_deg=27.3) <= most
    assert count(on_its_side, euler_deg=[np.degrees(1.0), 0, 10]) <= most


def test_a_damaged_cache_entry_is_made_again_and_a_whole_one_is_used(plain, tmp_path, monkeypatch):
    monkeypatch.setenv("SCENECC_CACHE_DIR", str(tmp_path / "cache"))
    first = scene(entities={"room": room(plain)}).fingerprint
    (entry,) = (tmp_path / "cache" / "rooms").iterdir()
    entry.write_bytes(entry.read_bytes()[:200])
    assert scene(entities={"room": room(plain)}).fingerprint == first
    monkeypatch.delattr(boxes, "_fit")
    assert scene(entities={"room": room(plain)}).fingerprint == first


def rough_floor():
    floor = sheet((-2, -1.5, 0), (4, 0, 0), (0, 3, 0)).subdivide_to_size(0.15)
    floor.merge_vertices()
    floor.vertices[:, 2] += np.random.default_rng(0).normal(0, 0.002, len(floor.vertices))
    return room_mesh(floor=False, extras=[floor])


@pytest.mark.parametrize(
    ("mesh", "ground", "height"),
    [
        (room_mesh, {}, 0),
        (room_mesh, {"ground": FLOOR}, 0),
        (lambda: room_mesh(floor=False), {"ground": FLOOR}, 0),
        (lambda: room_mesh(floor=False, extras=[block((0, 0, 0.05), (4, 3, 0.1))]), {"ground": FLOOR}, 0.1),
        (rough_floor, {}, 0.006),
    ],
    ids=["alone", "on a plane", "without a floor", "on a slab", "rough"],
)
def test_a_rover_rolls_smoothly_and_stops_at_a_wall(tmp_path, mesh, ground, height):
    file = saved(tmp_path / "room.stl", mesh())
    start = rover(center=[0.8, 1], extent=[0.4, 0.4], yaw_deg=180)
    built = scene(entities={"room": room(file), "rover": start, **ground}, physics=AUTO)
    assert codes(built) == []
    model, data = at_start(built)
    np.testing.assert_allclose(data.qpos[:3], [0.8, 1, height + 0.06], atol=0.002)
    data.ctrl[:] = 10
    mujoco.mj_step(model, data, 500)
    heights = []
    while data.qpos[0] > -1.5 and data.time < 10:
        mujoco.mj_step(model, data)
        heights.append(data.qpos[2])
        assert data.ncon <= 4  # the wheels and casters touch one floor
    assert np.ptp(heights) < 5e-4
    mujoco.mj_step(model, data, 1500)
    assert 0.1 < data.qpos[0] + HALF_X < 0.2


def test_the_initial_layout_is_on_the_floor_and_clear_of_other_fixed_solids(plain):
    crate = {"kind": "object", "shape": {"kind": "box", "size": [1, 1, 0.4]}, "fixed": True, "pos": [-1.5, -1, 0.2]}
    balls = {"kind": "object", "shape": {"kind": "sphere", "radius": 0.05}, "count": 100, "place": {"surface": "room"}}
    built = scene(entities={"room": room(plain), "crate": crate, "balls": balls}, physics=AUTO)
    assert codes(built) == []
    centers = at_start(built)[1].qpos.reshape(-1, 7)[:, :3]
    np.testing.assert_allclose(centers[:, 2], 0.05, atol=1e-6)
    assert clearance(centers[:, :2]).min() >= 0.05
    assert np.linalg.norm(np.maximum(centers[:, :2] - (-1, -0.5), 0), axis=1).min() >= 0.05


def test_an_object_from_a_file_or_another_background_is_a_solid_too(plain, tmp_path):
    cabinet = tmp_path / "cabinet.xml"
    cabinet.write_text('<mujoco><worldbody><body><geom type="box" size="1 1.4 0.2"/></body></worldbody></mujoco>')
    fixed = {"kind": "object", "file": str(cabinet), "fixed": True, "pos": [-1, 0, 0.2]}
    screen = room(saved(tmp_path / "screen.stl", sheet((0, 0.5, 0), (0, 1, 0), (0, 0, 1))))
    goals = goal(keepout=0.1) | {"count": 20}
    _, data = at_start(scene(entities={"room": room(plain), "cabinet": fixed, "goals": goals}))
    assert data.mocap_pos[:, 0].min() >= 0.1
    _, data = at_start(scene(entities={"room": room(plain), "screen": screen, "goals": goals}))
    assert data.mocap_pos[:, 0].max() <= -0.1  # the gap is closed, and this side is the larger


def test_what_starts_on_a_rug_rests_on_it_and_only_the_low_fit_under_a_shelf(tmp_path):
    extras = [block((-1, 0, 0.006), (1, 1, 0.012)), block((0.7, -0.5, 0.16), (1.2, 1.2, 0.02))]
    file = saved(tmp_path / "room.stl", room_mesh(extras=extras))
    on_rug = scene(entities={"room": room(file), "rover": rover(center=[-1, 0], extent=[0.5, 0.5])})
    assert at_start(on_rug)[1].qpos[2] == pytest.approx(0.072, abs=2e-4)
    under = {"center": [0.7, -0.5], "extent": [0.5, 0.5]}
    assert codes(scene(entities={"room": room(file), "goal": goal(**under)})) == []
    assert only_error(entities={"room": room(file), "rover": rover(**under)}).code == "crowded"


def test_a_room_in_a_model_of_ones_own_uses_its_floor_and_avoids_its_solids(plain):
    spec = mujoco.MjSpec.from_string("""
        <mujoco><worldbody>
          <geom type="plane" size="0 0 1"/><geom type="box" size="1 1.5 0.2" pos="-1 0 0.2"/>
        </worldbody></mujoco>""")
    goals = goal() | {"count": 5}
    model, data = at_start(
        scenecc.build({"scenecc": 1, "model": spec, "entities": {"room": room(plain), "goals": goals}})
    )
    assert data.mocap_pos[:, 0].min() >= 0.2
    centers, _, half_sizes = boxes_of(model, data)
    assert (centers + half_sizes)[:, 2].min() > 0.002


def test_a_bundle_holds_the_maps_and_is_version_2(plain, tmp_path):
    built = scene(entities={"room": room(plain), "rover": rover()})
    built.write(tmp_path / "bundle")
    loaded = scenecc.load(tmp_path / "bundle")
    assert loaded._compiled.program == built._compiled.program
    assert sum(name.endswith(".npy") for name in loaded._compiled.assets) == 2
    assert '"version": 2' in (tmp_path / "bundle" / "manifest.json").read_text()


def test_mistakes_are_named(plain, tmp_path):
    seen = {"kind": "background", "file": plain}
    walls = saved(tmp_path / "walls.stl", room_mesh(floor=False))
    reach = {"kind": "reach", "frame": "rover", "target": "goal", "distance": "geodesic"}
    loose = {"rover": {"kind": "robot", "file": "builtin:rover"}, "goal": {"kind": "goal", "radius": 0.1}}
    wandering = room(plain, pos={"uniform": [[0, 0, 0], [1, 1, 0]]})
    tilted = room(plain, euler_deg={"uniform": [[0, 0, 0], [5, 0, 0]]})
    cases = [
        ({"room": seen | {"resolution": 0.1}}, None, "unused-key", "collides: true"),
        ({"room": seen, "rover": rover()}, None, "no-surface", "collides: true"),
        ({"room": FLOOR, "rover": rover()}, None, "no-surface", "`extent`"),
        ({"room": goal() | {"count": 0}, "rover": rover()}, None, "absent-entity", "`count`"),
        ({"roon": room(plain), "rover": rover()}, None, "unknown-entity", "`roon`"),
        ({"room": room(plain), "rover": rover(keepout=2)}, None, "no-floor", "`keepout`"),
        ({"room": room(walls), "rover": rover()}, None, "no-floor", "`floor`"),
        ({"room": room(plain), "rover": rover(center=[1.7, 0], extent=[0.4, 1])}, None, "crowded", "`extent`"),
        ({"room": room(plain), "goal": goal(keepout=0.55) | {"count": 8}}, None, "crowded", "`count`"),
        ({"room": room(plain), "rover": rover(extent=[1, 1, 1])}, None, "conflicting-keys", "two numbers"),
        ({"room": room(plain), "rover": rover(center=[1, 0])}, None, "unused-key", "`extent"),
        ({"room": wandering, "rover": rover(extent=[3, 3])}, None, "moving-parent", "parent: room"),
        ({"room": tilted, "rover": rover()}, None, "tilted-surface", "yaw"),
        ({"room": room(plain, parent="rover"), **loose}, None, "moving-parent", "parent"),
        ({"room": room(plain, resolution=0.001)}, None, "limit", "`resolution`"),
        ({"room": room("missing.glb"), **loose}, reach, "missing-file", ""),
        ({"room": seen, **loose}, reach, "no-surface", "collides: true"),
        ({"a": room(plain), "b": room(plain), **loose}, reach, "no-surface", "`surface`"),
    ]
    for entities, task, code, remedy in cases:
        error = only_error(entities=entities, task=task, physics=AUTO)
        assert (error.code, remedy in error.help) == (code, True), str(error)


def test_a_room_below_the_floor_is_warned_of(plain):
    assert codes(scene(entities={"ground": FLOOR, "room": room(plain, pos=[0, 0, -0.3])})) == ["sunken-room"]


def test_a_place_that_can_start_inside_a_fixed_solid_is_warned_of(plain):
    def warned(thing, place, **others):
        return codes(scene(entities={"thing": thing | {"place": place}, "ground": FLOOR, **others}, physics=C_ENGINE))

    cube = {"kind": "object", "shape": {"kind": "box", "size": [0.1, 0.1, 0.1]}}
    marker = {"kind": "goal", "radius": 0.3}
    pillar = {"kind": "object", "shape": {"kind": "cylinder", "radius": 0.2, "height": 1}, "fixed": True}
    for thing, clear_extent in ((cube, 1.49), (marker, 1.59)):
        assert warned(thing, {"extent": [2, 1]}, pillar=pillar | {"pos": [1, 0, 0.5]}) == ["inside-solid"]
        assert warned(thing, {"extent": [clear_extent, 1]}, pillar=pillar | {"pos": [1, 0, 0.5]}) == []
    assert warned(cube, {"extent": [1, 1, 1]}) == ["inside-solid"]
    assert warned(cube, {"extent": [1, 1]}, room=room(plain)) == ["inside-solid"]
    assert warned(cube, {"surface": "room", "keepout": 0}, room=room(plain)) == []  # paths keep further off
    assert warned(rover(), {"surface": "room", "keepout": 0.05}, room=room(plain)) == ["inside-solid"]
    spare = {"choice": [{"file": plain, "pos": [1, 0, 0]}, plain]}
    assert warned(cube, {"extent": [1, 1]}, room=room(spare)) == ["inside-solid"]


def test_the_viewer_draws_the_boxes_of_the_episodes_room_when_asked(plain):
    built = scene(entities={"room": room({"choice": [plain, {"file": plain, "pos": [9, 0, 0]}]})})
    _, data = at_start(built)
    sent = []

    def add_mesh_simple(name, vertices, faces, **style):
        sent.append(SimpleNamespace(middle=np.mean([vertices.min(axis=0), vertices.max(axis=0)], axis=0)))
        return sent[-1]

    layer = Colliders(SimpleNamespace(add_mesh_simple=add_mesh_simple), built._compiled.index)
    layer.draw(data, hidden=["room"])
    assert sent == []
    for option in (0, 1):
        data.userdata[0] = option
        layer.draw(data, hidden=[])
    assert [(mesh.visible, round(mesh.middle[0])) for mesh in sent] == [(False, 0), (True, 9)]


@pytest.mark.parametrize(
    ("shape", "reaches"),
    [
        ({"choice": [{"kind": "sphere", "radius": 0.05}, {"kind": "box", "size": [0.6, 0.6, 0.2]}]}, True),
        ({"kind": "box", "size": {"uniform": [0.05, 0.3]}}, True),
        ({"choice": [{"kind": "sphere", "radius": 0.05}, {"kind": "box", "size": [0.18, 0.18, 0.9]}]}, False),
    ],
)
def test_every_shape_that_can_be_drawn_is_tried_against_the_solids(shape, reaches):
    wall = {"kind": "object", "fixed": True, "shape": {"kind": "box", "size": [0.01, 2, 1]}, "pos": [0.605, 0, 0.5]}
    drawn = {"kind": "object", "shape": shape, "place": {"extent": [1, 1]}}
    assert codes(scene(entities={"floor": {"kind": "floor"}, "wall": wall, "o": drawn})) == ["inside-solid"] * reaches
