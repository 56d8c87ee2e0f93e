"""What a model's actuators are, and the controls that hold a pose."""

import mujoco
import numpy as np


def servos(model: mujoco.MjModel) -> np.ndarray:
    """A mask, shaped (nu,), of the actuators whose control is a position to hold."""
    affine = model.actuator_biastype == mujoco.mjtBias.mjBIAS_AFFINE
    direct = model.actuator_dyntype != mujoco.mjtDyn.mjDYN_INTEGRATOR
    return affine & direct & (model.actuator_biasprm[:, 1] < 0) & (model.actuator_gainprm[:, 0] != 0)


def motors(model: mujoco.MjModel) -> np.ndarray:
    """A mask, shaped (nu,), of the actuators whose force is proportional to their control."""
    unbiased = (model.actuator_biastype == mujoco.mjtBias.mjBIAS_NONE) | ~model.actuator_biasprm.any(axis=1)
    fixed_gain = (model.actuator_gaintype == mujoco.mjtGain.mjGAIN_FIXED) & (model.actuator_gainprm[:, 0] != 0)
    return np.asarray(unbiased & fixed_gain & (model.actuator_dyntype == mujoco.mjtDyn.mjDYN_NONE))


def holding(model: mujoco.MjModel, data: mujoco.MjData) -> np.ndarray:
    """`data.ctrl`, with position actuators set to hold the pose in `data.qpos`. Limits are not applied."""
    for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_tendon, mujoco.mj_transmission):
        stage(model, data)
    ctrl = data.ctrl.copy()
    mask = servos(model)
    bias = model.actuator_biasprm[mask]
    ctrl[mask] = -(bias[:, 0] + bias[:, 1] * data.actuator_length[mask]) / model.actuator_gainprm[mask, 0]
    return ctrl


def control_limits(model: mujoco.MjModel) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest controls, each shaped (nu,), and infinite where there is no limit."""
    limited = model.actuator_ctrllimited.astype(bool)
    low, high = model.actuator_ctrlrange.T
    return np.where(limited, low, -np.inf), np.where(limited, high, np.inf)


def has_range(model: mujoco.MjModel) -> np.ndarray:
    return model.actuator_ctrlrange[:, 1] > model.actuator_ctrlrange[:, 0]


def moved_body(model: mujoco.MjModel, actuator: int) -> int:
    """The body of the actuator's joint, or of the start of its tendon; the world for any other transmission."""
    transmission = int(model.actuator_trntype[actuator])
    target = model.actuator_trnid[actuator, 0]
    if transmission == mujoco.mjtTrn.mjTRN_JOINT:
        return int(model.jnt_bodyid[target])
    if transmission != mujoco.mjtTrn.mjTRN_TENDON:
        return 0
    first = model.tendon_adr[target]
    if model.wrap_type[first] == mujoco.mjtWrap.mjWRAP_JOINT:
        return int(model.jnt_bodyid[model.wrap_objid[first]])
    return int(model.site_bodyid[model.wrap_objid[first]])
