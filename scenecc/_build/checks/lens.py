"""Warns about a lens that folds back on itself inside its image."""

import dataclasses
import math

import numpy as np

from scenecc._diagnostics import KeyPath, Report
from scenecc._ir.program import Camera, Sensor
from scenecc._lenses import focal_length, is_fisheye, pixel_rays, radial_profile

_SAMPLES = 96  # along each side of the image


def distortion_key(sensor: Sensor) -> KeyPath:
    """The key that gives the distortion of a sensor as it is written."""
    if sensor.calibration:
        return sensor.calibration.at
    if sensor.inherits and not sensor.inherits.has_distortion:
        return sensor.inherits.camera.at
    return (*sensor.at, "distortion")


def check_lens(camera: Camera, at: KeyPath, report: Report) -> None:
    """`at` is the key that gave the distortion."""
    if camera.distortion is None:
        return
    limit = radial_profile(camera.distortion).limit
    angle = limit if is_fisheye(camera.distortion) else math.atan(limit)
    if is_fisheye(camera.distortion) and camera.fov_y_deg:
        span = 2 * math.degrees(angle)
        if camera.fov_y_deg.extremes[1] > span + 0.1:
            message = f"the lens folds back on itself, so it spans only {span:.0f} degrees"
            report.warn(at, "lens-fold", message, "lower `fov_y_deg`, or check the coefficients")
            return
    if angle >= math.pi / 2:  # the rim of a fisheye's image circle
        return
    widest = _widest(camera)
    columns, rows = (np.linspace(0, side - 1, min(side, _SAMPLES)) for side in (camera.width, camera.height))
    directions, widths = pixel_rays(widest, *np.meshgrid(columns, rows))
    if widths.all():
        return
    if widths.any():
        reached = directions[widths > 0]
        angle = np.arctan2(np.hypot(reached[:, 1], reached[:, 2]), reached[:, 0]).max()
    when = "" if widest.fy == camera.fy and widest.fx == camera.fx else "at its shortest focal length, "
    message = (
        f"{when}the lens folds back on itself about {math.degrees(angle):.0f} degrees from its axis, "
        f"so {np.mean(widths == 0):.1%} of the image is blank"
    )
    remedy = (
        "check the coefficients' order and that the intrinsics suit the image's size; "
        "or calibrate again with fewer coefficients and the board in the corners; or narrow the view"
    )
    report.warn(at, "lens-fold", message, remedy)


def _widest(camera: Camera) -> Camera:
    if camera.random_intrinsics:
        fx, fy, _, _ = (value.extremes[0] for value in camera.random_intrinsics)
        return dataclasses.replace(camera, fx=fx, fy=fy)
    if camera.fov_y_deg and camera.fov_y_deg.random:
        focal = focal_length(camera.height, camera.fov_y_deg.extremes[1], camera.distortion)
        return dataclasses.replace(camera, fx=focal, fy=focal)
    return camera
