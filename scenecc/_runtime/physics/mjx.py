"""MJX's JAX implementation, which runs on every device."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc._derivatives import refuse_reverse_mode
from scenecc._devices import default_device
from scenecc._link.compiled import Compiled
from scenecc._link.force_sensors import beyond_mjx
from scenecc._link.mjx_batch import cpu_chunk_size, is_tiny
from scenecc._link.pairs import contacts_disabled
from scenecc._link.rooms import mjx_limits
from scenecc._runtime.batching import chunked, isolated, on_cpu
from scenecc._runtime.data import Data
from scenecc._runtime.physics.backend import (
    EVOLVING,
    NO_WRENCHES,
    Actuation,
    Advanced,
    Backend,
    Dynamics,
    Unsolved,
    with_fields,
)
from scenecc._runtime.physics.contact_forces import Contacts, pair_forces
from scenecc._runtime.physics.libraries.mjx_meshes import SlotMeshes
from scenecc._runtime.physics.mjx_precision import full_precision
from scenecc._runtime.physics.terrain_window import TerrainWindow

T = TypeVar("T")
_SOLVER_LOOPS = (
    "this scene has contacts, limits or other constraints, and jax.grad cannot pass through the loop of MJX's solver; "
    "set `iterations: 1` under `physics`, or use jax.jvp or jax.jacfwd"
)


def _mjx() -> Any:
    """It takes seconds to import, and a program from the cache does not need it."""
    from mujoco import mjx

    return mjx


class MjxBackend(Backend):
    static_meshes = True

    def __init__(self, compiled: Compiled, *, lean: bool = True) -> None:
        if lacking := beyond_mjx(compiled.index):
            raise ValueError(f'{"; ".join(lacking)}. Use physics="mujoco".')
        super().__init__(compiled, lean=lean)
        option = self.index.model.opt
        has_fluid = option.density > 0 or option.viscosity > 0 or option.wind.any()
        self._explicit_drag = has_fluid and option.integrator == mujoco.mjtIntegrator.mjINT_IMPLICITFAST
        self._chunk = cpu_chunk_size(self.index.model)

    @cached_property
    def _on_device(self) -> tuple[Any, Any]:
        """MJX's model, and blank data for it. Made on first use, since starting JAX keeps a process from forking."""
        accepted = copy.copy(self.model)
        if self._explicit_drag:
            accepted.opt.integrator = mujoco.mjtIntegrator.mjINT_EULER  # only `put_model` reads it
        if contacts_disabled(accepted):  # MJX would still ask for a collider for each pair
            accepted.geom_contype[:] = 0
            accepted.geom_conaffinity[:] = 0
        for window in self._terrain_windows:
            accepted.geom_contype[window.idle] = 0
            accepted.geom_conaffinity[window.idle] = 0
        mjx, device = _mjx(), default_device()
        with jax.ensure_compile_time_eval():
            return mjx.put_model(accepted, device, impl="jax"), mjx.make_data(accepted, device, impl="jax")

    @cached_property
    def _terrain_windows(self) -> list[TerrainWindow]:
        single_geoms = self.contact_pairs.single_geoms
        return [TerrainWindow(self.model, terrain.entity, single_geoms) for terrain in self.index.program.terrains]

    def _with_near_terrain(self, model: Any, start: Any) -> tuple[Any, jax.Array]:
        """The model for this state, and whether it lacks a box that may be touched."""
        overflowed = jnp.array(False)
        for window in self._terrain_windows:
            model, lacks_box = window.around(model, start)
            overflowed |= lacks_box
        return model, overflowed

    @cached_property
    def _slot_meshes(self) -> SlotMeshes:
        return SlotMeshes(self.index, self.model, self.library_fields)

    @property
    def _model(self) -> Any:
        return self._on_device[0]

    @property
    def _blank(self) -> Any:
        return self._on_device[1]

    @cached_property
    def _chunked_forward(self) -> Callable[[Data], Dynamics]:
        """Kept, so that resets and steps trace it once."""
        reads_forces = len(self.contact_pairs.parts) or self.weighed_bodies
        return chunked(isolated(self._forward) if reads_forces else self._forward, self._chunk)

    def prepare(self, spec: mujoco.MjSpec) -> None:
        if contacts_disabled(self.index.model):
            for pair in list(spec.pairs):
                spec.delete(pair)
        if self.index.program.rooms or self.index.program.terrains:
            self._limit_contacts(spec)
        if on_cpu() and is_tiny(self.index.model):
            # MJX then factorizes inline, which is twice as quick as a LAPACK call for each 3 x 3 matrix.
            spec.option.jacobian = mujoco.mjtJacobian.mjJAC_SPARSE

    def _limit_contacts(self, spec: mujoco.MjSpec) -> None:
        """Otherwise each box of a room or a terrain would be tested, and have rows in the solver, in every substep."""
        written = {numeric.name: int(numeric.data[0]) for numeric in spec.numerics if len(numeric.data)}
        for numeric in list(spec.numerics):  # MJX finds them only if none before them holds several numbers
            spec.delete(numeric)
        for name, limit in mjx_limits(self.index)._asdict().items():
            spec.add_numeric(name=name, size=1, data=[max(limit, written.get(name, 0))])

    def _episode_model(self, data: Data) -> Any:
        fields = self.overrides(data)
        model = self._slot_meshes.apply(with_fields(self._model, fields), fields)
        if np.isin(self.model.body_parentid, self.mocap_bodies).any():
            # MJX poses a mocap body only after its children, which would stay where the model has them.
            state = self.inputs(data)
            model = model.replace(
                body_pos=model.body_pos.at[self.mocap_bodies].set(state["mocap_pos"]),
                body_quat=model.body_quat.at[self.mocap_bodies].set(state["mocap_quat"]),
            )
        return model

    def integrate(self, data: Data, substeps: int) -> Advanced:
        @full_precision
        def run(data: Data) -> tuple[dict[str, jax.Array], Any]:
            model = self._episode_model(data)

            def substep(state: dict[str, jax.Array], _: None) -> tuple[dict[str, jax.Array], Any]:
                # Carrying the state alone, and not all of mjx.Data, lets XLA drop what nothing reads.
                before = self._blank.replace(**self.inputs(data) | state)
                near, overflowed = self._with_near_terrain(model, before)
                stepped = self._step(near, before)
                return {name: getattr(stepped, name) for name in EVOLVING}, (stepped.qpos, overflowed)

            start = {name: getattr(data, name) for name in EVOLVING}
            return jax.lax.scan(substep, start, length=substeps)

        end, (trajectory, overflowed) = self._solved(chunked(run, self._chunk)(data))
        return Advanced(data.replace(**end), trajectory, overflowed.any())

    def _step(self, model: Any, start: Any) -> Any:
        mjx = _mjx()
        if not self._explicit_drag:
            return mjx.step(model, start)
        # MJX lacks only the drag's derivative, so the forces include the drag and the implicit solve leaves it out.
        return mjx.implicit(model.tree_replace({"opt._impl.has_fluid_params": False}), mjx.forward(model, start))

    def dynamics(self, data: Data) -> Dynamics:
        return self._solved(self._chunked_forward(data))

    def _solved(self, results: T) -> T:
        """Puts a remedy in place of JAX's complaint about the solver's loop."""
        if self._blank._impl.efc_J.size and self.model.opt.iterations != 1:
            return refuse_reverse_mode(results, _SOLVER_LOOPS)
        return results

    @full_precision
    def _forward(self, data: Data) -> Dynamics:
        start = self._blank.replace(**self.inputs(data))
        model, _ = self._with_near_terrain(self._episode_model(data), start)
        solved = _mjx().forward(model, start)
        wrenches = NO_WRENCHES
        if self.weighed_bodies:
            cfrc_int = _mjx().rne_postconstraint(model, solved)._impl.cfrc_int
            wrenches = self.wrenches(cfrc_int, solved.subtree_com, solved.xpos, solved.xquat)
        return Dynamics(solved.qacc, *self._contacts(solved._impl), self.read_sensors(solved.sensordata), wrenches)

    def unsolved(self, data: Data) -> Unsolved:
        return Unsolved(self._jitted_actuation(data))

    @cached_property
    def _jitted_actuation(self) -> Callable[[Data], Actuation]:
        """Kept, so that resets and steps trace it once. XLA drops the collisions, which nothing reads."""
        mjx = _mjx()

        @full_precision
        def run(data: Data) -> Actuation:
            model = self._episode_model(data)
            computed = self._blank.replace(**self.inputs(data))
            for stage in (mjx.fwd_position, mjx.fwd_velocity, mjx.fwd_actuation):
                computed = stage(model, computed)
            return Actuation.of(computed)

        return jax.jit(isolated(run))

    def _contacts(self, solved: Any) -> tuple[jax.Array, jax.Array]:
        if not len(self.contact_pairs.parts):
            return jnp.zeros(0, bool), jnp.zeros((0, 3))
        contact = solved.contact
        dim = np.asarray(contact.dim)
        pyramidal = self.model.opt.cone == mujoco.mjtCone.mjCONE_PYRAMIDAL
        row_counts = np.where(pyramidal & (dim > 1), 2 * (dim - 1), dim)
        offsets = np.arange(max(row_counts.max(), 4))
        used = offsets < row_counts[:, None]
        rows = (np.asarray(contact.efc_address)[:, None] + offsets) * used
        contacts = Contacts(
            geoms=contact.geom,
            active=contact.dist < contact.includemargin,
            constraint_forces=solved.efc_force[rows] * used,
            friction=contact.friction * (dim > 1)[:, None],
            frame=contact.frame,
        )
        touching, force = pair_forces(self, contacts)
        return touching.any(axis=0), force.sum(axis=0)
