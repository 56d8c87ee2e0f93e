"""Points MuJoCo's complaint about a scene at the entity whose element it names."""

import re
from collections.abc import Iterable

from scenecc._build.robots.files import IMPORT_REMEDY
from scenecc._diagnostics import PlacedFaultError
from scenecc._ir.world import EntitySpec, Import, ObjectFile
from scenecc._link.names import entity_of


def as_fault(error: Exception, entities: Iterable[EntitySpec]) -> PlacedFaultError:
    reason, _, details = str(error).removeprefix("Error: ").partition("\n")
    # Each file has compiled alone by now, so its sizes and masses are not at fault.
    imported = [entity.name for entity in entities if isinstance(entity.content, Import | ObjectFile)]
    remedy = "check its sizes, mass and units"
    if element := re.search(r"Element name '(.*)', id", details):
        name = entity_of(element[1])
        message = f"MuJoCo refuses `{element[1]}`: {reason}"
        if name in imported or (imported and not name):  # only a file's elements can be unnamed
            return PlacedFaultError(("entities", name or imported[0], "file"), "mujoco", message, IMPORT_REMEDY)
        return PlacedFaultError(("entities", name), "mujoco", message, remedy)
    if "integrator" in reason:
        remedy = "set `integrator: euler` under `physics`, with a small `timestep`"
    elif imported:
        remedy = f"if that is in a robot's file, {IMPORT_REMEDY}"
    return PlacedFaultError(("entities",), "mujoco", f"MuJoCo refuses the scene: {reason}", remedy)
