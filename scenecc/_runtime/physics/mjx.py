"""MJX's JAX implementation, which runs on every device."""

from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

from scenecc import _xla_flags
from scenecc._link.compiled import Compiled
from scenecc._runtime.batching import chunked
from scenecc._runtime.data import Data
from scenecc._runtime.physics.backend import EVOLVING, Backend, Dynamics


class MjxBackend(Backend):
    def __init__(self, compiled: Compiled) -> None:
        if compiled.program.beyond_mjx:
            raise ValueError(f'{"; ".join(compiled.program.beyond_mjx)}. Use physics="mujoco".')
        _xla_flags.warn_if_too_late()
        super().__init__(compiled)
        with jax.ensure_compile_time_eval():
            self._model = mjx.put_model(self.model, impl="jax")
            self._blank = mjx.make_data(self.model, impl="jax")
        self._chunk = _safe_chunk(self.model.nv)

    def _episode_model(self, data: Data) -> Any:
        fields = self.overrides(data)
        if np.isin(self.model.body_parentid, self.mocap_bodies).any():
            # MJX poses a mocap body only after its children, which would stay where the model has them.
            state = self.inputs(data)
            fields["body_pos"] = self._model.body_pos.at[self.mocap_bodies].set(state["mocap_pos"])
            fields["body_quat"] = self._model.body_quat.at[self.mocap_bodies].set(state["mocap_quat"])
        return self._model.replace(**{name: value for name, value in fields.items() if hasattr(self._model, name)})

    def advance(self, data: Data, substeps: int) -> tuple[Data, jax.Array, jax.Array]:
        def run(data: Data) -> tuple[Data, jax.Array]:
            model = self._episode_model(data)

            def substep(state: dict[str, jax.Array], _: None) -> tuple[dict[str, jax.Array], jax.Array]:
                # Carrying the state alone, and not all of mjx.Data, lets XLA drop what nothing reads.
                stepped = mjx.step(model, self._blank.replace(**self.inputs(data) | state))
                return {name: getattr(stepped, name) for name in EVOLVING}, stepped.qpos

            state, trail = jax.lax.scan(substep, {name: getattr(data, name) for name in EVOLVING}, length=substeps)
            return data.replace(**state), trail

        return *chunked(run, self._chunk)(data), jnp.array(False)

    def dynamics(self, data: Data) -> Dynamics:
        def run(data: Data) -> Dynamics:
            solved = mjx.forward(self._episode_model(data), self._blank.replace(**self.inputs(data)))
            return Dynamics(solved.qacc, *self._contacts(solved._impl))

        return chunked(run, self._chunk)(data)

    def _contacts(self, solved: Any) -> tuple[jax.Array, jax.Array]:
        pairs, contact = self.touches.pairs, solved.contact
        if not len(pairs):
            return jnp.zeros(0, bool), jnp.zeros((0, 3))
        body_of = np.array([self.rig.body_ids[self.model.body(body).name] for body in self.model.geom_bodyid])
        first, second = jnp.asarray(body_of)[contact.geom].T
        forwards = (first[None] == pairs[:, :1]) & (second[None] == pairs[:, 1:])
        backwards = (first[None] == pairs[:, 1:]) & (second[None] == pairs[:, :1])
        active = contact.dist < contact.includemargin
        force = (self._local_forces(solved)[:, :, None] * contact.frame).sum(axis=1) * active[:, None]
        signs = forwards.astype(force.dtype) - backwards
        return ((forwards | backwards) & active[None]).any(axis=1), (signs[:, :, None] * force[None]).sum(axis=1)

    def _local_forces(self, solved: Any) -> jax.Array:
        """Each contact's normal force and two frictions."""
        contact = solved.contact
        pyramidal = self.model.opt.cone == mujoco.mjtCone.mjCONE_PYRAMIDAL
        dim = np.asarray(contact.dim)
        width = np.where(pyramidal & (dim > 1), 2 * (dim - 1), dim)
        offsets = np.arange(max(width.max(), 4))
        used = offsets < width[:, None]
        rows = solved.efc_force[(np.asarray(contact.efc_address)[:, None] + offsets) * used] * used
        if not pyramidal:
            return rows[:, :3]
        friction = (rows[:, 0:4:2] - rows[:, 1:4:2]) * contact.friction[:, :2] * (dim > 1)[:, None]
        return jnp.concatenate([rows.sum(axis=1, keepdims=True), friction], axis=1)


def _safe_chunk(dofs: int) -> int:
    """How many worlds to step at once on the CPU.

    jaxlib splits a large batch of factorisations or triangular solves over XLA's thread pool and blocks until they are
    done, so two such calls at once can leave no thread to do the work. Under 200,000 operations, it runs them inline.
    """
    return max(1, min(256, 200_000 // max(dofs, 1) ** 3))
