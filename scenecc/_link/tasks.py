"""The kinds of task."""

from collections.abc import Mapping
from dataclasses import dataclass

from scenecc._ir.program import Program
from scenecc._link.kinds import KindTable
from scenecc._link.names import entity_of


@dataclass(frozen=True)
class TaskKind:
    metrics: Mapping[str, type]
    """What it reports beside `success`, each a float or a bool."""
    removes_targets: bool = False
    """Its target is a whole placed entity, whose instances it takes away. Otherwise the target is one frame."""
    sets_down: bool = False
    """It needs to know what holds its object up."""


TASKS = KindTable(
    "task",
    {
        "reach": TaskKind({"distance": float}),
        "push": TaskKind({"distance": float}),
        "press": TaskKind({"distance": float}),
        "pick": TaskKind({"distance": float, "grasped": bool}),
        "place": TaskKind({"distance": float, "grasped": bool, "placed": bool}, sets_down=True),
        "wipe": TaskKind({"wiped": float}, removes_targets=True),
    },
)


def rests_on_target(program: Program) -> bool:
    """Whether the task's object is to be set down on a solid target, and not in a goal's or a hazard's zone."""
    if not (program.task and TASKS[program.task.kind].sets_down):
        return False
    name = entity_of(program.task.target.name)
    return not any(entity.radius for entity in program.entities if entity.name == name)
