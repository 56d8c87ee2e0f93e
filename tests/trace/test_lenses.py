"""Lenses against OpenCV's projections and MuJoCo's rays."""

import dataclasses

import cv2
import mujoco
import numpy as np
import pytest

from scenecc._lenses import Distortion, pixel_rays
from scenecc._trace.spec import Pinhole

from .staging import (
    GEOMETRY,
    add_texture,
    bundle,
    looking,
    mj_ray_channels,
    random_data,
    random_model,
    scene_of,
    view_of,
)

pytestmark = pytest.mark.slow

RATIONAL = Distortion("opencv", (5.4, 3.6, 1e-4, -2e-4, 0.18, 5.7, 5.4, 1.0))
LENSES = {
    "barrel": Pinhole(640, 480, 612.4, 611.8, 322.1, 241.7, Distortion("opencv", (-0.21, 0.07, 0.0012, -0.0008, 0.01))),
    "pincushion": Pinhole(161, 119, 90, 95, 70.3, 61, Distortion("opencv", (0.3, 0.1, -0.01, 0.02))),
    "rational": Pinhole(320, 288, 252, 252, 163, 140, RATIONAL),
    "folded": Pinhole(160, 120, 130, 130, 80, 60, Distortion("opencv", (-0.4, 0, 0.002, 0.001))),
    "fisheye": Pinhole(424, 400, 142.6, 143, 210.7, 199.4, Distortion("fisheye", (-0.006, 0.041, -0.038, 0.006))),
    "all around": Pinhole(130, 122, 20, 20, 64.5, 60, Distortion("fisheye", (0.002, 0, 0, 0))),
}
BLANK = {"folded", "fisheye", "all around"}
DOME = '<mujoco><size nuserdata="11"/><worldbody><geom size="3" pos=".3 .2 .1"/></worldbody></mujoco>'


def opencv_pixels(camera, points):
    """Where OpenCV projects points (n, 3) of the camera's frame."""
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1.0]])
    coefficients = np.array(camera.distortion.coefficients, float)
    points = np.stack([-points[:, 1], -points[:, 2], points[:, 0]], axis=-1).astype(float)
    if camera.distortion.kind == "opencv":
        return cv2.projectPoints(points, np.zeros(3), np.zeros(3), matrix, coefficients)[0][:, 0]
    pixels = cv2.fisheye.projectPoints(points[None], np.zeros(3), np.zeros(3), matrix, coefficients)[0][0]
    # OpenCV divides by z, so beyond 90 degrees its formula has to stand in for it.
    aside = np.hypot(points[:, :1], points[:, 1:2])
    angle = np.arctan2(aside, points[:, 2:])
    radius = angle * np.polyval([*coefficients[::-1], 1], angle**2)
    behind = radius * points[:, :2] / np.maximum(aside, 1e-30) * (camera.fx, camera.fy) + (camera.cx, camera.cy)
    return np.where(points[:, 2:] > 1e-3, pixels, behind)


def shifted(camera):
    """The view's options and `userdata` with which a camera with other intrinsics becomes this one."""
    other = dataclasses.replace(camera, fx=camera.fx - 8, fy=camera.fy + 4, cx=camera.cx - 3, cy=camera.cy + 2)
    return {"projection": dataclasses.replace(other, offsets="all"), "address": 0}, [0] * 7 + [8, -4, 3, -2]


@pytest.mark.parametrize("name", LENSES)
@pytest.mark.parametrize("is_random", [False, True])
def test_points_project_back_onto_their_pixels(render, name, is_random):
    camera = LENSES[name]
    scene = scene_of(DOME)
    options, userdata = shifted(camera) if is_random else ({"projection": camera}, None)
    seen = render(scene, view_of(scene, channels=(*GEOMETRY, "rgb"), **options), userdata=userdata)
    hit = seen["segmentation"] == 0
    error = np.linalg.norm(opencv_pixels(camera, seen["points"][hit]) - np.argwhere(hit)[:, ::-1], axis=1)
    assert error.max() < 0.005
    np.testing.assert_allclose(seen["depth"], seen["points"][..., 0], atol=1e-5)
    np.testing.assert_allclose(seen["distance"], np.linalg.norm(seen["points"], axis=-1), atol=1e-4)
    assert hit.all() == (name not in BLANK)
    assert not any(seen[channel][~hit].any() for channel in ("rgb", "depth", "distance", "normal", "points"))
    # Every pixel onto which OpenCV projects a ray from well within the fold has a ray.
    rays = np.random.default_rng(0).normal(size=(20_000, 3))
    limit = {"folded": 38, "fisheye": 88, "all around": 172}.get(name, 40)
    rays = rays[rays[:, 0] > np.cos(np.radians(limit)) * np.linalg.norm(rays, axis=1)]
    pixels = opencv_pixels(camera, rays).round().astype(int)
    columns, rows = pixels[((pixels >= 0) & (pixels < (camera.width, camera.height))).all(axis=1)].T
    assert hit[rows, columns].all()


@pytest.mark.parametrize("name", ["pincushion", "all around"])
@pytest.mark.parametrize("is_random", [False, True])
def test_culling_and_static_layers_lose_nothing(render, name, is_random):
    model = random_model(3)
    scene, data = scene_of(model), random_data(model, 3)
    camera = LENSES[name]
    pose = looking((0.9, 0.8, 0.7), (0, 0, 0))
    seen = render(scene, view_of(scene, camera, address=0 if is_random else None, **pose), data)
    row, column = np.mgrid[: camera.height, : camera.width]
    directions, widths = pixel_rays(camera, column, row)
    expected = mj_ray_channels(model, data, view_of(scene, bundle(0, directions[widths > 0]), **pose))
    hit = expected["segmentation"] >= 0
    assert len(set(expected["segmentation"])) > 10
    assert np.mean(seen["segmentation"][widths > 0][hit] == expected["segmentation"][hit]) > 0.9995


def test_supersamples_and_mip_levels_follow_the_lens(render):
    """With a lens, a noisy wall is as blurred as a pinhole sees it at the same magnification."""
    spec = mujoco.MjSpec()
    spec.nuserdata = 11
    add_texture(spec, "noise", np.random.default_rng(0).integers(0, 256, (256, 256, 3), np.uint8))
    spec.add_material(name="noise", emission=1).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "noise"
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(2, 2, 1), material="noise")
    scene = scene_of(spec, unlit=frozenset({0}))

    def image(camera, userdata=None, **options):
        options = {"projection": camera, "pos": (0, 0, 1), "quat": (0.5**0.5, 0, 0.5**0.5, 0)} | options
        return render(scene, view_of(scene, channels=("rgb",), supersample=2, **options), userdata=userdata)["rgb"]

    # Away from the axis, this radial factor is a constant 2.
    doubling = Pinhole(48, 48, 20, 20, 23.5, 23.5, Distortion("opencv", (2e5, 0, 0, 0, 0, 1e5, 0, 0)))
    expected = image(Pinhole(48, 48, 40, 40, 23.5, 23.5)).astype(int)
    options, userdata = shifted(doubling)
    assert expected.std() > 5
    for seen in (image(doubling), image(None, userdata, **options)):
        assert np.abs(seen - expected)[:12].mean() < 0.3
