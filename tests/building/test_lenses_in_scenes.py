"""`distortion`, `calibration` and random intrinsics, from a scene's text to its MJCF and its bundle."""

import json

import cv2
import mujoco
import numpy as np
import pytest
from helpers import codes, only_error, scene, written

import scenecc

MATRIX = np.array([[600.0, 0, 325.5], [0, 610, 235.5], [0, 0, 1]])
COEFFICIENTS = [-0.2, 0.06, 0.001, -0.002, 0.01]
ROS = """\
image_width: 640
image_height: 480
camera_name: left
camera_matrix:
  rows: 3
  cols: 3
  data: [600, 0, 325.5, 0, 610, 235.5, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.2, 0.06, 1e-3, -0.002, 0.01]
"""
ECHOED = """\
header: {stamp: {sec: 1, nanosec: 0}, frame_id: left}
height: 480
width: 640
distortion_model: plumb_bob
d: [-0.2, 0.06, 0.001, -0.002, 0.01]
k: [600.0, 0.0, 325.5, 0.0, 610.0, 235.5, 0.0, 0.0, 1.0]
binning_x: 0
roi: {x_offset: 0, y_offset: 0, height: 0, width: 0, do_rectify: false}
---
"""
KALIBR = """\
cam0:
  camera_model: pinhole
  intrinsics: [600, 610, 325.5, 235.5]
  distortion_model: radtan
  distortion_coeffs: [-0.2, 0.06, 0.001, -0.002]
  resolution: [640, 480]
cam1:
  T_cn_cnm1: [[1, 0, 0, -0.1], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
  camera_model: pinhole
  intrinsics: [200, 201, 319.5, 239.5]
  distortion_model: equidistant
  distortion_coeffs: [0.01, 0.002, 0, 0]
  resolution: [640, 480]
"""
FLOOR = "entities: {ground: {kind: floor}}"


def eye(**keys):
    return {"eye": {"kind": "camera", "pos": [0, 0, 1], **keys}}


def mjcf_lens(built):
    """The resolution, OpenCV's four intrinsics, the coefficients, and whether it is a fisheye."""
    model = built.mj_model()
    camera = model.camera("eye").id
    size = model.cam_resolution[camera]
    focal, principal = model.cam_intrinsic[camera].reshape(2, 2) * size / model.cam_sensorsize[camera]
    is_fisheye = int(model.cam_projection[camera]) == int(mujoco.mjtProjection.mjPROJ_FISHEYE)
    return [*size, *focal, *((size - 1) / 2 - principal), *model.cam_distortion[camera], is_fisheye]


def assert_lens(built, size, intrinsics, coefficients, is_fisheye=False):
    padded = np.pad(coefficients, (0, 8 - len(coefficients)))
    np.testing.assert_allclose(mjcf_lens(built), [*size, *intrinsics, *padded, is_fisheye], rtol=1e-5)


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
def test_what_opencv_saves_is_read(tmp_path, suffix):
    path = str(tmp_path / f"camera.{suffix}")
    storage = cv2.FileStorage(path, cv2.FILE_STORAGE_WRITE)
    storage.write("image_width", 640)
    storage.write("image_height", 480)
    storage.write("camera_matrix", MATRIX)
    storage.write("distortion_coefficients", np.array([COEFFICIENTS]))
    storage.release()
    assert_lens(scene(FLOOR, sensors=eye(calibration=path)), (640, 480), (600, 610, 325.5, 235.5), COEFFICIENTS)


@pytest.mark.parametrize("content", [ROS.encode(), ECHOED.encode(), ROS.replace("\n", "\r\n").encode("utf-16")])
def test_a_ros_file_is_rescaled_about_the_image_s_corner(tmp_path, content):
    (tmp_path / "left.yaml").write_bytes(content)
    built = scene(FLOOR, sensors=eye(calibration=str(tmp_path / "left.yaml"), width=160))
    assert_lens(built, (160, 120), (150, 152.5, 81, 58.5), COEFFICIENTS)
    assert built.observation_spec["eye"].shape == (120, 160, 3)


