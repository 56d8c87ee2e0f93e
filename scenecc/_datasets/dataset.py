"""What is to be written, whatever the format."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from scenecc._datasets.episodes import Episode
from scenecc._datasets.selection import SUCCESS, has_success
from scenecc._diagnostics import file_error
from scenecc._ir.program import Program
from scenecc._link.names import entity_of
from scenecc._link.specs import FLOAT, ArraySpec
from scenecc._watch.recording import Arrays, Recording

EpisodeFrames = Iterable[tuple[Episode, Iterator[Arrays]]]
"""Each episode, with its observations in batches (frames, ...)."""


@dataclass(frozen=True)
class Dataset:
    recording: Recording
    episodes: list[Episode]
    observations: dict[str, ArraySpec]
    """By the names that they have in the dataset."""
    action_names: tuple[str, ...]
    instruction: str
    step_seconds: float
    origin: dict[str, Any]
    """For the metadata: the release, the scene, and each observation's name in that."""

    def __len__(self) -> int:
        return sum(map(len, self.episodes))

    def outcomes(self, episode: Episode) -> Arrays:
        """For each frame, the action taken from it and what that step gave."""
        arrays = self.recording.snapshots
        found: Arrays = {name: episode.outcomes(arrays[name]).astype(FLOAT) for name in ("action", "reward", "cost")}
        found |= {name: episode.outcomes(arrays[name]) for name in ("terminated", "truncated")}
        found["done"] = found["terminated"] | found["truncated"]
        if has_success(arrays):
            found["success"] = episode.outcomes(arrays[SUCCESS]).astype(bool)
        return found

    def source(self, episode: Episode) -> dict[str, int]:
        """Where in the recording the episode is."""
        return {"world": self.recording.worlds[episode.column], "first_row": episode.rows.start}


def safe_names(names: Iterable[str]) -> dict[str, str]:
    """A name becomes a folder, an HDF5 path and a PyTorch module, in which `/` and `.` mean something."""
    safe = {name: re.sub(r"[^\w-]", "_", str(name)) or "_" for name in names}
    owners: dict[str, str] = {}
    for name, key in safe.items():
        other = owners.setdefault(key.casefold(), name)  # folders may not tell the cases apart
        if other != name:
            message = f"the observations `{other}` and `{name}` would both be `{key}` in the dataset"
            raise file_error(None, "bad-name", message, "rename one, with letters, digits, `_` and `-` only")
    return safe


def default_instruction(program: Program) -> str:
    task = program.task
    if task is None:
        return "Do the task."
    target = entity_of(task.target.name)
    if task.object:
        sentence = f"Move the {entity_of(task.object.name)} to the {target}."
    else:
        sentence = f"{task.kind.capitalize()} the {target}."
    return sentence.replace("_", " ")
