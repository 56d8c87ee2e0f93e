"""Warns about cameras and rays that start where they can see nothing useful."""

import itertools
import math

import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._build.mjx.pruning import z_range
from scenecc._diagnostics import Report
from scenecc._faults import Problem
from scenecc._ir.depth import Spiral
from scenecc._ir.program import Camera, Fan, Grid, RayCaster, RayList, Sensor
from scenecc._lenses import is_fisheye
from scenecc._link.index import SceneIndex
from scenecc._link.ray_patterns import rays, seen_geoms
from scenecc._link.sensor_pose import sensor_world_pose

_GEOM = mujoco.mjtGeom
# Toward a cube's 26 neighbors, nudged so that no ray runs along a face.
_ALL_AROUND = rot.unit(np.array([way for way in itertools.product((-1, 0.01, 1), repeat=3) if way != (0.01,) * 3]))
_MAX_RAYS = 4096
# The shapes that `mju_rayGeom` takes. Any other ends the process.
_PRIMITIVES = {int(getattr(_GEOM, f"mjGEOM_{name}")) for name in ("SPHERE", "CAPSULE", "ELLIPSOID", "CYLINDER", "BOX")}
_HOW_TO_AIM: dict[type, str] = {
    Camera: "aim it with `look_at` (unrotated, it looks along +x)",
    Fan: "tilt its `elevation` down, or add something for it to see (unrotated, it scans about +z)",
    Spiral: "tilt it toward something (unrotated, it scans about +z)",
    Grid: "move `pos` above a surface (unrotated, it looks down, along -z)",
    RayList: "point its `directions` at something",
}


def check_sensor_placement(
    index: SceneIndex, data: mujoco.MjData, sensor: Sensor, background: np.ndarray, report: Report
) -> None:
    """`background` is a mask (ngeom,) of the backgrounds' geoms. Changes the groups of `index.model`'s geoms."""
    caster = sensor.probe
    if not isinstance(caster, RayCaster):
        return
    if isinstance(caster.pattern, Camera):
        _check_principal_point(sensor, caster.pattern, report)
    view = _InitialView(index, data, sensor, caster)
    if problem := view.starts_inside(background) or view.passes_over() or view.sees_nothing():
        report.add("warning", sensor.at, problem, on_key=True)


def _check_principal_point(sensor: Sensor, camera: Camera, report: Report) -> None:
    if -1 < camera.cx < camera.width and -1 < camera.cy < camera.height:
        return
    size = f"{camera.width} x {camera.height}"
    message = f"the principal point ({camera.cx:g}, {camera.cy:g}) is outside the {size} image"
    remedy = "set `width` and `height` to the calibration's, or scale `intrinsics` to the image"
    report.warn((*sensor.at, "intrinsics"), "principal-point", message, remedy)


