"""Rigid poses on the host, as (4, 3) arrays laid out like the kernels' `Frame`: three axes, then the origin."""

import mujoco
import numpy as np
from numpy.typing import ArrayLike

IDENTITY = np.eye(4, 3)


def frame(pos: ArrayLike, quat: ArrayLike) -> np.ndarray:
    unit = np.array(quat, dtype=float)
    matrix = np.empty(9)
    mujoco.mju_normalize4(unit)
    mujoco.mju_quat2Mat(matrix, unit)
    return np.vstack([matrix.reshape(3, 3).T, np.asarray(pos, dtype=float)])


def geom_frame(model: mujoco.MjModel, geom: int) -> np.ndarray:
    """The geom's pose in its body."""
    return frame(model.geom_pos[geom], model.geom_quat[geom])


def inverse(pose: np.ndarray) -> np.ndarray:
    return np.vstack([pose[:3].T, -pose[:3] @ pose[3]])


def apply(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ pose[:3] + pose[3]
