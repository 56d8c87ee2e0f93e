"""Warnings about sensors, friction and precision. Each remedy is followed, and the warning must then be gone."""

import json
import re

import numpy as np
import pytest
import trimesh
from helpers import codes, python, scene, succeeded, written

import scenecc

FLOOR = {"kind": "floor"}
BALL = {"kind": "object", "shape": {"kind": "sphere", "radius": 0.1}}
GRID = {"kind": "rays", "pattern": {"kind": "grid", "size": [1, 1], "count": [2, 2]}}
LIDAR = {"kind": "lidar", "azimuth": {"count": 8}}
TILTED_LIDAR = LIDAR | {"elevation": {"count": 1, "range_deg": [-20, -20]}}
UP = {"kind": "list", "directions": [[0, 0, 1]]}
VERTICES = " ".join(map(str, trimesh.creation.icosphere(1, 0.5).vertices.ravel()))
WORLDS = {
    **{
        kind: f'<geom type="{kind}" size=".5 .5 .5"/>' for kind in ("sphere", "capsule", "ellipsoid", "cylinder", "box")
    },
    "mesh": '<geom type="mesh" mesh="m"/>',
    "plane": '<geom type="plane" size="0 0 1" pos="0 0 -1"/>',
    "hfield": '<geom type="hfield" hfield="h" pos="0 0 -1"/>',
    "sdf": '<geom type="sdf" mesh="m" pos="0 0 -0.6"/><geom type="sdf" mesh="m"/>',
    "flex": '<geom type="plane" size="0 0 1" pos="0 0 -1"/><flexcomp name="f" count="2 2 2" spacing="1 1 1" dim="3"/>',
}


@pytest.mark.slow
def test_sensors_in_and_over_every_type_of_geom(tmp_path):
    """In another process, which MuJoCo may end."""
    assets = (
        f'<mesh name="m" vertex="{VERTICES}"/><hfield name="h" nrow="2" ncol="2" elevation="0 1 1 0" size="4 4 .2 .1"/>'
    )
    camera = {"kind": "camera", "look_at": [0.1, 0, -1], "width": 4, "height": 4}
    sensors = {"near": camera, "above": camera | {"pos": [0, 0, 2]}, "scan": GRID | {"pos": [0, 0, 2]}}
    sensors["scan"]["pattern"] = GRID["pattern"] | {"size": [0.1, 0.1]}
    sensors["lidar"] = {"kind": "rays", "pattern": TILTED_LIDAR, "pos": [0, 0, 2]}
    for kind, world in WORLDS.items():
        written(tmp_path, f"<mujoco><asset>{assets}</asset><worldbody>{world}</worldbody></mujoco>", f"{kind}.xml")
        entities = {"it": {"kind": "robot", "file": f"{kind}.xml"}}
        content = {"scenecc": 1, "physics": {"substitute": False}, "entities": entities, "sensors": sensors}
        written(tmp_path, json.dumps(content), f"{kind}.yaml")
    script = """
        import json, sys, scenecc
        print(json.dumps({kind: [w.code for w in scenecc.build(f"{kind}.yaml").warnings] for kind in sys.argv[1:]}))
    """
    found = json.loads(succeeded(python("-c", script, *WORLDS, cwd=tmp_path)))
    assert [kind for kind in WORLDS if "inside-geom" in found[kind]] == list(WORLDS)[:6]
    assert [kind for kind in WORLDS if "sees-nothing" in found[kind]] == []


@pytest.mark.parametrize(
    ("sensor", "words", "change"),
    [
        (GRID | {"pos": [0, 0, -1]}, "along -z", {"pos": [0, 0, 1]}),
        (GRID | {"pos": [0, 0, 30]}, "`far`", {"far": 40}),
        (GRID | {"pos": [0, 0, 1], "ignores": "floor"}, "`ignores`", {"ignores": []}),
        ({"kind": "rays", "pattern": LIDAR, "pos": [0, 0, 1]}, "`elevation`", {"pattern": TILTED_LIDAR}),
        (
            {"kind": "rays", "pattern": UP, "pos": [0, 0, 1]},
            "`directions`",
            {"pattern": UP | {"directions": [[0, 0, -1]]}},
        ),
    ],
)
def test_blind_rays_are_told_where_they_point(sensor, words, change):
    (warning,) = scene(entities={"floor": FLOOR}, sensors={"s": sensor}).warnings
    assert (warning.code, words in warning.help, "+x" in warning.help) == ("sees-nothing", True, False)
    assert codes(scene(entities={"floor": FLOOR}, sensors={"s": sensor | change})) == []


