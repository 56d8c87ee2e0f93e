"""Checks the contacts that a scene asks about: what feels them, and whether its model can ever make them."""

from collections.abc import Collection, Iterator

import numpy as np

from scenecc._build.mjx.pruning import static_geoms
from scenecc._diagnostics import KeyPath, Report, quoted
from scenecc._ir.program import Program, Sensor
from scenecc._link.contact_queries import ContactQuery, contact_queries, geom_choices, geoms_on
from scenecc._link.index import SceneIndex
from scenecc._link.names import entity_of
from scenecc._link.pairs import collision_pairs, contacts_disabled


def check_contact_sensor(index: SceneIndex, sensor: Sensor, report: Report) -> None:
    parent, _, geoms = ContactQuery.of_sensor(sensor)
    for ref in geoms:
        with report.catching(ref.at):
            geoms_on(index, parent, ref)
    frame = index.frame(parent)
    if frame.site is not None and not geoms:
        body = list(index.body_ids)[frame.body]
        message = f"`{parent.name}` is a site, so `{sensor.name}` feels with the whole of its body, `{body}`"
        report.warn(parent.at, "whole-body", message, geom_choices(index, index.geoms([parent])))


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
    for query, at in queries:
        if any(map(index.names.is_absent, query.others)):
            continue
        own, theirs = query.masks(index)
        if not np.any(own[pairs] & theirs[pairs[:, ::-1]]):
            feeling = quoted(ref.name for ref in query.geoms or [query.own])
            felt = quoted(ref.name for ref in query.others) or "anything"
            message = f"{feeling} can never touch {felt}"
            report.warn(at, "no-contact", message, _remedy(index, solid, query), on_key=True)


def _queries(program: Program) -> Iterator[tuple[ContactQuery, KeyPath]]:
    """One for each thing that is to be felt."""
    for query, at in contact_queries(program):
        if not query.others:
            yield query, at
        for other in query.others:
            yield query._replace(others=(other,)), at


def _remedy(index: SceneIndex, solid: np.ndarray, query: ContactQuery) -> str:
    model = index.model
    own, theirs = query.masks(index)
    theirs |= index.geoms(query.others)
    if contacts_disabled(model):
        return "remove the flag that disables contacts or constraints from the robot's file"
    if query.geoms and not (own & solid).any():
        return geom_choices(index, index.geoms([query.own]))
    if not (own & solid).any() or not (theirs & solid).any():
        return (
            "name bodies that collide, of which one can move; "
            "hazards and goals never do, and a background needs `collides`"
        )
    if static_geoms(model)[own | theirs].all():
        return "one must be moved by forces: name a robot's link, or an object without `fixed` or `motion`"
    if any(entity_of(query.own.name) == entity_of(other.name) for other in query.others):
        return "name links that are not neighbors or excluded in the robot's file, and leave `self_collision` on"
    return "bring them within each other's reach, or name other bodies; the joints or the robot's file keep these apart"
