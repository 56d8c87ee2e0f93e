"""MuJoCo's C engine on a thread pool, called from inside `jit`. It keeps nothing between calls."""

import contextlib
import functools
import threading
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError

from scenecc._ffi.threads import thread_count
from scenecc._ffi.xla import native_function
from scenecc._runtime.data import Data
from scenecc._runtime.physics.backend import EVOLVING, Backend, Dynamics

_W = mujoco.mjtWarning
_DIVERGED = [int(_W.mjWARN_BADQPOS), int(_W.mjWARN_BADQVEL), int(_W.mjWARN_BADQACC), int(_W.mjWARN_BADCTRL)]
_OVERFLOWED = [int(_W.mjWARN_CONTACTFULL), int(_W.mjWARN_CNSTRFULL)]
_FOUND_AND_FORCE, _NET_FORCE = 0b11, 3
_WORLDS_A_THREAD = 4  # below this, waking a thread costs more than it saves

_Work = Callable[[Batch, np.ndarray], Sequence[np.ndarray]]


class NativeBackend(Backend):
    def prepare(self, spec: mujoco.MjSpec) -> None:
        self.refuse_hidden_state()
        names, body = list(self.index.body_ids), mujoco.mjtObj.mjOBJ_BODY
        for first, second in self.touches.pairs:  # each gives the count of contacts, and the force on the second
            spec.add_sensor(
                type=mujoco.mjtSensor.mjSENS_CONTACT,
                objtype=body,
                objname=names[first],
                reftype=body,
                refname=names[second],
                intprm=[_FOUND_AND_FORCE, _NET_FORCE, 1],
            )

    def advance(self, data: Data, substeps: int) -> tuple[Data, jax.Array, jax.Array]:
        recorded = any(motion.target for _, motion in self.index.program.motions)

        def work(batch: Batch, ids: np.ndarray) -> list[np.ndarray]:
            if recorded:
                trail = np.zeros((batch.nsim, substeps, self.model.nq))
                trail[ids] = batch.rollout(substeps, record=("qpos",), ids=ids)["qpos"]
            else:
                batch.step(ids, substeps)
            return [*map(batch.bind, EVOLVING), *([trail] if recorded else [])]

        shapes = [getattr(data, name).shape for name in EVOLVING] + [(substeps, self.model.nq)] * recorded
        *results, overflowed = self._call(f"advance{substeps}", work, shapes, data)
        data = data.replace(**dict(zip(EVOLVING, results, strict=False)))
        return data, results[-1] if recorded else jnp.tile(data.qpos, (substeps, 1)), overflowed

    def dynamics(self, data: Data) -> Dynamics:
        def work(batch: Batch, ids: np.ndarray) -> list[np.ndarray]:
            results = [batch.bind("qacc"), batch.bind("sensordata")]  # bound first, so that the call fills them
            batch.forward(ids)
            return results

        qacc, sensordata, _ = self._call("dynamics", work, [(self.model.nv,), (self.model.nsensordata,)], data)
        rows = sensordata.reshape(len(self.touches.pairs), 4)
        return Dynamics(qacc, rows[:, 0] > 0, rows[:, 1:])

    def _call(self, name: str, work: _Work, shapes: Sequence[tuple[int, ...]], data: Data) -> list[jax.Array]:
        state, overrides = self.inputs(data), self.overrides(data)
        fill = _Runner(self.model, tuple(state), tuple(overrides), work)
        outputs = [jax.ShapeDtypeStruct(shape, data.qpos.dtype) for shape in shapes] + [jax.ShapeDtypeStruct((), bool)]
        key = f"{self.compiled.fingerprint}/{name}/{self.touches.pairs.tolist()}"
        return native_function(key, fill, outputs)(*state.values(), *overrides.values())


class _Runner:
    def __init__(self, model: mujoco.MjModel, state: Sequence[str], overrides: Sequence[str], work: _Work) -> None:
        self.state, self.overrides, self.work = state, overrides, work
        self.lock = threading.Lock()
        self.batch = functools.lru_cache(maxsize=4)(
            lambda worlds: Batch(model, worlds, max(1, min(thread_count(), worlds // _WORLDS_A_THREAD)))
        )

    def __call__(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> None:
        worlds = len(outputs[0])
        with self.lock:
            batch, sound = self.batch(worlds), np.ones(worlds, bool)
            targets = [*map(batch.bind, self.state), *map(batch.expand, self.overrides)]
            for target, values in zip(targets, inputs, strict=True):
                target[...] = values
                sound &= (np.abs(values) < mujoco.mjMAXVAL).reshape(worlds, -1).all(axis=1)
            batch.warning[...] = 0
            results: Sequence[np.ndarray] = []
            while not results:
                with contextlib.suppress(SimulationError):
                    results = self.work(batch, np.flatnonzero(sound))
                if not results:  # the others have moved on, so they start again without those that raised
                    sound &= batch.status == 0
                    for target, values in zip(targets, inputs, strict=True):
                        target[...] = values
            counts = batch.warning[..., 1]
            # MuJoCo quietly resets a world that diverges. The environment must hear of it instead.
            sound &= ~counts[:, _DIVERGED].any(axis=1)
            for output, result in zip(outputs, results, strict=False):
                output[...] = result
                output[~sound] = np.nan
            outputs[-1][...] = counts[:, _OVERFLOWED].any(axis=1)
