"""The kinds of action, each with the function that finds the actuators that it drives."""

from collections.abc import Callable
from dataclasses import dataclass

import mujoco
import numpy as np

from scenecc._diagnostics import PlacedFaultError, quoted
from scenecc._ir.program import ActionGroup
from scenecc._ir.values import Ref
from scenecc._link.actuators import has_range, moved_body, servos
from scenecc._link.index import HINGE, SLIDE, Frame, SceneIndex, ancestors, joints_above
from scenecc._link.kinds import KindTable
from scenecc._link.names import entity_of


@dataclass(frozen=True)
class ActuatorGroup:
    group: ActionGroup
    names: tuple[str, ...]
    """One for each number of the action."""
    actuators: list[int]
    """For an end effector, those of the arm's joints."""
    frame: Frame | None = None
    gripper: tuple[int, ...] = ()
    """Actuators that all follow the action's last number."""


def actuator_group(index: SceneIndex, group: ActionGroup) -> ActuatorGroup:
    return ACTIONS[group.kind](index, group)


def action_names(index: SceneIndex) -> tuple[str, ...]:
    return tuple(name for group in index.program.actions for name in actuator_group(index, group).names)


def _one_per_actuator(index: SceneIndex, group: ActionGroup) -> ActuatorGroup:
    if index.model.nu != index.model.nactuator:
        message = "the model has actuators with several controls, which scenecc cannot drive"
        raise PlacedFaultError(group.at, "unsupported", message, "remove `actions`, and step the model yourself")
    names = list(index.actuator_ids)
    if group.targets:
        actuators = index.actuators(group.targets)
    else:
        # The user's own model first, and then the robots by name.
        owners = ["" if index.names.in_model(name) else entity_of(name) for name in names]
        actuators = sorted(range(len(names)), key=owners.__getitem__)
    return ActuatorGroup(group, tuple(names[actuator] for actuator in actuators), actuators)


def _range(index: SceneIndex, group: ActionGroup) -> ActuatorGroup:
    found = _one_per_actuator(index, group)
    ranged = has_range(index.model)[found.actuators]
    unranged = [name for name, has in zip(found.names, ranged, strict=True) if not has]
    if unranged and group.scale is None:
        at = group.at or ("entities", entity_of(unranged[0]), "file")
        remedy = "say what an action of 1 means, as in `actions: {kind: range, scale: 10}`"
        raise PlacedFaultError(at, "no-control-range", f"no control range is set for {quoted(unranged)}", remedy)
    if not unranged and group.scale is not None:
        message = "`scale` is for actuators without a control range, and these all have one"
        remedy = "remove it, or use `kind: offset` to act around the initial pose"
        raise PlacedFaultError((*group.at, "scale"), "unused-key", message, remedy)
    return found


def _end_effector(index: SceneIndex, group: ActionGroup) -> ActuatorGroup:
    target = group.targets[0]
    frame = index.frame(target)
    arm = _arm(index.model, frame, target)
    axes = ["x", "y", "z"]
    if group.rotation_scale:
        axes += ["rx", "ry", "rz"]
    gripper: tuple[int, ...] = ()
    if group.gripper:
        gripper = _gripper(index.model, frame, arm, target)
        axes.append("gripper")
    return ActuatorGroup(group, tuple(f"{target.name}.{axis}" for axis in axes), arm, frame, gripper)


def _arm(model: mujoco.MjModel, frame: Frame, target: Ref) -> list[int]:
    """The servos of the hinges and slides that move the frame, from the base outwards."""
    on_joint = model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT
    servo_of = {int(model.actuator_trnid[servo, 0]): int(servo) for servo in np.flatnonzero(on_joint & servos(model))}
    joints = [joint for joint in joints_above(model, frame.body) if model.jnt_type[joint] in (HINGE, SLIDE)]
    arm = [servo_of[joint] for joint in joints if joint in servo_of]
    if not arm:
        remedy = "name the hand of an arm whose joints have position actuators"
        raise PlacedFaultError(target.at, "no-arm", f"no position actuator moves `{target.name}`", remedy)
    return arm


def _gripper(model: mujoco.MjModel, frame: Frame, arm: list[int], target: Ref) -> tuple[int, ...]:
    hand = model.body_weldid[frame.body]
    others = [int(actuator) for actuator in np.flatnonzero(has_range(model)) if actuator not in arm]
    gripper = tuple(actuator for actuator in others if hand in ancestors(model, moved_body(model, actuator)))
    if not gripper:
        message = f"there is no actuator with a control range beyond `{target.name}`"
        raise PlacedFaultError(target.at, "no-gripper", message, "add `gripper: false`")
    return gripper


ACTIONS = KindTable[Callable[[SceneIndex, ActionGroup], ActuatorGroup]](
    "action",
    {"range": _range, "offset": _one_per_actuator, "delta": _one_per_actuator, "end_effector": _end_effector},
)
