"""The file format of recordings: a NumPy archive of a JSON header, and of snapshots shaped (steps, worlds, ...)."""

import io
import json
import tokenize
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from scenecc._build.format_versions import VERSIONS, lowest_version
from scenecc._build.manifest import plain
from scenecc._diagnostics import Diagnostic, SceneError, file_error
from scenecc._files import write_atomically
from scenecc._ir.program import BACKENDS, RayCaster
from scenecc._link.compiled import Compiled
from scenecc._runtime import snapshots
from scenecc._runtime.data import FIELDS, initial_data
from scenecc._watch.identity import check_same_scene, describe, history_length

FORMAT = "scenecc-recording"
Arrays = dict[str, np.ndarray]

_HEADER = "header"
_PREFIX = "snapshot/"
_ZIP_START = b"PK\x03\x04"
# What zipfile, NumPy and json raise on bad bytes, and what a header of the wrong shape raises when it is used.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError, EOFError, OSError, RuntimeError, SyntaxError, MemoryError),
    *(ValueError, LookupError, TypeError, AttributeError),
)


@dataclass(frozen=True)
class Recording:
    snapshots: Arrays
    """Each is (steps, worlds, ...)."""
    worlds: tuple[int, ...]
    """The index that each had in its batch."""
    warnings: tuple[Diagnostic, ...]

    def __len__(self) -> int:
        return len(self.snapshots["steps"])

    def at(self, step: int, worlds: Sequence[int]) -> Arrays:
        """One step of some worlds, each array (len(worlds), ...)."""
        columns = [self.worlds.index(world) for world in worlds]
        return {name: array[step, columns] for name, array in self.snapshots.items()}

    def of_world(self, world: int) -> list[Arrays]:
        """One world's snapshot at each step, without leading axes."""
        column = self.worlds.index(world)
        return [{name: array[step, column] for name, array in self.snapshots.items()} for step in range(len(self))]


def step_seconds(compiled: Compiled) -> float:
    """The simulated time from one snapshot to the next."""
    return compiled.program.substeps * compiled.model.opt.timestep


def initial_snapshot(compiled: Compiled) -> Arrays:
    """One world in the `initial` state, with the entries that every snapshot has."""
    data = initial_data(compiled.model)
    past = history_length(compiled.index)
    fields = {name: np.asarray(getattr(data, name)) for name in FIELDS}
    return {
        "key": np.zeros(2, np.uint32),
        "steps": np.zeros((), np.int32),
        **{name: np.zeros((), fields["time"].dtype) for name in ("reward", "cost")},
        **{name: np.zeros((), bool) for name in ("terminated", "truncated", "layout_failed")},
        **{f"data/{name}": value for name, value in fields.items()},
        **{f"past/{name}": np.stack([value] * past) for name, value in fields.items() if past},
    }


def write_recording(compiled: Compiled, path: Path, steps: Mapping[str, np.ndarray], worlds: list[int]) -> None:
    backends = [BACKENDS[index] for index in np.unique(steps.get("physics", []))]
    # With one backend the header says it all, and release 0.1.0 can still read the file.
    in_header = {"scene", "physics"} if len(backends) == 1 else {"scene"}
    names = sorted(steps.keys() - in_header)
    # Release 0.1.0 hands actions on unread, and replays rightly without them.
    version = lowest_version(plain(compiled.program), set(names) - {"action"})
    # A zip file's checksums do not cover its list of members, so the header repeats that.
    header = {"format": FORMAT, "version": version, "worlds": worlds, "arrays": names, "scene": describe(compiled)}
    header["physics"] = ", ".join(backends) or None
    members: dict[str, Any] = {_HEADER: np.frombuffer(json.dumps(header, sort_keys=True).encode(), np.uint8)}
    members |= {_PREFIX + name: np.ascontiguousarray(steps[name]) for name in names}
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **members)
    try:
        write_atomically(path, buffer.getvalue())
    except OSError as error:
        raise cannot_write(path, error) from None


