"""Tells the runtime which entities a reset poses, with which joints or mocap bodies, and clear of what."""

from scenecc._build.entity_tree import EntityTree
from scenecc._build.extents import largest_footprint, measure
from scenecc._build.frames import instance_names
from scenecc._build.robots.robot import Robot
from scenecc._ir.program import Handle, Placement
from scenecc._link.motions import anchor_name


def plan_placements(tree: EntityTree) -> list[Placement]:
    """In the order in which they are sampled."""
    return [_placement(tree, name) for name in tree.parents if tree.kinds[name] != "fixed"]


def _placement(tree: EntityTree, name: str) -> Placement:
    entity = tree.entity(name)
    handles = _handles(tree, name)
    if entity.region is None:
        return Placement(name, entity.mount, handles)
    keepout = entity.region.keepout
    return Placement(
        entity=name,
        mount=entity.mount,
        handles=handles,
        region=entity.region,
        lift=measure(tree.loaded[name]).lift,
        clearance=largest_footprint(tree.loaded[name]) if keepout is None else keepout,
        avoids=_avoided(tree, name),
    )


def _handles(tree: EntityTree, name: str) -> tuple[tuple[Handle, ...], ...]:
    """For each instance."""
    kind = tree.kinds[name]
    assert kind != "fixed"
    robot = tree.loaded[name].robot
    if robot and kind != "mocap":
        return (_robot_handles(name, robot, planar=kind == "planar"),)
    entity = tree.entity(name)
    if entity.motion and entity.motion.tether:
        return tuple((Handle(kind, body), Handle("mocap", anchor_name(body))) for body in instance_names(entity))
    return tuple((Handle(kind, body),) for body in instance_names(entity))


def _robot_handles(name: str, robot: Robot, *, planar: bool) -> tuple[Handle, ...]:
    handles = []
    for root in robot.roots:
        kind = robot.root_kind(root)
        if kind == "fixed" or (kind == "planar" and not planar):
            continue
        pose = robot.body_pose(root)
        body = f"{name}/{robot.model.body(root).name}"
        handles.append(Handle(kind, body, pos=tuple(pose.pos.tolist()), quat=tuple(pose.quat.tolist())))
    return tuple(handles)


def _avoided(tree: EntityTree, name: str) -> tuple[str, ...]:
    """The other entities with regions, but for its ancestors and descendants."""
    ancestors = tree.ancestors(name)
    return tuple(
        other
        for other in tree.parents
        if tree.entity(other).region and other != name and other not in ancestors and name not in tree.ancestors(other)
    )
