"""Checks the names in a `press` task, and gives its cooldown room in `userdata`."""

from dataclasses import replace

from scenecc._build.randomization import RandomizationPlan
from scenecc._diagnostics import PlacedFaultError, Report, suggest
from scenecc._ir.program import Program
from scenecc._ir.values import Ref
from scenecc._link.index import SceneIndex
from scenecc._link.libraries import presence_addresses


def settle_buttons(index: SceneIndex, program: Program, plan: RandomizationPlan, report: Report) -> Program:
    task = program.task
    if task is None or task.buttons is None:
        return program
    with report.catching(task.at):
        _check_buttons(index, task.buttons.entity)
    if not report.failed:  # a mistake in these names would be reported twice
        with report.catching(task.at):
            _check_marker(index, task.target)
            _check_blinded(index, task.buttons.blinds)
    return replace(program, task=replace(task, buttons=replace(task.buttons, address=plan.reserve(1))))


def _check_buttons(index: SceneIndex, ref: Ref) -> None:
    model = index.model
    name = index.names.present_entity(ref).name
    if name != ref.name:
        raise PlacedFaultError(ref.at, "unknown-entity", "the buttons are a whole entity", f"write `{name}` alone")
    if not (index.geoms([ref]) & ((model.geom_contype | model.geom_conaffinity) != 0)).any():
        message = f"`{name}` does not collide, so nothing can press it"
        raise PlacedFaultError(ref.at, "not-solid", message, "name an `object` that collides")
    bodies = [frame.body for frame in index.roots(name)]
    if model.body_dofnum[model.body_weldid[bodies]].any() or name in dict(index.program.motions):
        message = f"`{name}` can move, and the target would not follow it"
        raise PlacedFaultError(ref.at, "conflicting-keys", message, "give it `fixed: true`, and no `motion`")
    if presence_addresses(index)[bodies[0]] >= 0:
        message = "some episodes would have no button"
        raise PlacedFaultError(ref.at, "absent-instance", message, f"raise the least `count` of `{name}`")


def _check_marker(index: SceneIndex, ref: Ref) -> None:
    entity = index.entity(ref)
    is_mocap = index.model.body_mocapid[index.frame(ref).body] >= 0
    if not (entity and entity.radius and is_mocap) or entity.name in dict(index.program.motions):
        message = f"`{ref.name}` cannot be put on a button"
        raise PlacedFaultError(ref.at, "not-placed", message, "name a `goal` with `place`, and no `motion`")


def _check_blinded(index: SceneIndex, refs: tuple[Ref, ...]) -> None:
    known = [sensor.name for sensor in index.program.sensors if sensor.kind == "proximity"]
    for ref in refs:
        if ref.name not in known:
            remedy = suggest(ref.name, known) if known else "remove `blinds`"
            raise PlacedFaultError(ref.at, "unknown-sensor", f"there is no `proximity` sensor `{ref.name}`", remedy)
