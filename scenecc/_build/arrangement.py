"""The initial pose of every entity and frame, and from it the pose of each entity in its parent body."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from scenecc import _rotations as rot
from scenecc._build.entity_tree import EntityTree
from scenecc._build.extents import measure
from scenecc._build.loading import LoadedEntity
from scenecc._build.placements import plan_placements
from scenecc._build.sampling import sample_layout, sample_poses
from scenecc._diagnostics import PlacedFaultError, Report
from scenecc._ir.program import Placement
from scenecc._ir.values import Mount, Ref, Value
from scenecc._ir.world import EntitySpec
from scenecc._link.layout import centers, resting_height
from scenecc._link.names import entity_of
from scenecc._link.surfaces import Spawner
from scenecc._link.terrain import TerrainSpawner
from scenecc._rotations import ORIGIN, Pose


@dataclass(frozen=True)
class Attachment:
    """Where an entity's instances go in MuJoCo's kinematic tree."""

    loaded: LoadedEntity
    parent_body: str
    poses: tuple[Pose, ...]
    """Of each instance, in the parent body."""
    mocap: bool = False

    @property
    def entity(self) -> EntitySpec:
        return self.loaded.entity


class Arrangement:
    """One valid layout of the entities, which the MJCF starts in."""

    def __init__(self, tree: EntityTree) -> None:
        """What has a `place` is not in its place until `settle` is called."""
        self.tree = tree
        self.placements = plan_placements(tree)
        self.local_poses = {name: _poses_from_mount(tree.entity(name)) for name in tree.parents}
        """Each instance's initial pose in its parent's frame."""
        self._spawners: Mapping[str, Spawner | TerrainSpawner] = {}

    def settle(self, spawners: Mapping[str, Spawner | TerrainSpawner], report: Report) -> None:
        """An entity that has a surface and no spawner has been reported."""
        self._spawners = spawners
        placements = [each for each in self.placements if each.surface is None or each.entity in spawners]
        placements = [self._with_checked_limits(each, report) for each in placements]
        self._sample_layout(placements, report)
        for name in self.tree.parents:
            with report.catching(self.tree.entity(name).at):
                self._aim(name)

    def centers(self, placement: Placement, unit: np.ndarray) -> np.ndarray:
        """Maps points of the unit cube (n, 3) to centers in the parent's frame, in the first room of a choice."""
        assert placement.region is not None
        if placement.surface is None:
            return np.asarray(centers(placement, placement.region, unit))
        parent_from_surface = self.parent_pose(placement.entity).inverse() @ self.entity_pose(placement.surface)
        return np.asarray(self._spawners[placement.entity].centers(0, parent_from_surface, unit))

    def frame_pose(self, frame_name: str) -> Pose:
        """In the world."""
        if frame_name == "world":
            return ORIGIN
        frame = self.tree.frames[frame_name]
        if self.tree.names.in_model(frame_name):
            return frame.pose_in_entity
        return self.entity_pose(entity_of(frame_name), frame.instance) @ frame.pose_in_entity

    def parent_pose(self, name: str) -> Pose:
        """Of the entity's parent frame, in the world."""
        return self.frame_pose(self.tree.parents[name])

    def entity_pose(self, name: str, instance: int = 0) -> Pose:
        """In the world."""
        return self.parent_pose(name) @ self.local_poses[name][instance]

    def frame_in_body(self, frame_name: str) -> tuple[str, Pose]:
        """The body that holds a frame, and the frame's pose in it."""
        if frame_name == "world":
            return "world", ORIGIN
        frame = self.tree.frames[frame_name]
        if frame.body:
            return frame.body, frame.pose_in_body
        # The frame is fixed to the world of a robot's file, which becomes whatever body the robot is attached to.
        attachment = self.attachment(entity_of(frame_name))
        if attachment.mocap:
            return attachment.entity.name, frame.pose_in_body
        return attachment.parent_body, attachment.poses[0] @ frame.pose_in_body

    def attachment(self, name: str) -> Attachment:
        loaded = self.tree.loaded[name]
        kind = self.tree.kinds[name]
        local_poses = self.local_poses[name]
        if kind in ("free", "mocap"):
            world_poses = tuple(self.entity_pose(name, instance) for instance in range(len(local_poses)))
            return Attachment(loaded, "world", world_poses, mocap=kind == "mocap")
        if kind == "planar" and loaded.entity.region:  # its joints are then its pose in the parent's frame
            placement = next(placement for placement in self.placements if placement.entity == name)
            local_poses = [Pose(rot.Z * resting_height(placement), rot.IDENTITY)]
        parent_body, body_from_parent = self.frame_in_body(self.tree.parents[name])
        return Attachment(loaded, parent_body, tuple(body_from_parent @ pose for pose in local_poses))

    def resolve_look_at(self, mount: Mount) -> Mount:
        """Turns a `look_at` frame into a point in the parent's frame, and settles `up`."""
        parent_frame = self.tree.names.frame(mount.parent)
        target = mount.look_at
        if target is None:
            return mount
        if isinstance(target, Ref):
            target_frame = self.tree.names.frame(target)
            if self.tree.weld_root(target_frame) != self.tree.weld_root(parent_frame):
                message = f"`{target.name}` can move relative to `{mount.parent.name}`"
                raise PlacedFaultError(target.at, "moving-target", message, "give a point, or make it the `parent`")
            parent_from_target = self.frame_pose(parent_frame).inverse() @ self.frame_pose(target_frame)
            target = Value.fixed(parent_from_target.pos.round(12), target.at)
        return _looking_at(mount, target)

    def limit_targets(self, placement: Placement) -> list[np.ndarray]:
        """The origin of each limit's frame, in the parent's frame."""
        assert placement.region is not None
        frames = [self.frame_pose(self.tree.names.frame(limit.target)) for limit in placement.region.limits]
        return [self.parent_pose(placement.entity).inverse().apply(frame.pos) for frame in frames]

    def references(self, placement: Placement) -> set[str]:
        """The entities whose poses decide where this one may go: its parents, its surface and its limits' targets."""
        assert placement.region is not None
        names = self.tree.names
        direct = [names.owner(names.frame(limit.target)) for limit in placement.region.limits]
        direct += [placement.surface] if placement.surface else []
        return {*direct, *(above for name in (placement.entity, *direct) for above in self.tree.ancestors(name))}

    def _with_checked_limits(self, placement: Placement, report: Report) -> Placement:
        """Without its limits, if one is at fault."""
        if placement.region is None:
            return placement
        with report.catching(placement.region.at):
            for limit in placement.region.limits:
                self._check_placed_before(limit.target, placement.entity)
            return placement
        return dataclasses.replace(placement, region=dataclasses.replace(placement.region, limits=()))

    def _check_placed_before(self, target: Ref, name: str) -> None:
        owner = self.tree.names.owner(self.tree.names.frame(target))
        carriers = [owner, *self.tree.ancestors(owner)]
        if name in carriers:
            message = f"`{target.name}` moves with `{name}`, so no sample changes their distance"
            raise PlacedFaultError(target.at, "bad-limit", message, "name another frame, or `world`")
        posed = [placement.entity for placement in self.placements]
        for later in posed[posed.index(name) :]:
            entity = self.tree.entity(later)
            if later in carriers and (entity.region or entity.mount.random):
                message = f"`{later}` is placed after `{name}`, which so cannot keep a distance from it"
                raise PlacedFaultError(
                    target.at, "bad-limit", message, f"give `{name}` a higher `order` in its `place`"
                )

    def _sample_layout(self, placements: list[Placement], report: Report) -> None:
        """With room for the largest shapes that can be drawn, or else for those that the MJCF has."""
        loaded = self.tree.loaded
        drawn = [
            each
            for each in placements
            if loaded[each.entity].candidates and each.region and each.region.keepout is None
        ]
        trial = Report(report.source) if drawn else report
        sample_layout(placements, self, trial)
        if trial is report or not trial.diagnostics:
            return
        as_written = [
            dataclasses.replace(each, clearance=measure(loaded[each.entity]).footprint) if each in drawn else each
            for each in placements
        ]
        before = len(report.diagnostics)
        sample_layout(as_written, self, report)
        if len(report.diagnostics) == before:
            widest = max(drawn, key=lambda each: each.clearance).entity
            message = f"the largest shapes of `{widest}` hardly fit, so a reset that draws them may fail"
            remedy = "widen `extent`, lower `count`, or leave out the largest shapes"
            report.warn((*loaded[widest].entity.at, "place"), "tight-layout", message, remedy)

    def _aim(self, name: str) -> None:
        """Resolves the `look_at` of an entity, such as a light."""
        entity = self.tree.entity(name)
        if entity.mount.look_at is None:
            return
        entity = dataclasses.replace(entity, mount=self.resolve_look_at(entity.mount))
        self.tree.loaded[name] = dataclasses.replace(self.tree.loaded[name], entity=entity)
        self.local_poses[name] = _poses_from_mount(entity)


def _poses_from_mount(entity: EntitySpec) -> list[Pose]:
    if entity.count and entity.mount.random:  # at their nominal pose, instances would start inside one another
        return sample_poses(entity.mount, entity.count)
    return [entity.mount.pose()] * (entity.count or 1)


def _looking_at(mount: Mount, target: Value) -> Mount:
    view = target.nominal - mount.pos.nominal
    if rot.norm(view) < 1e-9:
        raise PlacedFaultError(target.at, "bad-direction", "`look_at` is where it stands", "move `pos` away from it")
    up = rot.unit(np.array(mount.up or rot.Z))
    if rot.norm(rot.cross(rot.unit(view), up)) >= 1e-6:
        return dataclasses.replace(mount, look_at=target)
    if mount.up:
        remedy = "give an `up` across the view, or remove it"
        raise PlacedFaultError((*target.at[:-1], "up"), "bad-direction", "`up` is parallel to the view", remedy)
    return dataclasses.replace(mount, look_at=target, up=(1.0, 0.0, 0.0))
