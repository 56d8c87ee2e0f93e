"""The scratch memory of depth models and point clouds, for one world."""

import math

from scenecc._ir.depth import PointCloud
from scenecc._ir.program import Channel, RayCaster
from scenecc._link.index import SceneIndex
from scenecc._link.specs import channel_spec
from scenecc._link.traced_channels import FRAME, traced_channels

# For each ray.
_DEPTH_MODEL = 28
_CLOUD = 24


def depth_bytes(index: SceneIndex) -> int:
    """The channels that are traced without being observed, and what is computed from them."""
    observed = index.program.observed_channels
    traced = traced_channels(index, observed)
    size = sum(_reading_bytes(index, channel) for channel in traced - set(observed) if channel[1] != FRAME)
    for name, channel in traced:
        probe = index.sensors[name].probe
        if channel == FRAME and isinstance(probe, RayCaster) and probe.depth_model:
            size += _DEPTH_MODEL * _rays(index, name)
    for name in {name for name, _ in observed}:
        probe = index.sensors[name].probe
        if isinstance(probe, PointCloud):
            size += _CLOUD * sum(_rays(index, source.name) for source in probe.sources)
    return size


def _reading_bytes(index: SceneIndex, channel: Channel) -> int:
    spec = channel_spec(index, channel)
    return math.prod(spec.shape) * spec.dtype.itemsize // (index.sensors[channel[0]].stack or 1)


def _rays(index: SceneIndex, name: str) -> int:
    caster = index.sensors[name].probe
    assert isinstance(caster, RayCaster)
    return math.prod(caster.pattern.shape)
