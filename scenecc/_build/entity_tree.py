"""Resolves each entity's parent, and decides how the entity joins MuJoCo's kinematic tree."""

import dataclasses
from typing import Literal

import numpy as np

from scenecc import _limits
from scenecc._build.frames import EntityFrame, entity_frames, instance_names
from scenecc._build.loading import LoadedEntity
from scenecc._build.robots.robot import Robot
from scenecc._diagnostics import AlreadyReportedError, PlacedFaultError, Report
from scenecc._ir.program import Entity, RandomJoint
from scenecc._ir.world import Body, EntitySpec, Light, ObjectFile
from scenecc._link.names import Names

AttachmentKind = Literal["fixed", "planar", "free", "mocap"]
"""
- `fixed`: a child of its parent's body, at a pose that never changes.
- `planar`: a child of its parent's body, which a reset poses with its own two slides and a hinge.
- `free`: a child of the world, which a reset poses with its own free joints or mocap bodies.
- `mocap`: carried by a mocap body that is added for it, since a reset or a `motion` changes its pose.
"""


class EntityTree:
    """Entities whose parents are unknown or circular are reported, and join `broken`."""

    def __init__(
        self,
        loaded: list[LoadedEntity],
        model_frames: dict[str, EntityFrame] | None,
        broken: set[str],
        report: Report,
        absent: tuple[str, ...] = (),
    ) -> None:
        self._report = report
        self._broken = broken
        self.loaded = {each.entity.name: each for each in loaded}
        self.frames = {name: frame for each in loaded for name, frame in entity_frames(each).items()}
        self.frames |= model_frames or {}
        self._absent = [Entity(name, roots=(), counted=True) for name in absent]
        entities = [*map(_program_entity, loaded), *self._absent]
        self.names = Names(entities, self.frames, broken, has_model=model_frames is not None)
        self.parents: dict[str, str] = {}
        """Each entity's parent frame, in the order of placing, which has each after its parent."""
        self.kinds: dict[str, AttachmentKind] = {}
        for each in sorted(loaded, key=_placing_order):
            self._visit(each.entity, descendants=())

    @property
    def has_broken_entities(self) -> bool:
        return bool(self._broken)

    def entity(self, name: str) -> EntitySpec:
        return self.loaded[name].entity

    def robots(self) -> dict[str, Robot]:
        """Sorted by name."""
        return {name: robot for name in sorted(self.parents) if (robot := self.loaded[name].robot)}

    def object_files(self) -> dict[str, Robot]:
        """Sorted by name."""
        return {name: imported for name in sorted(self.parents) if (imported := self.loaded[name].imported)}

    def random_joints(self) -> tuple[RandomJoint, ...]:
        joints = [joint for robot in self.robots().values() for joint in robot.random_joints]
        for name, imported in self.object_files().items():
            for instance, root in enumerate(instance_names(self.entity(name))):
                joints += [
                    dataclasses.replace(each, joint=root + each.joint.removeprefix(name), instance=instance)
                    for each in imported.random_joints
                ]
        return tuple(joints)

    def ancestors(self, name: str) -> list[str]:
        """The entities above this one, nearest first, and then `world`."""
        chain = []
        while name in self.parents:
            name = self.names.owner(self.parents[name])
            chain.append(name)
        return chain

    def weld_root(self, frame_name: str) -> str:
        """The body that a frame is rigid with. Frames with the same one never move relative to one another."""
        if frame_name == "world":
            return "world"
        frame = self.frames[frame_name]
        if frame.weld_body:
            return frame.weld_body
        name = self.names.owner(frame_name)
        if name == "world":
            return "world"
        kind = self.kinds[name]
        # In a robot, a frame without a weld body is fixed to the file's world.
        if kind in ("fixed", "planar") or (kind == "free" and self.loaded[name].robot):
            return self.weld_root(self.parents[name])
        return instance_names(self.entity(name))[frame.instance]

    def program_entities(self) -> tuple[Entity, ...]:
        entities = []
        for name in sorted(self.parents):
            # A free body's parent only sets its starting pose, so it does not carry the body.
            parent = "world" if self.kinds[name] == "free" else self.names.owner(self.parents[name])
            entities.append(dataclasses.replace(self.names.entities[name], parent=parent))
        return (*entities, *self._absent)

    def _visit(self, entity: EntitySpec, descendants: tuple[str, ...]) -> None:
        """Adds the entity, after its ancestors. `descendants` are those that wait for it."""
        if entity.name in self.parents or entity.name in self._broken:
            return
        with self._report.catching(entity.mount.parent.at):
            parent_frame = self.names.frame(entity.mount.parent)
            parent = self.names.owner(parent_frame)
            for carrier in (parent, self._surface(entity)):
                if carrier == "world":
                    continue
                waiting = (*descendants, entity.name)
                self._check_nesting(entity, carrier, waiting)
                self._visit(self.entity(carrier), waiting)
                if carrier in self._broken:
                    raise AlreadyReportedError
            self.kinds[entity.name] = self._attachment_kind(self.loaded[entity.name], parent_frame)
            self.parents[entity.name] = parent_frame
            return
        self._broken.add(entity.name)

    def _surface(self, entity: EntitySpec) -> str:
        """The entity on which it is placed, or else `world`."""
        ref = entity.region.surface if entity.region else None
        if ref is None:
            return "world"
        named = self.entity(self.names.present_entity(ref).name)
        is_surface = named.is_room or self.loaded[named.name].relief is not None
        if is_surface and named.name == ref.name:
            return named.name
        remedy = "name a terrain, or a background with `collides: true`; "
        remedy += "on a floor or a table, give `extent` and a `parent` instead"
        if is_surface:
            remedy = f"write `{named.name}` alone"
        elif isinstance(named.content, Body) and named.content.one_of and not named.content.free:
            remedy = f"set `collides: true` on `{named.name}`"
        raise PlacedFaultError(ref.at, "no-surface", f"`{ref.name}` has no free floor to place things on", remedy)

    def _check_nesting(self, entity: EntitySpec, parent: str, waiting: tuple[str, ...]) -> None:
        at = entity.mount.parent.at
        if parent in waiting:
            cycle = " -> ".join(f"`{name}`" for name in (*waiting[waiting.index(parent) :], parent))
            message = f"the parents form a cycle: {cycle}"
            raise PlacedFaultError(at, "parent-cycle", message, "give one of them another parent")
        if len(waiting) + len(self.ancestors(parent)) > _limits.PARENTS:
            message = f"parents are nested deeper than the limit of {_limits.PARENTS}"
            raise PlacedFaultError(at, "limit", message, "pose some of them in `world`")

    def _attachment_kind(self, loaded: LoadedEntity, parent_frame: str) -> AttachmentKind:
        entity = loaded.entity
        root_kinds = loaded.robot.root_kinds if loaded.robot else set()
        if root_kinds == {"planar"} and _stays_level(entity):
            return "planar"

        pose_varies = _pose_varies(entity)
        is_free_body = isinstance(entity.content, Body | ObjectFile) and entity.content.free
        if (is_free_body and not entity.motion) or root_kinds & {"free", "mocap"}:
            has_fixed_parts = bool(root_kinds - {"free", "mocap"})
            if has_fixed_parts and (pose_varies or self.weld_root(parent_frame) != "world"):
                message = (
                    f"`{entity.name}` has free bodies and also parts fixed to its world, so it cannot be moved as one"
                )
                remedy = (
                    "use the robot's bare file and declare the rest as objects, or give it a fixed pose in the world"
                )
                raise PlacedFaultError((*entity.at, "file"), "mixed-roots", message, remedy)
            return "free"

        if not pose_varies:
            return "fixed"
        if self.moves_in_episode(parent_frame):
            message = f"`{entity.name}` is posed at each reset, so it could not follow `{parent_frame}`, which moves"
            remedy = "give it a fixed pose, or another parent"
            raise PlacedFaultError(entity.mount.parent.at, "moving-parent", message, remedy)
        # A free body that has come this far is tethered to a path in its parent's frame.
        return "free" if is_free_body else "mocap"

    def moves_in_episode(self, frame_name: str) -> bool:
        root = self.weld_root(frame_name)
        if root == "world":
            return False
        name = self.names.owner(root)
        if name == "world":  # a joint or a mocap body of the user's own model
            return True
        has_joint = root in self.frames and self.frames[root].weld_body is not None
        return has_joint or self.kinds[name] != "mocap" or self.entity(name).motion is not None