@pytest.mark.parametrize("entity", [BALL, BALL | {"count": 1}, {"kind": "robot", "file": "builtin:point"}])
def test_what_a_camera_starts_inside_can_be_ignored(entity):
    entities = {"floor": FLOOR, "it": entity | {"pos": [0, 0, 0.2]}}
    camera = {"kind": "camera", "pos": [0, 0, 0.25]}
    (warning,) = [w for w in scene(entities=entities, sensors={"s": camera}).warnings if w.code == "inside-geom"]
    name = re.search(r"list `(.*)` in `ignores`", warning.help)[1]
    assert "inside-geom" not in codes(scene(entities=entities, sensors={"s": camera | {"ignores": name}}))


@pytest.mark.parametrize(
    ("key", "value"), [("friction", 0.5), ("friction", {"uniform": [1, 2]}), ("rolling_friction", True)]
)
def test_friction_without_contacts(key, value):
    (warning,) = scene(entities={"ball": BALL | {key: value, "collides": False}}).warnings
    assert (warning.code, f"`{key}`" in warning.message) == ("unused-key", True)
    assert codes(scene(entities={"ball": BALL | {key: value}})) == []
    assert codes(scene(entities={"ball": BALL | {"collides": False}})) == []


@pytest.mark.parametrize("timestep", [0.0001, 0.002, 0.02])
def test_the_distance_named_is_where_float32_loses_slow_motion(timestep):
    def at(x):
        return scene(entities={"ball": BALL | {"pos": [x, 0, 0]}}, physics={"timestep": timestep})

    (warning,) = at(-1e5).warnings
    limit = float(re.search(r"less than (\S+) m", warning.help)[1])
    inside, step = np.float32(0.99 * limit), np.float32(0.005 * timestep)
    assert (inside + step > inside, np.float32(limit) + step == limit) == (True, True)
    assert (codes(at(0.99 * limit)), codes(at(limit))) == ([], ["far-from-origin"])


@pytest.mark.parametrize(
    ("entity", "warns"),
    [
        (BALL | {"pos": [0, 5000, 0], "fixed": True}, False),
        (BALL | {"place": {"extent": [400, 400]}}, False),
        (BALL | {"place": {"extent": [1, 520]}}, True),
        (BALL | {"pos": [{"uniform": [-900, 900]}, 0, 0]}, True),
        ({"kind": "robot", "file": "builtin:point", "place": {"extent": [1, 1], "center": [5000, 0]}}, True),
    ],
)
def test_only_what_moves_can_be_too_far(entity, warns):
    assert ("far-from-origin" in codes(scene(entities={"it": entity}))) == warns


def test_a_tiny_timestep_is_blamed_near_the_origin():
    entities = {"ball": BALL | {"pos": [0, 0, 1]}}
    (warning,) = scene(entities=entities, physics={"timestep": 1e-6}).warnings
    assert codes(scene(entities=entities, physics={"timestep": float(warning.help.split()[-1])})) == []


def test_a_quoted_glob_may_hold_a_no_break_space_for_a_plain_one(tmp_path):
    trimesh.creation.box().export(tmp_path / "my room.stl")
    path = written(tmp_path, 'scenecc: 1\nentities:\n  room: {kind: background, file: "my\u00a0r*.stl"}\n')
    assert scenecc.build(path).mj_model().ngeom == 1
    for number in range(2):  # Files that do hold one win.
        trimesh.creation.box().export(tmp_path / f"my\u00a0room{number}.stl")
    assert scenecc.build(path).mj_model().ngeom == 2
