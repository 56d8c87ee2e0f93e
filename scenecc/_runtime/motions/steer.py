"""Follows the first of its rules that holds."""

import math

import jax
import jax.numpy as jnp

from scenecc._ir.program import Motion
from scenecc._runtime.motions.steering import Components, normalized


def heading(motion: Motion, to_targets: list[Components], squared_distances: list[jax.Array]) -> Components:
    gain = jnp.zeros_like(squared_distances[0])
    chosen = [gain] * len(to_targets[0])
    for rule, to_target, squared in reversed(list(zip(motion.rules, to_targets, squared_distances, strict=True))):
        holds = squared <= (rule.within or math.inf) ** 2
        if rule.beyond:
            holds &= squared > rule.beyond**2
        gain = jnp.where(holds, rule.gain, gain)
        chosen = [jnp.where(holds, part, later) for part, later in zip(to_target, chosen, strict=True)]
    return [gain * part for part in normalized(chosen, where=gain != 0)]
