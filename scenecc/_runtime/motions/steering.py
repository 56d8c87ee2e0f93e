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
    heading: Callable[..., Components]
    """From the motion, the offset to its target and the squared distance, to a multiple of the speed.

    A motion with rules is given a list of each, with an item for each rule.
    """
    center: np.ndarray
    moving_axes: int
    measured_axes: list[int]
    """How many axes the distance to each target counts."""

    def displacement(
        self, start: jax.Array, targets: jax.Array, stride: jax.Array, start_height: jax.Array
    ) -> jax.Array:
        """Of instances at `start` (instances, 3), which take a `stride` at each of `targets` (substeps, targets, 3).

        `stride`, and the `start_height` of the episode, are shaped (instances,).
        The small shifts are summed apart from the position, in which float32 would lose them.
        """
        band = self.motion.height_band

        def substep(shift: Components, seen: jax.Array) -> tuple[Components, None]:
            here = [start[:, axis] + (shift[axis] if axis < len(shift) else 0) for axis in range(3)]
            moved = [shift[axis] + stride * part for axis, part in enumerate(self._direction(here, seen))]
            moved += shift[len(moved) :]
            if band:
                moved[2] = jnp.clip(moved[2], *(start_height - start[:, 2] + end for end in band))
            return moved, None

        zero = jnp.zeros_like(stride)
        shift, _ = jax.lax.scan(substep, [zero] * (3 if band else self.moving_axes), targets)
        return jnp.stack([*shift, zero][:3], axis=1)

    def _direction(self, here: Components, targets: jax.Array) -> Components:
        """The sum of the steering terms."""
        motion = self.motion
        direction = self._heading(here, targets)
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

    def _heading(self, here: Components, targets: jax.Array) -> Components:
        rules = self.motion.rules
        offsets, squared_distances = [], []
        for number, measured_axes in enumerate(self.measured_axes):
            offset = [targets[number, axis] - here[axis] for axis in range(3)]
            if rules and rules[number].planar:
                offset[2] = jnp.zeros_like(offset[2])
            offsets.append(offset[: self.moving_axes])
            squared_distances.append(_squared_length(offset[:measured_axes]))
        if rules:
            return self.heading(self.motion, offsets, squared_distances)
        return self.heading(self.motion, offsets[0], squared_distances[0])


def normalized(vector: Components, *, where: jax.Array) -> Components:
    """Of length 1 where that is asked for and possible, and otherwise 0."""
    squared = _squared_length(vector)
    factor = jnp.where(where & (squared > 0), rsqrt(squared), 0)
    return [part * factor for part in vector]


def _squared_length(vector: Components) -> jax.Array:
    return functools.reduce(jnp.add, (part * part for part in vector))
