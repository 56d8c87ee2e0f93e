"""The rigid links of an arm, as a controller models them."""

from typing import NamedTuple

import mujoco
import numpy as np

from scenecc._link.elements import initial_mj_data
from scenecc._link.index import joints_above


class Links(NamedTuple):
    """One for each of n joints, in the frame of that joint's body."""

    mass: np.ndarray
    """(n,)."""
    center: np.ndarray
    """(n, 3)."""
    inertia: np.ndarray
    """(n, 3, 3), about the center."""
    weighing_mass: np.ndarray
    """(n,): the mass whose weight MuJoCo's `gravcomp` does not carry."""
    weighing_center: np.ndarray
    """(n, 3)."""


def links_of(model: mujoco.MjModel, joints: np.ndarray) -> Links:
    """Each body joins the last of the joints that moves it. Other joints, such as fingers', stay as they start."""
    data = initial_mj_data(model)
    mujoco.mj_kinematics(model, data)
    number_of = {int(joint): number for number, joint in enumerate(joints)}
    owners = [max((number_of.get(j, -1) for j in joints_above(model, body)), default=-1) for body in range(model.nbody)]
    rows = [
        _link(model, data, model.jnt_bodyid[joint], np.equal(owners, number)) for joint, number in number_of.items()
    ]
    return Links(*map(np.array, zip(*rows, strict=True)))


def _link(model: mujoco.MjModel, data: mujoco.MjData, frame: int, bodies: np.ndarray) -> tuple[np.ndarray, ...]:
    """A row of `Links`, from a mask (nbody,)."""
    rotation = data.xmat[frame].reshape(3, 3)
    centers = (data.xipos[bodies] - data.xpos[frame]) @ rotation
    axes = rotation.T @ data.ximat[bodies].reshape(-1, 3, 3)
    masses = model.body_mass[bodies]
    weighing = masses * (1 - model.body_gravcomp[bodies])
    center = _mean(centers, masses)
    offsets = centers - center
    spread = np.einsum("b,bi,bj->ij", masses, offsets, offsets)
    own = np.einsum("bik,bk,bjk->ij", axes, model.body_inertia[bodies], axes)
    return masses.sum(), center, own + np.trace(spread) * np.eye(3) - spread, weighing.sum(), _mean(centers, weighing)


def _mean(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.asarray(weights @ points / (weights.sum() or 1))
