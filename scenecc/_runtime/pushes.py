"""Reads the pushes' blocks of `userdata`."""

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._ir import userdata
from scenecc._ir.terms import Push
from scenecc._link.index import SceneIndex
from scenecc._runtime.data import Data


def block_places(push: Push) -> np.ndarray:
    """Indices into `userdata`, shaped (bodies, PUSH_SIZE)."""
    assert push.address is not None
    return push.address + np.arange(len(push.bodies) * userdata.PUSH_SIZE).reshape(-1, userdata.PUSH_SIZE)


def with_pushes(index: SceneIndex, data: Data, applied: dict[str, jax.Array]) -> dict[str, jax.Array]:
    """`applied`, with the forces and torques that are acting added to its `xfrc_applied` (nbody, 6)."""
    for push in index.program.pushes:
        if push.duration:
            wrenches = applied.get("xfrc_applied", jnp.zeros((index.model.nbody, 6)))
            bodies = np.array([index.body_ids[body] for body in push.bodies], int)
            acting = data.userdata[block_places(push)[:, userdata.PUSH_WRENCH :]]
            applied = applied | {"xfrc_applied": wrenches.at[bodies].add(acting)}
    return applied
