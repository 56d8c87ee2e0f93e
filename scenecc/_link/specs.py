"""The shapes, types and bounds of observations and actions."""

import math
from dataclasses import dataclass

import numpy as np

from scenecc._ir.depth import PointCloud
from scenecc._ir.program import Channel, Observation, RayCaster
from scenecc._ir.signals import Transform
from scenecc._link.index import SceneIndex
from scenecc._link.sensors import SENSORS

FLOAT = np.dtype(np.float32)
_ENCODED_WIDTHS = {"sin_cos": (1, 2), "rotation_matrix": (4, 9)}


@dataclass(frozen=True)
class ArraySpec:
    """The shape and type of one world's observation or action."""

    shape: tuple[int, ...]
    dtype: np.dtype
    names: tuple[str, ...] = ()
    """For an action, what each number drives."""


def reading_shape(index: SceneIndex, channel: Channel) -> tuple[int, ...]:
    """Before stacking."""
    sensor_name, channel_name = channel
    sensor = index.sensors[sensor_name]
    shape = SENSORS[sensor.kind].channels[channel_name].shape
    return shape(index, sensor.probe) if callable(shape) else shape


def is_spoiled(index: SceneIndex, channel: Channel) -> bool:
    """Whether noise or delay may set a reading apart from the true value."""
    sensor_name, channel_name = channel
    sensor = index.sensors[sensor_name]
    has_noise = channel_name in dict(sensor.noise) or sensor.noise_terms_of(channel_name) is not None
    drops_out = SENSORS[sensor.kind].channels[channel_name].drops_out
    probe = sensor.probe
    has_holes = drops_out and isinstance(probe, RayCaster) and any((probe.dropout, probe.depth_model, probe.min_range))
    is_sampled = isinstance(probe, PointCloud)
    return has_noise or has_holes or is_sampled or sensor.delay > 0


def channel_spec(index: SceneIndex, channel: Channel) -> ArraySpec:
    sensor_name, channel_name = channel
    sensor = index.sensors[sensor_name]
    channel_type = SENSORS[sensor.kind].channels[channel_name]
    shape = reading_shape(index, channel)
    if sensor.stack is not None:
        shape = (sensor.stack, *shape)
    return ArraySpec(shape, np.dtype(channel_type.dtype))


def part_spec(index: SceneIndex, channel: Channel, transform: Transform) -> ArraySpec:
    """After the transform."""
    spec = channel_spec(index, channel)
    if not transform.changes_values:
        return spec
    width = len(transform.components) if transform.components else spec.shape[-1]
    if transform.encoding:
        taken, given = _ENCODED_WIDTHS[transform.encoding]
        width = width // taken * given
    return ArraySpec((*spec.shape[:-1], width), FLOAT)


def observation_spec(index: SceneIndex, observation: Observation) -> ArraySpec:
    specs = [part_spec(index, channel, transform) for channel, transform in observation.parts]
    if not observation.joined:
        return specs[0]
    dtype = specs[0].dtype if len({spec.dtype for spec in specs}) == 1 else FLOAT
    return ArraySpec((sum(math.prod(spec.shape) for spec in specs),), dtype)


def observation_specs(index: SceneIndex) -> dict[str, ArraySpec]:
    return {observation.name: observation_spec(index, observation) for observation in index.program.observations}


def _type_bounds(index: SceneIndex, dtype: np.dtype) -> np.ndarray:
    """The least and the greatest value of a channel of this type, shaped (2,)."""
    bounds = {"uint8": (0, 255), "int32": (-1, max(len(index.segments) - 1, 0)), "float32": (-np.inf, np.inf)}
    return np.array(bounds[dtype.name], dtype)


def part_bounds(index: SceneIndex, channel: Channel, transform: Transform) -> np.ndarray:
    """The least and the greatest value after a transform, shaped (2, 1) or (2, the reading's last axis)."""
    ends = _type_bounds(index, channel_spec(index, channel).dtype).astype(FLOAT)[:, None]
    if transform.encoding:
        ends = np.array([[-1], [1]], FLOAT)
    scale = np.array(transform.scale or 1, FLOAT)
    ends = np.where(scale == 0, 0, ends) * scale + np.array(transform.offset or 0, FLOAT)
    return np.clip(np.sort(ends, axis=0), *(transform.clip or (-np.inf, np.inf))).astype(FLOAT)


def observation_bounds(index: SceneIndex, observation: Observation) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest values, each with the observation's shape and type."""
    spec = observation_spec(index, observation)
    if not any(transform.changes_values for transform in observation.transforms):
        low, high = _type_bounds(index, spec.dtype)
        return np.full(spec.shape, low), np.full(spec.shape, high)
    parts = []
    for channel, transform in observation.parts:
        shape = part_spec(index, channel, transform).shape
        parts.append([np.broadcast_to(end, shape).ravel() for end in part_bounds(index, channel, transform)])
    low, high = np.concatenate(parts, axis=1)
    return low.reshape(spec.shape), high.reshape(spec.shape)


def blank_observation(index: SceneIndex, observation: Observation) -> np.ndarray | int:
    """What a world that has diverged shows: 0, or the nearest value within the observation's bounds."""
    if not any(transform.changes_values for transform in observation.transforms):
        return 0
    return np.asarray(np.clip(0, *observation_bounds(index, observation)), FLOAT)