def cannot_write(path: Path, error: OSError) -> SceneError:
    return file_error(path, "cannot-write", f"cannot write `{path}`: {error.strerror}", "choose another path")


def read_recording(compiled: Compiled, path: Path) -> Recording:
    try:
        file = path.open("rb")
    except OSError as error:
        raise file_error(path, "missing-file", f"cannot read `{path}`: {error.strerror}", "check the path") from None
    try:
        with file:
            if file.read(len(_ZIP_START)) != _ZIP_START:
                raise _not_a_recording(path)
            file.seek(0)
            return _read_archive(compiled, np.load(file, allow_pickle=False), path)
    except SceneError:
        raise
    except _DAMAGE as error:
        cause = f"an entry is missing ({error})" if isinstance(error, KeyError) else str(error)
        message = f"the recording is damaged: {cause}"
        raise file_error(path, "damaged-recording", message, "copy or record it again") from None


def _not_a_recording(path: Path) -> SceneError:
    remedy = "name a file written by `scenecc run --record` or by `scene.recorder`"
    return file_error(path, "not-a-recording", f"`{path}` is not a recording", remedy)


def _read_archive(compiled: Compiled, archive: Mapping[str, np.ndarray], path: Path) -> Recording:
    text = archive[_HEADER].tobytes() if _HEADER in archive else b""
    if FORMAT.encode() not in text or (header := json.loads(text))["format"] != FORMAT:
        raise _not_a_recording(path)
    if header["version"] not in VERSIONS:
        message = f"the recording's version is {header['version']}, and this release reads up to version {VERSIONS[-1]}"
        raise file_error(path, "unknown-version", message, "upgrade scenecc")
    warnings = check_same_scene(compiled, header["scene"], path)
    arrays = {name: archive[_PREFIX + name] for name in header["arrays"]}
    worlds = tuple(map(int, header["worlds"]))
    leading = len(arrays["steps"]), len(worlds)
    if 0 in leading:
        raise ValueError("it is empty")
    _check_arrays(arrays, leading, initial_snapshot(compiled))
    arrays["scene"] = np.tile(snapshots.scene_id(compiled), (*leading, 1))
    if header.get("physics") in BACKENDS:
        arrays["physics"] = np.full(leading, BACKENDS.index(header["physics"]), np.uint8)
    warnings += _lost_dropout(compiled, header, arrays, path)
    return Recording(arrays, worlds, warnings)


def _lost_dropout(compiled: Compiled, header: dict[str, Any], arrays: Arrays, path: Path) -> tuple[Diagnostic, ...]:
    """Under `jax_enable_x64`, release 0.1.0 sampled dropout from other numbers than every later one does."""
    if header["scene"]["made_with"]["scenecc"] != "0.1.0" or arrays["data/qpos"].dtype != np.float64:
        return ()
    if not any(isinstance(sensor.probe, RayCaster) and sensor.probe.dropout for sensor in compiled.program.sensors):
        return ()
    message = "the recording was made by scenecc 0.1.0 with jax_enable_x64, so other readings drop out in this replay"
    remedy = "for the very same ones, replay it with that release and that setting"
    return (Diagnostic(severity="warning", code="other-release", message=message, help=remedy, path=str(path)),)


def _check_arrays(arrays: Arrays, leading: tuple[int, int], required: Arrays) -> None:
    """Every array must have the `leading` axes. Those in `required` must be there, with its shapes and types."""
    for name in required | arrays:
        found = arrays[name]
        expected = required.get(name, np.empty(found.shape[2:], found.dtype))
        shape = leading + expected.shape
        same_type = found.dtype == expected.dtype or found.dtype.kind == expected.dtype.kind == "f"
        if found.shape != shape or not same_type:
            raise ValueError(f"`{name}` is {found.dtype} {found.shape}, and not {expected.dtype} {shape}")
