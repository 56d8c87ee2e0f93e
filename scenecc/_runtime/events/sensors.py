"""Samples the pose and field of view of each random camera or ray sensor."""

import jax
import jax.numpy as jnp

from scenecc._ir import userdata
from scenecc._ir.program import RayCaster
from scenecc._runtime.data import Data
from scenecc._runtime.events.event import Event, with_block
from scenecc._runtime.streams import sampler

_FOV_BOUNDS_DEG = (0.01, 179)


class RandomizeSensors(Event):
    def reset(self, data: Data, key: jax.Array) -> Data:
        sample = sampler(key)
        for sensor in self.index.program.sensors:
            if not isinstance(sensor.probe, RayCaster) or sensor.probe.address is None:
                continue
            written = sensor.mount.pose()
            sampled = sensor.mount.pose(sample)
            focal_offset = jnp.zeros(1)
            camera = sensor.camera
            if camera and camera.fov_y_deg and camera.fov_y_deg.random:
                fov = jnp.radians(jnp.clip(sample(camera.fov_y_deg), *_FOV_BOUNDS_DEG))
                focal_offset = camera.height / 2 / jnp.tan(fov / 2) - camera.fy
            block = {
                userdata.SENSOR_POS: sampled.pos - written.pos,
                userdata.SENSOR_QUAT: sampled.quat - written.quat,
                userdata.SENSOR_FX: focal_offset,
                userdata.SENSOR_FY: focal_offset,
            }
            data = with_block(data, sensor.probe.address, block)
        return data
