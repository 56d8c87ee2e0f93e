"""Warns of a scene so far from the origin that single precision loses slow motion."""

import mujoco
import numpy as np

from scenecc._diagnostics import Report
from scenecc._link.index import SceneIndex
from scenecc._link.names import entity_of

_SLOW_SPEED = 0.005  # m/s: a careful push or insertion
_NEAR = 4.0  # meters: no scene can be asked to keep closer to the origin than this


def warn_if_far_from_origin(index: SceneIndex, data: mujoco.MjData, report: Report) -> None:
    """A substep adds speed x timestep to a position, and rounding drops what is below half of float32's spacing."""
    reaches = _reaches(index, data)
    if not reaches:
        return
    name = max(reaches, key=reaches.__getitem__)
    timestep = index.model.opt.timestep
    spacing = float(np.spacing(np.float32(reaches[name])))
    lost_speed = spacing / (2 * timestep)
    if lost_speed <= _SLOW_SPEED:
        return
    # The spacing doubles at each power of two, where it becomes that power times epsilon.
    safe_reach = 2 * 2 ** np.floor(np.log2(2 * timestep * _SLOW_SPEED / np.finfo(np.float32).eps))
    message = (
        f"`{name}` can start {reaches[name]:,.6g} m from the origin, where float32 positions are {spacing * 1000:.2g} "
        f"mm apart, so motion slower than {lost_speed:.2g} m/s is lost"
    )
    remedy = f"shift the scene so that whatever moves is less than {safe_reach:g} m from the origin along each axis"
    if safe_reach < _NEAR:
        remedy += f", or raise `physics.timestep` to {1.1 * spacing / (2 * _SLOW_SPEED):.2g}"
    at = ("entities", name) if name in index.names.entities else ("model",)
    report.warn(at, "far-from-origin", message, remedy, on_key=True)


def _reaches(index: SceneIndex, data: mujoco.MjData) -> dict[str, float]:
    """For each entity that can move, the largest coordinate that it can start at."""
    model = index.model
    carried = {name for name, _ in index.program.motions}
    reaches: dict[str, float] = {}
    for body_name, body in index.body_ids.items():
        name = entity_of(body_name)
        if name in carried or model.body_dofnum[model.body_weldid[body]]:
            reaches[name] = max(reaches.get(name, 0.0), float(np.abs(data.xpos[body]).max()))
    for placement in index.program.placements:
        if placement.entity in reaches:
            offset = np.abs(placement.mount.pos.extremes).max()
            if placement.surface:  # the initial layout stands for the rest of it
                continue
            if region := placement.region:
                offset = (np.abs(region.center) + np.array((*region.extent, 0)[:3]) / 2).max()
            parent = np.abs(data.xpos[index.frame(placement.mount.parent).body]).max()
            reaches[placement.entity] = max(reaches[placement.entity], float(parent + offset))
    return reaches
