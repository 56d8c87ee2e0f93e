"""The shapes of observations and actions."""

import math
from dataclasses import dataclass

import numpy as np

from scenecc._ir.program import Channel, Observation, Proximity, RayCaster
from scenecc._link.index import SceneIndex, addresses


@dataclass(frozen=True)
class ArraySpec:
    """The shape and type of one world's observation or action."""

    shape: tuple[int, ...]
    dtype: np.dtype
    names: tuple[str, ...] = ()
    """For an action, what each number drives."""


_DTYPES: dict[str, np.dtype] = {"rgb": np.dtype(np.uint8), "segmentation": np.dtype(np.int32)}
FLOAT = np.dtype(np.float32)


def channel_spec(index: SceneIndex, channel: Channel) -> ArraySpec:
    sensor, name = index.sensors[channel[0]], channel[1]
    probe = sensor.probe
    if isinstance(probe, RayCaster):
        shape = probe.pattern.shape + ((3,) if name in ("rgb", "normal", "points") else ())
    elif isinstance(probe, Proximity):
        shape = (probe.bins,) if probe.elevation_bins is None else (probe.elevation_bins, probe.bins)
    elif probe.kind == "joints":
        shape = addresses(index.model, index.joints(probe.targets), velocity=name == "velocity").shape
    elif probe.kind == "compass":
        shape = (2 if index.is_disc(probe.targets[0]) else 3,)
    else:
        shape = ({"quat": 4, "touching": 1}.get(name, 3),)
    return ArraySpec(shape if sensor.stack is None else (sensor.stack, *shape), _DTYPES.get(name, FLOAT))


def observation_spec(index: SceneIndex, observation: Observation) -> ArraySpec:
    specs = [channel_spec(index, channel) for channel in observation.channels]
    if not observation.joined:
        return specs[0]
    dtype = specs[0].dtype if len({spec.dtype for spec in specs}) == 1 else FLOAT
    return ArraySpec((sum(math.prod(spec.shape) for spec in specs),), dtype)
