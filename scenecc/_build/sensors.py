"""Mounts sensors: resolves `look_at`, reserves room for a random pose, and writes each camera into the spec."""

import dataclasses

import mujoco

from scenecc._build.arrangement import Arrangement
from scenecc._build.randomization import RandomizationPlan
from scenecc._diagnostics import PlacedFaultError
from scenecc._ir import userdata
from scenecc._ir.program import RayCaster, Sensor
from scenecc._lenses import is_fisheye
from scenecc._rotations import SENSOR_FROM_OPENGL

_PIXEL_PITCH = 1e-5  # MuJoCo wants a sensor size in meters, and any will do


def mount_sensor(sensor: Sensor, arrangement: Arrangement, randomization: RandomizationPlan) -> Sensor:
    """Returns the sensor as the program holds it."""
    mount = arrangement.resolve_look_at(sensor.mount)
    probe = sensor.probe
    if sensor.has_offsets:
        if not isinstance(probe, RayCaster):
            message = "only cameras and rays can have a random pose"
            raise PlacedFaultError(sensor.at, "not-random", message, "write a fixed pose")
        has_center = sensor.camera and sensor.camera.random_intrinsics
        size = userdata.SENSOR_SIZE_WITH_CENTER if has_center else userdata.SENSOR_SIZE
        probe = dataclasses.replace(probe, address=randomization.reserve(size))
    return dataclasses.replace(sensor, mount=mount, probe=probe)


def write_camera(spec: mujoco.MjSpec, sensor: Sensor, arrangement: Arrangement) -> None:
    """Under the sensor's name, so that MuJoCo's own renderers can look through it."""
    camera = sensor.camera
    assert camera is not None
    body, body_from_parent = arrangement.frame_in_body(arrangement.tree.names.frame(sensor.mount.parent))
    pose = body_from_parent @ sensor.mount.pose() @ SENSOR_FROM_OPENGL
    added = spec.body(body).add_camera(
        name=sensor.name, pos=pose.pos, quat=pose.quat, resolution=[camera.width, camera.height]
    )
    if camera.distortion:
        added.distortion = camera.distortion.padded
    if is_fisheye(camera.distortion):
        added.proj = mujoco.mjtProjection.mjPROJ_FISHEYE
    if camera.fov_y_deg is not None and not is_fisheye(camera.distortion):  # MuJoCo's `fovy` is always a pinhole's
        added.fovy = camera.fov_y_deg.nominal[0]
    else:
        added.sensor_size = [camera.width * _PIXEL_PITCH, camera.height * _PIXEL_PITCH]
        added.focal_pixel = [camera.fx, camera.fy]
        added.principal_pixel = [(camera.width - 1) / 2 - camera.cx, (camera.height - 1) / 2 - camera.cy]
