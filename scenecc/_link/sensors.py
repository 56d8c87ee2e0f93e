"""The kinds of sensor: their channels, the names that they refer to, and whether they need contacts.

The language reads this table, so it imports no MuJoCo.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from scenecc._ir.depth import PointCloud
from scenecc._ir.program import Probe, Proximity, RayCaster
from scenecc._ir.signals import CommandGenerator
from scenecc._link.kinds import KindTable

if TYPE_CHECKING:
    from scenecc._link.index import SceneIndex

Shape = tuple[int, ...]


@dataclass(frozen=True)
class ChannelType:
    shape: Shape | Callable[[SceneIndex, Any], Shape]
    """Of one reading, before stacking. A function is given the sensor's `probe`."""
    dtype: str = "float32"
    noisy: bool = True
    """Whether `noise` may name it."""
    bounds: tuple[float | None, float | None] = (None, None)
    """What a noisy reading is clipped to."""
    drops_out: bool = False
    """Whether `dropout` acts on it."""
    always_listed: bool = True
    """False for one that its kind gained after a release. A program lists it only if observed, to keep fingerprints."""


@dataclass(frozen=True)
class SensorKind:
    channels: Mapping[str, ChannelType]
    targets: Literal["frame", "bodies", "geoms", "joints", "sensor"] = "frame"
    """What each name that it refers to must be."""
    contacts: bool = False
    """It needs the contacts between its parent and its targets."""
    traced: bool = False
    """The ray tracer computes it."""
    merges: bool = False
    """It casts no rays of its own, and is made from other sensors' traced channels."""


def _per_ray(*tail: int) -> Callable[[SceneIndex, RayCaster], Shape]:
    return lambda index, caster: caster.pattern.shape + tail


def _per_point(index: SceneIndex, cloud: PointCloud) -> Shape:
    return cloud.count, 3


def _bins(index: SceneIndex, probe: Proximity) -> Shape:
    if probe.elevation_bins is None:
        return (probe.bins,)
    if probe.first_axis == "azimuth":
        return probe.bins, probe.elevation_bins
    return probe.elevation_bins, probe.bins


def _direction(index: SceneIndex, probe: Probe) -> Shape:
    if probe.components:
        return (len(probe.components),)
    return (2,) if index.is_disc(probe.targets[0]) else (3,)


def _joint_positions(index: SceneIndex, probe: Probe) -> Shape:
    return index.qpos_addresses(index.joints(probe.targets)).shape


def _joint_velocities(index: SceneIndex, probe: Probe) -> Shape:
    return index.dof_addresses(index.joints(probe.targets)).shape


def _mjcf_reading(index: SceneIndex, probe: Probe) -> Shape:
    return (int(index.model.sensor_dim[index.mjcf_sensors(probe.targets)].sum()),)


def _action(index: SceneIndex, probe: Probe) -> Shape:
    from scenecc._link.actions import action_names  # it imports MuJoCo

    return (len(action_names(index)),)


def _command(index: SceneIndex, command: CommandGenerator) -> Shape:
    return (command.size,)


_VECTOR = ChannelType((3,))
_RANGE = ChannelType(_per_ray(), bounds=(0, None), drops_out=True)
_RGB = ChannelType(_per_ray(3), "uint8", bounds=(0, 255))
_RAY_CHANNELS = {
    "distance": _RANGE,
    "segmentation": ChannelType(_per_ray(), "int32", noisy=False),
    "normal": ChannelType(_per_ray(3)),
    "points": ChannelType(_per_ray(3)),
}

SENSORS = KindTable(
    "sensor",
    {
        "camera": SensorKind({"rgb": _RGB, "depth": _RANGE, **_RAY_CHANNELS}, targets="geoms", traced=True),
        "rays": SensorKind(_RAY_CHANNELS, targets="geoms", traced=True),
        "point_cloud": SensorKind(
            {"points": ChannelType(_per_point), "rgb": ChannelType(_per_point, "uint8", bounds=(0, 255))},
            traced=True,
            merges=True,
        ),
        "joints": SensorKind(
            {
                "position": ChannelType(_joint_positions),
                "velocity": ChannelType(_joint_velocities),
                "torque": ChannelType(_joint_velocities, always_listed=False),
                "displacement": ChannelType(_joint_velocities, always_listed=False),
            },
            targets="joints",
        ),
        "proximity": SensorKind({"closeness": ChannelType(_bins)}, targets="bodies"),
        "compass": SensorKind({"direction": ChannelType(_direction)}),
        "pose": SensorKind(
            {"position": _VECTOR, "quat": ChannelType((4,)), "velocity": _VECTOR, "angular_velocity": _VECTOR}
        ),
        "imu": SensorKind(
            dict.fromkeys(("acceleration", "angular_velocity", "velocity", "magnetic_field"), _VECTOR)
            | {"gravity": ChannelType((3,), always_listed=False)}
        ),
        "contact": SensorKind(
            {
                "touching": ChannelType((1,), noisy=False),
                "force": _VECTOR,
                "air_time": ChannelType((1,), bounds=(0, None), always_listed=False),
            },
            targets="bodies",
            contacts=True,
        ),
        "force_torque": SensorKind({"force": _VECTOR, "torque": _VECTOR}),
        "action": SensorKind({"value": ChannelType(_action)}),
        "command": SensorKind({"value": ChannelType(_command)}),
        "clock": SensorKind({"value": ChannelType((2,))}),
        "mjcf": SensorKind({"value": ChannelType(_mjcf_reading)}, targets="sensor"),
    },
)
