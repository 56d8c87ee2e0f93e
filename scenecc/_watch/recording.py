"""Reads recordings: snapshots shaped (steps, worlds, ...), from an archive or from a journal."""

import struct
import tokenize
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO

import numpy as np

from scenecc._build.format_versions import VERSIONS
from scenecc._diagnostics import Diagnostic, SceneError, file_error
from scenecc._ir.program import BACKENDS, RayCaster
from scenecc._link.compiled import Compiled
from scenecc._runtime.data import FIELDS, Data, initial_data
from scenecc._runtime.state import scene_id
from scenecc._watch import archive, journal
from scenecc._watch.identity import history_length, match_scene
from scenecc._watch.transfer import Transfer

Arrays = dict[str, np.ndarray]

# What zipfile, NumPy and json raise on bad bytes, and what a header of the wrong shape raises when it is used.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError, EOFError, OSError, RuntimeError, SyntaxError, MemoryError),
    *(struct.error, OverflowError, ValueError, LookupError, TypeError, AttributeError),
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
    return _snapshot_of(initial_data(compiled.model), history_length(compiled.index))


def _snapshot_of(data: Data, past: int) -> Arrays:
    fields = {name: np.asarray(getattr(data, name)) for name in FIELDS}
    return {
        "key": np.zeros(2, np.uint32),
        "steps": np.zeros((), np.int32),
        **{name: np.zeros((), fields["time"].dtype) for name in ("reward", "cost")},
        **{name: np.zeros((), bool) for name in ("terminated", "truncated", "layout_failed")},
        **{f"data/{name}": value for name, value in fields.items()},
        **{f"past/{name}": np.stack([value] * past) for name, value in fields.items() if past},
    }


def read_recording(compiled: Compiled, path: Path) -> Recording:
    """Closed or not, and of this scene or of another with the same dynamics."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise file_error(path, "missing-file", f"cannot read `{path}`: {error.strerror}", "check the path") from None
    try:
        with file:
            layout = _layout_of(file, path)
            header = _checked_header(layout.read_header(file), path)
            match = match_scene(compiled, header["scene"], path)
            arrays = layout.read_arrays(file, header)
        worlds = tuple(map(int, header["worlds"]))
        leading = len(arrays["steps"]), len(worlds)
        if 0 in leading:
            raise ValueError("it is empty")
        _check_arrays(arrays, leading, _required(compiled, None if match.is_same else header["scene"]))
        transfer = None if match.is_same else Transfer(compiled, header["scene"]["state"])
        warnings = match.warnings + _lost_dropout(compiled, header, arrays, path)
    except SceneError:
        raise
    except _DAMAGE as error:
        cause = f"an entry is missing ({error})" if isinstance(error, KeyError) else str(error)
        message = f"the recording is damaged: {cause}"
        raise file_error(path, "damaged-recording", message, "copy or record it again") from None

    if layout is journal:
        message = (
            f"the recording was not closed: it is still being written, or its program ended after {leading[0]:,} steps"
        )
        warnings += (_warning(path, "unclosed-recording", message, "those steps are whole, and can be used"),)
    if transfer:
        arrays, more_warnings = _transferred(transfer, arrays, path)
        warnings += more_warnings
    arrays["scene"] = np.tile(scene_id(compiled.fingerprint), (*leading, 1))
    if header.get("physics") in BACKENDS:
        arrays["physics"] = np.full(leading, BACKENDS.index(header["physics"]), np.uint8)
    return Recording(arrays, worlds, warnings)


def _layout_of(file: BinaryIO, path: Path) -> ModuleType:
    start = file.read(len(journal.START))
    for layout in (archive, journal):
        if start.startswith(layout.START):
            return layout
    raise _not_a_recording(path)


def _not_a_recording(path: Path) -> SceneError:
    remedy = "name a file written by `scenecc run --record` or by `scene.recorder`"
    return file_error(path, "not-a-recording", f"`{path}` is not a recording", remedy)


def _checked_header(header: Any, path: Path) -> dict[str, Any]:
    if header is None or header["format"] != archive.FORMAT:
        raise _not_a_recording(path)
    if header["version"] not in VERSIONS:
        message = f"the recording's version is {header['version']}, and this release reads up to version {VERSIONS[-1]}"
        raise file_error(path, "unknown-version", message, "upgrade scenecc")
    return header


def _warning(path: Path, code: str, message: str, remedy: str) -> Diagnostic:
    return Diagnostic(severity="warning", code=code, message=message, help=remedy, path=str(path))


def _transferred(transfer: Transfer, arrays: Arrays, path: Path) -> tuple[Arrays, tuple[Diagnostic, ...]]:
    if transfer.needs_actions and "action" not in arrays:
        message = "the recording holds no actions, and this scene has an `action` sensor that its own scene lacked"
        raise file_error(path, "no-actions", message, "remove that sensor, or record again")
    arrays, lacking = transfer(arrays, history_length(transfer.index))
    if not lacking.any():
        return arrays, ()
    message = (
        f"this scene's sensors look back to steps that were not recorded, so {lacking.sum():,} of the {lacking.size:,} "
        "snapshots use a later step instead"
    )
    remedy = "for exact readings, record every step, beginning with the state that `reset` returns"
    return arrays, (_warning(path, "missing-history", message, remedy),)


def _lost_dropout(compiled: Compiled, header: dict[str, Any], arrays: Arrays, path: Path) -> tuple[Diagnostic, ...]:
    """Under `jax_enable_x64`, release 0.1.0 sampled dropout from other numbers than every later one does."""
    if header["scene"]["made_with"]["scenecc"] != "0.1.0" or arrays["data/qpos"].dtype != np.float64:
        return ()
    if not any(isinstance(sensor.probe, RayCaster) and sensor.probe.dropout for sensor in compiled.program.sensors):
        return ()
    message = "the recording was made by scenecc 0.1.0 with jax_enable_x64, so other readings drop out in this replay"
    remedy = "for the very same ones, replay it with that release and that setting"
    return (_warning(path, "other-release", message, remedy),)


def _required(compiled: Compiled, other_scene: dict[str, Any] | None) -> Arrays:
    """The entries that a snapshot must have, in this scene or in the other that a header describes."""
    data = initial_data(compiled.model)
    if other_scene is None:
        return _snapshot_of(data, history_length(compiled.index))
    state = other_scene["state"]
    mocap = len(state["mocap"])
    userdata = max(address + size for address, size in state["userdata"].values())
    data = data.replace(userdata=np.zeros(userdata), mocap_pos=np.zeros((mocap, 3)), mocap_quat=np.zeros((mocap, 4)))
    return _snapshot_of(data, other_scene["layout"]["past states"])


def _check_arrays(arrays: Arrays, leading: tuple[int, int], required: Arrays) -> None:
    """Every array must have the `leading` axes. Those in `required` must be there, with its shapes and types."""
    for name in required | arrays:
        found = arrays[name]
        expected = required.get(name, np.empty(found.shape[2:], found.dtype))
        shape = leading + expected.shape
        same_type = found.dtype == expected.dtype or found.dtype.kind == expected.dtype.kind == "f"
        if found.shape != shape or not same_type:
            raise ValueError(f"`{name}` is {found.dtype} {found.shape}, and not {expected.dtype} {shape}")
