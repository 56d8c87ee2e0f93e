"""Each limit from just inside it: the scene builds. Beyond it, the refusal names the limit."""

import copy
import json

import jax
import mujoco
import numpy as np
import pytest
import trimesh
import yaml
from helpers import ROOT, at_start, only_error, scene, written
from meshes.mesh_files import Gltf, image_bytes, read
from urdf.urdf_files import inertial, joint, link, shape

import scenecc
from scenecc import _limits
from scenecc._lang.reader import read_file as read_yaml

slow = pytest.mark.slow
FLOOR = {"floor": {"kind": "floor"}}
BALL = {"kind": "object", "shape": {"kind": "sphere", "radius": 0.1}}
HAZARD = {"kind": "hazard", "radius": 0.1}
CAMERA = {"kind": "camera", "pos": [0, 0, 1], "look_at": [1, 0, 0]}
POSE = {"kind": "pose", "target": "ball"}


def error_codes(path):
    return [found.code for found in scenecc.validate(path) if found.severity == "error"]


def test_bytes_in_a_scene_file(tmp_path):
    text = "scenecc: 1\nentities: {floor: {kind: floor}}\n".ljust(_limits.FILE_BYTES, "#")
    assert (error_codes(written(tmp_path, text)), error_codes(written(tmp_path, text + "#"))) == ([], ["limit"])


def test_levels_of_nesting(tmp_path):
    """No key nests so deep, so inside the limit it is the key that is refused."""
    found = [
        error_codes(written(tmp_path, f"scenecc: 1\nentities: {{floor: {{kind: floor}}}}\nx: {'[' * n}{']' * n}"))
        for n in (_limits.NESTING - 1, _limits.NESTING)
    ]
    assert found == [["unknown-key"], ["limit"]]


@slow
def test_values(tmp_path):
    def with_rays(count):
        pattern = f"{{kind: list, directions: [&d [0, 0, -1]{', *d' * (count - 1)}]}}"
        sensors = f"sensors: {{s: {{kind: rays, pos: [0, 0, 1], pattern: {pattern}}}}}"
        return written(tmp_path, f"scenecc: 1\nentities: {{floor: {{kind: floor}}}}\n{sensors}")

    most = (_limits.NODES - 25) // 4
    assert [spec.shape for spec in scenecc.build(with_rays(most)).observation_spec.values()] == [(most,)]
    with pytest.raises(scenecc.SceneError, match="limit"):
        read_yaml(with_rays(most + 1))


def test_characters_in_a_name(tmp_path):
    name = "\U00020bb7" * _limits.NAME_LENGTH
    scene(entities={name: BALL}, sensors={name: CAMERA | {"parent": name}}).write(tmp_path / "out")
    assert scenecc.load(tmp_path / "out").mj_model().body(1).name == name
    assert only_error(entities={name + "a": BALL}).code == "limit"


