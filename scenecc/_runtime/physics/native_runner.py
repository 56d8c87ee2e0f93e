"""The host's side of the C backend: copies states into a `Batch`, runs it, and copies the results out.

A state arrives as one vector and the results leave as one, since for few worlds each array costs as much as a substep.
"""

import functools
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import mujoco
import numpy as np
from mujoco.batch import Batch, SimulationError

from scenecc._ffi.threads import thread_count

_W = mujoco.mjtWarning
_DIVERGED = [int(_W.mjWARN_BADQPOS), int(_W.mjWARN_BADQVEL), int(_W.mjWARN_BADQACC), int(_W.mjWARN_BADCTRL)]
_OVERFLOWED = [int(_W.mjWARN_CONTACTFULL), int(_W.mjWARN_CNSTRFULL)]
_WORLDS_A_THREAD = 4  # below this, waking a thread costs more than it saves

Worlds = np.ndarray | None
"""The ids of some, or None for all."""


@dataclass(frozen=True)
class Job:
    model: Callable[[], mujoco.MjModel]
    fields: Sequence[str]
    """Of MjData. They are the first results."""
    run: Callable[[Batch, Worlds], np.ndarray | None]
    """It may return one more result, shaped (worlds, ...)."""
    also_bound: Sequence[str] = ()
    """Further fields that `run` reads."""


class Runner:
    """It takes the state (worlds, n), and then each override. Its output ends with 1 where a buffer overflowed."""

    def __init__(self, job: Job, state: Mapping[str, tuple[int, ...]], overrides: Sequence[str]) -> None:
        self._lock = threading.Lock()
        self._batch = functools.lru_cache(maxsize=4)(functools.partial(_BoundBatch, job, state, overrides))

    def __call__(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> None:
        (output,) = outputs
        with self._lock:
            self._batch(len(output)).fill(output, *inputs)


class _BoundBatch:
    def __init__(self, job: Job, state: Mapping[str, tuple[int, ...]], overrides: Sequence[str], worlds: int) -> None:
        self.job = job
        self.batch = batch = Batch(job.model(), worlds, max(1, min(thread_count(), worlds // _WORLDS_A_THREAD)))
        self.state = []
        start = 0
        for name, shape in state.items():
            end = start + math.prod(shape)
            if end > start:
                self.state.append((_rows(batch.bind(name)), np.s_[:, start:end]))
            start = end
        self.overrides = [batch.expand(name) for name in overrides]
        self.results = [_rows(batch.bind(name)) for name in job.fields]
        for name in job.also_bound:  # a call fills only what was bound before it
            batch.bind(name)
        self.overflowed = np.zeros((worlds, 1))

    def fill(self, output: np.ndarray, state: np.ndarray, *overrides: np.ndarray) -> None:
        self.batch.warning.fill(0)
        self.overflowed.fill(0)
        more, valid = self._run(state, overrides, _valid_inputs(state, overrides))
        if np.count_nonzero(self.batch.warning):
            counts = self.batch.warning[..., 1]
            self.overflowed[:, 0] = counts[:, _OVERFLOWED].any(axis=1)
            # MuJoCo quietly resets a world that diverges. The environment must hear of it instead.
            valid = _narrowed(valid, ~counts[:, _DIVERGED].any(axis=1))
        results = self.results if more is None else [*self.results, _rows(more)]
        np.concatenate([*results, self.overflowed], axis=1, out=output)
        if valid is not None:
            output[~valid, :-1] = np.nan

    def _run(
        self, state: np.ndarray, overrides: Sequence[np.ndarray], valid: np.ndarray | None
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Works on the valid worlds. Returns the job's own result, and `valid` without any in which MuJoCo raised."""
        while True:
            for target, columns in self.state:
                target[...] = state[columns]
            for target, values in zip(self.overrides, overrides, strict=True):
                target[...] = values
            try:
                return self.job.run(self.batch, None if valid is None else np.flatnonzero(valid)), valid
            except SimulationError:  # the others have moved on, so they start again
                valid = _narrowed(valid, self.batch.status == 0)


def _valid_inputs(state: np.ndarray, overrides: Sequence[np.ndarray]) -> np.ndarray | None:
    """A mask (worlds,), or None if all are valid, which is far quicker to find than going through the worlds."""
    valid = None
    # MuJoCo's bound is for states. A constant of the model, such as a bead's inverse inertia, may pass it.
    for is_within in (np.abs(state) < mujoco.mjMAXVAL, *map(np.isfinite, overrides)):
        if np.count_nonzero(is_within) < is_within.size:
            valid = _narrowed(valid, np.asarray(_rows(is_within).all(axis=1)))
    return valid


def _narrowed(valid: np.ndarray | None, mask: np.ndarray) -> np.ndarray:
    return mask if valid is None else valid & mask


def _rows(array: np.ndarray) -> np.ndarray:
    """A view with one row for each world."""
    return array.reshape(len(array), math.prod(array.shape[1:]))
