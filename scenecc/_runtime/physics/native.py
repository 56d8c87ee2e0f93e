"""MuJoCo's C engine on a thread pool, called from inside `jit`. It keeps nothing between calls."""

import copy
import functools
import math
from collections.abc import Collection, Sequence

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco.batch import Batch

from scenecc._derivatives import refuse_derivative
from scenecc._ffi.xla import native_function
from scenecc._link.solver_use import reads_solver
from scenecc._runtime.data import Data, model_arrays_of
from scenecc._runtime.physics.backend import (
    EVOLVING,
    NO_DERIVATIVE,
    NO_WRENCHES,
    Actuation,
    Advanced,
    Backend,
    Dynamics,
    Unsolved,
)
from scenecc._runtime.physics.native_runner import Job, Runner, Worlds
from scenecc._runtime.physics.unsolved_model import SOLVER_FIELDS, acts_on_contacts, unsolved_model
from scenecc._runtime.programs.host_calls import calls_host

_BODY, _GEOM = mujoco.mjtObj.mjOBJ_BODY, mujoco.mjtObj.mjOBJ_GEOM
_NO_SENSORS = mujoco.mjtDisableBit.mjDSBL_SENSOR.value
_UNSOLVED = (*Actuation._fields, "sensordata")
_SOLVED = ("qacc", *_UNSOLVED)
_WEIGHING = ("cfrc_int", "subtree_com", "xpos", "xquat")
_FOUND_AND_FORCE = 0b11
_NET_FORCE = 3
_INERTIAL = ("body_mass", "body_inertia", "body_ipos", "body_iquat", "dof_armature", "jnt_pos", "jnt_axis")

_Shape = tuple[int, ...]


