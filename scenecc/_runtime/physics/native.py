"""MuJoCo's C engine on a thread pool, called from inside `jit`. It keeps nothing between calls."""

import functools
import threading
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError

from scenecc._derivatives import refuse_derivative
from scenecc._ffi.threads import thread_count
from scenecc._ffi.xla import native_function
from scenecc._runtime.data import Data, model_arrays_of
from scenecc._runtime.physics.backend import EVOLVING, NO_DERIVATIVE, Advanced, Backend, Dynamics

_W = mujoco.mjtWarning
_DIVERGED = [int(_W.mjWARN_BADQPOS), int(_W.mjWARN_BADQVEL), int(_W.mjWARN_BADQACC), int(_W.mjWARN_BADCTRL)]
_OVERFLOWED = [int(_W.mjWARN_CONTACTFULL), int(_W.mjWARN_CNSTRFULL)]
_FOUND_AND_FORCE = 0b11
_NET_FORCE = 3
_INERTIAL = ("body_mass", "body_inertia", "body_ipos", "body_iquat", "dof_armature", "jnt_pos", "jnt_axis")
_WORLDS_A_THREAD = 4  # below this, waking a thread costs more than it saves

_Work = Callable[[Batch, np.ndarray], Sequence[np.ndarray]]


class NativeBackend(Backend):
    static_pairs = False

    def prepare(self, spec: mujoco.MjSpec) -> None:
        self.refuse_hidden_state()
        if not self.lean:  # a simple body's inertia matrix is a constant of the model
            for each in spec.bodies:
                each.simple = False
        names = list(self.index.body_ids)
        body = mujoco.mjtObj.mjOBJ_BODY
        for first, second in self.contact_pairs.bodies:  # each gives the count of contacts, and the force on the second
            spec.add_sensor(
                type=mujoco.mjtSensor.mjSENS_CONTACT,
                objtype=body,
                objname=names[first],
                reftype=body,
                refname=names[second],
                intprm=[_FOUND_AND_FORCE, _NET_FORCE, 1],
            )

    def prepare_compiled(self) -> None:
        self.refuse_hidden_state()
        if len(self.contact_pairs.bodies):
            raise ValueError(
                'physics="mujoco" reads contacts through sensors that it adds, and a compiled model takes none; '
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

    def advance(self, data: Data, substeps: int) -> Advanced:
        shapes = [getattr(data, name).shape for name in EVOLVING]

        def step(batch: Batch, worlds: np.ndarray) -> list[np.ndarray]:
            batch.step(worlds, substeps)
            return [batch.bind(name) for name in EVOLVING]

        def rollout(batch: Batch, worlds: np.ndarray) -> list[np.ndarray]:
            trajectory = np.zeros((batch.nsim, substeps, self.model.nq))
            trajectory[worlds] = batch.rollout(substeps, record=("qpos",), ids=worlds)["qpos"]
            return [*(batch.bind(name) for name in EVOLVING), trajectory]

        name = f"advance{substeps}"
        if any(motion.target for _, motion in self.index.program.motions):
            *evolved, trajectory, overflowed = self._call(name, rollout, [*shapes, (substeps, self.model.nq)], data)
        else:  # nothing reads the trajectory, so it is not recorded
            *evolved, overflowed = self._call(name, step, shapes, data)
            trajectory = jnp.tile(evolved[EVOLVING.index("qpos")], (substeps, 1))
        return Advanced(data.replace(**dict(zip(EVOLVING, evolved, strict=True))), trajectory, overflowed)

    def dynamics(self, data: Data) -> Dynamics:
        def work(batch: Batch, ids: np.ndarray) -> list[np.ndarray]:
            results = [batch.bind("qacc"), batch.bind("sensordata")]  # bound first, so that the call fills them
            batch.forward(ids)
            return results

        qacc, sensordata, _ = self._call("dynamics", work, [(self.model.nv,), (self.model.nsensordata,)], data)
        pairs = len(self.contact_pairs.bodies)
        rows = sensordata[len(sensordata) - 4 * pairs :].reshape(pairs, 4)  # the sensors that `prepare` added
        return Dynamics(qacc, rows[:, 0] > 0, rows[:, 1:], self.read_sensors(sensordata))

    def _call(self, name: str, work: _Work, shapes: Sequence[tuple[int, ...]], data: Data) -> list[jax.Array]:
        """Returns an array of each shape, and then whether a buffer overflowed."""
        state = self.inputs(data)
        overrides = self.overrides(data)
        fill = _Runner(self.model, tuple(state), tuple(overrides), work)
        outputs = [jax.ShapeDtypeStruct(shape, data.qpos.dtype) for shape in shapes] + [jax.ShapeDtypeStruct((), bool)]
        reported = self.contact_pairs.bodies.tolist(), self.index.read_mjcf_sensors
        key = repr((self.compiled.fingerprint, self.lean, name, reported, *state, *overrides))
        call = refuse_derivative(native_function(key, fill, outputs), NO_DERIVATIVE.format("mujoco"))
        return call(*state.values(), *overrides.values())


class _Runner:
    def __init__(self, model: mujoco.MjModel, state: Sequence[str], overrides: Sequence[str], work: _Work) -> None:
        self.state = state
        self.overrides = overrides
        # MuJoCo's bound is for states. A constant of the model, such as a bead's inverse inertia, may pass it.
        self.bounds = [mujoco.mjMAXVAL] * len(state) + [np.inf] * len(overrides)
        self.work = work
        self.lock = threading.Lock()
        self.batch = functools.lru_cache(maxsize=4)(
            lambda worlds: Batch(model, worlds, max(1, min(thread_count(), worlds // _WORLDS_A_THREAD)))
        )

    def __call__(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> None:
        worlds = len(outputs[0])
        with self.lock:
            batch = self.batch(worlds)
            valid = np.ones(worlds, bool)
            for values, bound in zip(inputs, self.bounds, strict=True):
                valid &= (np.abs(values) < bound).reshape(worlds, -1).all(axis=1)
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
