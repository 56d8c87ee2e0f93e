"""The part of a pose that does not depend on finding room: an entity's rotation, its yaw, and any written position."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.program import Placement
from scenecc._ir.values import Value
from scenecc._link import layout
from scenecc._rotations import Pose
from scenecc._runtime import streams
from scenecc._runtime.placement.given import GivenLayout
from scenecc._runtime.placement.handles import form_of
from scenecc._runtime.placement.instances import Instances, grouped, region_of


class Mounted(NamedTuple):
    """Entities that have one parent, and whose poses take the same arithmetic."""

    placements: list[Placement]
    poses: Pose
    """In the parent's frame, for each instance. A region's position is not in it."""
    yaw: jax.Array
    """(instances,), with its whole turns."""


def sample_mounts(placements: Sequence[Placement], key: jax.Array, given: GivenLayout) -> list[Mounted]:
    wanted = {
        (placement.entity, value): streams.each_instance(value, len(placement.handles))
        for placement in placements
        for value in _values(placement)
        if value.random
    }
    samples = dict(zip(wanted, streams.sample_together(key, list(wanted.values())), strict=True))
    groups = grouped(placements, lambda placement: _arithmetic(placement, given))
    return [_Group(group, samples).mounted(given.get(group[0].entity, {}).get("yaw")) for group in groups]


def _values(placement: Placement) -> list[Value]:
    mount = placement.mount
    parts = mount.pos, mount.euler_deg, placement.region and placement.region.yaw_deg
    return [part for part in parts if isinstance(part, Value)]


def _tumbles(placement: Placement) -> bool:
    return bool(placement.mount.euler_deg and placement.mount.euler_deg.random)


def _arithmetic(placement: Placement, given: GivenLayout) -> Hashable:
    """What is constant stays apart from what is random, since XLA rounds the two differently."""
    if placement.entity in given:
        return placement.entity
    mount, region = placement.mount, placement.region
    return (
        mount.parent.name,
        form_of(placement),
        mount.pos.random,
        _tumbles(placement),
        region and region.yaw_deg.random,
    )


class _Group:
    def __init__(self, placements: list[Placement], samples: dict[tuple[str, Value], jax.Array]) -> None:
        self._instances = Instances(placements)
        self._first = placements[0]
        self._samples = samples

    def mounted(self, yaw: jax.Array | None) -> Mounted:
        pos = self._instances.joined(lambda each: self._sample(each, each.mount.pos))
        quat = self._rotations()
        if self._first.region:
            yaw = self._yaws() if yaw is None else yaw
            poses = layout.turned(pos, yaw, quat)
        elif yaw is None:
            poses, yaw = Pose(pos, jnp.asarray(quat)), jnp.asarray(rot.heading(quat))
        else:
            poses = layout.turned(pos, yaw - rot.heading(quat), quat)
        return Mounted(self._instances.placements, poses, yaw)

    def _sample(self, placement: Placement, value: Value | None) -> Any:
        """(instances, the value's length)."""
        assert value is not None
        if value.random:
            return self._samples[placement.entity, value]
        return np.tile(value.nominal, (len(placement.handles), 1))

    def _rotations(self) -> Any:
        """(instances, 4)."""
        instances = self._instances
        if _tumbles(self._first):
            angles = instances.joined(lambda each: self._sample(each, each.mount.euler_deg) * (math.pi / 180))
            return rot.multiply(rot.from_euler(angles), instances.column(lambda each: each.mount.quat))
        return instances.column(lambda each: each.mount.pose().quat)

    def _yaws(self) -> jax.Array:
        """(instances,)."""
        if region_of(self._first).yaw_deg.random:
            return self._instances.joined(lambda each: jnp.radians(self._sample(each, region_of(each).yaw_deg))[:, 0])
        return jnp.radians(self._instances.column(lambda each: region_of(each).yaw_deg.nominal[0]))