def _placing_order(loaded: LoadedEntity) -> tuple[int, bool, bool, str]:
    entity = loaded.entity
    return entity.region.order if entity.region else 0, not loaded.robot, not entity.goal, entity.name


def _program_entity(loaded: LoadedEntity) -> Entity:
    """Its `parent` is not known yet."""
    entity, robot = loaded.entity, loaded.robot
    roots = instance_names(entity)
    if robot and robot.roots:
        roots = [f"{entity.name}/{robot.model.body(robot.roots[0]).name}"]
    return Entity(
        name=entity.name,
        roots=tuple(roots),
        counted=entity.count is not None,
        robot=robot is not None,
        disc=entity.disc,
        radius=entity.radius,
        from_file=loaded.imported is not None,
    )


def _pose_varies(entity: EntitySpec) -> bool:
    if isinstance(entity.content, Light):  # its random pose is an offset in `userdata`, and its body stays
        return False
    return bool(entity.region or entity.motion or entity.mount.random or entity.random_count)


def _stays_level(entity: EntitySpec) -> bool:
    """Whether two slides and a hinge can give every pose that is asked for."""
    if entity.mount.random:
        return False
    if entity.region is None:
        return True
    if entity.region.height and entity.region.height.random:
        return False
    is_upright = np.allclose(entity.mount.pose().quat[1:3], 0)
    return len(entity.region.extent) == 2 and entity.region.surface is None and is_upright
