"""The shapes of observations and actions."""

import math
from dataclasses import dataclass

import numpy as np

from scenecc._ir.program import Channel, Observation
from scenecc._link.index import SceneIndex
from scenecc._link.sensors import SENSORS

FLOAT = np.dtype(np.float32)


@dataclass(frozen=True)
class ArraySpec:
    """The shape and type of one world's observation or action."""

    shape: tuple[int, ...]
    dtype: np.dtype
    names: tuple[str, ...] = ()
    """For an action, what each number drives."""


def channel_spec(index: SceneIndex, channel: Channel) -> ArraySpec:
    sensor_name, channel_name = channel
    sensor = index.sensors[sensor_name]
    channel_type = SENSORS[sensor.kind].channels[channel_name]
    shape = channel_type.shape
    if callable(shape):
        shape = shape(index, sensor.probe)
    if sensor.stack is not None:
        shape = (sensor.stack, *shape)
    return ArraySpec(shape, np.dtype(channel_type.dtype))


def observation_spec(index: SceneIndex, observation: Observation) -> ArraySpec:
    specs = [channel_spec(index, channel) for channel in observation.channels]
    if not observation.joined:
        return specs[0]
    dtype = specs[0].dtype if len({spec.dtype for spec in specs}) == 1 else FLOAT
    return ArraySpec((sum(math.prod(spec.shape) for spec in specs),), dtype)


def observation_specs(index: SceneIndex) -> dict[str, ArraySpec]:
    return {observation.name: observation_spec(index, observation) for observation in index.program.observations}
