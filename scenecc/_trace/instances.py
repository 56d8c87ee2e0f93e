"""The primitives and merged meshes that one view can hit, and their surfaces."""

import itertools

import numpy as np

from scenecc._rotations import Array, Pose, namespace, norm, unit
from scenecc._trace import poses
from scenecc._trace.draws import InstanceRows
from scenecc._trace.geometry import Geometry, Group, splits_meshes
from scenecc._trace.kernels import layout
from scenecc._trace.materials import colors, cutoffs, surface_columns
from scenecc._trace.skeleton import Skeleton
from scenecc._trace.spec import RenderScene, View
from scenecc._trace.tables import Columns
from scenecc._trace.values import ModelTable, ModelValues

_UNBOUNDED = 1e15


class Instances:
    def __init__(self, scene: RenderScene, view: View, geometry: Geometry, skeleton: Skeleton, groups: list[Group]):
        self._scene = scene
        self._view = view
        self._skeleton = skeleton
        self._bvhs = [geometry.bvhs.get(group) for group in groups]
        self._rows = InstanceRows(scene, groups)
        self._starts = np.array([0, *itertools.accumulate(map(len, groups))])
        self.geoms = np.array([geom for group in groups for geom in group], int)
        """The geom of each surface."""

    def tables(self) -> dict[str, ModelTable]:
        return {
            "instances": ModelTable(layout.Instance, self._rows.count, self._instance_columns),
            "surfaces": ModelTable(layout.Surface, len(self.geoms), self._surface_columns),
            "draw_order": ModelTable(int, len(self.geoms), self._draw_order),
        }

    def _hidden(self, values: ModelValues) -> Array:
        """bool (surfaces,)."""
        hidden = values.xp.asarray(~self._view.visible[self.geoms])
        if self._scene.opacity_varies:
            hidden = hidden | (colors(values, self.geoms)[:, 3] <= 0)
        return hidden

    def _surface_columns(self, values: ModelValues) -> Columns:
        instance = np.repeat(self._rows.of_group, np.diff(self._starts))
        columns = surface_columns(self._scene, values, self.geoms)
        return {**columns, "instance": instance, "hidden": self._hidden(values)}

    def _draw_order(self, values: ModelValues) -> Array:
        """MuJoCo draws opaque geoms by their ids, and then translucent ones."""
        if self._view.first_geom_wins:
            return -self.geoms
        translucent = colors(values, self.geoms)[:, 3] < 1
        return translucent * values.model.ngeom + self.geoms

    def _instance_columns(self, values: ModelValues) -> Columns:
        columns = dict(self._group_columns(values))
        geoms = self.geoms[self._starts[:-1]]
        size_addresses = np.array([self._scene.size_addresses.get(geom, -1) for geom in geoms.tolist()])
        is_resized = (size_addresses >= 0).any()
        if not (self._rows.vary or is_resized):
            return columns
        groups = self._rows.groups(values)
        xp = namespace(groups, *columns.values())
        columns = {name: xp.asarray(column)[groups] for name, column in columns.items()}
        if is_resized:
            addresses = xp.asarray(size_addresses)[groups, None]
            offsets = xp.asarray(values.userdata)[addresses + np.arange(3)[None]]
            size, radius = _primitive_bounds(columns["shape"], xp.asarray(values["geom_size"])[geoms][groups] + offsets)
            columns["size"] = xp.where(addresses >= 0, size, columns["size"])
            columns["radius"] = xp.where(addresses[:, 0] >= 0, _for_culling(radius), columns["radius"])
        return columns

    def _group_columns(self, values: ModelValues) -> Columns:
        scene = self._scene
        model = scene.model
        xp = values.xp
        geoms = self.geoms[self._starts[:-1]]
        is_mesh = np.array([bvh is not None for bvh in self._bvhs])
        choices = np.array([scene.geom_choice.get(geom, (-1, 0)) for geom in geoms.tolist()])

        def of_bvh(name: str, otherwise: float | tuple[float, ...]) -> np.ndarray:
            return np.array([getattr(bvh, name) if bvh else otherwise for bvh in self._bvhs])

        def in_any_surface(flags: Array) -> Array:
            counts = xp.concatenate([xp.zeros(1, int), xp.cumsum(flags)])
            return counts[self._starts[1:]] > counts[self._starts[:-1]]

        size, radius = _primitive_bounds(model.geom_type[geoms], values["geom_size"][geoms])
        radius = xp.where(is_mesh, of_bvh("radius", 0.0), radius)
        return {
            "body": self._skeleton.numbers(model.geom_bodyid[geoms]),
            "pose": self._poses(values, geoms, is_mesh),
            "shape": np.where(is_mesh, layout.MESH, model.geom_type[geoms]),
            "center": of_bvh("center", (0.0, 0.0, 0.0)),
            "size": xp.where(is_mesh[:, None], of_bvh("size", (0.0, 0.0, 0.0)), size),
            "radius": _for_culling(radius),
            "root": of_bvh("root", 0),
            "first_surface": self._starts[:-1],
            "choice_address": choices[:, 0],
            "option": choices[:, 1],
            "translucent": in_any_surface(colors(values, self.geoms)[:, 3] < 1),
            "casts_shadow": model.geom_castshadow[geoms],
            "has_holes": in_any_surface(self._hidden(values) | (cutoffs(scene, values, self.geoms) > 0)),
        }

    def _poses(self, values: ModelValues, geoms: np.ndarray, is_mesh: np.ndarray) -> Array:
        """(instances, 4, 3). A BVH holds its geoms where the scene has them, so it moves by the difference."""
        model = values.model
        pose = Pose(values["geom_pos"][geoms], values["geom_quat"][geoms])
        mesh_frames = poses.IDENTITY[None]
        if splits_meshes(self._scene):
            written = Pose(model.geom_pos[geoms], model.geom_quat[geoms])
            mesh_frames = poses.frame(*(Pose(pose.pos, unit(pose.quat)) @ written.inverse()))
        return values.xp.where(is_mesh[:, None, None], mesh_frames, poses.frame(*pose))


def _for_culling(radius: Array) -> Array:
    """It must outlast rounding."""
    return radius * 1.0001 + 1e-4


def _primitive_bounds(shapes: Array, size: Array) -> tuple[Array, Array]:
    """Half extents (n, 3), and the radius (n,) of the sphere that holds each."""
    xp = namespace(shapes, size)
    a, b, _ = size.T
    plane = xp.stack([xp.where(a > 0, a, _UNBOUNDED), xp.where(b > 0, b, _UNBOUNDED), xp.zeros_like(a)], axis=1)
    bounds = {
        layout.PLANE: (plane, norm(plane)),
        layout.SPHERE: (xp.stack([a, a, a], axis=1), a),
        layout.CAPSULE: (xp.stack([a, a, a + b], axis=1), a + b),
        layout.CYLINDER: (xp.stack([a, a, b], axis=1), xp.hypot(a, b)),
        layout.ELLIPSOID: (size, size.max(axis=1)),
        layout.BOX: (size, norm(size)),
    }
    has_shape = [shapes == shape for shape in bounds]
    extents, radii = zip(*bounds.values(), strict=True)
    return xp.select([mask[:, None] for mask in has_shape], extents), xp.select(has_shape, radii)
