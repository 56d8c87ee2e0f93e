"""Mounts sensors: resolves `look_at`, reserves room for a random pose, and writes each camera into the spec."""

import dataclasses

import mujoco
import numpy as np

from scenecc._build.arrangement import Arrangement
from scenecc._build.randomization import RandomizationPlan
from scenecc._diagnostics import PlacedFaultError
from scenecc._ir import userdata
from scenecc._ir.program import Camera, RayCaster, Sensor
from scenecc._rotations import Pose

_SENSOR_FROM_OPENGL = Pose(np.zeros(3), np.array([0.5, 0.5, -0.5, -0.5]))
_PIXEL_PITCH = 1e-5  # MuJoCo wants a sensor size in meters, and any will do


def camera_of(sensor: Sensor) -> Camera | None:
    if isinstance(sensor.probe, RayCaster) and isinstance(sensor.probe.pattern, Camera):
        return sensor.probe.pattern
    return None


def mount_sensor(
    spec: mujoco.MjSpec, sensor: Sensor, arrangement: Arrangement, randomization: RandomizationPlan
) -> Sensor:
    """Returns the sensor as the program holds it."""
    mount = arrangement.resolve_look_at(sensor.mount)
    probe = sensor.probe
    camera = camera_of(sensor)
    has_random_fov = camera is not None and camera.fov_y_deg is not None and camera.fov_y_deg.random
    if mount.random or has_random_fov:
        if not isinstance(probe, RayCaster):
            message = "only cameras and rays can have a random pose"
            raise PlacedFaultError(sensor.at, "not-random", message, "write a fixed pose")
        probe = dataclasses.replace(probe, address=randomization.reserve(userdata.SENSOR_SIZE))
    if camera:
        body, body_from_parent = arrangement.frame_in_body(arrangement.tree.names.frame(mount.parent))
        _add_camera(spec.body(body), sensor.name, body_from_parent @ mount.pose(), camera)
    return dataclasses.replace(sensor, mount=mount, probe=probe)


def _add_camera(body: mujoco.MjsBody, name: str, body_from_sensor: Pose, camera: Camera) -> None:
    pose = body_from_sensor @ _SENSOR_FROM_OPENGL
    added = body.add_camera(name=name, pos=pose.pos, quat=pose.quat, resolution=[camera.width, camera.height])
    if camera.fov_y_deg is not None:
        added.fovy = camera.fov_y_deg.nominal[0]
    else:
        added.sensor_size = [camera.width * _PIXEL_PITCH, camera.height * _PIXEL_PITCH]
        added.focal_pixel = [camera.fx, camera.fy]
        added.principal_pixel = [(camera.width - 1) / 2 - camera.cx, (camera.height - 1) / 2 - camera.cy]
