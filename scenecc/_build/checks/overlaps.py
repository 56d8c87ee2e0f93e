"""Warns of a `place` that can start an entity inside a fixed solid, by trying it across its region."""

import copy
import itertools
from collections.abc import Iterator

import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._build.arrangement import Arrangement
from scenecc._build.checks.sensor_placement import encloses
from scenecc._build.checks.spokes import crosses, outermost_points
from scenecc._build.mjx.pruning import z_range
from scenecc._diagnostics import Report
from scenecc._ir.program import Placement
from scenecc._link import layout
from scenecc._link.index import SceneIndex
from scenecc._link.names import entity_of
from scenecc._rotations import Pose

_SAMPLES = 256
_MOST_TESTS = 5000  # of a pair of geoms, for one placement
_DEPTH = 0.003  # meters: a shallower overlap is only a contact


def warn_of_overlaps(index: SceneIndex, initial: mujoco.MjData, arrangement: Arrangement, report: Report) -> set[str]:
    """`initial` holds the poses of the arrangement's layout. Returns the entities that it warned of."""
    warned: set[str] = set()
    placements = [placement for placement in index.program.placements if placement.region]
    if not placements:
        return warned
    data = copy.copy(initial)
    for placement in placements:
        assert placement.region is not None
        _bring_rooms(index, data, initial, all_options=placement.surface is None)
        solid = _Trial(index, data, arrangement, placement).first_overlap()
        if solid is None:
            continue
        other = index.geom_entities[solid]
        remedy = "move or shrink `extent`"
        if placement.surface:
            remedy = "raise `keepout`, or remove it"
        elif any(room.entity == other for room in index.program.rooms):
            remedy = f"add `surface: {other}`, which keeps it on the free floor"
        elif any(terrain.entity == other for terrain in index.program.terrains):
            remedy = f"add `surface: {other}`, which rests it on the ground"
        elif other in index.names.entities and other not in arrangement.tree.ancestors(placement.entity):
            remedy += f"; or give `{other}` a `place` too, since placed entities keep clear of one another"
        message = f"`{placement.entity}` can start inside `{other}`"
        report.warn(placement.region.at, "inside-solid", message, remedy, on_key=True)
        warned.add(placement.entity)
    return warned


def _bring_rooms(index: SceneIndex, data: mujoco.MjData, initial: mujoco.MjData, *, all_options: bool) -> None:
    """What is not placed on a room's floor can meet the solids of any room of a choice."""
    data.mocap_pos = initial.mocap_pos
    for room in index.program.rooms:
        if all_options and room.address is not None:
            mocap = index.model.body_mocapid[[index.body_ids[body] for body in room.bodies]]
            data.mocap_pos[mocap] = data.mocap_pos[mocap[0]]
    mujoco.mj_kinematics(index.model, data)