class NativeBackend(Backend):
    static_pairs = False
    finds_contacts_unsolved = True

    def prepare(self, spec: mujoco.MjSpec) -> None:
        self.refuse_hidden_state()
        if not self.lean:  # a simple body's inertia matrix is a constant of the model
            for each in spec.bodies:
                each.simple = False
        if self.weighed_bodies:  # MuJoCo computes the forces between bodies only if some sensor needs them
            spec.add_sensor(type=mujoco.mjtSensor.mjSENS_FRAMELINACC, objtype=_BODY, objname="world")
        parts = [(_BODY, name) for name in self.index.body_ids] + [(_GEOM, name) for name in self.index.geom_ids]
        for first, second in self.contact_pairs.parts:  # each gives the count of contacts, and the force on the second
            sensor = spec.add_sensor(type=mujoco.mjtSensor.mjSENS_CONTACT, intprm=[_FOUND_AND_FORCE, _NET_FORCE, 1])
            sensor.objtype, sensor.objname = parts[first]
            sensor.reftype, sensor.refname = parts[second]

    def prepare_compiled(self) -> None:
        self.refuse_hidden_state()
        if len(self.contact_pairs.parts) or self.weighed_bodies:
            read = "contacts" if len(self.contact_pairs.parts) else "`force_torque`"
            raise ValueError(
                f'physics="mujoco" reads {read} through sensors that it adds, and a compiled model takes none; '
                'give `model` the MJCF file or the MjSpec, or use physics="mjx"'
            )

    @functools.cached_property
    def model(self) -> mujoco.MjModel:
        model = super().model
        if not self.lean:  # these shortcuts rest on the poses that were compiled
            model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE.value
            for flags in (model.body_sameframe, model.geom_sameframe, model.site_sameframe):
                flags[:] = 0
        return model

    def overrides(self, data: Data) -> dict[str, jax.Array]:
        if self.model.dof_simplenum.any() and (given := model_arrays_of(data, _INERTIAL)):
            raise ValueError(
                f'physics="mujoco" cannot follow {", ".join(f"model.{name}" for name in given)} in a compiled model '
                'that has simple bodies; give `model` the MJCF file or the MjSpec, or use physics="mjx"'
            )
        return super().overrides(data)

    @calls_host("backend")
    def integrate(self, data: Data, substeps: int) -> Advanced:
        shapes = [getattr(data, name).shape for name in EVOLVING]

        def step(batch: Batch, worlds: Worlds) -> None:
            batch.step(worlds, substeps)

        def rollout(batch: Batch, worlds: Worlds) -> np.ndarray:
            recorded = batch.rollout(substeps, record=("qpos",), ids=worlds)["qpos"]
            if worlds is None:
                return recorded
            trajectory = np.zeros((batch.nsim, substeps, self.model.nq))
            trajectory[worlds] = recorded
            return trajectory

        name = f"advance{substeps}"
        model = functools.partial(_without_sensors, self.model)
        if any(motion.targets for _, motion in self.index.program.motions):
            shapes.append((substeps, self.model.nq))
            *evolved, trajectory, overflowed = self._call(name, Job(model, EVOLVING, rollout), shapes, data)
        else:  # nothing reads the trajectory, so it is not recorded
            *evolved, overflowed = self._call(name, Job(model, EVOLVING, step), shapes, data)
            trajectory = jnp.tile(evolved[EVOLVING.index("qpos")], (substeps, 1))
        return Advanced(data.replace(**dict(zip(EVOLVING, evolved, strict=True))), trajectory, overflowed)

    @functools.cached_property
    def solves_anyway(self) -> bool:
        return reads_solver(self.index.program) or acts_on_contacts(self.index.model)

    @calls_host("backend")
    def dynamics(self, data: Data) -> Dynamics:
        shapes: list[_Shape] = [(self.model.nv,), *self._unsolved_shapes]

        def weigh(batch: Batch, worlds: Worlds) -> np.ndarray:
            batch.forward(worlds)
            # Here in float64, since XLA's rounding would differ between a step and its replay.
            return np.asarray(self.wrenches(*map(batch.bind, _WEIGHING)))

        job = Job(lambda: self.model, _SOLVED, Batch.forward)
        if self.weighed_bodies:
            shapes.append((len(self.weighed_bodies), 2, 3))
            job = Job(lambda: self.model, _SOLVED, weigh, also_bound=_WEIGHING)
        qacc, of_joints, of_actuators, sensordata, *weighed, _ = self._call("dynamics", job, shapes, data)
        wrenches = weighed[0] if weighed else NO_WRENCHES
        actuation = Actuation(of_joints, of_actuators)
        return Dynamics(qacc, *self._contacts(sensordata), self.read_sensors(sensordata), wrenches, actuation)

    @calls_host("backend")
    def unsolved(self, data: Data) -> Unsolved:
        asked = np.isin(self.geom_parts, self.contact_pairs.parts)
        job = Job(functools.partial(unsolved_model, self.model, asked=asked), _UNSOLVED, Batch.forward)
        *forces, sensordata, _ = self._call("unsolved", job, self._unsolved_shapes, data, SOLVER_FIELDS)
        touching, _ = self._contacts(sensordata)
        return Unsolved(Actuation(*forces), touching)

    @property
    def _unsolved_shapes(self) -> list[_Shape]:
        return [(self.model.nv,), (self.model.nout,), (self.model.nsensordata,)]

    def _contacts(self, sensordata: jax.Array) -> tuple[jax.Array, jax.Array]:
        """`Dynamics.touching` and `Dynamics.force`, from the sensors that `prepare` added."""
        pairs = len(self.contact_pairs.parts)
        rows = sensordata[len(sensordata) - 4 * pairs :].reshape(pairs, 4)
        return rows[:, 0] > 0, rows[:, 1:]

    def _call(
        self, name: str, job: Job, shapes: Sequence[_Shape], data: Data, unread: Collection[str] = ()
    ) -> list[jax.Array]:
        """Returns an array of each shape, and then whether a buffer overflowed.

        `unread` names fields of the model that the results do not depend on.
        """
        state = self.inputs(data)
        overrides = {field: values for field, values in self.overrides(data).items() if field not in unread}
        fill = Runner(job, {field: jnp.shape(values) for field, values in state.items()}, tuple(overrides))
        ends = np.cumsum([math.prod(shape) for shape in shapes])
        output = jax.ShapeDtypeStruct((int(ends[-1]) + 1,), data.qpos.dtype)
        reported = self.contact_pairs.parts.tolist(), self.index.read_mjcf_sensors, *self.weighed_bodies
        key = repr((self.compiled.fingerprint, self.lean, name, reported, *state, *overrides))
        call = refuse_derivative(native_function(key, fill, [output]), NO_DERIVATIVE.format("mujoco"))
        (joined,) = call(jnp.concatenate([jnp.ravel(values) for values in state.values()]), *overrides.values())
        *results, overflowed = jnp.split(joined, ends)
        return [*(result.reshape(shape) for result, shape in zip(results, shapes, strict=True)), overflowed[0] > 0]


def _without_sensors(model: mujoco.MjModel) -> mujoco.MjModel:
    """The model itself if it has none, since a copy holds every mesh."""
    if not model.nsensor:
        return model
    changed = copy.copy(model)
    changed.opt.disableflags |= _NO_SENSORS
    return changed
