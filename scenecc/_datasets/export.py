"""From a recording's file to a dataset's."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import scenecc
from scenecc._datasets.dataset import Dataset, EpisodeFrames, default_instruction, safe_names
from scenecc._datasets.observing import RecordedObservations
from scenecc._datasets.output import drafted
from scenecc._datasets.selection import Success, select
from scenecc._diagnostics import Diagnostic, file_error
from scenecc._extras import require
from scenecc._link.compiled import Compiled
from scenecc._runtime.tasks.protocol import Task
from scenecc._watch.recording import Arrays, read_recording, step_seconds

_HDF5_SUFFIXES = (".hdf5", ".h5", ".hdf")


@dataclass(frozen=True, kw_only=True)
class Export:
    """The arguments of `Scene.export_recording`."""

    recording: Path
    output: Path
    successful: bool
    successful_at_end: bool
    partial: bool
    instruction: str | None
    video: bool
    overwrite: bool
    task: Task | None
    physics: str | None
    tracer: str

    def __post_init__(self) -> None:
        if self.video and self.is_hdf5:
            raise ValueError("HDF5 holds no videos; name a folder for a LeRobot dataset, or do without")
        if self.instruction is not None and not _is_text(self.instruction):
            raise ValueError("the instruction must be a text in words, such as 'Pick up the cube.'")

    @property
    def is_hdf5(self) -> bool:
        return self.output.suffix.lower() in _HDF5_SUFFIXES

    @property
    def success(self) -> Success | None:
        if self.successful_at_end:
            return "at_end"
        return "once" if self.successful else None


def _is_text(given: object) -> bool:
    """Not blank, and without the lone surrogates that a command line in the wrong encoding gives."""
    return isinstance(given, str) and bool(given.strip()) and given.encode(errors="replace").decode() == given


class Summary(NamedTuple):
    episodes: int
    frames: int
    unsuccessful: int
    instruction: str


def export(
    compiled: Compiled, job: Export, warn: Callable[[Diagnostic], object], progress: Callable[[str], object]
) -> Summary:
    """`warn` gets every warning before the first frame is computed, and `progress` the name of each step."""
    write, is_replaceable = _format(job, warn)
    with drafted(job.output, is_replaceable, overwrite=job.overwrite) as draft:
        progress("Reading the recording")
        recording = read_recording(compiled, job.recording)
        selection = select(compiled.program, recording, job.recording, success=job.success, partial=job.partial)
        observations = RecordedObservations(compiled, recording, job.recording, job.task, job.physics, job.tracer)
        _check_observations(observations)
        names = safe_names(observations.specs)
        for warning in (*recording.warnings, *selection.warnings, *_renamings(names)):
            warn(warning)
        dataset = Dataset(
            recording=recording,
            episodes=selection.episodes,
            observations={names[name]: spec for name, spec in observations.specs.items()},
            action_names=observations.action_names,
            instruction=job.instruction or default_instruction(compiled.program),
            step_seconds=float(step_seconds(compiled)),
            origin={
                "release": scenecc.__version__,
                "fingerprint": compiled.fingerprint,
                "step_seconds": step_seconds(compiled),
                "observations": {key: name for name, key in names.items()},
                "actions": observations.action_names,
                "segments": compiled.index.segments,
            },
        )
        progress("Compiling (later runs reuse this)")
        write(dataset, _frames(dataset, observations, names, progress), draft)
    return Summary(len(dataset.episodes), len(dataset), selection.unsuccessful, dataset.instruction)


def _format(
    job: Export, warn: Callable[[Diagnostic], object]
) -> tuple[Callable[[Dataset, EpisodeFrames, Path], None], Callable[[Path], bool]]:
    """Its `write` and its `is_replaceable`."""
    if job.is_hdf5:
        require("h5py", extra="export")
        from scenecc._datasets import robomimic

        return robomimic.write, robomimic.is_replaceable
    require("pyarrow", extra="export")
    if job.video:
        require("imageio_ffmpeg", extra="export")
    from scenecc._datasets.lerobot import writer

    return functools.partial(writer.write, video=job.video, warn=warn), writer.is_replaceable


def _check_observations(observations: RecordedObservations) -> None:
    if not observations.specs:
        remedy = "add `sensors` to it; for a Python task's, call `scene.export_recording(recording, output, task=task)`"
        raise file_error(None, "no-observations", "the scene observes nothing", remedy)
    for name, spec in observations.specs.items():
        if not math.prod(spec.shape):
            raise file_error(None, "cannot-export", f"the observation `{name}` is empty", "remove it")


def _renamings(names: dict[str, str]) -> Iterator[Diagnostic]:
    remedy = "to keep a name, use only letters, digits, `_` and `-`"
    for name, key in names.items():
        if key != name:
            message = f"the observation `{name}` is `{key}` in the dataset"
            yield Diagnostic(severity="warning", code="renamed", message=message, help=remedy)


def _frames(
    dataset: Dataset, observations: RecordedObservations, names: dict[str, str], progress: Callable[[str], object]
) -> EpisodeFrames:
    total = len(dataset)
    done = 0

    def renamed(batches: Iterator[tuple[int, Arrays]]) -> Iterator[Arrays]:
        nonlocal done
        for index, batch in batches:
            yield {names[name]: values for name, values in batch.items()}
            done += len(next(iter(batch.values())))
            progress(f"Episode {index + 1:,} of {len(dataset.episodes):,}, frame {done:,} of {total:,}")

    for index, batches in itertools.groupby(observations.of(dataset.episodes), lambda pair: pair[0]):
        yield dataset.episodes[index], renamed(batches)
