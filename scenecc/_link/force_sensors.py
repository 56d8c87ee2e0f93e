"""The bodies that `force_torque` sensors weigh, and whether MJX can."""

from collections.abc import Iterator

import mujoco
import numpy as np

from scenecc._link.index import SceneIndex

_WRAP = mujoco.mjtWrap
_AROUND_GEOMS = (_WRAP.mjWRAP_SPHERE.value, _WRAP.mjWRAP_CYLINDER.value, _WRAP.mjWRAP_SPOOL.value)


def force_sensor_bodies(index: SceneIndex) -> dict[str, int]:
    """From each `force_torque` sensor's name to its body."""
    sensors = [sensor for sensor in index.program.sensors if sensor.kind == "force_torque"]
    return {sensor.name: index.frame(sensor.mount.parent).body for sensor in sensors}


def subtree(model: mujoco.MjModel, root: int) -> np.ndarray:
    """A mask (nbody,) of a body and all that it carries."""
    mask = np.arange(model.nbody) == root
    for body in range(root + 1, model.nbody):
        mask[body] = mask[model.body_parentid[body]]
    return mask


def beyond_mjx(index: SceneIndex) -> list[str]:
    """What MJX cannot run in the model, or read for these sensors."""
    lacking = [*index.program.beyond_mjx, *_missed_tendons(index)]
    if not index.model.nv:
        lacking += [f"MJX cannot read `{name}` in a scene without joints" for name in force_sensor_bodies(index)]
    return lacking


def _missed_tendons(index: SceneIndex) -> Iterator[str]:
    """MJX leaves the pull of spatial tendons out of the forces between bodies, where MuJoCo and Warp count it."""
    model = index.model
    for name, body in force_sensor_bodies(index).items():
        carried = subtree(model, body)
        for tendon in range(model.ntendon):
            is_carried = carried[_bodies_along(model, tendon)]
            if is_carried.any() and not is_carried.all():
                label = model.tendon(tendon).name or f"tendon{tendon}"
                yield f"MJX would leave the pull of the tendon `{label}` out of the sensor `{name}`"


def _bodies_along(model: mujoco.MjModel, tendon: int) -> np.ndarray:
    """Empty for a fixed tendon."""
    path = slice(model.tendon_adr[tendon], model.tendon_adr[tendon] + model.tendon_num[tendon])
    kinds, ids = model.wrap_type[path], model.wrap_objid[path]
    sites, geoms = ids[kinds == _WRAP.mjWRAP_SITE.value], ids[np.isin(kinds, _AROUND_GEOMS)]
    return np.concatenate([model.site_bodyid[sites], model.geom_bodyid[geoms]])
