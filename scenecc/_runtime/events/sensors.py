"""Samples the pose and intrinsics of each random camera or ray sensor."""

import jax
import jax.numpy as jnp

from scenecc import _lenses
from scenecc._ir import userdata
from scenecc._ir.program import Camera, RayCaster
from scenecc._ir.values import Sampler
from scenecc._runtime.data import Data
from scenecc._runtime.events.event import Event, with_block
from scenecc._runtime.streams import sampler


class RandomizeSensors(Event):
    def reset(self, data: Data, key: jax.Array) -> Data:
        sample = sampler(key)
        for sensor in self.index.program.sensors:
            if not isinstance(sensor.probe, RayCaster) or sensor.probe.address is None:
                continue
            written = sensor.mount.pose()
            sampled = sensor.mount.pose(sample)
            block = {
                userdata.SENSOR_POS: sampled.pos - written.pos,
                userdata.SENSOR_QUAT: sampled.quat - written.quat,
                **_intrinsics_offsets(sensor.camera, sample),
            }
            data = with_block(data, sensor.probe.address, block)
        return data


def _intrinsics_offsets(camera: Camera | None, sample: Sampler) -> dict[int, jax.Array]:
    if camera and camera.random_intrinsics:
        fx, fy, cx, cy = map(sample, camera.random_intrinsics)
        return {
            userdata.SENSOR_FX: jnp.maximum(fx, _lenses.MIN_FOCAL_LENGTH) - camera.fx,
            userdata.SENSOR_FY: jnp.maximum(fy, _lenses.MIN_FOCAL_LENGTH) - camera.fy,
            userdata.SENSOR_CX: cx - camera.cx,
            userdata.SENSOR_CY: cy - camera.cy,
        }
    offset = jnp.zeros(1)
    if camera and camera.fov_y_deg and camera.fov_y_deg.random:
        widest = _lenses.MAX_FISHEYE_FOV_DEG if _lenses.is_fisheye(camera.distortion) else _lenses.MAX_PINHOLE_FOV_DEG
        fov = jnp.clip(sample(camera.fov_y_deg), _lenses.MIN_FOV_DEG, widest)
        offset = _lenses.focal_length(camera.height, fov, camera.distortion) - camera.fy
    return {userdata.SENSOR_FX: offset, userdata.SENSOR_FY: offset}
