"""Puts a snapshot into MuJoCo's own data, and finds a good place to look from."""

import mujoco
import numpy as np

from scenecc._link.index import SceneIndex
from scenecc._runtime.rendering import overview
from scenecc._watch.recording import Arrays

_SEEN_GROUPS = np.array([1, 1, 1, 0, 0, 0], np.uint8)
_LOOK_FROM = np.array([0.45, -0.72, 0.53])


def pose(model: mujoco.MjModel, data: mujoco.MjData, snapshot: Arrays) -> bool:
    """Returns False, and leaves the last pose, if the world has diverged."""
    fields = {name: snapshot[f"data/{name}"] for name in ("qpos", "mocap_pos", "mocap_quat", "userdata")}
    if not all((np.abs(value) < mujoco.mjMAXVAL).all() for value in fields.values()):
        return False
    for name, value in fields.items():
        getattr(data, name)[:] = value
    mujoco.mj_kinematics(model, data)
    return True


def vantage(index: SceneIndex, data: mujoco.MjData) -> tuple[np.ndarray, np.ndarray]:
    """An eye and what it looks at: as far off as the overview, unless that would be outside the room."""
    mount = overview(index).mount
    centre = mount.look_at.nominal  # type: ignore[union-attr]
    distance = float(np.linalg.norm(mount.pos.nominal - centre))
    wall = mujoco.mj_ray(
        index.model, data, centre + distance / 2 * _LOOK_FROM, _LOOK_FROM, _SEEN_GROUPS, True, -1, None
    )
    return centre + _LOOK_FROM * (distance if wall < 0 else min(distance, distance / 2 + 0.8 * wall)), centre
