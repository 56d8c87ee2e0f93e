"""Moves the instances of one entity, substep by substep."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.program import Motion
from scenecc._link.index import SceneIndex
from scenecc._link.motions import MOTIONS, anchor_name, keeps_to_plane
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
        roots = index.names.entities[entity].roots
        self.bodies = np.array([index.body_ids[anchor_name(root) if motion.tether else root] for root in roots], int)
        self.mocap = index.model.body_mocapid[self.bodies]
        self.parent = index.frame(placement.mount.parent)
        region_center = placement.region.center if placement.region else (0.0, 0.0, 0.0)
        self.center = np.array(motion.center or region_center)
        speeds = {each.targets[0]: each.address for each in index.program.variations if each.kind == "speed"}
        self.speed_addresses = np.array([speeds[root] for root in roots if root in speeds], int)

    def move(self, data: Data, seen_qpos: jax.Array, start: jax.Array, substeps_before: Any) -> Data:
        """Takes one substep for each row of `seen_qpos` (substeps, nq), the state that it reacts to.

        `start` (instances, 3) is where the episode began, in the world.
        """
        model = self.index.model
        if MOTIONS[self.motion.kind].follows_path:
            parent = Kinematics(model, data).pose(self.parent)
            tether = self.motion.tether
            # A weld's pull comes from the state at the start of a substep, so an anchor is where the path is then.
            substeps = substeps_before + (len(seen_qpos) - bool(tether))
            travelled = self._speeds(data) * substeps * model.opt.timestep
            local = _POSITIONS[self.motion.kind](self.motion, self.center, parent.inverse().apply(start), travelled)
            moved = parent.apply(local + np.array([tether.offset]) if tether else local)
        else:
            frames = [self.index.frame(target) for target in self.motion.targets]
            targets = jax.vmap(lambda qpos: Kinematics(model, data.replace(qpos=qpos)).poses(frames).pos)
            moved = self.steer(data, targets(seen_qpos), start)
        if (present := presence(self.index, data, self.bodies)) is not None:
            moved = jnp.where(present[:, None], moved, data.mocap_pos[self.mocap])
        return data.replace(mocap_pos=data.mocap_pos.at[self.mocap].set(moved))

    def steer(self, data: Data, targets: jax.Array, start: jax.Array) -> jax.Array:
        """Where the instances end, having seen the motion's `targets` (substeps, targets, 3). All is in the world."""
        entity = self.index.names.entities[self.entity]
        steering = Steering(
            motion=self.motion,
            heading=_HEADINGS[self.motion.kind],
            center=self.center,
            moving_axes=2 if keeps_to_plane(entity, self.index.placements[self.entity]) else 3,
            measured_axes=[2 if entity.disc or self.index.is_disc(target) else 3 for target in self.motion.targets],
        )
        parent = Kinematics(self.index.model, data).pose(self.parent)
        local = parent.inverse().apply
        here = data.mocap_pos[self.mocap]
        stride = jnp.maximum(self._speeds(data), 0) * self.index.model.opt.timestep
        shift = steering.displacement(local(here), local(targets), stride, start_height=local(start)[:, 2])
        return here + rot.rotate(parent.quat, shift)

    def _speeds(self, data: Data) -> jax.Array:
        speeds = jnp.full(len(self.bodies), self.motion.speed.nominal[0])
        return speeds + data.userdata[self.speed_addresses] if len(self.speed_addresses) else speeds
