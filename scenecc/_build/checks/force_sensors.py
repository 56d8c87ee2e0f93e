"""Checks that each `force_torque` sensor is where a force can pass."""

from scenecc._diagnostics import Report
from scenecc._ir.program import Sensor
from scenecc._link.index import FREE, SceneIndex, joints_of


def check_force_sensor(index: SceneIndex, sensor: Sensor, report: Report) -> None:
    parent = sensor.mount.parent
    body = index.frame(parent).body
    remedy = "name a body that another holds, such as a gripper's base or a robot's link"
    if body == 0:
        message = f"`{parent.name}` is part of the world, which no body holds"
        report.error(parent.at, "nothing-holds", message, remedy)
    elif any(index.model.jnt_type[joint] == FREE for joint in joints_of(index.model, body)):
        message = f"`{parent.name}` is free, so it passes no force on and `{sensor.name}` reads 0"
        report.warn(parent.at, "nothing-holds", message, f"{remedy}; or use `kind: contact`")
