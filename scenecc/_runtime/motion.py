"""Moves the entities that have a `motion`, substep by substep. All the geometry is in the parent's frame."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.program import Motion
from scenecc._link.layout import is_flat
from scenecc._link.rig import Rig
from scenecc._runtime.data import Data
from scenecc._runtime.kinematics import Kinematics


class Mover:
    def __init__(self, rig: Rig, entity: str, motion: Motion) -> None:
        self.rig, self.entity, self.motion = rig, entity, motion
        placement, described = rig.placements[entity], rig.names.entities[entity]
        self.bodies = np.array([frame.body for frame in rig.roots(entity)])
        self.mocap = rig.model.body_mocapid[self.bodies]
        self.parent = rig.frame(placement.mount.parent)
        self.center = np.array(motion.center or (placement.region.center if placement.region else (0.0, 0.0, 0.0)))
        # Discs and what rests on a surface stay in their plane; a ball, or anything in a volume, is free to leave it.
        floats = not described.disc and (not is_flat(placement) or (described.radius and not placement.region))
        self.axes = np.array([1.0, 1.0, float(bool(floats))])
        self.flat = described.disc
        speeds = {v.targets[0]: v.address for v in rig.program.variations if v.kind == "speed"}
        self.speed_addresses = np.array([speeds[root] for root in described.roots if root in speeds], int)

    def move(self, data: Data, seen: jax.Array, starts: Mapping[str, jax.Array], substep: Any) -> Data:
        """Takes one substep for each row of `seen`, the `qpos` that it reacts to; `substep` counts those before."""
        model, motion = self.rig.model, self.motion
        parent = Kinematics(model, data).pose(self.parent)
        speed = jnp.full(len(self.bodies), motion.speed.nominal[0])
        speed = speed + data.userdata[self.speed_addresses] if len(self.speed_addresses) else speed
        if motion.target is not None:
            frame = self.rig.frame(motion.target)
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
        """Sums small shifts apart from the position, in which float32 would lose them."""
        motion, count = self.motion, len(start)
        assert motion.target is not None
        measured = np.array([1.0, 1.0, 0.0 if self.flat or self.rig.is_disc(motion.target) else 1.0])[None]
        axes, moving = self.axes[None], slice(3 if self.axes[2] else 2)

        def substep(shift: jax.Array, target: jax.Array) -> tuple[jax.Array, None]:
            here = start + shift
            offset = target[None] - here
            distance, towards = rot.norm(offset * measured)[:, None], rot.unit(offset * axes)
            if motion.kind == "chase":
                urge = towards * (distance >= (motion.threshold or 0))
            else:
                urge = -towards * (distance < (motion.threshold or np.inf))
            if motion.leash is not None:
                home = (self.center[None] - here) * axes
                urge = jnp.where(rot.norm(home)[:, None] > motion.leash, rot.unit(home), urge)
            if motion.separation and count > 1:
                apart = [column[:, None] - column[None] for column in here.T[moving]]
                squared = sum(part * part for part in apart)
                weight = jnp.where((squared > 0) & (squared < motion.separation**2), jax.lax.rsqrt(squared), 0)
                urge = urge.at[:, moving].add(jnp.stack([(part * weight).sum(axis=1) for part in apart], axis=1))
            return shift + stride[:, None] * urge, None

        return jax.lax.scan(substep, jnp.zeros_like(start), targets)[0]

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
