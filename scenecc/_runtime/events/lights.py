"""Samples the pose and color of each random light."""

import jax
import jax.numpy as jnp

from scenecc import _rotations as rot
from scenecc._ir import userdata
from scenecc._runtime.data import Data
from scenecc._runtime.events.event import Event, with_block
from scenecc._runtime.streams import sampler


class RandomizeLights(Event):
    def reset(self, data: Data, key: jax.Array) -> Data:
        sample = sampler(key)
        for light in self.index.program.lights:
            moved = light.mount.pose().inverse() @ light.mount.pose(sample)
            direction = rot.rotate(moved.quat, -rot.Z) + rot.Z
            color = jnp.clip(sample(light.color), 0, 1) - light.color.nominal
            block = {
                userdata.LIGHT_POS: moved.pos,
                userdata.LIGHT_DIRECTION: direction,
                userdata.LIGHT_COLOR: color[: userdata.COLOR_SIZE],
            }
            data = with_block(data, light.address, block)
        return data
