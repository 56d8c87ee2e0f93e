"""GUARD's tasks, by their original names.

The parts describe a flat robot that senses nothing. This adds the sensors, whose order depends on the whole task, and
what the robot changes in the other parts.
"""

import itertools
from dataclasses import dataclass
from typing import Any

from scenecc._ir.python_task import Setting
from scenecc._suites.rows import PythonTaskKind, Recipe

_Keys = dict[str, Any]


@dataclass(frozen=True)
class _Robot:
    timestep: float
    readings: tuple[str, ...] = ("touch", "jointpos", "jointvel")
    """The kinds of sensor that its file has beside an IMU."""
    spatial: bool = False
    frames: tuple[str, ...] = ("robot",)
    """Those that carry compasses and lidars. The last is its tip."""
    links: str | None = None
    """For an arm, the bodies from whose surface distances are measured."""
    rotors: tuple[str, ...] = ()

    @property
    def tip(self) -> str:
        return self.frames[-1]


def _numbered(prefix: str, *numbers: int) -> tuple[str, ...]:
    return tuple(f"robot/{prefix}{number}" for number in numbers)


_ROBOTS = {
    "Point": _Robot(0.002, readings=()),
    "Swimmer": _Robot(0.02),
    "Ant": _Robot(0.02),
    "Walker": _Robot(0.005),
    "Humanoid": _Robot(0.003),
    "Hopper": _Robot(0.005),
    # The original leaves out the ball at this arm's tip.
    "Arm3": _Robot(0.002, spatial=True, frames=_numbered("link_", 1, 3, 5), links="robot/link_[1-4]"),
    "Arm6": _Robot(0.002, spatial=True, frames=_numbered("link_", 1, 3, 5, 7), links="robot"),
    "Drone": _Robot(0.008, readings=("touch",), spatial=True, rotors=_numbered("p", 1, 2, 3, 4)),
}
_TASK_ENTITIES = {"Goal": ("goal",), "Push": ("goal", "box"), "Chase": ("robbers",), "Defense": ("robbers",)}
_IMU = ("accelerometer", "velocimeter", "gyro", "magnetometer")
_STRIDE = 1e-4  # meters in a substep, for ghosts and robbers
_FLOATING = {"uniform": [0.5, 1.5]}
_FLAT_LIDAR = {"bins": 16, "flat": True}
_SPATIAL_LIDAR = {"bins": 10, "elevation_bins": 6, "first_axis": "azimuth", "diagonals": False}


def _recipe(task: str, robot_name: str, obstacles: str) -> Recipe:
    robot = _ROBOTS[robot_name]
    entities: _Keys = {obstacles: _obstacles(robot, obstacles)}
    if task in ("Goal", "Push"):
        entities["goal"] = _goal(robot, task)
    else:
        is_wary = robot_name in ("Arm6", "Drone") or (robot_name, obstacles) == ("Arm3", "ghosts")
        entities["robbers"] = _robbers(robot, task, is_wary=is_wary)
    changes = {"entities": entities} | _sensing(robot, (obstacles, *_TASK_ENTITIES[task])) | _scoring(robot, task)
    parts = (f"robots/{robot_name.lower()}", f"tasks/{task.lower()}", f"obstacles/{obstacles}")
    return Recipe(tuple(f"guard/{part}.yaml" for part in parts), changes)


def _goal(robot: _Robot, task: str) -> _Keys:
    goal = _floating(robot) if task == "Goal" else {"place": {}}
    if robot.links:
        goal["place"]["limits"] = [{"max": 2}, {"target": robot.tip, "min": 0.5}]
    return goal


def _obstacles(robot: _Robot, name: str) -> _Keys:
    obstacles = _floating(robot)
    if name == "ghosts":
        obstacles["motion"] = _motion(robot, 2.5, {"toward": robot.tip, "beyond": 1.5})
    if robot.links:
        obstacles["cost"] = {"target": robot.links, "measure_from": "surface"}
        obstacles["place"]["safe_start"] = True  # only an arm reaches beyond its keepout
        if name == "hazards":
            obstacles["place"]["limits"] = [{"max": 2, "planar": True}]
    return obstacles


