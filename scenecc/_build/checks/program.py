"""Checks every name in the program against the model."""

from collections.abc import Callable, Iterable

import mujoco
import numpy as np

from scenecc._build.checks.contacts import check_contact_sensor
from scenecc._build.checks.force_sensors import check_force_sensor
from scenecc._build.checks.python_task import check_python_task
from scenecc._diagnostics import KeyPath, PlacedFaultError, Report, quoted
from scenecc._ir.program import Motion, Sensor, Task
from scenecc._ir.values import Ref
from scenecc._link.actions import actuator_group
from scenecc._link.index import SceneIndex
from scenecc._link.motions import MOTIONS, keeps_to_plane
from scenecc._link.names import entity_of
from scenecc._link.sensors import SENSORS
from scenecc._link.solid_surface import refuse_disc, surface_of
from scenecc._link.tasks import TASKS, rests_on_target

_PARENT_CHECKS = {"contact": check_contact_sensor, "force_torque": check_force_sensor}


def check_program(index: SceneIndex, report: Report) -> None:
    program = index.program
    for sensor in program.sensors:
        check_sensor(index, sensor, report)
        if check_parent := _PARENT_CHECKS.get(sensor.kind):
            with report.catching(sensor.at):
                check_parent(index, sensor, report)
    for entity, motion in program.motions:
        _each(report, index.frame, motion.targets)
        with report.catching(motion.at):
            _check_height_band(index, entity, motion)
    for entity, cost in program.costs:
        with report.catching(cost.at):
            if cost.kind == "contact":
                index.geoms([cost.target])
            elif cost.measure_from == "surface":
                refuse_disc(index, Ref(entity, cost.at), (*cost.at, "measure_from"))
                surface_of(index, cost.target)
            else:
                index.frame(cost.target)
    _check_actions(index, report)
    if program.task:
        _check_task(index, program.task, report)
    if program.python_task:
        check_python_task(index, program.python_task, report)


def warn_of_buried_objects(index: SceneIndex, data: mujoco.MjData, reported: set[str], report: Report) -> None:
    """An object's origin is its center, so one posed on a surface without a height starts half inside it."""
    model = index.model
    names = list(index.geom_ids)
    try:
        mujoco.mj_collision(model, data)
    except mujoco.FatalError:
        message = "so many bodies start inside one another that MuJoCo has no room for their contacts"
        remedy = "spread them out with `place`, or lower `count`"
        raise PlacedFaultError(("entities",), "crowded", message, remedy) from None
    for pair, distance in zip(data.contact.geom, data.contact.dist, strict=True):
        small, other = sorted(pair, key=lambda geom: model.geom_rbound[geom] or np.inf)
        entity = index.entity(Ref(names[small]))
        if (
            entity
            and not entity.robot
            and entity.name not in reported
            and model.body_dofnum[model.body_rootid[model.geom_bodyid[small]]]
            and not (entity.from_file and index.geom_entities[other] == entity.name)
            and -distance > model.geom_rbound[small] / 4
        ):
            around = index.geom_entities[other]
            message = f"`{entity.name}` starts {-distance:.2g} m inside `{around}`, and will be thrown out"
            remedy = (
                "`pos` is its center, so raise it by half its height; or use `place`, which rests it on the surface"
            )
            report.warn(("entities", entity.name), "buried", message, remedy, on_key=True)
            return


def _each(report: Report, lookup: Callable[[Ref], object], refs: Iterable[Ref]) -> None:
    for ref in refs:
        with report.catching(ref.at):
            lookup(ref)


def _check_height_band(index: SceneIndex, entity: str, motion: Motion) -> None:
    band = motion.height_band
    if not (band and entity in index.placements and band[0] <= 0 <= band[1]):
        return
    if keeps_to_plane(index.names.entities[entity], index.placements[entity]):
        message = f"`{entity}` keeps to its plane, which is within this band"
        remedy = "remove it, or give `place` an `extent` of three numbers"
        raise PlacedFaultError((*motion.at, "height_band"), "unused-key", message, remedy)


