"""The custom numerics by which a file limits MJX's contacts. MJX finds them by name, so they take no prefix."""

import mujoco

from scenecc._build.entity_tree import EntityTree
from scenecc._diagnostics import Report, quoted
from scenecc._ir.world import Body

_SUMMED = ("max_contact_points", "max_geom_pairs")
_PER_SENSOR = "contact_sensor_maxmatch"  # MuJoCo Warp's


def set_contact_limits(spec: mujoco.MjSpec, tree: EntityTree, report: Report) -> None:
    """Each robot needs its own contacts, so the limits of several add up. A negative one means no limit.

    Call it before anything is attached: MJX reads a numeric at its id, which is its address only while those before
    it hold one number each.
    """
    for name in _SUMMED:
        if limits := _limits(tree, name):
            total = sum(limits.values()) if min(limits.values()) >= 0 else -1
            spec.add_numeric(name=name, size=1, data=[total])
            _warn_if_shared(name, limits, total, tree, report)
    if limits := _limits(tree, _PER_SENSOR):
        spec.add_numeric(name=_PER_SENSOR, size=1, data=[max(limits.values())])


def _limits(tree: EntityTree, name: str) -> dict[str, int]:
    """By the robots that set it."""
    return {
        entity: int(robot.model.numeric(name).data[0])
        for entity, robot in tree.robots().items()
        if mujoco.mj_name2id(robot.model, mujoco.mjtObj.mjOBJ_NUMERIC, name) >= 0
    }


def _warn_if_shared(name: str, limits: dict[str, int], total: int, tree: EntityTree, report: Report) -> None:
    at = ("entities", list(limits)[-1], "file")
    settings = " and ".join(f"`{entity}` sets `{name}` to {limit}" for entity, limit in limits.items())
    others = [entity for entity in sorted(tree.parents) if entity not in limits and _makes_contacts(tree, entity)]
    if others and total >= 0:
        message = f"{settings}; MJX's limit of {total} holds for the whole scene, so {quoted(others)} may lose contacts"
        remedy = 'raise it in the file, or in a copy of it; or step with `physics="mujoco"`, which has no such limit'
        report.warn(at, "contact-limit", message, remedy)
    elif len(limits) > 1:
        outcome = f"their sum, {total}" if total >= 0 else "no limit"
        message = f"{settings}; MJX has one limit for the whole scene, which takes {outcome}"
        report.warn(at, "contact-limit", message, "nothing needs doing; for another limit, change it in the files")


def _makes_contacts(tree: EntityTree, name: str) -> bool:
    loaded = tree.loaded[name]
    if loaded.imported:
        return True
    if loaded.robot:
        return loaded.robot.model.nv > 0
    content = loaded.entity.content
    return isinstance(content, Body) and content.free and any(geom.collides for geom in content.geoms)
