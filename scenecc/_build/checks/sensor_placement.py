"""Warns about cameras and rays that start where they can see nothing useful."""

import itertools
import math

import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._build.mjx.pruning import heights
from scenecc._diagnostics import Report
from scenecc._ir.program import Camera, RayCaster, Fan, Sensor
from scenecc._link.index import SceneIndex
from scenecc._link.ray_patterns import rays, seen_geoms
from scenecc._rotations import Pose

_G = mujoco.mjtGeom
_ALL_ROUND = rot.unit(np.array([way for way in itertools.product((-1, 0.01, 1), repeat=3) if way != (0.01,) * 3]))
_MOST_RAYS = 4096


def check_vantage(index: SceneIndex, data: mujoco.MjData, sensor: Sensor, backdrop: np.ndarray, report: Report) -> None:
    """Changes the groups of `index.model`'s geoms."""
    caster = sensor.probe
    if not isinstance(caster, RayCaster):
        return
    if isinstance(lens := caster.pattern, Camera) and not (-1 < lens.cx < lens.width and -1 < lens.cy < lens.height):
        message = f"the principal point ({lens.cx:g}, {lens.cy:g}) is outside the {lens.width} x {lens.height} picture"
        remedy = "set `width` and `height` to the calibration's, or scale `intrinsics` to the picture"
        report.warn((*sensor.at, "intrinsics"), "principal-point", message, remedy)
    seen, pose = seen_geoms(index, sensor, caster), _world_pose(index, data, sensor, caster)
    origins, directions = rays(caster.pattern, math.ceil(math.sqrt(math.prod(caster.pattern.shape) / _MOST_RAYS)))
    origins, directions = origins.reshape(-1, 3), directions.reshape(-1, 3)
    stretch = 1 / directions[:, 0] if isinstance(caster.pattern, Camera) else np.ones(len(directions))
    origins, directions = pose.apply(origins), rot.rotate(pose.quat, directions)
    standing = np.flatnonzero(seen & (index.model.geom_type != _G.mjGEOM_PLANE))
    top = max((heights(index.model, data, geom)[1] for geom in standing.tolist()), default=np.inf)

    if (
        isinstance(caster.pattern, Camera | Fan)
        and (geom := _enclosing(index.model, data, pose.pos, seen & ~backdrop)) is not None
    ):
        segment = index.geom_segments[geom]
        code, message = "inside-geom", f"`{sensor.name}` starts inside `{segment}`"
        remedy = f"move `pos` out of it, or list `{segment}` in `ignores`"
    elif isinstance(caster.pattern, Fan) and directions[:, 2].min() > -1e-9 and top < pose.pos[2]:
        code, message = "passes-over", f"`{sensor.name}` scans at z = {pose.pos[2]:.3g} m, over everything it could see"
        remedy = f"lower it to below z = {top:.3g} m, tilt its `elevation` down, or give its targets more `height`"
    elif not _hits(index.model, data, seen, origins, directions, caster.near * stretch, caster.far * stretch) and not (
        isinstance(caster.pattern, Fan) and len(standing)  # what a lidar is for may lie between its rays, or come later
    ):
        code, message = "sees-nothing", f"`{sensor.name}` sees nothing at the start"
        remedy = "aim it with `look_at` (unrotated, it looks along +x), and check `near`, `far` and the meshes' `units`"
    else:
        return
    report.warn(sensor.at, code, message, remedy, on_key=True)


def _world_pose(index: SceneIndex, data: mujoco.MjData, sensor: Sensor, caster: RayCaster) -> Pose:
    frame = index.frame(sensor.mount.parent)
    pos, quat = Pose(data.xpos[frame.body], data.xquat[frame.body]) @ frame.offset
    quat = {"parent": quat, "yaw": rot.about(rot.Z, rot.heading(quat)), "world": rot.IDENTITY}[caster.align]
    return Pose(pos, quat) @ sensor.mount.pose()


def _enclosing(model: mujoco.MjModel, data: mujoco.MjData, point: np.ndarray, mask: np.ndarray) -> int | None:
    """A geom whose inner side is met in every direction."""
    normal = np.zeros(3)
    for geom in np.flatnonzero(mask & (rot.norm(data.geom_xpos - point) < model.geom_rbound)):
        kind = model.geom_type[geom]

        def meets_inner_side(direction: np.ndarray, geom: int = int(geom), kind: int = kind) -> bool:
            if kind == _G.mjGEOM_MESH:
                return bool(
                    mujoco.mj_rayMesh(model, data, geom, point, direction, normal) > 0 and normal @ direction > 0
                )
            shape = data.geom_xpos[geom], data.geom_xmat[geom], model.geom_size[geom]
            return bool(mujoco.mju_rayGeom(*shape, point, direction, kind) > 1e-9)

        if kind not in (_G.mjGEOM_HFIELD, _G.mjGEOM_SDF) and all(map(meets_inner_side, _ALL_ROUND)):
            return int(geom)
    return None


def _hits(
    model: mujoco.MjModel,
    data: mujoco.MjData,
    seen: np.ndarray,
    origins: np.ndarray,
    directions: np.ndarray,
    near: np.ndarray,
    far: np.ndarray,
) -> bool:
    model.geom_group[:] = np.where(seen, 0, 1)
    groups = np.array([1, 0, 0, 0, 0, 0], np.uint8)
    for ray in np.random.default_rng(0).permutation(len(directions)):
        start = origins[ray] + near[ray] * directions[ray]
        if 0 <= mujoco.mj_ray(model, data, start, directions[ray], groups, True, -1, None) <= far[ray] - near[ray]:
            return True
    return False
