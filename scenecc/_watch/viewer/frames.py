"""What the page shows at one position of its slider."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import jax

from scenecc._watch.recording import Arrays
from scenecc._watch.viewer.episodes import Tally, tally_steps

TASK_PREFIX = "obs/"
"""Under which a live frame's snapshot also holds a Python task's own observations."""


class Frame(NamedTuple):
    snapshot: Arrays
    tally: Tally | None = None
    """None for the scene as it is written, which is no step of an episode."""
    world: int | None = None


class Frames(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Frame: ...


class RecordedFrames:
    """One world's snapshots, in order."""

    def __init__(self, steps: Sequence[Arrays], world: int | None, time_limit: int) -> None:
        self._steps = steps
        self._world = world
        self._tallies = tally_steps(steps, time_limit)

    def __len__(self) -> int:
        return len(self._steps)

    def __getitem__(self, index: int) -> Frame:
        return Frame(self._steps[index], jax.tree.map(lambda column: column[index], self._tallies), self._world)
