"""Writes snapshots to a journal as they come, and turns that into an archive when it closes."""

import contextlib
import errno
import functools
import operator
import os
import tempfile
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import jax
import numpy as np

from scenecc._build.format_versions import lowest_version
from scenecc._build.manifest import plain
from scenecc._diagnostics import SceneError, file_error
from scenecc._files import replacing
from scenecc._ir.program import BACKENDS
from scenecc._link.compiled import Compiled
from scenecc._runtime import snapshots
from scenecc._runtime.snapshots import Snapshot
from scenecc._runtime.state import State, scene_id
from scenecc._watch import archive
from scenecc._watch.identity import describe, with_any_engine
from scenecc._watch.journal import Journal, aside, is_journal
from scenecc._watch.recording import Arrays

_JOURNAL_VERSION = 2
_OPTIONAL = {"action", "physics"}
"""Snapshots of release 0.1.0 lack these."""


class Recorder:
    """From `scene.recorder`. Each step goes to the file at once, so that a killed program loses none."""

    def __init__(self, compiled: Compiled, path: Path, worlds: Iterable[int] | None) -> None:
        self._compiled = compiled
        self._path = path
        self._absolute_path = path.absolute()  # the program may change its folder
        self._worlds = [] if worlds is None else _checked_worlds(worlds)
        self._signature: object = None
        self._journal: Journal | None = None
        self._header: dict[str, Any] = {}
        self._backends: set[int] = set()
        self._optional: set[str] = set()
        """Those that every step has had."""
        self._closed = False
        _check_writable(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._journal or kind is None:
            self._close(is_whole=kind is None)

    def add(self, state: State | Snapshot) -> None:
        """Appends one step: a State or a snapshot, of one world or of a batch."""
        self._append(state, stacked=False)

    def extend(self, states: State | Snapshot) -> None:
        """Appends many steps, stacked along the first axis as `jax.lax.scan` returns them."""
        self._append(states, stacked=True)

    def close(self) -> None:
        """Turns the file into a compressed archive, as a whole or not at all."""
        self._close(is_whole=True)

    def _close(self, *, is_whole: bool) -> None:
        if self._closed:
            return
        journal = self._journal
        if journal is None:
            raise ValueError(f"no step was added, so `{self._path}` was not written")
        try:
            path = aside(journal.path) if journal.is_displaced() else journal.path
            with replacing(path) as file:
                archive.write(file, self._archive_header(journal), journal)
                # Until the archive is safe, `close` can be tried again. Then Windows needs the journal closed.
                file.flush()
                os.fsync(file.fileno())
                journal.close()
                self._closed = True
        except OSError as error:
            raise _cannot_write(self._path, error, journal.steps) from None
        if path != journal.path:
            warnings.warn(f"another recorder has taken `{self._path}`, so this recording is `{path}`", stacklevel=3)
        elif journal.earlier:
            _discard_earlier(journal.earlier, is_replaced=is_whole)

    def _archive_header(self, journal: Journal) -> dict[str, Any]:
        names = journal.columns.keys() - (_OPTIONAL - self._optional)
        backends = [BACKENDS[index] for index in sorted(self._backends)] if "physics" in names else []
        if len(backends) == 1:  # the header says it all, and release 0.1.0 can still read the file
            names.remove("physics")
        # That release hands actions on unread, and replays rightly without them.
        version = lowest_version(plain(self._compiled.program), names - {"action"})
        # A zip file's checksums do not cover its list of members, so the header repeats that.
        return self._header | {"version": version, "arrays": sorted(names), "physics": ", ".join(backends) or None}

    def _append(self, given: State | Snapshot, *, stacked: bool) -> None:
        if self._closed:
            raise ValueError("the recorder is closed")
        snapshot = snapshots.take(self._compiled, given) if isinstance(given, State) else given
        leading = snapshots.check(self._compiled, snapshot)
        if any(isinstance(value, jax.core.Tracer) for value in snapshot.values()):
            raise TypeError("a recorder works outside jit and scan; return env.snapshot(state), and `extend` with that")
        if isinstance(given, State) and not self._is_own(given):
            raise ValueError("the state is a different scene's; record it with that scene's `recorder`")
        steps, batch_size = _steps_and_worlds(leading, stacked=stacked)
        arrays = {}
        for name in sorted(snapshot.keys() - {"scene"}):
            array = np.asarray(snapshot[name])
            arrays[name] = array.reshape(steps, batch_size, *array.shape[len(leading) :])

        shapes = {name: (array.shape[1:], array.dtype) for name, array in arrays.items()}
        signature = {name: shape for name, shape in shapes.items() if name not in _OPTIONAL}
        if self._signature not in (None, signature) or not self._has_room_for(arrays.get("action")):
            raise ValueError("every step of a recording must have the same number of worlds, and the same task")
        worlds = self._worlds or list(range(batch_size))
        if max(worlds) >= batch_size:
            raise ValueError(f"there is no world {max(worlds)} in a batch of {batch_size}")
        self._signature = signature
        self._worlds = worlds
        if steps:
            self._write(arrays)

    @functools.cached_property
    def _scene_ids(self) -> np.ndarray:
        fingerprints = (self._compiled.fingerprint, *with_any_engine(self._compiled))
        return np.stack([scene_id(fingerprint) for fingerprint in fingerprints])

    def _is_own(self, state: State) -> bool:
        matches = np.asarray(state._episode.scene)[..., None, :] == self._scene_ids
        return bool(matches.all(axis=-1).any(axis=-1).all())

    def _has_room_for(self, actions: np.ndarray | None) -> bool:
        if actions is None or self._journal is None or "action" not in self._journal.columns:
            return True
        _, (_, *shape) = self._journal.columns["action"]
        return actions.shape[2:] == tuple(shape)

    def _write(self, arrays: Arrays) -> None:
        journal = self._journal or self._new_journal(arrays)
        if ("action" in arrays) != ("action" in self._optional):
            message = f"`{self._path}` will hold no actions, since some of its steps come from a recording without them"
            warnings.warn(f"{message}; to keep them, record the others to a file of their own", stacklevel=4)
        try:
            journal.append(arrays, self._worlds)
        except OSError as error:
            raise _cannot_write(self._path, error, journal.steps) from None
        self._journal = journal
        self._optional &= arrays.keys()
        if "physics" in arrays:
            self._backends.update(np.unique(arrays["physics"][:, self._worlds]).tolist())

    def _new_journal(self, arrays: Arrays) -> Journal:
        self._header = {"format": archive.FORMAT, "worlds": self._worlds, "scene": describe(self._compiled)}
        self._optional = _OPTIONAL & arrays.keys()
        columns = {name: (array.dtype, (len(self._worlds), *array.shape[2:])) for name, array in arrays.items()}
        return Journal(self._absolute_path, self._header | {"version": _JOURNAL_VERSION}, columns)


def _discard_earlier(path: Path, *, is_replaced: bool) -> None:
    """A run that failed replaces nothing, and a journal may be another recorder's."""
    with contextlib.suppress(OSError):
        if is_replaced and not is_journal(path):
            path.unlink()
        else:
            warnings.warn(f"the earlier recording is kept as `{path}`; delete it if it is not needed", stacklevel=4)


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
        raise _cannot_write(path, error) from None


def _cannot_write(path: Path, error: OSError, kept: int = 0) -> SceneError:
    remedy = "free some space, or choose another path" if error.errno == errno.ENOSPC else "choose another path"
    if kept:
        remedy = f"the steps before this ({kept:,}) are in the file, and can be read; to go on, free some space there"
    return file_error(path, "cannot-write", f"cannot write `{path}`: {error.strerror}", remedy)
