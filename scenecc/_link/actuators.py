"""Which actuators each group of actions drives."""

from dataclasses import dataclass

import mujoco
import numpy as np

from scenecc._diagnostics import PlacedFaultError, quoted
from scenecc._ir.program import ActionGroup
from scenecc._link.index import HINGE, SLIDE, Frame, SceneIndex, ancestors, joints_of
from scenecc._link.names import entity_of


@dataclass(frozen=True)
class ActuatorGroup:
    group: ActionGroup
    names: tuple[str, ...]
    actuators: list[int]
    """For an end effector, those of the arm's joints."""
    frame: Frame | None = None
    gripper: tuple[int, ...] = ()


def servos(model: mujoco.MjModel) -> np.ndarray:
    """A mask of the actuators whose control is a position to hold."""
    affine = model.actuator_biastype == mujoco.mjtBias.mjBIAS_AFFINE
    direct = model.actuator_dyntype != mujoco.mjtDyn.mjDYN_INTEGRATOR
    return affine & direct & (model.actuator_biasprm[:, 1] < 0) & (model.actuator_gainprm[:, 0] != 0)


def holding(model: mujoco.MjModel, data: mujoco.MjData) -> np.ndarray:
    """`data.ctrl`, with position actuators set to hold the pose in `data.qpos`. Limits are not applied."""
    for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_tendon, mujoco.mj_transmission):
        stage(model, data)
    ctrl, mask = data.ctrl.copy(), servos(model)
    bias = model.actuator_biasprm[mask]
    ctrl[mask] = -(bias[:, 0] + bias[:, 1] * data.actuator_length[mask]) / model.actuator_gainprm[mask, 0]
    return ctrl


def control_limits(model: mujoco.MjModel) -> tuple[np.ndarray, np.ndarray]:
    limited = model.actuator_ctrllimited.astype(bool)
    low, high = model.actuator_ctrlrange.T
    return np.where(limited, low, -np.inf), np.where(limited, high, np.inf)


def has_range(model: mujoco.MjModel) -> np.ndarray:
    return model.actuator_ctrlrange[:, 1] > model.actuator_ctrlrange[:, 0]


def drive(index: SceneIndex, group: ActionGroup) -> ActuatorGroup:
    if group.kind == "end_effector":
        return _end_effector(index, group)
    names = list(index.actuator_ids)
    everything = sorted(range(len(names)), key=lambda actuator: entity_of(names[actuator]))
    actuators = index.actuators(group.targets) if group.targets else everything
    if group.kind == "range":
        unranged = [names[actuator] for actuator in actuators if not has_range(index.model)[actuator]]
        if unranged and group.scale is None:
            at = group.at or ("entities", entity_of(unranged[0]), "file")
            remedy = "say what an action of 1 means, as in `actions: {kind: range, scale: 10}`"
            raise PlacedFaultError(at, "no-control-range", f"no control range is set for {quoted(unranged)}", remedy)
        if not unranged and group.scale is not None:
            message = "`scale` is for actuators without a control range, and these all have one"
            remedy = "remove it, or use `kind: offset` to act around the initial pose"
            raise PlacedFaultError((*group.at, "scale"), "unused-key", message, remedy)
    return ActuatorGroup(group, tuple(names[actuator] for actuator in actuators), actuators)


def _end_effector(index: SceneIndex, group: ActionGroup) -> ActuatorGroup:
    model, target = index.model, group.targets[0]
    frame = index.frame(target)
    on_joint = model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT
    driver = {int(model.actuator_trnid[a, 0]): int(a) for a in np.flatnonzero(on_joint & servos(model))}
    chain = [joint for body in ancestors(model, frame.body) for joint in joints_of(model, body)]
    arm = [driver[joint] for joint in chain if joint in driver and model.jnt_type[joint] in (HINGE, SLIDE)]
    if not arm:
        remedy = "name the hand of an arm whose joints have position actuators"
        raise PlacedFaultError(target.at, "no-arm", f"no position actuator moves `{target.name}`", remedy)
    names = ["x", "y", "z"] + (["rx", "ry", "rz"] if group.rotation_scale else [])
    gripper: tuple[int, ...] = ()
    if group.gripper:
        hand = model.body_weldid[frame.body]
        beyond = [a for a in range(model.nu) if a not in arm and hand in ancestors(model, _moved_body(model, a))]
        gripper = tuple(a for a in beyond if has_range(model)[a])
        if not gripper:
            message = f"there is no actuator with a control range beyond `{target.name}`"
            raise PlacedFaultError(target.at, "no-gripper", message, "add `gripper: false`")
        names.append("gripper")
    return ActuatorGroup(group, tuple(f"{target.name}.{name}" for name in names), arm, frame, gripper)


def _moved_body(model: mujoco.MjModel, actuator: int) -> int:
    kind, target = model.actuator_trntype[actuator], model.actuator_trnid[actuator, 0]
    if kind == mujoco.mjtTrn.mjTRN_TENDON:
        first = model.tendon_adr[target]
        on_joint = model.wrap_type[first] == mujoco.mjtWrap.mjWRAP_JOINT
        return int((model.jnt_bodyid if on_joint else model.site_bodyid)[model.wrap_objid[first]])
    return int(model.jnt_bodyid[target]) if kind == mujoco.mjtTrn.mjTRN_JOINT else 0
