"""Heads for the target, until it is within the threshold."""

import jax

from scenecc._ir.program import Motion
from scenecc._runtime.motions.steering import Components, normalized


def heading(motion: Motion, to_target: Components, squared_distance: jax.Array) -> Components:
    return normalized(to_target, where=squared_distance >= (motion.threshold or 0) ** 2)
