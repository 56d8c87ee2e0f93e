"""Tells a world that has blown up, while its numbers are still finite, from one that is merely violent."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc._link.index import FREE, HINGE, SLIDE
from scenecc._runtime.data import Data

# A ball that one of GUARD's arms strikes reaches 600 m/s and 4,000 rad/s.
_SPEED = 1e4
_ANGULAR_SPEED = 1e5
# An overloaded hinge may creep far past its soft limit, but only an unstable one whirls there.
_OVERSHOOT = np.pi
_SPEED_PAST_LIMIT = 100
_NO_LIMITS = mujoco.mjtDisableBit.mjDSBL_LIMIT.value | mujoco.mjtDisableBit.mjDSBL_CONSTRAINT.value


def has_blown_up(model: mujoco.MjModel, data: Data) -> jax.Array:
    joints = model.dof_jntid
    kinds = model.jnt_type[joints]
    is_linear = (kinds == SLIDE) | ((kinds == FREE) & (np.arange(model.nv) < model.jnt_dofadr[joints] + 3))
    speeds = jnp.abs(data.qvel)
    blown_up = (speeds > np.where(is_linear, _SPEED, _ANGULAR_SPEED)) | (jnp.abs(data.qacc_warmstart) > mujoco.mjMAXVAL)
    has_limit = (kinds == HINGE) & model.jnt_limited[joints].astype(bool)
    if has_limit.any() and not model.opt.disableflags & _NO_LIMITS:
        angles = data.qpos[model.jnt_qposadr[joints]]
        low, high = model.jnt_range[joints].T
        overshoot = jnp.maximum(low - angles, angles - high)
        blown_up |= has_limit & (overshoot > _OVERSHOOT) & (speeds > _SPEED_PAST_LIMIT)
    return blown_up.any()


def diverged_if(diverged: jax.Array, data: Data) -> Data:
    """A velocity of NaN is how the engine hears of it, and it stays so through any further substeps."""
    return data.replace(qvel=jnp.where(diverged, jnp.nan, data.qvel))
