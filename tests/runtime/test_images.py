"""Cameras and rays, from a scene file to pixels, against `mj_ray`, closed forms and OpenGL."""

import contextlib
import ctypes.util
import hashlib

import jax
import mujoco
import numpy as np
import pytest
import yaml
from helpers import SCENES, at_start, python, scene, succeeded
from mujoco import mjx

import scenecc

WALL = "wall: {kind: object, shape: {kind: box, size: [1, 9, 9]}, pos: [2.5, 0, 0], fixed: true, color: [1, 0, 0]}"


def observed(text, **sections):
    built = scene(text, **sections)
    return built, jax.tree.map(np.asarray, built.observer()(at_start(built)[1]))


def cast(built, model, data, origin, directions, near, far):
    """Distances and segment names by `mj_ray`."""
    geom, groups, results = np.zeros(1, np.int32), np.array([1, 1, 1, 0, 0, 0], np.uint8), []
    for direction, start, end in zip(directions, near, far, strict=True):
        distance = start + mujoco.mj_ray(model, data, origin + start * direction, direction, groups, True, -1, geom)
        hit = geom[0] >= 0 and distance <= end
        results.append(
            (distance, built.segments.index(model.body(model.geom_bodyid[geom[0]]).name)) if hit else (end, -1)
        )
    return np.array(results).T


def assert_camera_agrees(built, model, data, name, obs, near, far):
    """The rays come from the MJCF's own camera."""
    (width, height), pose = model.cam_resolution[model.camera(name).id], data.camera(name)
    focal = height / 2 / np.tan(np.radians(model.camera(name).fovy[0]) / 2)
    row, column = np.mgrid[:height, :width].reshape(2, -1)
    rays = np.stack([(column + 0.5 - width / 2) / focal, (height / 2 - row - 0.5) / focal, -np.ones(row.size)], -1)
    stretch = np.linalg.norm(rays, axis=-1)
    directions = rays / stretch[:, None] @ pose.xmat.reshape(3, 3).T
    distance, segment = cast(built, model, data, pose.xpos, directions, near * stretch, far * stretch)
    good = np.abs(obs[f"{name}.distance"].ravel() - distance) < 1e-3
    good &= np.abs(obs[f"{name}.depth"].ravel() - distance / stretch) < 1e-3
    good &= obs[f"{name}.segmentation"].ravel() == segment
    assert good.mean() >= 0.999
    assert len(set(segment)) > 1


def with_channels(path, cameras, extra=()):
    description = yaml.safe_load(path.read_text())
    channels = [f"{name}.{channel}" for name in cameras for channel in ("depth", "distance", "segmentation")]
    with contextlib.chdir(path.parent):
        return scenecc.build(description | {"observations": {name: name for name in (*channels, *extra)}})


@pytest.mark.slow
def test_the_apartment_agrees_with_mj_ray(shared):
    built = with_channels(shared / "scenes/panda_apartment.yaml", ["side", "wrist"])
    (model, data), observe = at_start(built), built.observer()
    for seed in range(3):
        data.qpos[:7] += seed * np.random.default_rng(seed).uniform(-0.3, 0.3, 7)
        obs = observe(data)  # before any kinematics: poses in `data` are stale
        mujoco.mj_forward(model, data)
        for name in ("side", "wrist"):
            assert_camera_agrees(built, model, data, name, obs, 0.01, 20)


@pytest.mark.slow
def test_the_hotel_agrees_with_mj_ray(shared):
    built = with_channels(shared / "scenes/rover_hotel.yaml", ["eye"], ["scan.distance", "scan.segmentation"])
    model, data = at_start(built)
    data.qpos = [0.2, -0.1, 0.4]
    mujoco.mj_forward(model, data)
    obs = built.observer()(data)
    assert_camera_agrees(built, model, data, "eye", obs, 0.05, 20)
    up, around = np.meshgrid(np.radians(np.linspace(-15, 15, 16)), np.radians(np.arange(360)) + 0.4, indexing="ij")
    directions = np.stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)], -1).reshape(-1, 3)
    model.geom_group[model.geom_bodyid == model.body("rover/base").id] = 5
    distance, segment = cast(
        built, model, data, np.array([0.2, -0.1, 0.4]), directions, np.zeros(5760), np.full(5760, 20)
    )
    good = (np.abs(obs["scan.distance"].ravel() - distance) < 1e-3) & (obs["scan.segmentation"].ravel() == segment)
    assert good.mean() >= 0.999