def test_a_kalibr_file_s_camera_is_picked_by_name(tmp_path):
    file = str(written(tmp_path, KALIBR, "camchain.yaml"))
    first, second = (scene(FLOOR, sensors=eye(calibration={"file": file, "camera": f"cam{n}"})) for n in (0, 1))
    assert_lens(first, (640, 480), (600, 610, 325.5, 235.5), COEFFICIENTS[:4])
    assert_lens(second, (640, 480), (200, 201, 319.5, 239.5), [0.01, 0.002], is_fisheye=True)
    assert "camera: cam0" in only_error(FLOOR, sensors=eye(calibration=file)).help


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("325.5", "325,5", 7),
        ("0.06", "k2", 12),
        ("plumb_bob", "fov", 8),
        ("600, 0,", "600, 2,", 4),
        ("image_height: 480", "image_height: 0", 2),
        ("  rows: 3", "\trows: 3", 5),
    ],
)
def test_a_mistake_in_a_file_is_reported_with_its_line(tmp_path, old, new, line):
    file = written(tmp_path, ROS.replace(old, new), "left.yaml")
    assert f"left.yaml:{line}:" in only_error(FLOOR, sensors=eye(calibration=str(file))).message


def test_a_file_is_found_beside_its_base_and_a_bundle_does_not_need_it(tmp_path):
    (tmp_path / "rig").mkdir()
    file = written(tmp_path / "rig", ROS, "left.yaml")
    written(tmp_path / "rig", f"scenecc: 1\n{FLOOR}\nsensors: {eye(calibration='left.yaml')}")
    built = scenecc.build(written(tmp_path, "scenecc: 1\nextends: rig/scene.yaml"))
    built.write(tmp_path / "bundle")
    file.unlink()
    loaded = scenecc.load(tmp_path / "bundle")
    assert (loaded.fingerprint, mjcf_lens(loaded)) == (built.fingerprint, mjcf_lens(built))
    (manifest,) = (tmp_path / "bundle").glob("*.json")
    assert json.loads(manifest.read_text())["version"] == 2
    assert "left.yaml" not in manifest.read_text()


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        ({"fov_y_deg": {"uniform": [100, 200]}}, "out-of-range"),
        ({"calibration": "a.yaml", "fov_y_deg": 50}, "conflicting-keys"),
        ({"calibration": "a.yaml", "distortion": {"kind": "fisheye"}}, "conflicting-keys"),
        ({"distortion": {"kind": "opencv", "coefficients": [0.1] * 6}}, "wrong-length"),
    ],
)
def test_keys_that_make_no_lens_are_refused(keys, code):
    assert only_error(FLOOR, sensors=eye(**keys)).code == code


@pytest.mark.parametrize(
    ("kind", "fov", "folds"),
    [
        ("opencv", 40, False),
        ("opencv", 60, True),
        ("opencv", {"uniform": [20, 60]}, True),
        ("fisheye", 30, False),
        ("fisheye", 200, True),
    ],
)
def test_a_lens_that_folds_inside_the_image_gets_a_warning(kind, fov, folds):
    """r (1 - 0.4 r^2) is greatest, at 0.61, where r is 0.91."""
    distortion = {"kind": kind, "coefficients": [-0.4, 0, 0, 0]}
    assert codes(scene(FLOOR, sensors=eye(fov_y_deg=fov, distortion=distortion))) == ["lens-fold"] * folds


@pytest.mark.parametrize("kind", ["opencv", "fisheye"])
def test_a_source_gives_its_lens_unless_a_file_does(tmp_path, kind):
    distortion = {"kind": kind, "coefficients": [0.1, 0.02, 0.003, 0.004]}
    intrinsics = {"fx": 50, "fy": 52, "cx": 30, "cy": 33}
    model = scene(FLOOR, sensors=eye(intrinsics=intrinsics, distortion=distortion)).mj_model()

    def camera(**keys):
        built = scene(model=model, sensors={"eye": {"kind": "camera", "source": "eye", **keys}})
        return built._compiled.program.sensors[0].camera

    assert camera().distortion.kind == kind
    np.testing.assert_allclose(camera().distortion.coefficients[:4], distortion["coefficients"], rtol=1e-6)
    np.testing.assert_allclose(camera().intrinsics, [*intrinsics.values()], rtol=1e-5)
    replaced = camera(calibration=str(written(tmp_path, ROS, "left.yaml")), height=120)
    assert (replaced.shape, replaced.intrinsics) == ((120, 160), (150, 152.5, 81, 58.5))
    assert replaced.distortion.coefficients == tuple(COEFFICIENTS)
