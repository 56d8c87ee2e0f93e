"""Gathers snapshots into a recording."""

import errno
import operator
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import jax
import numpy as np

from scenecc._link.compiled import Compiled
from scenecc._runtime import snapshots
from scenecc._runtime.snapshots import Snapshot
from scenecc._runtime.state import State
from scenecc._watch.recording import Arrays, cannot_write, write_recording


class Recorder:
    """From `scene.recorder`. It keeps steps in memory, and writes the file when it closes, even after an exception."""

    def __init__(self, compiled: Compiled, path: Path, worlds: Iterable[int] | None) -> None:
        self._compiled = compiled
        self._path = path
        self._worlds = None if worlds is None else _checked_worlds(worlds)
        self._chunks: list[Arrays] = []
        self._signature: object = None
        self._closed = False
        _check_writable(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._chunks or kind is None:
            self.close()

    def add(self, state: State | Snapshot) -> None:
        """Appends one step: a State or a snapshot, of one world or of a batch."""
        self._append(state, stacked=False)

    def extend(self, states: State | Snapshot) -> None:
        """Appends many steps, stacked along the first axis as `jax.lax.scan` returns them."""
        self._append(states, stacked=True)

    def close(self) -> None:
        """Writes the file, as a whole or not at all."""
        if self._closed:
            return
        if not self._chunks or self._worlds is None:
            raise ValueError(f"no step was added, so `{self._path}` was not written")
        steps = {name: np.concatenate([chunk[name] for chunk in self._chunks]) for name in self._chunks[0]}
        write_recording(self._compiled, self._path, steps, self._worlds)
        self._closed = True
        self._chunks = []

    def _append(self, given: State | Snapshot, *, stacked: bool) -> None:
        if self._closed:
            raise ValueError("the recorder is closed")
        snapshot = snapshots.take(self._compiled, given) if isinstance(given, State) else given
        leading = snapshots.check(self._compiled, snapshot)
        if any(isinstance(value, jax.core.Tracer) for value in snapshot.values()):
            raise TypeError("a recorder works outside jit and scan; return env.snapshot(state), and `extend` with that")
        steps, batch_size = _steps_and_worlds(leading, stacked=stacked)
        arrays = {}
        for name, value in snapshot.items():
            array = np.asarray(value)
            arrays[name] = array.reshape(steps, batch_size, *array.shape[len(leading) :])

        signature = {name: (array.shape[1:], array.dtype) for name, array in arrays.items()}
        if self._signature not in (None, signature):
            raise ValueError("every step of a recording must have the same number of worlds, and the same task")
        worlds = self._worlds or list(range(batch_size))
        if max(worlds) >= batch_size:
            raise ValueError(f"there is no world {max(worlds)} in a batch of {batch_size}")
        self._signature = signature
        self._worlds = worlds
        if steps:
            self._chunks.append({name: array[:, worlds] for name, array in arrays.items()})


def _checked_worlds(worlds: Iterable[int]) -> list[int]:
    indices = [operator.index(world) for world in worlds]
    if not indices or min(indices) < 0 or len(set(indices)) < len(indices):
        raise ValueError(f"`worlds` must list different indices into the batch, such as range(4), not {indices}")
    return indices


def _steps_and_worlds(leading: tuple[int, ...], *, stacked: bool) -> tuple[int, int]:
    """From a snapshot's leading axes. A stack has one for steps, and a batch has one for worlds."""
    axes = leading if stacked else (1, *leading)
    if len(axes) == 1:
        return axes[0], 1
    if len(axes) == 2:
        return axes[0], axes[1]
    raise ValueError(f"`add` takes one step and `extend` a stack of them, and these have the axes {leading}")


def _check_writable(path: Path) -> None:
    """Now, and not after hours of running."""
    try:
        if path.is_dir():
            raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise cannot_write(path, error) from None
