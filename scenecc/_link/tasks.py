"""The kinds of task."""

from collections.abc import Mapping
from dataclasses import dataclass

from scenecc._link.kinds import KindTable


@dataclass(frozen=True)
class TaskKind:
    metrics: Mapping[str, type]
    """What it reports beside `success`, each a float or a bool."""
    removes_targets: bool = False
    """Its target is a whole placed entity, whose instances it takes away. Otherwise the target is one frame."""


TASKS = KindTable(
    "task",
    {
        "reach": TaskKind({"distance": float}),
        "push": TaskKind({"distance": float}),
        "pick": TaskKind({"distance": float, "grasped": bool}),
        "wipe": TaskKind({"wiped": float}, removes_targets=True),
    },
)
