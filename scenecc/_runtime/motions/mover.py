"""Moves the instances of one entity, substep by substep."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.program import Motion
from scenecc._link.index import SceneIndex
from scenecc._link.layout import is_flat
from scenecc._link.motions import MOTIONS
from scenecc._runtime.data import Data
from scenecc._runtime.draws import presence
from scenecc._runtime.kinds import implementations
from scenecc._runtime.kinematics import Kinematics
from scenecc._runtime.motions.steering import Steering

_POSITIONS = implementations("motions", [kind for kind, row in MOTIONS.items() if row.follows_path], "position")
_HEADINGS = implementations("motions", [kind for kind, row in MOTIONS.items() if not row.follows_path], "heading")


class Mover:
    def __init__(self, index: SceneIndex, entity: str, motion: Motion) -> None:
        self.index = index
        self.entity = entity
        self.motion = motion
        placement = index.placements[entity]
        self.bodies = np.array([frame.body for frame in index.roots(entity)])
        self.mocap = index.model.body_mocapid[self.bodies]
        self.parent = index.frame(placement.mount.parent)
        region_center = placement.region.center if placement.region else (0.0, 0.0, 0.0)
        self.center = np.array(motion.center or region_center)
        speeds = {each.targets[0]: each.address for each in index.program.variations if each.kind == "speed"}
        roots = index.names.entities[entity].roots
        self.speed_addresses = np.array([speeds[root] for root in roots if root in speeds], int)

    def move(self, data: Data, seen_qpos: jax.Array, start: jax.Array, substeps_before: Any) -> Data:
        """Takes one substep for each row of `seen_qpos` (substeps, nq), the state that it reacts to.

        `start` (instances, 3) is where the episode began, in the world.
        """
        timestep = self.index.model.opt.timestep
        parent = Kinematics(self.index.model, data).pose(self.parent)
        speed = jnp.full(len(self.bodies), self.motion.speed.nominal[0])
        if len(self.speed_addresses):
            speed = speed + data.userdata[self.speed_addresses]
        if MOTIONS[self.motion.kind].follows_path:
            travelled = speed * (substeps_before + len(seen_qpos)) * timestep
            local = _POSITIONS[self.motion.kind](self.motion, self.center, parent.inverse().apply(start), travelled)
            moved = parent.apply(local)
        else:
            moved = self._steer(data, seen_qpos, parent, jnp.maximum(speed, 0) * timestep)
        if (present := presence(self.index, data, self.bodies)) is not None:
            moved = jnp.where(present[:, None], moved, data.mocap_pos[self.mocap])
        return data.replace(mocap_pos=data.mocap_pos.at[self.mocap].set(moved))

    def _steer(self, data: Data, seen_qpos: jax.Array, parent: rot.Pose, stride: jax.Array) -> jax.Array:
        target = self.motion.target
        assert target is not None
        frame = self.index.frame(target)
        entity = self.index.names.entities[self.entity]
        planar_distance = entity.disc or self.index.is_disc(target)
        steering = Steering(
            motion=self.motion,
            heading=_HEADINGS[self.motion.kind],
            center=self.center,
            moving_axes=2 if self._keeps_to_plane() else 3,
            measured_axes=2 if planar_distance else 3,
        )
        targets = jax.vmap(lambda qpos: Kinematics(self.index.model, data.replace(qpos=qpos)).pose(frame).pos)
        here = data.mocap_pos[self.mocap]
        into_parent = parent.inverse()
        shift = steering.displacement(into_parent.apply(here), into_parent.apply(targets(seen_qpos)), stride)
        return here + rot.rotate(parent.quat, shift)

    def _keeps_to_plane(self) -> bool:
        """Discs and what rests on a surface do. A ball, or anything in a volume, is free to leave it."""
        entity = self.index.names.entities[self.entity]
        placement = self.index.placements[self.entity]
        floating_ball = bool(entity.radius) and placement.region is None
        return entity.disc or (is_flat(placement) and not floating_ball)
