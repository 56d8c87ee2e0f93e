"""What the tracer must compute for some channels: depth models and point clouds need more than they show."""

from collections.abc import Iterable

from scenecc._ir.depth import PointCloud
from scenecc._ir.program import Channel, RayCaster, Sensor
from scenecc._link.index import SceneIndex
from scenecc._link.sensors import SENSORS

FRAME = "frame"
"""A channel that no scene can observe: a traced sensor's axes and then its origin, in the world, shaped (4, 3)."""
RANGES = ("depth", "distance")


def range_channel(sensor: Sensor) -> str:
    """The channel from which a point cloud takes a sensor's noise and holes."""
    return "depth" if sensor.camera else "distance"


def traced_channels(index: SceneIndex, channels: Iterable[Channel], *, noisy: bool = True) -> frozenset[Channel]:
    return frozenset(each for name, channel in channels for each in _inputs(index, name, channel, noisy))


def _inputs(index: SceneIndex, name: str, channel: str, noisy: bool) -> list[Channel]:
    probe = index.sensors[name].probe
    if isinstance(probe, PointCloud):
        sources = [index.sensors[ref.name] for ref in probe.sources]
        needed = [(source.name, each) for source in sources for each in _cloud_inputs(source, channel)]
        return [(name, FRAME), *traced_channels(index, needed, noisy=noisy and not probe.clean)]
    if noisy and channel in RANGES and isinstance(probe, RayCaster) and probe.depth_model:
        return [(name, each) for each in (channel, "depth", "points", "normal", FRAME)]
    return [(name, channel)] if SENSORS[probe.kind].traced else []


def _cloud_inputs(source: Sensor, channel: str) -> list[str]:
    colors = ["rgb"] if channel == "rgb" and source.camera else []
    return [range_channel(source), "points", "normal", FRAME, *colors]
