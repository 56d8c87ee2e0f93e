"""Finds the kinds in a program that this release has no row for."""

from typing import Any

from scenecc._ir.program import Program
from scenecc._link.actions import ACTIONS
from scenecc._link.kinds import KindTable
from scenecc._link.motions import MOTIONS
from scenecc._link.randomization import QUANTITIES
from scenecc._link.sensors import SENSORS
from scenecc._link.tasks import TASKS
from scenecc._link.terms import CONDITIONS, REWARDS, conditions_of
from scenecc._suites.catalog import PYTHON_TASKS


def unknown_kinds(program: Program) -> list[str]:
    """Each as a phrase, such as "the sensor kind `sonar`"."""
    used: list[tuple[KindTable[Any], list[str]]] = [
        (SENSORS, [sensor.kind for sensor in program.sensors]),
        (MOTIONS, [motion.kind for _, motion in program.motions]),
        (ACTIONS, [group.kind for group in program.actions]),
        (TASKS, [program.task.kind] if program.task else []),
        (REWARDS, [reward.kind for reward in program.rewards]),
        (CONDITIONS, [condition.kind for condition in conditions_of(program)]),
        (QUANTITIES, [randomization.kind for randomization in program.variations]),
    ]
    unknown = [f"the {table.noun} kind `{kind}`" for table, kinds in used for kind in kinds if kind not in table]
    if program.python_task and program.python_task.name not in PYTHON_TASKS:
        unknown.append(f"the Python task `{program.python_task.name}`")
    return unknown