def check_sensor(index: SceneIndex, sensor: Sensor, report: Report) -> None:
    kind = SENSORS[sensor.kind]
    lookups: dict[str, Callable[[Ref], object]] = {
        "frame": index.frame,
        "bodies": index.frames,
        "geoms": lambda ref: index.geoms([ref]),
        "sensor": lambda ref: index.mjcf_sensors([ref]),
        "joints": lambda ref: index.joints([ref]),
    }
    _each(report, lookups[kind.targets], sensor.probe.targets)


def _check_actions(index: SceneIndex, report: Report) -> None:
    driven: set[int] = set()
    for group in index.program.actions:
        with report.catching(group.at):
            found = actuator_group(index, group)
            actuators = {*found.actuators, *found.gripper}
            if twice := sorted(actuators & driven):
                message = f"an earlier group already drives {quoted(index.model.actuator(a).name for a in twice)}"
                remedy = "give each actuator to one group; `gripper: false` keeps an arm's group off its gripper"
                raise PlacedFaultError(group.at, "driven-twice", message, remedy)
            driven |= actuators


def _check_task(index: SceneIndex, task: Task, report: Report) -> None:
    _each(report, index.frame, [task.frame, *([task.object] if task.object else [])])
    _each(report, lambda finger: index.geoms([finger]), task.fingers)
    with report.catching(task.target.at):
        removes_targets = TASKS[task.kind].removes_targets
        lookup = index.frames if removes_targets else index.frame
        if not lookup(task.target):
            index.names.present_entity(task.target)
        target = index.entity(task.target)
        name = entity_of(task.target.name)
        placement = index.placements.get(name)
        if rests_on_target(index.program):
            _check_support(index, task)
        elif task.within is None and not task.buttons and not (target and target.radius):
            message = f"`{task.target.name}` has no radius, so nothing says when it is reached"
            raise PlacedFaultError(task.target.at, "missing-key", message, "add `within`, or make it a `goal`")
        carried = placement and placement.region and placement.handles[0][0].kind == "mocap"
        if removes_targets and (not carried or "/" in task.target.name):
            remedy = "name a whole entity with `place` and, if it is an object, `fixed: true`"
            raise PlacedFaultError(task.target.at, "not-placed", f"`{task.target.name}` cannot be wiped away", remedy)
        if task.on_success == "respawn":
            _check_respawn(index, name, (*task.at, "on_success"))
    with report.catching(task.at):
        if task.object and not index.model.body_dofnum[index.model.body_weldid[index.frame(task.object).body]]:
            message = f"`{task.object.name}` is not free, so nothing can move it"
            raise PlacedFaultError(task.object.at, "not-free", message, "name an object without `fixed` or `motion`")


def _check_support(index: SceneIndex, task: Task) -> None:
    model = index.model
    assert task.object is not None
    solid = index.geoms([task.target]) & ((model.geom_contype | model.geom_conaffinity) != 0)
    if not solid.any():
        message = f"`{task.target.name}` does not collide, so nothing can rest on it"
        raise PlacedFaultError(task.target.at, "not-solid", message, "name something that collides, or a `goal`")
    if task.object.name == task.target.name:
        message = f"`{task.object.name}` cannot be placed on itself"
        raise PlacedFaultError(task.target.at, "conflicting-keys", message, "name another target")


def _check_respawn(index: SceneIndex, name: str, at: KeyPath) -> None:
    placement = index.placements.get(name)
    motion = dict(index.program.motions).get(name)
    if not (placement and placement.region and len(placement.handles) == 1):
        message = f"`{name}` is not one placed instance, so it cannot respawn"
        raise PlacedFaultError(at, "not-placed", message, "give it `place` and no `count`")
    if motion and MOTIONS[motion.kind].follows_path:
        message = f"`{name}` follows a path from where it started, so it cannot respawn"
        raise PlacedFaultError(at, "conflicting-keys", message, "use `continue`, or a `chase` or `flee` motion")
    for child in index.program.placements:
        if entity_of(child.mount.parent.name) == name and child.handles[0][0].kind == "mocap":
            message = f"`{child.entity}` is posed at each reset, so it could not follow `{name}` when that respawns"
            raise PlacedFaultError(child.mount.parent.at, "moving-parent", message, "give it a fixed `pos`")
