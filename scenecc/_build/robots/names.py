"""Names for the elements that a robot's file leaves unnamed."""

from collections.abc import Sequence
from typing import Any

import mujoco


def name_unnamed_elements(spec: mujoco.MjSpec) -> None:
    """Names are how elements are found again, and how they are known to be this robot's."""
    for actuator in spec.actuators:
        if not actuator.name and actuator.target and all(other.name != actuator.target for other in spec.actuators):
            actuator.name = actuator.target
    _number(spec.bodies, "body")
    _number(spec.geoms, "geom")
    _number(spec.joints, "joint")
    _number(spec.sites, "site")
    _number(spec.actuators, "actuator")
    _number(spec.cameras, "camera")
    _number(spec.lights, "light")
    _number(spec.sensors, "sensor")
    _number(spec.keys, "key")


def _number(elements: Sequence[Any], noun: str) -> None:
    taken = {element.name for element in elements}
    for index, element in enumerate(elements):
        if not element.name:
            element.name = unused_name(f"{noun}{index}", taken)


def unused_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name
