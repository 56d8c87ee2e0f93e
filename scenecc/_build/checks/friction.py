"""Finds friction settings that another takes the place of."""

from collections.abc import Sequence

import mujoco

from scenecc._diagnostics import Report, quoted
from scenecc._ir.terrain import TerrainSource
from scenecc._ir.world import Body, EntitySpec, ObjectFile
from scenecc._link.names import entity_of


def warn_of_overridden_friction(entities: Sequence[EntitySpec], model: mujoco.MjModel, report: Report) -> None:
    """MuJoCo takes all of a contact's settings from its explicit pair, or else from the geom with the priority."""
    surfaces = [entity for entity in entities if _is_surface_with_friction(entity)]
    for entity in entities:
        if surfaces and _rolls_without_friction(entity):
            names = quoted(surface.name for surface in surfaces)
            message = f"`{entity.name}` has no rolling friction against {names}, whose `friction` takes over"
            remedy = f"give `{entity.name}` a `friction` too; the larger of the two then holds"
            report.warn((*entity.at, "rolling_friction"), "overridden-friction", message, remedy, on_key=True)

    paired = {entity_of(model.geom(geom).name) for geom in (*model.pair_geom1, *model.pair_geom2)}
    for surface in surfaces:
        if surface.name in paired:
            message = f"a robot's file lists contact pairs with `{surface.name}`, and those keep their own friction"
            remedy = "remove those `<pair>` elements from the file, or use the robot's bare file"
            report.warn((*surface.at, "friction"), "overridden-friction", message, remedy, on_key=True)


def _is_surface_with_friction(entity: EntitySpec) -> bool:
    body = entity.content
    if isinstance(body, TerrainSource):
        return body.friction is not None
    return isinstance(body, Body) and not body.free and any(geom.friction and geom.collides for geom in body.geoms)


def _rolls_without_friction(entity: EntitySpec) -> bool:
    content = entity.content
    if isinstance(content, ObjectFile):
        return content.free and content.rolling_friction and not content.friction
    if not isinstance(content, Body) or not content.free:
        return False
    return any(geom.condim > 3 and not geom.friction for geom in content.geoms)