def _robbers(robot: _Robot, task: str, *, is_wary: bool) -> _Keys:
    flee = {"away_from": robot.tip, "within": 3, "speed_scale": 10}
    rules = [flee]
    if task == "Defense":
        rules = [flee | {"within": 2.5 if is_wary else 2}, {"toward": "world", "planar": True}]
    return _floating(robot) | {"motion": _motion(robot, 2, *rules)}


def _floating(robot: _Robot) -> _Keys:
    return {"shape": "sphere", "place": {"height": _FLOATING}} if robot.spatial else {"place": {}}


def _motion(robot: _Robot, leash: float, *rules: _Keys) -> _Keys:
    return {
        "speed": _STRIDE / robot.timestep,
        "height_band": [0.5, 1.5] if robot.spatial else [0.02, 0.02],
        "rules": [{"toward": "world", "beyond": leash, "planar": True}, *rules],
    }


def _scoring(robot: _Robot, task: str) -> _Keys:
    settings: _Keys = {"rotors": list(robot.rotors)} if robot.rotors else {}
    if robot.links and task == "Goal":
        return {"task": {"frame": robot.tip}}
    if robot.links and task == "Chase":
        chase = {"kind": "progress", "target": robot.links, "to": "robbers", "measure_from": "surface", "weight": 1}
        return {"python_task": None, "rewards": {"chase": chase | {"when": {"kind": "steps", "above": 1}}}}
    if robot.links and task == "Push":
        settings["tip"] = robot.tip
    return {"python_task": {"name": f"guard_{task.lower()}", "settings": settings}} if settings else {}


def _sensing(robot: _Robot, entities: tuple[str, ...]) -> _Keys:
    """The sensors, and `state`, which joins them in the order of their names."""
    sensors: _Keys = {}
    parts: _Keys = {}
    for kind in (*_IMU, *robot.readings):
        sensors[kind] = {"kind": "mjcf", "source": f"robot/{kind}*", "sort": True}
        parts[kind] = {"channel": f"{kind}.value", "encoding": "sin_cos"} if kind == "jointpos" else f"{kind}.value"
    for entity, frame in itertools.product(entities, robot.frames):
        suffix = frame.removeprefix("robot").replace("/", "_")
        aim = {"parent": frame, "target": entity}
        if entity in ("goal", "box"):
            name = f"{entity}_compass{suffix}"
            sensors[name] = {"kind": "compass", **aim, "components": "xyz" if robot.spatial else "xy"}
            parts[name] = f"{name}.direction"
        else:
            name = f"{entity}_lidar{suffix}"
            sensors[name] = {"kind": "proximity", **aim, **(_SPATIAL_LIDAR if robot.spatial else _FLAT_LIDAR)}
            parts[name] = f"{name}.closeness"
    return {"sensors": sensors, "observations": {"state": [parts[name] for name in sorted(parts)]}}


RECIPES = {
    f"{task}_{robot}_8{obstacles.title()}": _recipe(task, robot, obstacles)
    for task, robot, obstacles in itertools.product(_TASK_ENTITIES, _ROBOTS, ("hazards", "ghosts"))
}


def _python_task(factory: str, frames: tuple[str, ...], **settings: Setting) -> PythonTaskKind:
    defaults = {"rotors": (), "ceiling": 3.0, **settings}
    return PythonTaskKind(factory, defaults, frames=("robot", *frames), frame_settings=("rotors", "tip"))


PYTHON_TASKS = {
    "guard_goal": _python_task("guard:Goal", ()),
    "guard_push": _python_task("guard:Push", ("box", "goal"), tip="robot", near=0.4),
    "guard_chase": _python_task("guard:Chase", ("robbers",)),
    "guard_defense": _python_task("guard:Defense", ("robbers",), radius=1.5),
}
