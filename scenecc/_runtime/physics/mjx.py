"""MJX's JAX implementation, which runs on every device."""

from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx

from scenecc._link.compiled import Compiled
from scenecc._link.pairs import collision_pairs
from scenecc._runtime.batching import chunked, on_cpu
from scenecc._runtime.data import Data
from scenecc._runtime.physics.backend import EVOLVING, Backend, Dynamics
from scenecc._runtime.physics.contacts import pair_forces

_FEW_DOFS, _SPARSE_CHUNK = 4, 1024


class MjxBackend(Backend):
    def __init__(self, compiled: Compiled) -> None:
        if compiled.program.beyond_mjx:
            raise ValueError(f'{"; ".join(compiled.program.beyond_mjx)}. Use physics="mujoco".')
        super().__init__(compiled)
        with jax.ensure_compile_time_eval():
            self._model = mjx.put_model(self.model, impl="jax")
            self._blank = mjx.make_data(self.model, impl="jax")
        self._chunk = _SPARSE_CHUNK if self._tiny else _safe_chunk(self.model.nv)
        self._chunked_forward = chunked(self._forward, self._chunk)  # kept, so that resets and steps trace it once

    def prepare(self, spec: mujoco.MjSpec) -> None:
        if self._tiny:  # MJX then factorises inline, which is twice as quick as a LAPACK call for each 3 x 3 matrix
            spec.option.jacobian = mujoco.mjtJacobian.mjJAC_SPARSE

    @property
    def _tiny(self) -> bool:
        """A few joints and no constraints, as for a point robot among hazards."""
        model = self.index.model
        constrained = model.neq or model.ntendon or model.jnt_limited.any() or model.dof_frictionloss.any()
        return on_cpu() and model.nv <= _FEW_DOFS and not (constrained or len(collision_pairs(model)))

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
        return self._chunked_forward(data)

    def _forward(self, data: Data) -> Dynamics:
        solved = mjx.forward(self._episode_model(data), self._blank.replace(**self.inputs(data)))
        return Dynamics(solved.qacc, *self._contacts(solved._impl))

    def _contacts(self, solved: Any) -> tuple[jax.Array, jax.Array]:
        if not len(self.touches.pairs):
            return jnp.zeros(0, bool), jnp.zeros((0, 3))
        contact, dim = solved.contact, np.asarray(solved.contact.dim)
        width = np.where((self.model.opt.cone == mujoco.mjtCone.mjCONE_PYRAMIDAL) & (dim > 1), 2 * (dim - 1), dim)
        offsets = np.arange(max(width.max(), 4))
        used = offsets < width[:, None]
        rows = solved.efc_force[(np.asarray(contact.efc_address)[:, None] + offsets) * used] * used
        active, friction = contact.dist < contact.includemargin, contact.friction * (dim > 1)[:, None]
        touching, force = pair_forces(self, contact.geom, active, rows, friction, contact.frame)
        return touching.any(axis=0), force.sum(axis=0)


def _safe_chunk(dofs: int) -> int:
    """How many worlds to step at once on the CPU.

    jaxlib splits a large batch of factorisations or triangular solves over XLA's thread pool and blocks until they are
    done, so two such calls at once can leave no thread to do the work. Under 200,000 operations, it runs them inline.
    """
    return max(1, min(256, 200_000 // max(dofs, 1) ** 3))
