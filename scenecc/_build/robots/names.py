"""Names for the elements that a robot's file leaves unnamed."""

import mujoco

from scenecc._link.elements import name_unnamed


def name_unnamed_elements(spec: mujoco.MjSpec) -> None:
    """Names are how elements are found again, and how they are known to be this robot's."""
    for actuator in spec.actuators:
        if not actuator.name and actuator.target and all(other.name != actuator.target for other in spec.actuators):
            actuator.name = actuator.target
    for noun in ("body", "geom", "joint", "site", "actuator", "camera", "light", "sensor", "key"):
        name_unnamed(getattr(spec, "bodies" if noun == "body" else f"{noun}s"), noun)
