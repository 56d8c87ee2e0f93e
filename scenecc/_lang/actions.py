"""`actions`: how numbers from -1 to 1 become controls."""

import dataclasses
import math
from typing import Annotated, Any, Literal

from scenecc._diagnostics import KeyPath
from scenecc._ir.program import ActionGroup
from scenecc._ir.values import Ref, Vec3
from scenecc._lang.fields import NUMBER, Direction, Flag, Name, Names, Point, Positive, vector, words
from scenecc._lang.model import Model, by_kind, key
from scenecc._lang.parsing import MistakeError, Parsed, is_list
from scenecc._lang.sensors.noise import Delay, lower_delay

_End = Literal["auto", "high", "low"]
_CORNERS = vector(vector(NUMBER, 3), 2)
_FARTHEST_REACH = 50


def _corners(value: Any) -> Any:
    if not (is_list(value) and len(value) == 2 and all(map(is_list, value))):
        raise MistakeError("wrong-type", "expected two corners", "write [[x, y, z], [x, y, z]], the lowest first")
    low, high = _CORNERS.parse(value)
    if any(least > most for least, most in zip(low, high, strict=True)):
        remedy = "put the lowest x, y and z first"
        raise MistakeError("out-of-range", "the first corner lies beyond the second", remedy)
    if (farthest := max(map(abs, (*low, *high)))) > _FARTHEST_REACH:
        raise MistakeError("out-of-range", f"no arm reaches {farthest:g} m from its base", "write it in meters")
    return low, high


class _Group(Model):
    kind: str
    delay: Delay = key("Latency: actions take effect this many steps late. Until then, the initial controls hold.", 0)

    def group(self, at: KeyPath, targets: tuple[Ref, ...], **settings: Any) -> ActionGroup:
        delay, random_delay = lower_delay(self.delay, at)
        return ActionGroup(self.kind, targets, at, delay=delay, random_delay=random_delay, **settings)


class _Actuators(_Group):
    target: Names | None = key("Robots, or single actuators such as `panda/actuator8`. Unset, every actuator.", None)


class Range(_Actuators):
    """Maps each action onto its actuator's control range."""

    kind: Literal["range"]
    scale: Positive | None = key("For actuators without a control range: the control at an action of 1.", None)

    def lower(self, at: KeyPath) -> ActionGroup:
        return self.group(at, self.refs(at, "target"), scale=self.scale)


class Relative(_Actuators):
    """Adds each action to the control that holds the initial pose (`offset`), or to the last control (`delta`)."""

    kind: Literal["offset", "delta"]
    scale: Positive = key("What an action of 1 adds, in the control's units.")

    def lower(self, at: KeyPath) -> ActionGroup:
        return self.group(at, self.refs(at, "target"), scale=self.scale)


class Gripper(_Group):
    """One action for a gripper's actuators: +1 opens it and -1 closes it, whichever way their controls run."""

    kind: Literal["gripper"]
    target: Names = key("The gripper, if it is a robot of its own, or its actuators, such as `panda/actuator8`.")
    opens_at: Annotated[_End, words(_End)] = key(
        "The end of the control ranges at which it is open. With `auto`, the build tries both on each actuator.", "auto"
    )

    def lower(self, at: KeyPath) -> ActionGroup:
        opens_at = () if self.opens_at == "auto" else (self.opens_at,)
        return self.group(at, self.refs(at, "target"), opens_at=opens_at)


class Thrust(_Group):
    """One action for each body: a force on its center of mass, such as a rotor's, held in the world over a step."""

    kind: Literal["thrust"]
    target: Names = key("Bodies, or patterns of them, such as `drone/rotor*`.")
    scale: Positive = key("Newtons at an action of 1.")
    axis: Direction = key("The force's direction, in each body's frame.", [0, 0, 1])
    hover: Flag = key("Adds the robot's weight, without random masses, shared equally among the bodies.", False)

    def lower(self, at: KeyPath) -> ActionGroup:
        x, y, z = (component / math.hypot(*self.axis) for component in self.axis)
        return self.group(at, self.refs(at, "target"), scale=self.scale, axis=(x, y, z), hover=self.hover)


class _Cartesian(_Group):
    target: Name = key("The frame to move, such as `panda/hand`.")
    point: Point = key("The point that moves, in that frame.", [0, 0, 0])
    scale: Positive = key("Meters in one step at an action of 1.", 0.02)
    workspace: Annotated[tuple[Vec3, Vec3], Parsed(_corners, _CORNERS.schema)] | None = key(
        "In place of `scale`, for absolute poses: the positions at actions of -1 and 1, in the base's frame.",
        None,
    )
    rotation_scale_deg: Positive | None = key(
        "Adds three actions that turn the frame by up to this much: in one step, or with `workspace` from its initial "
        "rotation. Unset, it holds its initial rotation.",
        None,
    )
    gripper: Flag = key("Adds one action that maps onto the range of every actuator beyond the frame.", True)

    def lower(self, at: KeyPath) -> ActionGroup:
        self.at_most_one(at, "workspace", "scale")
        return self.group(
            at,
            (self.ref(at, "target"),),
            scale=None if self.workspace else self.scale,
            workspace=self.workspace,
            rotation_scale=None if self.rotation_scale_deg is None else math.radians(self.rotation_scale_deg),
            point=self.point,
            gripper=self.gripper,
        )


class EndEffector(_Cartesian):
    """Moves a frame of an arm with position actuators by inverse kinematics, in the axes of the arm's base."""

    kind: Literal["end_effector"]


class OperationalSpace(_Cartesian):
    """Moves a frame of an arm with torque motors, in the axes of the arm's base. It sets torques in every substep."""

    kind: Literal["operational_space"]
    stiffness: Positive = key("The frame's acceleration for each unit of error, in 1/s².", 150)
    damping_ratio: Positive = key("At 1, the frame settles as fast as it can without overshoot.", 1)

    def lower(self, at: KeyPath) -> ActionGroup:
        damping = 2 * self.damping_ratio * math.sqrt(self.stiffness)
        return dataclasses.replace(super().lower(at), stiffness=self.stiffness, damping=damping)


ActionKinds = Range | Relative | Gripper | Thrust | EndEffector | OperationalSpace
Action = Annotated[ActionKinds, *by_kind(ActionKinds)]
