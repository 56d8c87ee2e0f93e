"""One step of the world: physics, with the motions woven in."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._link.index import SceneIndex, ancestors
from scenecc._runtime.data import Data
from scenecc._runtime.motion import Mover
from scenecc._runtime.physics.backend import Backend


def affects_physics(index: SceneIndex, bodies: Any) -> bool:
    """Whether physics can tell where these bodies are: they, or what they carry, collide or have joints."""
    model = index.model
    solid = model.geom_bodyid[(model.geom_contype | model.geom_conaffinity) != 0]
    return any(np.isin(ancestors(model, body), bodies).any() for body in {*solid, *model.jnt_bodyid})


class Stepper:
    def __init__(self, index: SceneIndex, backend: Backend) -> None:
        self.index, self.backend = index, backend
        self.movers = [Mover(index, entity, motion) for entity, motion in index.program.motions]
        self._interleaved = any(affects_physics(index, mover.bodies) for mover in self.movers)

    def starts(self, data: Data) -> dict[str, jax.Array]:
        return {mover.entity: data.mocap_pos[mover.mocap] for mover in self.movers}

    def step(self, data: Data, starts: Mapping[str, jax.Array], steps: jax.Array) -> tuple[Data, jax.Array]:
        """Returns the data, and whether a contact buffer overflowed.

        Motions act before each substep, on poses one substep old except in the first, as they do in GUARD.
        """
        substeps, time = self.index.program.substeps, data.time
        before = steps.astype(time.dtype) * substeps
        if self._interleaved:

            def substep(carry: tuple[Data, jax.Array], index: jax.Array) -> tuple[tuple[Data, jax.Array], jax.Array]:
                moved = self._move(carry[0], carry[1][None], starts, before + index)
                stepped, _, overflowed = self._advance(moved, 1)
                return (stepped, moved.qpos), overflowed

            (data, _), overflowed = jax.lax.scan(substep, (data, data.qpos), jnp.arange(substeps, dtype=time.dtype))
        else:
            first = data.qpos[None]
            data, trail, overflowed = self._advance(data, substeps)
            data = self._move(data, jnp.concatenate([first, first, trail])[:substeps], starts, before)
        return data.replace(time=time + substeps * self.index.model.opt.timestep), overflowed.any()

    def _advance(self, data: Data, substeps: int) -> tuple[Data, jax.Array, jax.Array]:
        if not self.index.model.nv:
            return data, jnp.zeros((substeps, 0)), jnp.array(False)
        return self.backend.advance(data, substeps)

    def _move(self, data: Data, seen: jax.Array, starts: Mapping[str, jax.Array], substep: jax.Array) -> Data:
        for mover in self.movers:
            data = mover.move(data, seen, starts, substep)
        return data
