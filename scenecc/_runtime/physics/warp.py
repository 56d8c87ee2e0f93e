"""MJX's Warp implementation, made for NVIDIA GPUs. It also runs on the CPU, on one thread."""

import functools
import math
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from jax.custom_batching import custom_vmap

from scenecc import _rotations as rot
from scenecc._derivatives import refuse_derivative
from scenecc._devices import UPDATE_DRIVER, default_device, default_platform, warp_sees_cuda
from scenecc._extras import require
from scenecc._forks import refuse_if_forked
from scenecc._link.compiled import Compiled
from scenecc._link.elements import element_ids
from scenecc._link.index import Frame
from scenecc._link.pairs import collision_pairs
from scenecc._runtime.batching import broadcast_unbatched
from scenecc._runtime.data import Data
from scenecc._runtime.kinematics import Kinematics
from scenecc._runtime.physics.backend import (
    EVOLVING,
    NO_DERIVATIVE,
    NO_WRENCHES,
    Actuation,
    Advanced,
    Backend,
    Dynamics,
    Unsolved,
    with_fields,
)
from scenecc._runtime.physics.contact_forces import Contacts, pair_forces
from scenecc._runtime.physics.divergence import diverged_if

T = TypeVar("T")
_CONTACTS_A_PAIR = 8  # the most that two boxes make
_CONTACTS_A_DOF = 4
_SPARE_CONTACTS = 16
_CONTACT_FIELDS = ("geom", "worldid", "efc_address", "dim", "friction", "frame")
_HARMLESS = ("ITERATIONS", "LS_ITERATIONS", "BADQACC")  # flagged with the overflows, but no buffer is short


def buffer_sizes(model: mujoco.MjModel) -> tuple[int, int]:
    """Contacts and constraint rows for one world: all that the pairs can make, up to a few for each freedom."""
    pairs = collision_pairs(model)
    contacts = max(1, min(_CONTACTS_A_PAIR * len(pairs), _CONTACTS_A_DOF * model.nv + _SPARE_CONTACTS))
    dim = int(max([1, *model.geom_condim[pairs].ravel(), *model.pair_dim]))
    rows = dim if model.opt.cone == mujoco.mjtCone.mjCONE_ELLIPTIC else max(1, 2 * (dim - 1))
    others = 6 * model.neq + np.count_nonzero(model.dof_frictionloss) + model.jnt_limited.sum() + 2 * model.ntendon
    return contacts, int(contacts * rows + others)


def _refuse_late_sensor_types(model: mujoco.MjModel) -> None:
    """MJX 4.2 hands Warp a bit for each type of sensor, in an int32."""
    for name, sensor in element_ids(model, "sensor").items():
        if model.sensor_type[sensor] >= 31:
            kind = mujoco.mjtSensor(model.sensor_type[sensor]).name.removeprefix("mjSENS_").lower()
            raise ValueError(f'MJX cannot pass the {kind} sensor `{name}` to MuJoCo Warp. Use physics="mujoco".')


def _refuse_unusable_device() -> None:
    platform = default_platform()
    if platform not in ("cpu", "cuda"):
        raise ValueError(f'physics="warp" does not run on {platform}; use physics="mjx"')
    if platform == "cuda" and not warp_sees_cuda():
        raise ValueError(f'NVIDIA Warp cannot use this GPU; {UPDATE_DRIVER}, or use physics="mjx"')


def _graph_mode() -> Any:
    """Staging copies the arrays to and from buffers of Warp's own, so that a CUDA graph is captured only once.

    MJX's default captures it again whenever XLA's buffers move. The CPU has no graphs, and refuses both.
    """
    from mujoco.mjx.warp.types import GraphMode

    return GraphMode.WARP_STAGED if default_platform() == "cuda" else GraphMode.JAX