def crowd(entity, total):
    place = {"extent": [40, 200], "keepout": 0.1}
    return {
        f"e{number}": entity | {"count": _limits.COUNT, "place": place | {"center": [41 * number, 0]}}
        for number in range(total // _limits.COUNT)
    }


@slow
@pytest.mark.parametrize("entity", [HAZARD, BALL | {"fixed": True}, BALL], ids=["hazards", "fixed", "free"])
def test_instances_in_a_scene(entity):
    entities = crowd(entity, _limits.BODIES)
    assert only_error(entities=entities | FLOOR).code == "limit"
    assert only_error(entities={"e0": entities["e0"] | {"count": _limits.COUNT + 1}}).code == "limit"
    entities["e0"]["count"] -= 1
    model, data = at_start(scene(entities=entities | FLOOR))
    mujoco.mj_step(model, data, 3)
    assert (model.nbody, data.warning.number.sum()) == (_limits.BODIES + 1, 0)


@slow
@pytest.mark.parametrize(("kind", "most"), [("star", _limits.BODIES), ("chain", _limits.LINK_DEPTH)])
def test_links_in_a_urdf(tmp_path, kind, most):
    def robot(count):
        names = [f"link{number}" for number in range(count)]
        pairs = zip(names if kind == "chain" else names[:1] * count, names[1:], strict=False)
        body = "".join(link(name, inertial(), shape("visual")) for name in names)
        body += "".join(joint(name, "fixed", parent, name, "") for parent, name in pairs)
        return {"r": {"kind": "robot", "file": str(written(tmp_path, f'<robot name="r">{body}</robot>', "r.urdf"))}}

    assert scene(entities=robot(most)).mj_model().nbody == most + 1
    error = only_error(entities=robot(most + 1))
    assert f"{most:,}" in error.message + error.help


@slow
def test_a_heap_too_dense_for_mujoco_is_refused():
    heap = {"kind": "object", "shape": {"kind": "box", "size": [1, 1, 1]}, "count": _limits.COUNT}
    assert only_error(entities={"heap": heap | {"pos": {"uniform": [[0] * 3, [0.1] * 3]}}}).code == "crowded"


@slow
def test_an_environment_steps_with_thousands_of_bodies():
    env = scene(entities={"ball": BALL | {"pos": [0, 0, 5]}} | crowd(BALL | {"fixed": True}, 3000)).env(
        physics="mujoco"
    )
    state = env.step(env.reset(jax.random.key(0)), np.zeros(0))
    assert state.data.qvel[2] == pytest.approx(-9.81 * 0.02)


@slow
def test_files_in_a_glob(tmp_path):
    content = trimesh.creation.box().export(file_type="stl")
    for number in range(_limits.COUNT):
        (tmp_path / f"{number}.stl").write_bytes(content)
    entities = {"room": {"kind": "background", "file": str(tmp_path / "*.stl")}}
    assert scene(entities=entities).mj_model().ngeom == _limits.COUNT
    (tmp_path / "more.stl").write_bytes(content)
    assert only_error(entities=entities).code == "limit"


@pytest.mark.parametrize("step", [1, -1], ids=["root-first", "root-last"])
def test_entities_in_a_chain_of_parents(step):
    def chain(length):
        names = [f"e{number:03}" for number in range(length)][::step]
        pairs = zip(["world", *names], names, strict=False)
        return {name: HAZARD | {"parent": parent, "pos": [1, 0, 0]} for parent, name in pairs}

    assert at_start(scene(entities=chain(_limits.PARENTS)))[1].xpos.max() == _limits.PARENTS
    assert only_error(entities=chain(_limits.PARENTS + 2)).code == "limit"


def test_sensors():
    sensors = {f"s{number}": CAMERA | {"width": 2, "height": 2} for number in range(_limits.SENSORS)}
    assert scene(entities=FLOOR, sensors=sensors).mj_model().ncam == _limits.SENSORS
    assert only_error(entities=FLOOR, sensors=sensors | {"more": CAMERA}).code == "limit"


@pytest.mark.parametrize("kind", ["camera", "grid", "lidar"])
@pytest.mark.parametrize("step", [1, -1], ids=["wide", "tall"])
def test_rays_along_a_side_and_in_a_world(kind, step):
    def sensors(*sides):
        width, height = sides[::step]
        beams = {"azimuth": {"count": width}, "elevation": {"count": height, "range_deg": [-90, 90]}}
        pattern = {"kind": kind} | (beams if kind == "lidar" else {"size": [1, 1], "count": [width, height]})
        rays = {"kind": "rays", "pos": [0, 0, 1], "pattern": pattern}
        return {"s": CAMERA | {"width": width, "height": height} if kind == "camera" else rays}

    long, short = _limits.IMAGE_SIDE, _limits.RAYS // _limits.IMAGE_SIDE
    built = scene(entities=FLOOR, sensors=sensors(long, short))
    assert {spec.shape[:2] for spec in built.observation_spec.values()} == {(short, long)[::step]}
    for sides in [(long + 1, 1), (long, short + 1)]:
        assert only_error(entities=FLOOR, sensors=sensors(*sides)).code == "limit"


@slow
def test_steps_of_delay_and_frames_of_stack():
    most = _limits.HISTORY
    built = scene(entities={"ball": BALL}, sensors={"s": POSE | {"delay": most, "stack": most}})
    env = built.env(physics="mujoco")
    state = env.step(env.reset(jax.random.key(0)), np.zeros(0))
    assert {len(reading) for reading in state.obs.values()} == {most}
    for key in ("delay", "stack"):
        assert only_error(entities={"ball": BALL}, sensors={"s": POSE | {key: most + 1}}).code == "limit"


def test_lengths_masses_and_speeds():
    most = _limits.MAGNITUDE
    block = {"kind": "object", "shape": {"kind": "box", "size": [most] * 3}, "mass": most, "pos": [most] * 3}
    ghost = HAZARD | {"motion": {"kind": "orbit", "radius": most, "speed": most}}
    assert scene(entities={"block": block, "ghost": ghost}).mj_model().body("block").mass[0] == most
    assert only_error(entities={"block": block | {"mass": most + 1}}).code == "limit"


@slow
def test_triangles_in_a_mesh_file(tmp_path):
    """Read but not compiled, which takes MuJoCo minutes."""
    rows = 2_500
    columns = _limits.TRIANGLES // (2 * rows)
    x, y = np.mgrid[: rows + 1, : columns + 1].astype("<f4") / 100
    corner = np.arange(x.size, dtype="<i4").reshape(x.shape)[:-1, :-1].reshape(-1, 1)
    faces = np.empty(_limits.TRIANGLES, [("count", "u1"), ("vertices", "<i4", 3)])
    faces["count"] = 3
    faces["vertices"] = (corner + np.array([0, columns + 1, 1, 1, columns + 1, columns + 2], "<i4")).reshape(-1, 3)
    header = (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {x.size}\nproperty float x\nproperty float y\n"
        f"property float z\nelement face {len(faces)}\nproperty list uchar int vertex_indices\nend_header\n"
    )
    content = header.encode() + np.stack([x, y, 0 * x], -1).tobytes() + faces.tobytes()
    assert read(tmp_path / "scan.ply", content).triangles == _limits.TRIANGLES


@slow
def test_bytes_in_a_mesh_file(tmp_path):
    path = tmp_path / "padded.stl"
    with path.open("wb") as file:
        file.write(trimesh.creation.box().export(file_type="stl"))
        file.truncate(_limits.MESH_FILE_BYTES)
    assert read(path).triangles == 12


@slow
def test_pixels_along_a_textures_side(tmp_path):
    path = tmp_path / "strip.glb"
    entities = {"room": {"kind": "background", "file": str(path)}}
    path.write_bytes(Gltf().texture(image_bytes(np.zeros((2, _limits.TEXTURE_SIDE, 3)))).glb())
    assert scene(entities=entities).mj_model().tex_width.max() == _limits.TEXTURE_SIDE
    path.write_bytes(Gltf().texture(image_bytes(np.zeros((2, _limits.TEXTURE_SIDE + 1, 3)))).glb())
    assert only_error(entities=entities).code == "texture-too-large"


SECTIONS = yaml.safe_load("""
- physics: {timestep: 0.002, substeps: 2, iterations: 5, ls_iterations: 5, tolerance: 0.1, ls_tolerance: 0.1,
            impratio: 1, gravity: [0, 0, -9], magnetic: [0, 1, 0]}
  episode: {steps: 10}
- entities:
    a: {kind: object, shape: {kind: box, size: [1, 1, 1]}, mass: 1, friction: 1, color: [1, 1, 1, 1], pos: [3, 0, 1]}
    b: {kind: object, shape: {kind: capsule, radius: 0.1, height: 1}, density: 9, euler_deg: [0, 0, 0]}
    c: {kind: object, shape: {kind: cylinder, radius: 0.1, height: 1}, quat: [1, 0, 0, 0]}
    d: {kind: object, shape: {kind: ellipsoid, size: [1, 1, 1]}, mass: {uniform: [1, 2]}}
    e: {kind: table, size: [1, 1, 1], legs_collide: true}
    f: {kind: light, cone_deg: 90, color: [1, 1, 1], pos: [0, 0, 2], look_at: [1, 0, 0]}
- entities:
    a: {kind: object, shape: {kind: mesh, file: ring.stl, scale: 1}, density: 1000}
    b: {kind: object, shape: {kind: mesh, file: ring.stl, scale: [1, 1, 1]}, mass: 1}
    c: {kind: background, file: ring.stl, scale: [1, 1, 1]}
- entities:
    a: {kind: hazard, radius: 1, height: 1, place: {extent: [4, 4], center: [0, 0], keepout: 0.1, yaw_deg: 0},
        motion: {kind: chase, target: ball, speed: 1, separation: 1, leash: 1, stop_within: 1},
        cost: {kind: depth, target: ball, weight: 1, radius: 1}}
    b: {kind: goal, radius: 1, motion: {kind: patrol, speed: 1, waypoints: [[0, 1], [1, 0]]}}
    c: {kind: goal, radius: 1, motion: {kind: orbit, speed: 1, radius: 1}}
  task: {kind: reach, frame: ball, target: b, point: [0, 0, 0], within: 1, bonus: 1}
- sensors:
    a: {kind: camera, pos: [0, 0, 1], look_at: [1, 0, 0], width: 2, height: 2, fov_y_deg: 60, near: 0.1, far: 9,
        supersample: 1, dropout: 0.5, noise: {depth: 1}}
    b: {kind: camera, width: 2, height: 2, intrinsics: {fx: 2, fy: 2, cx: 1, cy: 1}}
    c: {kind: rays, pattern: {kind: lidar, azimuth: {count: 2, range_deg: [0, 0]},
        elevation: {count: 2, range_deg: [0, 0]}}}
    d: {kind: rays, pattern: {kind: grid, size: [1, 1], count: [2, 2]}, near: 0}
    e: {kind: proximity, target: ball, bins: 4, elevation_bins: 2, far: 1}
""")


def nodes(tree, at=()):
    yield at, tree
    if isinstance(tree, dict | list):
        for key, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from nodes(item, (*at, key))


def ends_by_key():
    """The least and greatest values that the JSON schema gives each key's numbers."""
    ends = {}
    for at, node in nodes(json.loads((ROOT / "schemas/scene.v1.json").read_text())):
        if "properties" in at and isinstance(node, dict) and node.get("type") in ("number", "integer"):
            key = at[len(at) - at[::-1].index("properties")]
            least = node.get("minimum", 1e-9 if "exclusiveMinimum" in node else -_limits.MAGNITUDE)
            ends.setdefault(key, set()).update((least, node.get("maximum", _limits.MAGNITUDE)))
    return ends


@slow
@pytest.mark.parametrize("sections", SECTIONS, ids=["physics", "primitives", "meshes", "markers", "sensors"])
def test_each_number_at_the_ends_of_its_range_builds_or_is_refused_at_a_key(tmp_path, monkeypatch, sections):
    monkeypatch.chdir(tmp_path)
    trimesh.creation.torus(0.2, 0.05, major_sections=6, minor_sections=3).export("ring.stl")
    ends = ends_by_key()
    common = {"entities": FLOOR | {"ball": BALL | {"pos": [0, 2, 1]}} | sections.get("entities", {})}
    scene(**sections | common)
    for at in [at for at, node in nodes(sections) if type(node) in (int, float)]:
        for value in next(ends[key] for key in reversed(at) if key in ends):
            changed = copy.deepcopy(sections | common)
            dict(nodes(changed))[at[:-1]][at[-1]] = value
            for found in scenecc.validate({"scenecc": 1, **changed}):
                assert found.key and found.help, (at, value, found)


@pytest.mark.slow
def test_thousands_of_hazards_step():
    hazards = {name: HAZARD | {"count": 1000, "pos": {"uniform": [[1, 1, 0], [9, 9, 0]]}} for name in "abc"}
    env = scene(entities=hazards | {"r": {"kind": "robot", "file": "builtin:point"}}).env(physics="mujoco")
    assert env.step(env.reset(jax.random.key(0)), [1, 0]).data.qvel[0] > 0
