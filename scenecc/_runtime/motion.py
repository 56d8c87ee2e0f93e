"""Moves the entities that have a `motion`, substep by substep. All the geometry is in the parent's frame."""

import functools
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.program import Motion
from scenecc._link.index import SceneIndex
from scenecc._link.layout import is_flat
from scenecc._runtime.data import Data
from scenecc._runtime.kinematics import Kinematics

Parts = list[jax.Array]


class Mover:
    def __init__(self, index: SceneIndex, entity: str, motion: Motion) -> None:
        self.index, self.entity, self.motion = index, entity, motion
        placement, described = index.placements[entity], index.names.entities[entity]
        self.bodies = np.array([frame.body for frame in index.roots(entity)])
        self.mocap = index.model.body_mocapid[self.bodies]
        self.parent = index.frame(placement.mount.parent)
        self.center = np.array(motion.center or (placement.region.center if placement.region else (0.0, 0.0, 0.0)))
        # Discs and what rests on a surface stay in their plane; a ball, or anything in a volume, is free to leave it.
        self.floats = not described.disc and (not is_flat(placement) or (described.radius and not placement.region))
        self.flat = described.disc
        speeds = {v.targets[0]: v.address for v in index.program.variations if v.kind == "speed"}
        self.speed_addresses = np.array([speeds[root] for root in described.roots if root in speeds], int)

    def move(self, data: Data, seen: jax.Array, starts: Mapping[str, jax.Array], substep: Any) -> Data:
        """Takes one substep for each row of `seen`, the `qpos` that it reacts to; `substep` counts those before."""
        model, motion = self.index.model, self.motion
        parent = Kinematics(model, data).pose(self.parent)
        speed = jnp.full(len(self.bodies), motion.speed.nominal[0])
        speed = speed + data.userdata[self.speed_addresses] if len(self.speed_addresses) else speed
        if motion.target is not None:
            frame = self.index.frame(motion.target)
            targets = jax.vmap(lambda qpos: Kinematics(model, data.replace(qpos=qpos)).pose(frame).pos)(seen)
            here, into_parent = data.mocap_pos[self.mocap], parent.inverse()
            shift = self._steer(
                into_parent.apply(here), into_parent.apply(targets), jnp.maximum(speed, 0) * model.opt.timestep
            )
            moved = here + rot.rotate(parent.quat, shift)
        else:
            start, travelled = (
                parent.inverse().apply(starts[self.entity]),
                speed * (substep + len(seen)) * model.opt.timestep,
            )
            moved = parent.apply(
                self._orbit(start, travelled) if motion.kind == "orbit" else jax.vmap(self._patrol)(start, travelled)
            )
        return data.replace(mocap_pos=data.mocap_pos.at[self.mocap].set(moved))

    def _steer(self, start: jax.Array, targets: jax.Array, stride: jax.Array) -> jax.Array:
        """Sums small shifts apart from the position, in which float32 would lose them.

        Vectors are lists of components, which XLA vectorises across instances; a last axis of 3 defeats that.
        """
        motion, axes = self.motion, 3 if self.floats else 2
        assert motion.target is not None
        measured = 2 if self.flat or self.index.is_disc(motion.target) else 3

        def substep(shift: Parts, target: jax.Array) -> tuple[Parts, None]:
            here = [start[:, axis] + (shift[axis] if axis < axes else 0) for axis in range(3)]
            offset = [target[axis] - here[axis] for axis in range(3)]
            squared = _squared(offset[:measured])
            if motion.kind == "chase":
                urge = _scaled(offset[:axes], squared >= (motion.threshold or 0) ** 2)
            else:
                urge = [-part for part in _scaled(offset[:axes], squared < (motion.threshold or np.inf) ** 2)]
            if motion.leash is not None:
                home = [self.center[axis] - here[axis] for axis in range(axes)]
                strayed = _squared(home) > motion.leash**2
                urge = [jnp.where(strayed, back, on) for back, on in zip(_scaled(home, strayed), urge, strict=True)]
            if motion.separation and len(start) > 1:
                apart = [part[None] - part[:, None] for part in here[:axes]]
                pushes = _scaled(apart, _squared(apart) < motion.separation**2)
                urge = [part + push.sum(axis=0) for part, push in zip(urge, pushes, strict=True)]
            return [part + stride * step for part, step in zip(shift, urge, strict=True)], None

        still = jnp.zeros_like(stride)
        return jnp.stack([*jax.lax.scan(substep, [still] * axes, targets)[0], still][:3], axis=1)

    def _orbit(self, start: jax.Array, travelled: jax.Array) -> jax.Array:
        radius = self.motion.radius
        arm = (
            (start - self.center[None]) * np.array([[1.0, 1.0, 0.0]])
            if radius is None
            else jnp.zeros_like(start).at[:, 0].set(radius)
        )
        return start - arm + rot.rotate(rot.about(rot.Z, travelled / jnp.maximum(rot.norm(arm), 1e-9)), arm)

    def _patrol(self, start: jax.Array, travelled: jax.Array) -> jax.Array:
        written = np.array([(*point, 0.0)[:3] for point in self.motion.waypoints])
        keeps_height = np.array([[0.0, 0.0, float(len(point) == 2)] for point in self.motion.waypoints])
        points = written + start[None] * (1.0 if self.motion.relative else keeps_height)
        path = jnp.concatenate([start[None], points, points[:1]])
        reached = jnp.cumsum(jnp.append(0, rot.norm(jnp.diff(path, axis=0))))
        lead_in, lap = reached[1], jnp.maximum(reached[-1] - reached[1], 1e-9)
        along = jnp.where(travelled < lead_in, jnp.maximum(travelled, 0), lead_in + (travelled - lead_in) % lap)
        return jnp.stack([jnp.interp(along, reached, column) for column in path.T])


def _squared(vector: Parts) -> jax.Array:
    return functools.reduce(jnp.add, (part * part for part in vector))


def _scaled(vector: Parts, where: jax.Array) -> Parts:
    """To length 1 where that is asked for and possible, and otherwise to 0."""
    squared = _squared(vector)
    factor = jnp.where(where & (squared > 0), jax.lax.rsqrt(squared), 0)
    return [part * factor for part in vector]
