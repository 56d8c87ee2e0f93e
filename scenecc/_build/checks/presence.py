"""Refuses to build on an instance that a random `count` can leave out."""

from collections.abc import Iterator, Sequence

from scenecc._diagnostics import PlacedFaultError, Report
from scenecc._ir.program import Program
from scenecc._ir.values import Ref
from scenecc._ir.world import EntitySpec
from scenecc._link.index import SceneIndex
from scenecc._link.libraries import presence_addresses
from scenecc._link.names import entity_of
from scenecc._link.tasks import TASKS
from scenecc._link.terms import kind_of, terms_of


def check_presence(index: SceneIndex, entities: Sequence[EntitySpec], report: Report) -> None:
    addresses = presence_addresses(index)
    if (addresses < 0).all():
        return
    for ref in (*(entity.mount.parent for entity in entities), *_needed_frames(index.program)):
        library = index.libraries.get(entity_of(ref.name))
        if not (library and library.count and ref.name in index.names.frames):
            continue
        with report.catching(ref.at):
            if addresses[index.frame(ref).body] >= 0:
                least = int(library.count.extremes[0])
                remedy = f"raise the least `count` of `{library.entity}`"
                if least:
                    remedy += f", or name one of its first {least}, such as `{library.entity}/0`"
                raise PlacedFaultError(ref.at, "absent-instance", f"`{ref.name}` is absent in some episodes", remedy)


def _needed_frames(program: Program) -> Iterator[Ref]:
    """A sensor's target is not among them, since an absent one reads as nothing."""
    yield from (sensor.mount.parent for sensor in program.sensors)
    yield from (target for _, motion in program.motions for target in motion.targets)
    yield from (cost.target for _, cost in program.costs if cost.kind != "contact")
    for term in terms_of(program):
        if kind_of(term).target == "frame":
            yield from term.targets
        if "over" in kind_of(term).keys:
            yield from term.others
    if task := program.task:
        yield from filter(None, (task.frame, task.object))
        if not TASKS[task.kind].removes_targets:
            yield task.target