class _Trial:
    """Moves the geoms of a placement's first instance in `data`, and leaves them there."""

    def __init__(self, index: SceneIndex, data: mujoco.MjData, arrangement: Arrangement, placement: Placement) -> None:
        self.model = model = index.model
        self.data = data
        self.arrangement = arrangement
        self.placement = placement
        owners = np.array([entity_of(name) for name in index.geom_ids])
        roots = [index.body_ids[handle.body] for handle in placement.handles[0]]
        is_own = (owners == placement.entity) & np.isin(model.body_rootid[model.geom_bodyid], model.body_rootid[roots])
        collides = (model.geom_contype | model.geom_conaffinity) != 0
        self.is_marker = not (is_own & collides).any()
        self.own = np.flatnonzero(is_own & (collides | self.is_marker))
        self.solids = np.flatnonzero(collides & self._is_fixed(index, owners) & (owners != placement.entity))

    def _is_fixed(self, index: SceneIndex, owners: np.ndarray) -> np.ndarray:
        """A mask (ngeom,) of what is welded to the world or to the parent's frame, and of the rooms."""
        model = self.model
        parent = index.frame(self.placement.mount.parent).body
        is_fixed = np.isin(model.body_weldid[model.geom_bodyid], [0, model.body_weldid[parent]])
        return np.asarray(is_fixed | np.isin(owners, [room.entity for room in index.program.rooms]))

    def first_overlap(self) -> int | None:
        """The solid geom, if there is one."""
        model, data = self.model, self.data
        if not len(self.own) or not len(self.solids):
            return None
        from_world = self.arrangement.entity_pose(self.placement.entity).inverse()
        centers = from_world.apply(data.geom_xpos[self.own])
        axes = rot.rotate(from_world.quat, data.geom_xmat[self.own].reshape(-1, 3, 3).transpose(0, 2, 1))
        tops = np.array([z_range(model, data, solid)[1] for solid in self.solids.tolist()])
        poses = list(self._poses())
        if layout.is_flat(self.placement):  # what it rests on is not in its way
            self.solids = self.solids[tops > min(pose.pos[2] for pose in poses) - self.placement.lift + _DEPTH]
        tests = 0
        for pose in poses:
            if not len(self.solids) or tests > _MOST_TESTS:
                break
            data.geom_xpos[self.own] = pose.apply(centers)
            data.geom_xmat[self.own] = rot.rotate(pose.quat, axes).transpose(0, 2, 1).reshape(-1, 9)
            for geom, solid in self._near_pairs():
                tests += 1
                if self._overlap(geom, solid):
                    return solid
        return self._first_crossed(poses)

    def _first_crossed(self, poses: list[Pose]) -> int | None:
        """The solid that some other shape of a library can reach into."""
        loaded = self.arrangement.tree.loaded[self.placement.entity]
        if len(loaded.candidates) < 2 and not any(each.dimensions for each in loaded.candidates):
            return None
        if self.is_marker or not len(self.solids):
            return None
        points = outermost_points(loaded) - self.placement.lift * rot.Z
        hubs = points * rot.Z
        spokes = points - hubs
        spokes -= _DEPTH * rot.unit(spokes)
        reach = np.array([rot.norm(points).max()])
        unmounted = rot.conjugate(self.placement.mount.pose().quat)
        tests = 0
        for pose in poses:
            level = Pose(pose.pos, rot.multiply(pose.quat, unmounted))
            for solid in self.solids[self._near(pose.pos[None], reach)[0]].tolist():
                tests += len(spokes)
                segments = zip(level.apply(hubs), rot.rotate(level.quat, spokes), strict=True)
                if any(crosses(self.model, self.data, solid, start, spoke) for start, spoke in segments):
                    return int(solid)
            if tests > 4 * _MOST_TESTS:
                break
        return None

    def _poses(self) -> Iterator[Pose]:
        """In the world: at the region's corners, and all over it."""
        placement, region = self.placement, self.placement.region
        assert region is not None
        rng = np.random.default_rng(0)
        unit = np.concatenate([list(itertools.product((0.0, 1.0), repeat=3)), rng.random((_SAMPLES, 3))])
        yaws = np.radians(rng.uniform(*region.yaw_deg.extremes, len(unit)))
        if region.yaw_deg.parts[0].kind == "choice":
            yaws = np.radians(rng.choice(np.ravel(region.yaw_deg.parts[0].rows), len(unit)))
        local = layout.turned(self.arrangement.centers(placement, unit), yaws, placement.mount.pose().quat)
        poses = self.arrangement.parent_pose(placement.entity) @ local
        return map(poses.pick, range(len(unit)))

    def _near_pairs(self) -> list[list[int]]:
        """Each geom with the solids whose bounding boxes its bounding sphere meets. A marker counts as a point."""
        radii = self.model.geom_rbound[self.own] * (not self.is_marker)
        rows, columns = np.nonzero(self._near(self.data.geom_xpos[self.own], radii))
        return list(np.stack([self.own[rows], self.solids[columns]], axis=1).tolist())

    def _near(self, centers: np.ndarray, radii: np.ndarray) -> np.ndarray:
        """(n, solids): whether each of n spheres meets each solid's bounding box."""
        model, data, solids = self.model, self.data, self.solids
        offsets = centers[:, None] - data.geom_xpos[solids]
        local = (offsets[:, :, None] @ data.geom_xmat[solids].reshape(-1, 3, 3))[:, :, 0]
        outside = np.maximum(np.abs(local - model.geom_aabb[solids, :3]) - model.geom_aabb[solids, 3:], 0)
        return np.asarray(rot.norm(outside) <= radii[:, None])

    def _overlap(self, geom: int, solid: int) -> bool:
        model, data = self.model, self.data
        if self.is_marker:
            return encloses(model, data, solid, data.geom_xpos[geom])
        types, affinities = model.geom_contype[[geom, solid]], model.geom_conaffinity[[solid, geom]]
        return bool(
            (types & affinities).any() and mujoco.mj_geomDistance(model, data, geom, solid, 0.01, None) < -_DEPTH
        )
