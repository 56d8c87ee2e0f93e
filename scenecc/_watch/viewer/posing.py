"""Puts a snapshot into MuJoCo's own data, and finds a good place to look from."""

import mujoco
import numpy as np

from scenecc._ir.values import Value
from scenecc._link.index import SceneIndex
from scenecc._runtime.rendering import oblique_overview
from scenecc._watch.recording import Arrays

_VISIBLE_GROUPS = np.array([1, 1, 1, 0, 0, 0], np.uint8)
_TOWARD_EYE = np.array([0.45, -0.72, 0.53])


def set_state(model: mujoco.MjModel, data: mujoco.MjData, snapshot: Arrays) -> bool:
    """Returns False, and leaves the last pose, if the world has diverged."""
    fields = {name: snapshot[f"data/{name}"] for name in ("qpos", "mocap_pos", "mocap_quat", "userdata")}
    if not all((np.abs(value) < mujoco.mjMAXVAL).all() for value in fields.values()):
        return False
    for name, value in fields.items():
        getattr(data, name)[:] = value
    data.time = float(snapshot["data/time"])
    mujoco.mj_kinematics(model, data)
    return True


def initial_viewpoint(index: SceneIndex, data: mujoco.MjData) -> tuple[np.ndarray, np.ndarray]:
    """An eye (3,) and what it looks at (3,): as far off as the overview, unless that would be outside the room."""
    mount = oblique_overview(index).mount
    assert isinstance(mount.look_at, Value)
    center = mount.look_at.nominal
    distance = float(np.linalg.norm(mount.pos.nominal - center))
    halfway = center + distance / 2 * _TOWARD_EYE
    to_wall = mujoco.mj_ray(
        index.model, data, halfway, _TOWARD_EYE, geomgroup=_VISIBLE_GROUPS, flg_static=True, bodyexclude=-1, geomid=None
    )
    if to_wall >= 0:
        distance = min(distance, distance / 2 + 0.8 * to_wall)
    return center + distance * _TOWARD_EYE, center
