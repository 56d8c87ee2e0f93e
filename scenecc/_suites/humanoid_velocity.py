"""The velocity task of Gymnasium's Humanoid, which observes MuJoCo's own spatial quantities."""

import functools
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp

from scenecc import Context
from scenecc import _rotations as rot
from scenecc._suites.spatial import Motion, Tree
from scenecc._suites.velocity import Velocity


class HumanoidVelocity(Velocity):
    """Each body needs the sensor `BODY_contact`, and each but the torso `BODY_load`."""

    @functools.cached_property
    def _tree(self) -> Tree:
        return Tree(self.model)

    @property
    def own_observations(self) -> Mapping[str, tuple[int, ...]]:
        return {"state": (3 * self._tree.dofs - 1 + (10 + 6 + 6) * (len(self._tree.bodies) + 1),)}

    def position(self, context: Context) -> jax.Array:
        return self._tree.motion(context.data.qpos, context.data.qvel).center

    def observe(self, context: Context, memory: Any) -> dict[str, jax.Array]:
        data, dofs = context.data, self._tree.dofs
        motion = self._tree.motion(data.qpos, data.qvel)
        parts = [
            data.qpos[2 : dofs + 1],
            data.qvel[:dofs],
            _with_world(motion.cinert),
            _with_world(motion.cvel),
            jnp.zeros(6),  # no actuator drives the free joint
            context.sensor("joints.torque")[: dofs - 6],
            _with_world(self._contact_wrenches(context, motion)),
        ]
        return {"state": jnp.concatenate([part.ravel() for part in parts])}

    def _contact_wrenches(self, context: Context, motion: Motion) -> jax.Array:
        """MuJoCo's `cfrc_ext`, shaped (bodies, 6): what a body's motion needs beyond what its neighbors exert."""
        bodies = self._tree.bodies
        names = [self.model.body(body).name for body in bodies]
        held = motion.poses.pick(slice(1, None))
        torque, force = (
            rot.rotate(held.quat, jnp.stack([context.sensor(f"{name}_load.{channel}") for name in names[1:]]))
            for channel in ("torque", "force")
        )
        from_parent = jnp.concatenate([torque + jnp.cross(held.pos - motion.center, force), force], axis=1)
        wrenches = self._tree.net_wrenches(motion, context.data.qvel, context.qacc)
        wrenches = wrenches.at[1:].add(-from_parent).at[self.model.body_parentid[bodies[1:]] - 1].add(from_parent)
        touching = jnp.stack([context.sensor(f"{name}_contact.touching") for name in names])
        return jnp.where(touching > 0, wrenches, 0)  # elsewhere, what is left is rounding


def _with_world(rows: jax.Array) -> jax.Array:
    return jnp.pad(rows, ((1, 0), (0, 0)))
