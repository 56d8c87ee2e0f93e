"""Computes the observations of episodes again, a bounded batch at a time."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import jax
import numpy as np

from scenecc._datasets.episodes import Episode
from scenecc._diagnostics import file_error
from scenecc._ir.program import BACKENDS
from scenecc._link.compiled import Compiled
from scenecc._link.specs import observation_specs
from scenecc._runtime import snapshots
from scenecc._runtime.engine import Engine
from scenecc._runtime.physics.selection import select_backend
from scenecc._runtime.tasks.protocol import Task
from scenecc._watch.recording import Arrays, Recording

BATCH_BYTES = 2**25
_BATCH_FRAMES = 256


class RecordedObservations:
    """What `restore` gives, with the backend that made each state unless `physics` names another."""

    def __init__(
        self, compiled: Compiled, recording: Recording, path: Path, task: Task | None, physics: str | None, tracer: str
    ) -> None:
        self._arrays = recording.snapshots
        self._backends = np.asarray(self._arrays["physics"])
        if physics is not None:
            self._backends = np.full_like(self._backends, BACKENDS.index(select_backend(compiled, physics)))
        engines = {
            int(number): Engine(compiled, task, BACKENDS[number], tracer) for number in np.unique(self._backends)
        }
        self._observe = {
            number: jax.jit(jax.vmap(functools.partial(_observe, engine, path))) for number, engine in engines.items()
        }
        engine = next(iter(engines.values()))
        self.specs = observation_specs(compiled.index) | engine.own_observations
        self.action_names = engine.action_names

    def of(self, episodes: Sequence[Episode]) -> Iterator[tuple[int, Arrays]]:
        """In order, pairs of an episode's index and the observations of some of its frames, each (frames, ...)."""
        frame_bytes = sum(math.prod(spec.shape) * spec.dtype.itemsize for spec in self.specs.values())
        size = min(BATCH_BYTES // (frame_bytes + 1) or 1, _BATCH_FRAMES, sum(map(len, episodes)))
        frames = ((index, row, each.column) for index, each in enumerate(episodes) for row in each.rows)
        for backend, same_backend in itertools.groupby(frames, lambda frame: self._backends[frame[1:]]):
            while batch := list(itertools.islice(same_backend, size)):
                # One size for all batches, so that they are compiled once.
                indices, rows, columns = np.array(batch + batch[-1:] * (size - len(batch))).T
                snapshot = {name: array[rows, columns] for name, array in self._arrays.items()}
                observations = jax.device_get(self._observe[int(backend)](snapshot))
                indices = indices[: len(batch)]
                for index in np.unique(indices).tolist():
                    own = slice(*np.searchsorted(indices, [index, index + 1]))
                    # Under `jax_enable_x64` a reading may be wider than its spec.
                    yield index, {name: observations[name][own].astype(spec.dtype) for name, spec in self.specs.items()}


def _observe(engine: Engine, path: Path, snapshot: Arrays) -> dict[str, jax.Array]:
    try:
        return snapshots.restore(engine, snapshot).obs
    except snapshots.DifferentTaskError:
        message = "the recording was made with a different task, so what its policy observed cannot be computed"
        remedy = "name the same one: `scene.export_recording(recording, output, task=task)` takes a Python task"
        raise file_error(path, "different-task", message, remedy) from None