def test_the_tabletop_agrees_with_mj_ray():
    built = with_channels(SCENES / "tabletop.yaml", ["side", "wrist"])
    model, data = at_start(built)
    for name in ("side", "wrist"):
        assert_camera_agrees(built, model, data, name, built.observer()(data), 0.01, 20)


OFF_CENTRE = "width: 80, height: 60, intrinsics: {fx: 70, fy: 55, cx: 25.5, cy: 41}"


def test_an_off_centre_camera_follows_opencv_s_formula():
    """With `axes: opencv` and no rotation, the world is OpenCV's camera frame."""
    _, obs = observed(f"""
        entities: {{wall: {{kind: object, shape: {{kind: box, size: [9, 9, 1]}}, pos: [0, 0, 2.5], fixed: true}}}}
        sensors: {{eye: {{kind: camera, axes: opencv, {OFF_CENTRE}}}}}
        observations: {{points: eye.points, normal: eye.normal}}
        """)
    x, y, z = obs["points"].transpose(2, 0, 1)
    np.testing.assert_allclose([55 * y / z + 41, 70 * x / z + 25.5], np.mgrid[:60, :80], atol=1e-3)
    np.testing.assert_allclose(obs["normal"], np.broadcast_to([0, 0, -1], (60, 80, 3)), atol=1e-6)


@pytest.mark.slow
def test_mujoco_s_own_image_of_the_bundle_looks_the_same(tmp_path):
    description = yaml.safe_load((SCENES / "tabletop.yaml").read_text())
    side = description["sensors"]["side"]
    del side["fov_y_deg"]
    side["intrinsics"] = {"fx": 150, "fy": 130, "cx": 60, "cy": 70}
    with contextlib.chdir(SCENES):
        built = scenecc.build(description)
    built.write(tmp_path)
    code = """
    import mujoco, numpy
    model = mujoco.MjModel.from_xml_path("scene.xml")
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, 0)
    mujoco.mj_forward(model, data)
    with mujoco.Renderer(model, 120, 160) as renderer:
        renderer.update_scene(data, "side")
        renderer.scene.flags[mujoco.mjtRndFlag.mjRND_SHADOW] = 0
        numpy.save("image.npy", renderer.render())
    """
    if not ctypes.util.find_library("OSMesa"):
        pytest.skip("OSMesa is not installed")
    succeeded(python("-c", code, cwd=tmp_path, MUJOCO_GL="osmesa"))
    difference = np.abs(np.load(tmp_path / "image.npy").astype(int) - built.observer()(at_start(built)[1])["side_rgb"])
    assert np.median(difference) <= 2
    assert difference.mean() < 5


def test_the_three_conventions_of_axes_agree():
    _, obs = observed(f"""
        entities: {{{WALL}, ball: {{kind: goal, shape: sphere, radius: 0.2, pos: [1, 0.3, 0.2]}}}}
        sensors:
          robot: {{kind: camera}}
          opengl: {{kind: camera, axes: opengl, quat: [0.5, 0.5, -0.5, -0.5]}}
          opencv: {{kind: camera, axes: opencv, euler_deg: [-90, 0, -90]}}
          aimed: {{kind: camera, look_at: wall}}
        """)
    for name in ("opengl", "opencv", "aimed"):
        assert np.abs(obs[name].astype(int) - obs["robot"]).max() <= 1
    rows, columns = np.nonzero(obs["robot"][..., 1] > 60)
    assert (rows.mean() < 25, columns.mean() < 20) == (True, True)  # up, and to the left


