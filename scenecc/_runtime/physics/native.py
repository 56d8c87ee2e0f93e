"""MuJoCo's C engine on a thread pool, called from inside `jit`. It keeps nothing between calls."""

import copy
import functools
import threading
from collections.abc import Callable, Collection, Sequence

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError

from scenecc._derivatives import refuse_derivative
from scenecc._ffi.threads import thread_count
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
from scenecc._runtime.physics.unsolved_model import SOLVER_FIELDS, acts_on_contacts, unsolved_model

_W = mujoco.mjtWarning
_DIVERGED = [int(_W.mjWARN_BADQPOS), int(_W.mjWARN_BADQVEL), int(_W.mjWARN_BADQACC), int(_W.mjWARN_BADCTRL)]
_OVERFLOWED = [int(_W.mjWARN_CONTACTFULL), int(_W.mjWARN_CNSTRFULL)]
_BODY, _GEOM = mujoco.mjtObj.mjOBJ_BODY, mujoco.mjtObj.mjOBJ_GEOM
_NO_SENSORS = mujoco.mjtDisableBit.mjDSBL_SENSOR.value
_UNSOLVED = (*Actuation._fields, "sensordata")
_SOLVED = ("qacc", *_UNSOLVED)
_WEIGHING = ("cfrc_int", "subtree_com", "xpos", "xquat")
_FOUND_AND_FORCE = 0b11
_NET_FORCE = 3
_INERTIAL = ("body_mass", "body_inertia", "body_ipos", "body_iquat", "dof_armature", "jnt_pos", "jnt_axis")
_WORLDS_A_THREAD = 4  # below this, waking a thread costs more than it saves

_Shape = tuple[int, ...]
_Work = Callable[[Batch, np.ndarray], Sequence[np.ndarray]]
_Adapt = Callable[[mujoco.MjModel], mujoco.MjModel]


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

    def integrate(self, data: Data, substeps: int) -> Advanced:
        shapes = [getattr(data, name).shape for name in EVOLVING]

        def step(batch: Batch, worlds: np.ndarray) -> list[np.ndarray]:
            batch.step(worlds, substeps)
            return [batch.bind(name) for name in EVOLVING]

        def rollout(batch: Batch, worlds: np.ndarray) -> list[np.ndarray]:
            trajectory = np.zeros((batch.nsim, substeps, self.model.nq))
            trajectory[worlds] = batch.rollout(substeps, record=("qpos",), ids=worlds)["qpos"]
            return [*(batch.bind(name) for name in EVOLVING), trajectory]

        name = f"advance{substeps}"
        if any(motion.targets for _, motion in self.index.program.motions):
            shapes.append((substeps, self.model.nq))
            *evolved, trajectory, overflowed = self._call(name, rollout, shapes, data, _without_sensors)
        else:  # nothing reads the trajectory, so it is not recorded
            *evolved, overflowed = self._call(name, step, shapes, data, _without_sensors)
            trajectory = jnp.tile(evolved[EVOLVING.index("qpos")], (substeps, 1))
        return Advanced(data.replace(**dict(zip(EVOLVING, evolved, strict=True))), trajectory, overflowed)

    @functools.cached_property
    def solves_anyway(self) -> bool:
        return reads_solver(self.index.program) or acts_on_contacts(self.index.model)

    def dynamics(self, data: Data) -> Dynamics:
        shapes: list[_Shape] = [(self.model.nv,), *self._unsolved_shapes]
        if self.weighed_bodies:
            shapes.append((len(self.weighed_bodies), 2, 3))

        def work(batch: Batch, worlds: np.ndarray) -> list[np.ndarray]:
            if not self.weighed_bodies:
                return _forward(batch, worlds, _SOLVED)
            results = _forward(batch, worlds, _SOLVED + _WEIGHING)
            # Here in float64, since XLA's rounding would differ between a step and its replay.
            return [*results[: len(_SOLVED)], self.wrenches(*results[len(_SOLVED) :])]

        qacc, of_joints, of_actuators, sensordata, *weighed, _ = self._call("dynamics", work, shapes, data, _unchanged)
        wrenches = weighed[0] if weighed else NO_WRENCHES
        actuation = Actuation(of_joints, of_actuators)
        return Dynamics(qacc, *self._contacts(sensordata), self.read_sensors(sensordata), wrenches, actuation)

    def unsolved(self, data: Data) -> Unsolved:
        work = functools.partial(_forward, fields=_UNSOLVED)
        adapt = functools.partial(unsolved_model, asked=np.isin(self.geom_parts, self.contact_pairs.parts))
        *forces, sensordata, _ = self._call("unsolved", work, self._unsolved_shapes, data, adapt, SOLVER_FIELDS)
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
        self, name: str, work: _Work, shapes: Sequence[_Shape], data: Data, adapt: _Adapt, unread: Collection[str] = ()
    ) -> list[jax.Array]:
        """Returns an array of each shape, and then whether a buffer overflowed.

        `adapt` gives the model that `work` runs on, and `unread` names fields of it that the results do not depend on.
        """
        state = self.inputs(data)
        overrides = {field: values for field, values in self.overrides(data).items() if field not in unread}
        fill = _Runner(self.model, adapt, tuple(state), tuple(overrides), work)
        outputs = [jax.ShapeDtypeStruct(shape, data.qpos.dtype) for shape in shapes] + [jax.ShapeDtypeStruct((), bool)]
        reported = self.contact_pairs.parts.tolist(), self.index.read_mjcf_sensors, *self.weighed_bodies
        key = repr((self.compiled.fingerprint, self.lean, name, reported, *state, *overrides))
        call = refuse_derivative(native_function(key, fill, outputs), NO_DERIVATIVE.format("mujoco"))
        return call(*state.values(), *overrides.values())


