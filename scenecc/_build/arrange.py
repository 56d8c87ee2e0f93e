"""Decides what each entity hangs from, and where everything starts."""

import dataclasses
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from scenecc import _limits
from scenecc import _rotations as rot
from scenecc._build.parts import Part
from scenecc._build.sampling import sample_poses, sample_layout
from scenecc._diagnostics import AlreadyReportedError, PlacedFaultError, Report
from scenecc._ir.program import Entity, Handle, Placement
from scenecc._ir.values import Mount, Ref, Value
from scenecc._ir.world import Body, Light, EntitySpec
from scenecc._link.layout import resting_height
from scenecc._link.names import Names, entity_of
from scenecc._rotations import ORIGIN, Pose


class Anchor(NamedTuple):
    """A frame of an entity."""

    body: str | None
    """None for a site that a robot's file fixes to its world."""
    in_body: Pose
    in_entity: Pose
    rigid_with: str | None
    """The body that it is welded to, or None if no joint lies between it and the entity's own frame."""
    instance: int = 0


@dataclass(frozen=True)
class Attachment:
    """Where an entity's instances go in the body tree."""

    part: Part
    host: str
    poses: tuple[Pose, ...]
    """In the host body."""
    mocap: bool

    @property
    def thing(self) -> EntitySpec:
        return self.part.thing


def instance_names(thing: EntitySpec) -> list[str]:
    return [thing.name] if thing.count is None else [f"{thing.name}/{index}" for index in range(thing.count)]


def _anchors(part: Part) -> dict[str, Anchor]:
    name, robot, content = part.thing.name, part.robot, part.thing.content
    if robot is None or not robot.tops:
        anchors = {body: Anchor(body, ORIGIN, ORIGIN, None, i) for i, body in enumerate(instance_names(part.thing))}
        for site, pos in content.sites.items() if isinstance(content, Body) else ():
            pose = Pose(np.array(pos), rot.IDENTITY)
            anchors[f"{name}/{site}"] = Anchor(name, pose, pose, None)
        return anchors
    model = robot.model
    bodies = [f"{name}/{model.body(body).name}" if body else None for body in range(model.nbody)]
    frames = [(site.name, site.bodyid[0], Pose(site.pos, site.quat)) for site in map(model.site, range(model.nsite))]
    frames += [(model.body(body).name, body, ORIGIN) for body in range(1, model.nbody)]
    return {
        f"{name}/{frame}": Anchor(bodies[body], pose, robot.pose(body) @ pose, bodies[model.body_weldid[body]])
        for frame, body, pose in frames
    }


