"""The kinds of action, each with the function that finds the actuators that it drives."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import mujoco
import numpy as np

from scenecc._diagnostics import PlacedFaultError, quoted
from scenecc._ir.program import ActionGroup
from scenecc._ir.values import Ref
from scenecc._link.actuators import has_range, motors, moved_body, servos
from scenecc._link.index import HINGE, SLIDE, Frame, SceneIndex, ancestors, joints_above
from scenecc._link.kinds import KindTable
from scenecc._link.names import entity_of, is_pattern

_POSE_FREEDOMS = 6
_FINGER_JOINTS = 4  # a longer chain is an arm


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
    closed_loop: bool = False
    """The action sets a goal, and the controls follow it in every substep."""
    bodies: tuple[int, ...] = ()
    """Those that the action pushes directly, one for each number."""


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


def _one_for_all(index: SceneIndex, group: ActionGroup) -> ActuatorGroup:
    model = index.model
    found = _one_per_actuator(index, group)
    target = group.targets[0]
    if not found.actuators:
        raise PlacedFaultError(target.at, "no-gripper", f"`{target.name}` has no actuators", "name a gripper")
    if unranged := [name for name, has in zip(found.names, has_range(model)[found.actuators], strict=True) if not has]:
        remedy = "give it a `ctrlrange` in its file, or use `kind: range` with a `scale`"
        raise PlacedFaultError(target.at, "no-control-range", f"no control range is set for {quoted(unranged)}", remedy)
    bodies = {moved_body(model, actuator) for actuator in found.actuators}
    if any(len(bodies.intersection(ancestors(model, body))) > _FINGER_JOINTS for body in bodies):
        remedy = f"name only the actuators of the fingers, such as `{found.names[-1]}`"
        raise PlacedFaultError(target.at, "no-gripper", "these actuators drive a whole arm", remedy)
    return ActuatorGroup(group, (f"{target.name}.opening",), found.actuators)


def _thrust(index: SceneIndex, group: ActionGroup) -> ActuatorGroup:
    model = index.model
    names = list(index.body_ids)
    bodies: dict[int, None] = {}
    for target in group.targets:
        for frame in index.frames(target) if is_pattern(target.name) else [index.frame(target)]:
            name = names[frame.body]
            if frame.site is not None:
                message = f"`{target.name}` is a site, and thrust acts on a body's center of mass"
                raise PlacedFaultError(target.at, "not-free", message, f"name a body, such as `{name}`")
            if not model.body_dofnum[model.body_weldid[frame.body]]:
                message = f"no joint moves `{name}`, so thrust would do nothing"
                raise PlacedFaultError(target.at, "not-free", message, "name bodies that can move")
            bodies[frame.body] = None
    if not bodies:
        raise PlacedFaultError(group.targets[0].at, "no-match", "there is no body to push", "name one that is present")
    return ActuatorGroup(group, tuple(f"{names[body]}.thrust" for body in bodies), [], bodies=tuple(bodies))


def _end_effector(index: SceneIndex, group: ActionGroup) -> ActuatorGroup:
    target = group.targets[0]
    arm = _arm(index, target, servos(index.model))
    if not arm:
        remedy = "name the hand of an arm whose joints have position actuators"
        if _arm(index, target, motors(index.model)):
            remedy = "its joints have motors, so use `kind: operational_space`"
        raise PlacedFaultError(target.at, "no-arm", f"no position actuator moves `{target.name}`", remedy)
    return _cartesian(index, group, arm)


def _operational_space(index: SceneIndex, group: ActionGroup) -> ActuatorGroup:
    target = group.targets[0]
    arm = _arm(index, target, motors(index.model))
    if len(arm) < _POSE_FREEDOMS:
        message = f"a pose takes {_POSE_FREEDOMS} joints with torque motors, and `{target.name}` has {len(arm)}"
        remedy = "name the hand of such an arm, or use `kind: range`"
        if _arm(index, target, servos(index.model)):
            remedy = "its joints have position actuators, so use `kind: end_effector`"
        raise PlacedFaultError(target.at, "no-arm", message, remedy)
    # A torque lasts for a substep, and must not take away more than all of the velocity or the error.
    longest = min(1 / group.damping, group.damping / group.stiffness)
    if index.model.opt.timestep > longest:
        message = f"with these gains the arm would shake at a timestep above {longest:.2g} s"
        remedy = "lower `stiffness` or `physics.timestep`, or bring `damping_ratio` nearer to 1"
        raise PlacedFaultError(group.at, "out-of-range", message, remedy)
    return replace(_cartesian(index, group, arm), closed_loop=True)


def _cartesian(index: SceneIndex, group: ActionGroup, arm: list[int]) -> ActuatorGroup:
    target = group.targets[0]
    frame = index.frame(target)
    axes = ["x", "y", "z"]
    if group.rotation_scale:
        axes += ["rx", "ry", "rz"]
    gripper: tuple[int, ...] = ()
    if group.gripper:
        gripper = _gripper(index.model, frame, arm, target)
        axes.append("gripper")
    return ActuatorGroup(group, tuple(f"{target.name}.{axis}" for axis in axes), arm, frame, gripper)


def _arm(index: SceneIndex, target: Ref, among: np.ndarray) -> list[int]:
    """The actuators, of a mask (nu,), on the hinges and slides that move the frame, from the base outwards."""
    model = index.model
    on_joint = model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT
    actuator_of = {int(model.actuator_trnid[each, 0]): int(each) for each in np.flatnonzero(on_joint & among)}
    chain = joints_above(model, index.frame(target).body)
    return [actuator_of[joint] for joint in chain if model.jnt_type[joint] in (HINGE, SLIDE) and joint in actuator_of]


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
    {
        "range": _range,
        "offset": _one_per_actuator,
        "delta": _one_per_actuator,
        "gripper": _one_for_all,
        "thrust": _thrust,
        "end_effector": _end_effector,
        "operational_space": _operational_space,
    },
)
