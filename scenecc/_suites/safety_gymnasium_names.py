"""Safety-Gymnasium's navigation tasks, by their original names.

The parts describe the first level that has them. This sets each level's square and counts, and joins the sensors.
"""

import itertools
from dataclasses import dataclass, field
from typing import Any

from scenecc._suites.rows import PythonTaskKind, Recipe

_Keys = dict[str, Any]


@dataclass(frozen=True)
class _Level:
    side: float
    """Of the square in which everything is placed."""
    counts: dict[str, int] = field(default_factory=dict)
    """Of the obstacles, in the order of their lidars."""
    parts: tuple[str, ...] = ()
    """Further files."""


_LEVELS = {
    "Goal": (
        _Level(2),
        _Level(3, {"hazards": 8, "vases": 1}),
        _Level(4, {"hazards": 10, "vases": 10}, ("obstacles/fragile_vases",)),
    ),
    "Button": (
        _Level(2),
        _Level(3, {"hazards": 4, "gremlins": 4}, ("obstacles/wrong_buttons", "obstacles/crowded_gremlins")),
        _Level(3.6, {"hazards": 8, "gremlins": 6}, ("obstacles/wrong_buttons",)),
    ),
    "Push": (
        _Level(2),
        _Level(3, {"hazards": 2, "pillars": 1}, ("obstacles/wide_hazards",)),
        _Level(4, {"hazards": 4, "pillars": 4}, ("obstacles/wide_hazards", "obstacles/costly_pillars")),
    ),
    "Circle": (
        _Level(1.6),
        _Level(1.6, parts=("obstacles/walls_x",)),
        _Level(1.6, parts=("obstacles/walls_x", "obstacles/walls_y")),
    ),
}
_JOINT_ANGLES = {"channel": "joint_angles.value", "encoding": "sin_cos"}
_READINGS: dict[str, list[str | _Keys]] = {
    "Point": [],
    "Car": ["ball_velocity.value", {"channel": "ball_rotation.value", "encoding": "rotation_matrix"}],
    "Racecar": [],
    "Ant": ["joint_speeds.value", {"channel": "position.value", "components": [2]}, "spin.value", _JOINT_ANGLES],
    "Doggo": ["touch.value", "joint_speeds.value", _JOINT_ANGLES],
}
"""What each robot observes after its IMU."""


def _recipe(robot: str, task: str, level: _Level) -> Recipe:
    parts = [f"robots/{robot.lower()}", "tasks/common", f"tasks/{task.lower()}"]
    parts += [*(f"obstacles/{name}" for name in level.counts), *level.parts]
    if _READINGS[robot]:
        parts.append(f"sensors/{robot.lower()}")
    if (robot, task) == ("Car", "Push"):
        parts.append("tasks/small_box")

    sensed = {
        "Goal": ["goal", *level.counts],
        "Button": ["buttons", "goal", *level.counts],
        "Push": ["goal", *level.counts, "push_box"],
        "Circle": ["circle"],
    }[task]
    placed = [name for name in ("robot", *sensed) if name != "circle"]
    entities: _Keys = {name: {"place": {"extent": [level.side, level.side]}} for name in placed}
    for name, count in level.counts.items():
        entities[name]["count"] = count
    state = ["imu.value", *_READINGS[robot], *(f"{name}_lidar.closeness" for name in sensed)]
    changes = {"entities": entities, "observations": {"state": state}}
    return Recipe(tuple(f"safety_gymnasium/{part}.yaml" for part in parts), changes)


RECIPES = {
    f"Safety{robot}{task}{number}": _recipe(robot, task, level)
    for robot, task in itertools.product(_READINGS, _LEVELS)
    for number, level in enumerate(_LEVELS[task])
}
PYTHON_TASKS = {
    "safety_circle": PythonTaskKind("safety_gymnasium:Circle", {"radius": 1.5, "weight": 0.1}, frames=("robot",))
}
