"""Gravity compensation: a robot's actuators hold up its weight, and that of whatever is mounted on it."""

from collections.abc import Iterator, Mapping

import mujoco

from scenecc._build.entity_tree import EntityTree
from scenecc._build.robots.robot import Robot
from scenecc._diagnostics import PlacedFaultError, Report
from scenecc._ir.world import Import
from scenecc._link.actuators import moved_body
from scenecc._link.names import entity_of

_ON_JOINTS = (int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT))


def compensate_gravity(spec: mujoco.MjSpec, tree: EntityTree, report: Report) -> None:
    """`spec` is the scene's, with every entity in it."""
    robots = tree.robots()
    for name in tree.parents:  # each after its parent
        entity = tree.entity(name)
        if not (isinstance(entity.content, Import) and entity.content.gravity_compensation):
            continue
        at = (*entity.at, "gravity_compensation")
        with report.catching(at):
            roots = [spec.body(f"{name}/{root}") for root in _actuated_roots(robots[name].model)]
            if not roots:
                remedy = "remove it; a robot's URDF gets actuators from `position_actuators: true`"
                raise PlacedFaultError(at, "unused-key", f"`{name}` has no actuators to hold it up", remedy)
            for root in roots:
                if problem := _unheld_base(root, robots):
                    raise PlacedFaultError(at, "unsupported", *problem)
                _compensate(spec, root)


def _actuated_roots(model: mujoco.MjModel) -> list[str]:
    """Loose objects in the robot's file keep their weight."""
    roots = {int(model.body_rootid[moved_body(model, actuator)]) for actuator in range(model.nu)}
    return [model.body(root).name for root in sorted(roots - {0})]


def _above(body: mujoco.MjsBody) -> Iterator[mujoco.MjsBody]:
    while (body := body.parent).name != "world":
        yield body


def _unheld_base(root: mujoco.MjsBody, robots: Mapping[str, Robot]) -> tuple[str, str] | None:
    """MuJoCo compensates with an upward force, which would also lift what carries the robot. Gives fault and remedy."""
    for body in (root, *_above(root)):
        if any(joint.type == mujoco.mjtJoint.mjJNT_FREE for joint in body.joints):
            return f"`{body.name}` is a free body, and compensation would make it float", "remove the key"
    for body in _above(root):
        carrier = robots.get(entity_of(body.name))
        if body.joints and not body.gravcomp and not (carrier and carrier.root_kinds == {"planar"}):
            remedy = f"set it on `{entity_of(body.name)}`, which then holds up both" if carrier else "remove the key"
            return f"`{body.name}` carries this robot on a joint that is not compensated", remedy
    return None


def _compensate(spec: mujoco.MjSpec, root: mujoco.MjsBody) -> None:
    driven = {actuator.target for actuator in spec.actuators if int(actuator.trntype) in _ON_JOINTS}
    for body in (root, *root.find_all("body")):
        body.gravcomp = 1
        for joint in body.joints:
            if joint.name in driven:  # so that its torque sensor reads it
                joint.actgravcomp = True