class WarpBackend(Backend):
    @property
    def solves_anyway(self) -> bool:
        return True

    def __init__(self, compiled: Compiled, *, lean: bool = True) -> None:
        require("warp", extra="cuda")
        refuse_if_forked()
        from mujoco import mjx
        from mujoco.mjx.third_party.mujoco_warp import OverflowType

        super().__init__(compiled, lean=lean)
        if jax.config.jax_enable_x64:  # type: ignore[attr-defined]
            raise ValueError('physics="warp" computes in float32; turn jax_enable_x64 off, or use another backend')
        _refuse_unusable_device()
        _refuse_late_sensor_types(self.model)
        self._mjx = mjx
        self._overflow_bits = int(OverflowType.ALL) & ~sum(int(OverflowType[name]) for name in _HARMLESS)
        self._bad_qacc_bit = int(OverflowType.BADQACC)
        try:
            with jax.ensure_compile_time_eval():
                model = mjx.put_model(self.model, default_device(), impl="warp")
        except NotImplementedError as error:
            raise ValueError(f'MuJoCo Warp cannot run this scene: {error} Use physics="mujoco".') from None
        self._model = model.tree_replace({"opt._impl.warn_overflow": 0})

    def prepare(self, spec: mujoco.MjSpec) -> None:
        self.refuse_hidden_state()

    def _batched(self, function: str, work: Callable[[Any, Any], Any], data: Data, finish: Callable[[Any], T]) -> T:
        """Runs `work(call, data)` for each world, and `finish` on the batch of results. `call` is MJX's `function`.

        All worlds share Warp's contact buffer, so the batch must be seen whole.
        """
        from scenecc._runtime.physics.libraries import warp_meshes  # imports Warp

        def run(batch: Data) -> T:
            contacts, rows = buffer_sizes(self.model)
            with jax.ensure_compile_time_eval():
                blank = self._mjx.make_data(
                    self.model, default_device(), impl="warp", naconmax=contacts * len(batch.qpos), njmax=rows
                )

            def one(data: Data) -> Any:
                fields = self.overrides(data)
                start = blank.replace(**self.inputs(data)).tree_replace(self._static_geoms(data, fields, blank))
                model = with_fields(self._model, fields).tree_replace({"opt._impl.graph_mode": _graph_mode()})
                if function == "forward" and self.weighed_bodies:
                    model = model.tree_replace({"opt._impl.run_rne_postconstraint": True})
                if "geom_dataid" not in fields:
                    return work(functools.partial(getattr(self._mjx, function), model), start)
                model = warp_meshes.with_mesh_ids(model, fields["geom_dataid"])
                return work(functools.partial(warp_meshes.with_meshes_per_world(function), model), start)

            return finish(jax.vmap(one)(batch))

        flat = custom_vmap(run)

        @flat.def_vmap
        def merge_axes(size: int, batched: Any, batch: Data) -> tuple[T, Any]:
            batch = broadcast_unbatched(size, batched[0], batch)
            lead = batch.qpos.shape[:2]
            result = flat(jax.tree.map(lambda x: x.reshape(math.prod(lead), *x.shape[2:]), batch))
            return jax.tree.map(lambda x: x.reshape(*lead, *x.shape[1:]), result), jax.tree.map(lambda _: True, result)

        guarded = refuse_derivative(flat, NO_DERIVATIVE.format("warp"))
        return jax.tree.map(lambda x: x[0], guarded(jax.tree.map(lambda x: x[None], data)))

    def _static_geoms(self, data: Data, arrays: dict[str, jax.Array], blank: Any) -> dict[str, jax.Array]:
        """Warp poses the geoms that never move only when data is made, so here they follow this world's `arrays`."""
        model = self.model
        (static,) = np.nonzero(model.body_dofnum[model.body_weldid[model.geom_bodyid]] == 0)
        if arrays.keys().isdisjoint(("body_pos", "body_quat", "geom_pos", "geom_quat")) or not len(static):
            return {}
        bodies, body_of_geom = np.unique(self.scene_bodies[model.geom_bodyid[static]], return_inverse=True)
        world_from_body = Kinematics(self.index.model, data).poses([Frame(body) for body in bodies]).pick(body_of_geom)
        in_body = (arrays.get(name, getattr(model, name))[static] for name in ("geom_pos", "geom_quat"))
        pos, quat = world_from_body @ rot.Pose(*in_body)
        return {
            "geom_xpos": blank.geom_xpos.at[static].set(pos),
            "_impl.geom_xquat": blank._impl.geom_xquat.at[static].set(quat),
        }

    def integrate(self, data: Data, substeps: int) -> Advanced:
        def work(step: Any, start: Any) -> tuple[dict[str, jax.Array], jax.Array, jax.Array]:
            def substep(state: Any, _: None) -> tuple[Any, tuple[jax.Array, jax.Array]]:
                state = step(state)
                return state, (state.qpos, state._impl.overflow)

            end, (trajectory, flags) = jax.lax.scan(substep, start, length=substeps)
            return {name: getattr(end, name) for name in EVOLVING}, trajectory, flags

        state, trajectory, flags = self._batched("step", work, data, tuple)
        stepped = diverged_if(jnp.any(flags & self._bad_qacc_bit), data.replace(**state))
        return Advanced(stepped, trajectory, jnp.any(flags & self._overflow_bits))

    def unsolved(self, data: Data) -> Unsolved:
        """MJX offers Warp's forward dynamics only as a whole."""
        dynamics = self.dynamics(data)
        assert dynamics.actuation is not None
        return Unsolved(dynamics.actuation)

    def dynamics(self, data: Data) -> Dynamics:
        def work(forward: Any, start: Any) -> tuple[Any, ...]:
            solved = forward(start)
            shared = {name: getattr(solved._impl, f"contact__{name}") for name in _CONTACT_FIELDS}
            wrenches = NO_WRENCHES
            if self.weighed_bodies:
                wrenches = self.wrenches(solved._impl.cfrc_int, solved.subtree_com, solved.xpos, solved.xquat)
            contacts = solved._impl.efc__force, shared | {"count": solved._impl.nacon}
            return solved.qacc, contacts, self.read_sensors(solved.sensordata), wrenches, Actuation.of(solved)

        def finish(results: tuple[Any, ...]) -> Dynamics:
            qacc, contacts, *others = results
            return Dynamics(qacc, *self._gather_contacts(*contacts), *others)

        return self._batched("forward", work, data, finish)

    def _gather_contacts(self, forces: jax.Array, copies: dict[str, jax.Array]) -> tuple[jax.Array, jax.Array]:
        """MuJoCo's contact sensors would do this, but MJX 4.2 overflows an int32 when it passes them to Warp."""
        worlds = len(forces)
        if not len(self.contact_pairs.parts):
            return jnp.zeros((worlds, 0), bool), jnp.zeros((worlds, 0, 3))
        contact = {name: each[0] for name, each in copies.items()}
        address = contact["efc_address"]
        world = contact["worldid"]
        contacts = Contacts(
            geoms=contact["geom"],
            active=(jnp.arange(len(world)) < contact["count"].ravel()[0]) & (address[:, 0] >= 0),
            constraint_forces=jnp.pad(jnp.where(address >= 0, forces[world[:, None], address], 0), ((0, 0), (0, 3))),
            friction=contact["friction"] * (contact["dim"] > 1)[:, None],
            frame=contact["frame"],
        )
        touching, force = pair_forces(self, contacts)
        touching = jax.ops.segment_sum(touching.astype(jnp.int32), world, worlds) > 0
        return touching, jax.ops.segment_sum(force, world, worlds)