class _InitialView:
    """A subsample of a sensor's rays in the initial state, and the problems that it can show."""

    def __init__(self, index: SceneIndex, data: mujoco.MjData, sensor: Sensor, caster: RayCaster) -> None:
        self.index = index
        self.model = index.model
        self.data = data
        self.name = sensor.name
        self.pattern = caster.pattern
        self.source = caster.source
        self.seen = seen_geoms(index, sensor, caster)
        self.obstacles = np.flatnonzero(self.seen & (self.model.geom_type != _GEOM.mjGEOM_PLANE)).tolist()
        self.pose = sensor_world_pose(index, data, sensor)

        stride = math.ceil(math.sqrt(math.prod(caster.pattern.shape) / _MAX_RAYS))
        origins, directions = (array.reshape(-1, 3) for array in rays(caster.pattern, stride))
        has_ray = directions.any(axis=1)
        origins, directions = origins[has_ray], directions[has_ray]
        self.origins = self.pose.apply(origins)
        self.directions = rot.rotate(self.pose.quat, directions)
        # But for a fisheye's, a camera's `near` and `far` are depths along its axis.
        distance_per_depth = np.ones(len(directions))
        if isinstance(caster.pattern, Camera) and not is_fisheye(caster.pattern.distortion):
            distance_per_depth = 1 / directions[:, 0]
        self.near = caster.near * distance_per_depth
        self.max_range = caster.depth_model.max_range if caster.depth_model else None
        self.far = min(caster.far, self.max_range or math.inf) * distance_per_depth

    def starts_inside(self, background: np.ndarray) -> Problem | None:
        if not isinstance(self.pattern, Camera | Fan | Spiral):  # the other patterns have no single origin
            return None
        nearby = rot.norm(self.data.geom_xpos - self.pose.pos) < self.model.geom_rbound
        for geom in np.flatnonzero(self.seen & ~background & nearby).tolist():
            if encloses(self.model, self.data, geom, self.pose.pos):
                segment = self.index.geom_segments[geom]
                remedy = f"move `pos` out of it, or list `{segment}` in `ignores`"
                return Problem("inside-geom", f"`{self.name}` starts inside `{segment}`", remedy)
        return None

    def passes_over(self) -> Problem | None:
        if not isinstance(self.pattern, Fan) or self.directions[:, 2].min() <= -1e-9:
            return None
        top = max((z_range(self.model, self.data, geom)[1] for geom in self.obstacles), default=np.inf)
        height = self.pose.pos[2]
        if top >= height:
            return None
        message = f"`{self.name}` scans at z = {height:.3g} m, over everything it could see"
        remedy = f"lower it to below z = {top:.3g} m, tilt its `elevation` down, or give its targets more `height`"
        return Problem("passes-over", message, remedy)

    def sees_nothing(self) -> Problem | None:
        if isinstance(self.pattern, Fan | Spiral) and self.obstacles:  # they may lie between rays, or come later
            return None
        if self._any_ray_hits():
            return None
        remedy = f"{_HOW_TO_AIM[type(self.pattern)]}, and check `near`, `far` and the meshes' `units`"
        if self.source:
            remedy = "turn the camera in its MJCF, or raise `far` beside `source` in a scene file"
        if self.max_range:
            remedy += f"; its `depth_model` measures up to {self.max_range:g} m"
        if not self.seen.any():
            remedy = "add an entity that is `visible`, and that its `sees` and `ignores` let it see"
        return Problem("sees-nothing", f"`{self.name}` sees nothing at the start", remedy)

    def _any_ray_hits(self) -> bool:
        self.model.geom_group[:] = np.where(self.seen, 0, 1)
        only_group_0 = np.array([1, 0, 0, 0, 0, 0], np.uint8)
        for ray in np.random.default_rng(0).permutation(len(self.directions)):
            direction = self.directions[ray]
            start = self.origins[ray] + self.near[ray] * direction
            distance = mujoco.mj_ray(
                self.model, self.data, start, direction, only_group_0, flg_static=True, bodyexclude=-1, geomid=None
            )
            if 0 <= distance <= self.far[ray] - self.near[ray]:
                return True
        return False


def encloses(model: mujoco.MjModel, data: mujoco.MjData, geom: int, point: np.ndarray) -> bool:
    """Whether rays from the point (3,) meet the geom's inner side in every direction."""
    geom_type = int(model.geom_type[geom])
    if geom_type not in _PRIMITIVES and geom_type != _GEOM.mjGEOM_MESH:
        return False

    def meets_inner_side(direction: np.ndarray) -> bool:
        if geom_type == _GEOM.mjGEOM_MESH:
            normal = np.zeros(3)
            distance = mujoco.mj_rayMesh(model, data, geom, point, direction, normal)
            return bool(distance > 0 and normal @ direction > 0)
        shape = data.geom_xpos[geom], data.geom_xmat[geom], model.geom_size[geom]
        return bool(mujoco.mju_rayGeom(*shape, point, direction, geom_type) > 1e-9)

    return all(map(meets_inner_side, _ALL_AROUND))
