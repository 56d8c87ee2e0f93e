"""Rigid poses as (4, 3) arrays, laid out like the kernels' `Frame`: three axes, then the origin."""

import mujoco
import numpy as np

from scenecc._rotations import Array, namespace, norm

IDENTITY = np.eye(4, 3)


def frame(pos: Array, quat: Array) -> Array:
    """(..., 3), (..., 4) -> (..., 4, 3), in NumPy or JAX. It rounds as `mju_normalize4` and `mju_quat2Mat` do."""
    xp = namespace(pos, quat)
    quat = xp.asarray(quat, float)
    length = norm(quat)
    scale = xp.where(abs(length - 1) > mujoco.mjMINVAL, 1 / xp.maximum(length, mujoco.mjMINVAL), 1.0)
    w, x, y, z = (quat[..., part] * scale for part in range(4))
    w = xp.where(length < mujoco.mjMINVAL, 1.0, w)
    axes = [
        (w * w + x * x - y * y - z * z, 2 * (x * y + w * z), 2 * (x * z - w * y)),
        (2 * (x * y - w * z), w * w - x * x + y * y - z * z, 2 * (y * z + w * x)),
        (2 * (x * z + w * y), 2 * (y * z - w * x), w * w - x * x - y * y + z * z),
    ]
    return xp.stack([*(xp.stack(axis, axis=-1) for axis in axes), xp.asarray(pos, float)], axis=-2)


def geom_frame(model: mujoco.MjModel, geom: int) -> np.ndarray:
    """The geom's pose in its body."""
    return frame(model.geom_pos[geom], model.geom_quat[geom])


def inverse(pose: np.ndarray) -> np.ndarray:
    return np.vstack([pose[:3].T, -pose[:3] @ pose[3]])


def apply(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ pose[:3] + pose[3]
