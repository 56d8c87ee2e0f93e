"""`actions`: how numbers from -1 to 1 become controls."""

import math
from typing import Annotated, Literal

from scenecc._diagnostics import KeyPath
from scenecc._ir.program import ActionGroup
from scenecc._lang.fields import Flag, Name, Names, Point, Positive
from scenecc._lang.model import Model, by_kind, key


class _Actuators(Model):
    target: Names | None = key("Robots, or single actuators such as `panda/actuator8`. Unset, every actuator.", None)


class Range(_Actuators):
    """Maps each action onto its actuator's control range."""

    kind: Literal["range"]
    scale: Positive | None = key("For actuators without a control range: the control at an action of 1.", None)

    def lower(self, at: KeyPath) -> ActionGroup:
        return ActionGroup("range", self.refs(at, "target"), at, scale=self.scale)


class Relative(_Actuators):
    """Adds each action to the control that holds the initial pose (`offset`), or to the last control (`delta`)."""

    kind: Literal["offset", "delta"]
    scale: Positive = key("What an action of 1 adds, in the control's units.")

    def lower(self, at: KeyPath) -> ActionGroup:
        return ActionGroup(self.kind, self.refs(at, "target"), at, scale=self.scale)


class EndEffector(Model):
    """Moves a frame of an arm with position actuators by inverse kinematics, in the axes of the arm's base."""

    kind: Literal["end_effector"]
    target: Name = key("The frame to move, such as `panda/hand`.")
    point: Point = key("The point that moves, in that frame.", [0, 0, 0])
    scale: Positive = key("Meters in one step at an action of 1.", 0.02)
    rotation_scale_deg: Positive | None = key(
        "Adds three actions that turn the frame by up to this much. Unset, it holds its initial rotation.", None
    )
    gripper: Flag = key("Adds one action that maps onto the range of every actuator beyond the frame.", True)

    def lower(self, at: KeyPath) -> ActionGroup:
        rotation_scale = None if self.rotation_scale_deg is None else math.radians(self.rotation_scale_deg)
        return ActionGroup(
            kind="end_effector",
            targets=(self.ref(at, "target"),),
            at=at,
            scale=self.scale,
            rotation_scale=rotation_scale,
            point=self.point,
            gripper=self.gripper,
        )


ActionKinds = Range | Relative | EndEffector
Action = Annotated[ActionKinds, *by_kind(ActionKinds)]
