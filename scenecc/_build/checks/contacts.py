"""Warns of contacts that a scene asks about, and that its model can never make."""

from collections.abc import Collection, Iterator

import numpy as np

from scenecc._build.mjx.pruning import static_geoms
from scenecc._diagnostics import KeyPath, Report
from scenecc._ir.program import Program
from scenecc._ir.values import Ref
from scenecc._link.index import SceneIndex
from scenecc._link.names import entity_of
from scenecc._link.pairs import collision_pairs, contacts_disabled
from scenecc._link.sensors import SENSORS


def solid_geom_names(index: SceneIndex) -> set[str]:
    bits = index.model.geom_contype | index.model.geom_conaffinity
    return {name for name, geom in index.geom_ids.items() if bits[geom]}


def warn_of_impossible_contacts(index: SceneIndex, solid_names: Collection[str], report: Report) -> None:
    """`index` is of the final model, whose pairs are pruned. `solid_names` are the geoms that collided before that."""
    queries = list(_queries(index.program))
    if not queries:
        return
    solid = np.array([name in solid_names for name in index.geom_ids], bool)
    pairs = collision_pairs(index.model)
    is_explicit = np.arange(len(pairs)) < index.model.npair
    pairs = pairs[is_explicit | ~static_geoms(index.model)[pairs].all(axis=1)]
    for first, second, at in queries:
        if second and index.names.is_absent(second):
            continue
        own = index.geoms([first])
        theirs = index.geoms([second]) & ~own if second else ~own
        if not np.any(own[pairs] & theirs[pairs[:, ::-1]]):
            message = f"`{first.name}` can never touch {f'`{second.name}`' if second else 'anything'}"
            report.warn(at, "no-contact", message, _remedy(index, solid, first, second), on_key=True)


def _queries(program: Program) -> Iterator[tuple[Ref, Ref | None, KeyPath]]:
    """What feels, what it is to feel (None for anything), and the key that asks."""
    for sensor in program.sensors:
        if SENSORS[sensor.kind].contacts:
            for target in sensor.probe.targets or [None]:
                yield sensor.mount.parent, target, sensor.at
    for entity, cost in program.costs:
        if cost.kind == "contact":
            yield Ref(entity), cost.target, cost.at
    if program.task:
        for finger in program.task.fingers:
            yield finger, program.task.object, finger.at


def _remedy(index: SceneIndex, solid: np.ndarray, first: Ref, second: Ref | None) -> str:
    model = index.model
    own = index.geoms([first])
    theirs = index.geoms([second]) if second else ~own
    if contacts_disabled(model):
        return "remove the flag that disables contacts or constraints from the robot's file"
    if not (own & solid).any() or not (theirs & solid).any():
        return (
            "name bodies that collide, of which one can move; "
            "hazards and goals never do, and a background needs `collides`"
        )
    if static_geoms(model)[own | theirs].all():
        return "one must be moved by forces: name a robot's link, or an object without `fixed` or `motion`"
    if second and entity_of(first.name) == entity_of(second.name):
        return "name links that are not neighbors or excluded in the robot's file, and leave `self_collision` on"
    return "bring them within each other's reach, or name other bodies; the joints or the robot's file keep these apart"