def _forward(batch: Batch, worlds: np.ndarray, fields: Sequence[str]) -> list[np.ndarray]:
    """These fields of MjData, after `mj_forward`."""
    results = [batch.bind(field) for field in fields]  # bound first, so that the call fills them
    batch.forward(worlds)
    return results


def _unchanged(model: mujoco.MjModel) -> mujoco.MjModel:
    return model


def _without_sensors(model: mujoco.MjModel) -> mujoco.MjModel:
    """The model itself if it has none, since a copy holds every mesh."""
    if not model.nsensor:
        return model
    changed = copy.copy(model)
    changed.opt.disableflags |= _NO_SENSORS
    return changed


class _Runner:
    def __init__(
        self, model: mujoco.MjModel, adapt: _Adapt, state: Sequence[str], overrides: Sequence[str], work: _Work
    ) -> None:
        self.state = state
        self.overrides = overrides
        # MuJoCo's bound is for states. A constant of the model, such as a bead's inverse inertia, may pass it.
        self.bounds = [mujoco.mjMAXVAL] * len(state) + [np.inf] * len(overrides)
        self.work = work
        self.lock = threading.Lock()

        @functools.lru_cache(maxsize=4)
        def batch(worlds: int) -> Batch:
            threads = max(1, min(thread_count(), worlds // _WORLDS_A_THREAD))
            return Batch(adapt(model), worlds, threads)

        self.batch = batch

    def __call__(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> None:
        worlds = len(outputs[0])
        with self.lock:
            batch = self.batch(worlds)
            valid = np.ones(worlds, bool)
            for values, bound in zip(inputs, self.bounds, strict=True):
                is_within = np.abs(values) < bound
                if not is_within.all():  # far quicker than going through the worlds
                    valid &= is_within.reshape(worlds, -1).all(axis=1)
            batch.warning[...] = 0
            results = self._run(batch, inputs, valid)
            counts = batch.warning[..., 1]
            # MuJoCo quietly resets a world that diverges. The environment must hear of it instead.
            valid &= ~counts[:, _DIVERGED].any(axis=1)
            for output, result in zip(outputs[:-1], results, strict=True):
                output[...] = result
                output[~valid] = np.nan
            outputs[-1][...] = counts[:, _OVERFLOWED].any(axis=1)

    def _run(self, batch: Batch, inputs: Sequence[np.ndarray], valid: np.ndarray) -> Sequence[np.ndarray]:
        """Works on the worlds that `valid` (worlds,) marks, and unmarks any in which MuJoCo raises."""
        targets = [*map(batch.bind, self.state), *map(batch.expand, self.overrides)]
        while True:
            for target, values in zip(targets, inputs, strict=True):
                target[...] = values
            try:
                return self.work(batch, np.flatnonzero(valid))
            except SimulationError:  # the others have moved on, so they start again
                valid &= batch.status == 0