def test_near_far_sees_and_ignores():
    ray = "kind: rays, pattern: {kind: list, directions: [[2, 0, 0], [-1, 0, 0]]}"
    built, obs = observed(f"""
        entities: {{{WALL}, ball: {{kind: hazard, shape: sphere, radius: 0.2, pos: [1, 0, 0]}}}}
        sensors:
          plain: {{{ray}, far: 7}}
          near: {{{ray}, near: 1}}
          ignores: {{{ray}, ignores: ball}}
          sees: {{{ray}, sees: [wall], far: 1.5}}
        observations:
          distance: [plain.distance, near.distance, ignores.distance, sees.distance]
          segment: plain.segmentation
          miss: [plain.points, plain.normal]
        """)
    np.testing.assert_allclose(obs["distance"], [0.8, 7, 1.2, 20, 2, 20, 1.5, 1.5], atol=1e-5)
    assert obs["segment"].tolist() == [built.segments.index("ball"), -1]
    np.testing.assert_allclose(obs["miss"].reshape(4, 3), [[0.8, 0, 0], [-7, 0, 0], [-1, 0, 0], [0, 0, 0]], atol=1e-5)


def test_a_height_scan_follows_only_the_heading_and_ignores_its_carrier():
    _, obs = observed("""
        entities:
          floor: {kind: floor}
          robot: {kind: robot, file: "builtin:point", pos: [1, 0, 1], euler_deg: [20, 0, 90]}
        sensors:
          scan: {kind: rays, parent: robot, pos: [0, 0, 1], align: yaw, pattern: {kind: grid,
              size: [2, 1], count: [5, 3]}}
        observations: {points: scan.points}
        """)
    ahead, left = np.meshgrid(np.linspace(-1, 1, 5), np.linspace(-0.5, 0.5, 3))
    np.testing.assert_allclose(
        obs["points"], np.stack([1 + 0.1 * np.sin(np.radians(20)) - left, ahead, 0 * left], -1), atol=1e-5
    )


def test_the_observer_composes_and_is_traced_once():
    built = scenecc.build(SCENES / "tabletop.yaml")
    (model, data), observe = at_start(built), built.observer()
    one = mjx.put_data(model, data)
    poses = one.qpos + np.linspace(0, 0.5, 6, dtype=np.float32)[:, None] * (np.arange(model.nq) < 7)

    def at(qpos):
        return observe(one.replace(qpos=qpos))

    alone = jax.tree.map(lambda *each: np.stack(each), *map(at, poses))
    assert len(observe._jitted._by_signature) == 1
    nested = jax.jit(jax.vmap(jax.vmap(at)))(poses.reshape(2, 3, -1))
    scanned = jax.lax.scan(lambda _, qpos: (None, at(qpos)), None, poses)[1]
    for name, expected in alone.items():
        np.testing.assert_array_equal(nested[name].reshape(expected.shape), expected)
        np.testing.assert_array_equal(scanned[name], expected)
        np.testing.assert_array_equal(observe(data)[name], expected[0])
    assert (alone["wrist_rgb"][0] != alone["wrist_rgb"][5]).any()


@pytest.mark.slow
@pytest.mark.parametrize("threads", [1, 3])
def test_another_process_with_other_threads_gives_the_same_bytes(tmp_path, threads):
    built = scenecc.build(SCENES / "tabletop.yaml")
    built.write(tmp_path)
    code = """
    import hashlib, mujoco, numpy, scenecc
    scene = scenecc.load(".")
    data = mujoco.MjData(model := scene.mj_model())
    mujoco.mj_resetDataKeyframe(model, data, 0)
    print(hashlib.sha256(b"".join(numpy.asarray(v).tobytes() for v in scene.observer()(data).values())).hexdigest())
    """
    here = b"".join(np.asarray(value).tobytes() for value in built.observer()(at_start(built)[1]).values())
    assert (
        succeeded(python("-c", code, cwd=tmp_path, SCENECC_NUM_THREADS=threads)).strip()
        == hashlib.sha256(here).hexdigest()
    )


def test_data_of_another_model_is_refused():
    observe = scenecc.build(SCENES / "tabletop.yaml").observer()
    with pytest.raises(ValueError, match="mj_model"):
        observe(at_start(scene(f"entities: {{{WALL}}}"))[1])
    with pytest.raises(TypeError, match="MjData"):
        observe(np.zeros(3))
