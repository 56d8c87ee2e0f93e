"""Heads away from the target, while it is within the threshold."""

import math

import jax

from scenecc._ir.program import Motion
from scenecc._runtime.motions.steering import Components, normalized


def heading(motion: Motion, to_target: Components, squared_distance: jax.Array) -> Components:
    alarmed = squared_distance < (motion.threshold or math.inf) ** 2
    return [-part for part in normalized(to_target, where=alarmed)]
