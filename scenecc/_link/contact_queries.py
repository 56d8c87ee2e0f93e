"""The contacts that a scene asks about, as sets of geoms."""

import fnmatch
from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np

from scenecc._diagnostics import KeyPath, PlacedFaultError, nearest
from scenecc._ir.program import Probe, Program, Sensor
from scenecc._ir.terms import Part, Term
from scenecc._ir.values import Ref
from scenecc._link.index import SceneIndex
from scenecc._link.names import is_pattern
from scenecc._link.sensors import SENSORS
from scenecc._link.tasks import TASKS, rests_on_target
from scenecc._link.terms import kind_of, terms_of

_MOST_LISTED = 12


class ContactQuery(NamedTuple):
    own: Ref
    """What feels."""
    others: tuple[Ref, ...] = ()
    """What it feels; if empty, everything else."""
    geoms: tuple[Ref, ...] = ()
    """Those of its geoms that it feels with; if empty, all."""

    @classmethod
    def of_sensor(cls, sensor: Sensor) -> "ContactQuery":
        assert isinstance(sensor.probe, Probe)
        return cls(sensor.mount.parent, sensor.probe.targets, sensor.probe.geoms)

    @classmethod
    def of_part(cls, part: Part, term: Term) -> "ContactQuery":
        return cls(part.solid, term.others, (part.geom,) if part.geom else ())

    def masks(self, index: SceneIndex) -> tuple[np.ndarray, np.ndarray]:
        """The geoms that feel, and those that are felt, each shaped (ngeom,)."""
        whole = index.geoms([self.own])
        feeling = np.any([geoms_on(index, self.own, ref) for ref in self.geoms], axis=0) if self.geoms else whole
        return feeling, index.geoms(self.others) & ~feeling if self.others else ~whole


def contact_queries(program: Program) -> Iterator[tuple[ContactQuery, KeyPath]]:
    """Each with the key that asks."""
    for sensor in program.sensors:
        if SENSORS[sensor.kind].contacts:
            yield ContactQuery.of_sensor(sensor), sensor.at
    for term in terms_of(program):
        if kind_of(term).contacts:
            yield from ((ContactQuery.of_part(part, term), term.at) for part in term.parts)
    for entity, cost in program.costs:
        if cost.kind == "contact":
            yield ContactQuery(Ref(entity), (cost.target,)), cost.at
    if program.task and (buttons := program.task.buttons):
        yield ContactQuery(program.task.frame, (buttons.entity,)), buttons.entity.at
    if program.task and program.task.object:
        for finger in program.task.fingers:
            yield ContactQuery(finger, (program.task.object,)), finger.at
        if TASKS[program.task.kind].sets_down:
            yield ContactQuery(program.task.object), program.task.object.at
        if rests_on_target(program):
            yield ContactQuery(program.task.object, (program.task.target,)), program.task.target.at


def geoms_on(index: SceneIndex, parent: Ref, ref: Ref) -> np.ndarray:
    """A mask (ngeom,) of the parent's geoms that a name or a pattern means, with any that stand in for them."""
    if ref.name in index.geom_ids:
        names = {ref.name}
    else:
        names = {name for name in index.geom_ids if fnmatch.fnmatchcase(name, ref.name)}
    named = np.array([name in names or name.removesuffix(".mjx") in names for name in index.geom_ids], bool)
    own = index.geoms([parent])
    if (named & own).any():
        return named & own
    if named.any():
        body = list(index.body_ids)[index.model.geom_bodyid[named.argmax()]]
        remedy = f"write `parent: {body}`, or {geom_choices(index, own)}"
        raise PlacedFaultError(ref.at, "unknown-geom", f"`{ref.name}` is not on `{parent.name}`", remedy)
    index.names.skip_if_broken(ref)
    fault = f"no geom matches `{ref.name}`" if is_pattern(ref.name) else f"there is no geom `{ref.name}`"
    raise PlacedFaultError(ref.at, "unknown-geom", fault, _remedy(index, own, ref.name))


def _remedy(index: SceneIndex, own: np.ndarray, written: str) -> str:
    if written in index.names.frames:
        on_body = own & (index.model.geom_bodyid == index.frame(Ref(written)).body)
        if on_body.any():
            return geom_choices(index, on_body)
    names = [name for name, geom in index.geom_ids.items() if own[geom]]
    with_entity = [name for name in names if fnmatch.fnmatchcase(name.partition("/")[2], written)]
    if with_entity:
        return f"did you mean `{with_entity[0].partition('/')[0]}/{written}`?"
    close = nearest(written, names)
    return f"did you mean `{close}`?" if close else geom_choices(index, own)


def geom_choices(index: SceneIndex, among: np.ndarray) -> str:
    """A remedy that describes the colliding geoms of a mask (ngeom,), since many have a number for a name."""
    model = index.model
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    solid[model.pair_geom1] = solid[model.pair_geom2] = True
    names, bodies = list(index.geom_ids), list(index.body_ids)

    def described(geom: int) -> str:
        shape = mujoco.mjtGeom(model.geom_type[geom]).name.removeprefix("mjGEOM_").lower()
        return f"`{names[geom]}` ({shape} on `{bodies[model.geom_bodyid[geom]]}`)"

    geoms = np.flatnonzero(among & solid).tolist()
    if not geoms:
        return "name a `parent` with geoms that collide"
    listed = ", ".join(map(described, geoms[:_MOST_LISTED]))
    if len(geoms) > _MOST_LISTED:
        listed += f" and {len(geoms) - _MOST_LISTED} more; a body's name in `geoms` lists that body's"
    return f"put in `geoms` some of {listed}"