class Arrangement:
    """Entities whose parents are unknown or circular are reported, and join `broken`."""

    def __init__(self, parts: list[Part], broken: set[str], report: Report) -> None:
        self.report, self.broken = report, broken
        self.parts = {part.thing.name: part for part in parts}
        self.anchors = {name: anchor for part in parts for name, anchor in _anchors(part).items()}
        self.names = Names(map(_entity, parts), self.anchors, broken)
        self.parents: dict[str, str] = {}
        """Each entity's parent frame. Parents come before their children."""
        self.holders: dict[str, Literal["nested", "loose", "mocap", "planar"]] = {}
        rank = sorted(parts, key=lambda part: (not part.robot, not part.thing.goal, part.thing.name))
        for part in rank:
            self._visit(part.thing, ())
        self.placements = [self._placement(self.parts[name]) for name in self.parents if self.holders[name] != "nested"]
        self.local: dict[str, list[Pose]] = {name: self._written(self.parts[name].thing) for name in self.parents}
        """Each instance's starting pose in its parent's frame."""
        sample_layout(self.placements, self.local, lambda name: self.world_pose(self.parents[name]), report)
        for name in self.parents:
            with report.catching(self.parts[name].thing.at):
                self._aim_light(name)

    def _visit(self, thing: EntitySpec, trail: tuple[str, ...]) -> None:
        if thing.name in self.parents or thing.name in self.broken:
            return
        with self.report.catching(thing.mount.parent.at):
            frame, trail = self.names.frame(thing.mount.parent), (*trail, thing.name)
            if (owner := entity_of(frame)) in trail:
                cycle = " -> ".join(f"`{name}`" for name in (*trail[trail.index(owner) :], owner))
                message = f"the parents form a cycle: {cycle}"
                raise PlacedFaultError(
                    thing.mount.parent.at, "parent-cycle", message, "give one of them another parent"
                )
            if owner != "world":
                if len(trail) + len(self._ancestors(owner)) > _limits.PARENTS:
                    message = f"parents are nested deeper than the limit of {_limits.PARENTS}"
                    raise PlacedFaultError(thing.mount.parent.at, "limit", message, "pose some of them in `world`")
                self._visit(self.parts[owner].thing, trail)
                if owner in self.broken:
                    raise AlreadyReportedError
            self.holders[thing.name] = self._holder(self.parts[thing.name], frame)
            self.parents[thing.name] = frame
            return
        self.broken.add(thing.name)

    def _ancestors(self, name: str) -> list[str]:
        chain = []
        while name in self.parents:
            name = entity_of(self.parents[name])
            chain.append(name)
        return chain

    def _holder(self, part: Part, frame: str) -> Any:
        thing, robot = part.thing, part.robot
        varies = bool(thing.region or thing.motion or thing.mount.random) and not isinstance(thing.content, Light)
        kinds = robot.holders if robot else set()
        if kinds == {"planar"} and _stays_level(thing):
            return "planar"
        if kinds & {"free", "mocap"} or (isinstance(thing.content, Body) and thing.content.free):
            if kinds - {"free", "mocap"} and (varies or self.rigid_with(frame) != "world"):
                message = (
                    f"`{thing.name}` has free bodies and also parts fixed to its world, so it cannot be moved as one"
                )
                remedy = (
                    "use the robot's bare file and declare the rest as objects, or give it a fixed pose in the world"
                )
                raise PlacedFaultError((*thing.at, "file"), "mixed-roots", message, remedy)
            return "loose"
        if varies and self._moves(frame):
            message = f"`{thing.name}` is posed at each reset, so it could not follow `{frame}`, which moves"
            raise PlacedFaultError(
                thing.mount.parent.at, "moving-parent", message, "give it a fixed pose, or another parent"
            )
        return "mocap" if varies else "nested"

    def rigid_with(self, frame: str) -> str:
        """Frames that give the same name never move relative to one another."""
        if frame == "world":
            return frame
        anchor, name = self.anchors[frame], entity_of(frame)
        if anchor.rigid_with:
            return anchor.rigid_with
        if self.holders[name] in ("nested", "planar") or (self.parts[name].robot and self.holders[name] == "loose"):
            return self.rigid_with(self.parents[name])
        return instance_names(self.parts[name].thing)[anchor.instance]

    def _moves(self, frame: str) -> bool:
        """Whether it can move within an episode."""
        name = entity_of(weld := self.rigid_with(frame))
        if weld == "world":
            return False
        return self.holders[name] != "mocap" or bool(
            self.anchors.get(weld, _STILL).rigid_with or self.parts[name].thing.motion
        )

    def _placement(self, part: Part) -> Placement:
        thing, robot, holder = part.thing, part.robot, self.holders[part.thing.name]
        if robot and holder != "mocap":
            roots: Any = [(robot.holder(top), robot.model.body(top).name, robot.pose(top)) for top in robot.tops]
            handles = [
                tuple(
                    Handle(kind, f"{thing.name}/{body}", tuple(pose.pos.tolist()), tuple(pose.quat.tolist()))
                    for kind, body, pose in roots
                    if kind == "planar" == holder or kind in ("free", "mocap")
                )
            ]
        else:
            handles = [(Handle("free" if holder == "loose" else "mocap", body),) for body in instance_names(thing)]
        if thing.region is None:
            return Placement(thing.name, thing.mount, tuple(handles))
        lift, footprint = part.size()
        avoids = tuple(
            name
            for name in self.parents
            if self.parts[name].thing.region
            and name not in (thing.name, *self._ancestors(thing.name))
            and thing.name not in self._ancestors(name)
        )
        clearance = footprint if thing.region.keepout is None else thing.region.keepout
        return Placement(thing.name, thing.mount, tuple(handles), thing.region, lift, clearance, avoids)

    def _written(self, thing: EntitySpec) -> list[Pose]:
        if thing.count and thing.mount.random:  # at their nominal pose, instances would start inside one another
            return sample_poses(thing.mount, thing.count)
        return [thing.mount.pose()] * (thing.count or 1)

    def _aim_light(self, name: str) -> None:
        part = self.parts[name]
        if part.thing.mount.look_at is not None:
            thing = dataclasses.replace(part.thing, mount=self.aimed(part.thing.mount))
            self.parts[name], self.local[name] = dataclasses.replace(part, thing=thing), self._written(thing)

    def world_pose(self, frame: str) -> Pose:
        if frame == "world":
            return ORIGIN
        anchor, name = self.anchors[frame], entity_of(frame)
        return self.world_pose(self.parents[name]) @ self.local[name][anchor.instance] @ anchor.in_entity

    def entity_pose(self, name: str, instance: int = 0) -> Pose:
        return self.world_pose(self.parents[name]) @ self.local[name][instance]

    def in_body(self, frame: str) -> tuple[str, Pose]:
        """The body that holds a frame, and the frame's pose in it."""
        if frame == "world":
            return frame, ORIGIN
        anchor = self.anchors[frame]
        if anchor.body:
            return anchor.body, anchor.in_body
        seat = self.seat(entity_of(frame))
        return (seat.thing.name, anchor.in_body) if seat.mocap else (seat.host, seat.poses[0] @ anchor.in_body)

    def seat(self, name: str) -> Attachment:
        part, holder = self.parts[name], self.holders[name]
        if holder in ("loose", "mocap"):
            poses = tuple(self.entity_pose(name, index) for index in range(len(self.local[name])))
            return Attachment(part, "world", poses, holder == "mocap")
        host, offset = self.in_body(self.parents[name])
        local = self.local[name]
        if holder == "planar" and part.thing.region:  # its joints are then its pose in the parent's frame
            placement = next(placement for placement in self.placements if placement.entity == name)
            local = [Pose(rot.Z * resting_height(placement), rot.IDENTITY)]
        return Attachment(part, host, tuple(offset @ pose for pose in local), False)

    def aimed(self, mount: Mount) -> Mount:
        """Turns a `look_at` frame into a point, and settles `up`."""
        parent, target = self.names.frame(mount.parent), mount.look_at
        if target is None:
            return mount
        if isinstance(target, Ref):
            frame = self.names.frame(target)
            if self.rigid_with(frame) != self.rigid_with(parent):
                message = f"`{target.name}` can move relative to `{mount.parent.name}`"
                raise PlacedFaultError(target.at, "moving-target", message, "give a point, or make it the `parent`")
            target = Value.fixed((self.world_pose(parent).inverse() @ self.world_pose(frame)).pos.round(12), target.at)
        view = target.nominal - mount.pos.nominal
        if rot.norm(view) < 1e-9:
            raise PlacedFaultError(
                target.at, "bad-direction", "`look_at` is where it stands", "move `pos` away from it"
            )
        along_up = rot.norm(rot.cross(rot.unit(view), rot.unit(np.array(mount.up or rot.Z)))) < 1e-6
        if along_up and mount.up:
            remedy = "give an `up` across the view, or remove it"
            raise PlacedFaultError((*target.at[:-1], "up"), "bad-direction", "`up` is parallel to the view", remedy)
        return dataclasses.replace(mount, look_at=target, up=(1.0, 0.0, 0.0) if along_up else mount.up)

    def entities(self) -> tuple[Entity, ...]:
        """A free body's parent only sets its starting pose, so it does not carry the body."""
        carried = {name: entity_of(frame) for name, frame in self.parents.items() if self.holders[name] != "loose"}
        found = (self.names.entities[name] for name in sorted(self.parents))
        return tuple(dataclasses.replace(entity, parent=carried.get(entity.name, "world")) for entity in found)


_STILL = Anchor(None, ORIGIN, ORIGIN, None)


def _entity(part: Part) -> Entity:
    thing, robot = part.thing, part.robot
    roots = [f"{thing.name}/{robot.model.body(robot.tops[0]).name}"] if robot and robot.tops else instance_names(thing)
    return Entity(thing.name, tuple(roots), "world", thing.count is not None, bool(robot), thing.disc, thing.radius)


def _stays_level(thing: EntitySpec) -> bool:
    """Whether two slides and a hinge can give every pose that is asked for."""
    if thing.region is None:
        return not thing.mount.random
    return len(thing.region.extent) == 2 and not thing.mount.random and np.allclose(thing.mount.pose().quat[1:3], 0)
