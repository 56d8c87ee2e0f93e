"""What the motions that steer share: the leash, separation, and the sum over substeps.

Vectors are lists of components, each shaped (instances,), which XLA vectorizes; a last axis of 3 defeats that.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._derivatives import rsqrt
from scenecc._ir.program import Motion

Components = list[jax.Array]


@dataclass(frozen=True, kw_only=True)
class Steering:
    motion: Motion
    heading: Callable[[Motion, Components, jax.Array], Components]
    """From the offset to the target, and the squared distance, to a unit or zero vector."""
    center: np.ndarray
    moving_axes: int
    measured_axes: int
    """How many axes the distance to the target counts."""

    def displacement(self, start: jax.Array, targets: jax.Array, stride: jax.Array) -> jax.Array:
        """Of instances at `start` (instances, 3), which take a `stride` (instances,) at each of `targets` (n, 3).

        The small shifts are summed apart from the position, in which float32 would lose them.
        """

        def substep(shift: Components, target: jax.Array) -> tuple[Components, None]:
            here = [start[:, axis] + (shift[axis] if axis < self.moving_axes else 0) for axis in range(3)]
            direction = self._direction(here, target)
            return [moved + stride * part for moved, part in zip(shift, direction, strict=True)], None

        zero = jnp.zeros_like(stride)
        shift, _ = jax.lax.scan(substep, [zero] * self.moving_axes, targets)
        return jnp.stack([*shift, zero][:3], axis=1)

    def _direction(self, here: Components, target: jax.Array) -> Components:
        """The sum of the steering terms."""
        motion = self.motion
        offset = [target[axis] - here[axis] for axis in range(3)]
        direction = self.heading(motion, offset[: self.moving_axes], _squared_length(offset[: self.measured_axes]))
        if motion.leash is not None:
            home = [self.center[axis] - here[axis] for axis in range(self.moving_axes)]
            strayed = _squared_length(home) > motion.leash**2
            homeward = normalized(home, where=strayed)
            direction = [jnp.where(strayed, back, onward) for back, onward in zip(homeward, direction, strict=True)]
        if motion.separation and len(here[0]) > 1:
            apart = [part[None] - part[:, None] for part in here[: self.moving_axes]]
            pushes = normalized(apart, where=_squared_length(apart) < motion.separation**2)
            direction = [part + push.sum(axis=0) for part, push in zip(direction, pushes, strict=True)]
        return direction


def normalized(vector: Components, *, where: jax.Array) -> Components:
    """Of length 1 where that is asked for and possible, and otherwise 0."""
    squared = _squared_length(vector)
    factor = jnp.where(where & (squared > 0), rsqrt(squared), 0)
    return [part * factor for part in vector]


def _squared_length(vector: Components) -> jax.Array:
    return functools.reduce(jnp.add, (part * part for part in vector))
