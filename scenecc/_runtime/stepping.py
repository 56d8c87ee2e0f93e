"""One step of the world: physics, with the motions woven in."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp

from scenecc._link.index import SceneIndex
from scenecc._runtime.actions.controller import Controller
from scenecc._runtime.data import Data
from scenecc._runtime.draws import park_absent
from scenecc._runtime.motions.mover import Mover
from scenecc._runtime.physics.backend import Advanced, Backend

Starts = Mapping[str, jax.Array]
"""Where each entity with a motion began its episode, shaped (instances, 3)."""


class Stepper:
    def __init__(self, index: SceneIndex, backend: Backend, controller: Controller) -> None:
        self.index = index
        self.backend = backend
        self.controller = controller
        self.movers = [Mover(index, entity, motion) for entity, motion in index.program.motions]
        is_pushed = any(index.affects_physics(mover.entity) for mover in self.movers)
        self._interleaved = is_pushed or controller.is_closed_loop

    def starts(self, data: Data) -> dict[str, jax.Array]:
        return {mover.entity: data.mocap_pos[mover.mocap] for mover in self.movers}

    def step(self, data: Data, starts: Starts, steps: jax.Array) -> tuple[Data, jax.Array]:
        """Returns the data, and whether a contact buffer overflowed.

        Motions act before each substep, on poses one substep old except in the first, as they do in GUARD.
        """
        substeps = self.index.program.substeps
        substeps_before = steps.astype(data.time.dtype) * substeps
        run = self._in_turns if self._interleaved else self._physics_then_motions
        stepped, overflowed = run(data, starts, substeps_before)
        stepped = park_absent(self.index, stepped)
        return stepped.replace(time=data.time + substeps * self.index.model.opt.timestep), overflowed

    def _in_turns(self, data: Data, starts: Starts, substeps_before: jax.Array) -> tuple[Data, jax.Array]:
        def substep(carry: tuple[Data, jax.Array], number: jax.Array) -> tuple[tuple[Data, jax.Array], jax.Array]:
            data, seen_qpos = carry
            moved = self._move(data, seen_qpos[None], starts, substeps_before + number)
            if self.controller.is_closed_loop:
                moved = self.controller.feedback(moved)
            advanced = self._advance(moved, 1)
            return (advanced.data, moved.qpos), advanced.overflowed

        numbers = jnp.arange(self.index.program.substeps, dtype=data.time.dtype)
        (data, _), overflowed = jax.lax.scan(substep, (data, data.qpos), numbers)
        return data, overflowed.any()

    def _physics_then_motions(self, data: Data, starts: Starts, substeps_before: jax.Array) -> tuple[Data, jax.Array]:
        """The same result in one call of the backend, when physics cannot feel the motions."""
        substeps = self.index.program.substeps
        first = data.qpos[None]
        advanced = self._advance(data, substeps)
        seen_qpos = jnp.concatenate([first, first, advanced.qpos_trajectory])[:substeps]
        return self._move(advanced.data, seen_qpos, starts, substeps_before), advanced.overflowed

    def _advance(self, data: Data, substeps: int) -> Advanced:
        if not self.index.model.nv:
            return Advanced(data, jnp.zeros((substeps, 0)), jnp.array(False))
        return self.backend.advance(data, substeps)

    def _move(self, data: Data, seen_qpos: jax.Array, starts: Starts, substeps_before: jax.Array) -> Data:
        for mover in self.movers:
            data = mover.move(data, seen_qpos, starts[mover.entity], substeps_before)
        return data
