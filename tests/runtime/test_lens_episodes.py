"""Lenses, random intrinsics and `align` in running episodes."""

import cv2
import jax
import numpy as np
import pytest
from helpers import scene

import scenecc
from scenecc._watch.viewer.frustum import episode_camera, frustum

pytestmark = pytest.mark.slow

COEFFICIENTS = np.array([-0.2, 0.06, 0.001, -0.002])
SCENE = f"""
entities:
  dome: {{kind: object, shape: {{kind: sphere, radius: 4}}, fixed: true, collides: false, texture: {{kind: checker}}}}
  ball: {{kind: object, shape: {{kind: sphere, radius: 0.3}}, pos: [2, 0, 0.5], color: [1, 0, 0]}}
  post: {{kind: object, shape: {{kind: sphere, radius: 0.01}}, fixed: true, euler_deg: [20, 30, 0], visible: false}}
sensors:
  drawn:
    kind: camera
    width: 40
    height: 30
    intrinsics: {{fx: {{uniform: [35, 45]}}, fy: 40, cx: {{normal: [19.5, 2]}}, cy: {{choice: [13, 16]}}}}
    distortion: {{kind: opencv, coefficients: {COEFFICIENTS.tolist()}}}
  wide: {{kind: camera, width: 33, height: 33, fov_y_deg: {{uniform: [200, 240]}}, distortion: {{kind: fisheye}}}}
  level:
    {{kind: camera, parent: post, align: yaw, width: 33, height: 33, fov_y_deg: 220, distortion: {{kind: fisheye}}}}
observations: {{drawn: drawn.points, rgb: drawn.rgb, wide: wide.points, level: level.points}}
"""


def angle_deg(point):
    return np.degrees(np.arctan2(np.hypot(point[1], point[2]), point[0]))


@pytest.fixture(scope="module")
def built():
    return scene(SCENE)


@pytest.fixture(scope="module")
def env(built):
    return built.env(physics="mujoco")


def fitted_intrinsics(points):
    """The fx, fy, cx and cy with which OpenCV projects points (H, W, 3) onto their pixels, and the worst error."""
    x, y, z = np.asarray(points, float).reshape(-1, 3).T
    projected = cv2.projectPoints(np.stack([-y, -z, x], -1), np.zeros(3), np.zeros(3), np.eye(3), COEFFICIENTS)[0][:, 0]
    pixels = np.indices(points.shape[:2]).reshape(2, -1)[::-1].T
    (fx, cx), (fy, cy) = (np.polyfit(projected[:, axis], pixels[:, axis], 1) for axis in (0, 1))
    return (fx, fy, cx, cy), np.abs(projected * (fx, fy) + (cx, cy) - pixels).max()


def test_each_episode_draws_intrinsics_which_the_frustum_follows(built, env):
    sensor = built._compiled.index.sensors["drawn"]
    drawn, spans = [], []
    for seed in range(8):
        state = env.reset(jax.random.key(seed))
        intrinsics, error = fitted_intrinsics(state.obs["drawn"])
        assert error < 0.05
        camera = episode_camera(sensor.camera, sensor.probe.address, np.asarray(state.data.userdata))
        np.testing.assert_allclose(camera.intrinsics, intrinsics, atol=1e-3)
        x, y, z = frustum(camera, 1)[0, 1]
        matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
        corner = cv2.projectPoints(np.array([[-y, -z, x]]), np.zeros(3), np.zeros(3), matrix, COEFFICIENTS)[0]
        np.testing.assert_allclose(corner.ravel(), -0.5, atol=1e-3)
        drawn.append(intrinsics)
        spans.append(2 * angle_deg(state.obs["wide"][0, 16]) * 33 / 32)  # the first center is half a pixel in
    fx, fy, cx, cy = np.transpose(drawn)
    assert 35 <= fx.min() < fx.max() - 2 <= 43
    np.testing.assert_allclose(fy, 40, atol=1e-3)
    assert cx.std() > 0.5
    assert set(cy.round(2)) == {13, 16}
    assert 200 <= min(spans) < max(spans) - 10 <= 230


def test_an_aligned_fisheye_stays_level(env):
    points = env.reset(jax.random.key(0)).obs["level"]
    np.testing.assert_allclose(points[16, :, 2], 0, atol=1e-4)
    assert angle_deg(points[0, 16]) == pytest.approx(110 * 32 / 33, abs=0.01)


def test_an_enlarged_image_keeps_the_episode_s_intrinsics(env):
    state = env.reset(jax.random.key(1))
    centers = np.asarray(env.render(state, camera="drawn", width=120))[1::3, 1::3]
    is_ball = [np.ptp(image.astype(int), axis=-1) > 20 for image in (centers, np.asarray(state.obs["rgb"]))]
    assert is_ball[0].sum() > 50
    np.testing.assert_array_equal(*is_ball)


def test_a_bundle_replays_a_snapshot_bit_for_bit(built, env, tmp_path):
    built.write(tmp_path / "bundle")
    other = scenecc.load(tmp_path / "bundle").env(physics="mujoco")
    state = env.step(env.reset(jax.random.key(2)), np.zeros(0))
    jax.tree.map(np.testing.assert_array_equal, other.restore(env.snapshot(state)).obs, state.obs)
