"""What a recording says of its scene, and whether that is the scene at hand."""

import platform
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

import scenecc
from scenecc._diagnostics import Diagnostic, file_error, quoted
from scenecc._ir.program import RayCaster
from scenecc._link.compiled import Compiled
from scenecc._link.index import POSITIONS, SceneIndex


def describe(compiled: Compiled) -> dict[str, Any]:
    """Part of the file format: add to it, and never rename."""
    program = compiled.program
    return {
        "fingerprint": compiled.fingerprint,
        "source": program.source,
        "made_with": {
            "scenecc": scenecc.__version__,
            "mujoco": mujoco.__version__,
            "platform": f"{platform.system()} {platform.machine()}",
        },
        "entities": {entity.name: len(entity.roots) for entity in program.entities},
        "sensors": sorted(compiled.index.sensors),
        "layout": _layout(compiled.index),
    }


def past_length(index: SceneIndex) -> int:
    """How many simulator states a snapshot holds for delays and stacks."""
    observed = {sensor for observation in index.program.observations for sensor, _ in observation.channels}
    history = max((index.sensors[name].history for name in observed), default=0)
    return history and history + 1


def _layout(index: SceneIndex) -> dict[str, Any]:
    """What each number of the state means."""
    model, program = index.model, index.program
    casters = [(sensor.name, sensor.probe.address) for sensor in program.sensors if isinstance(sensor.probe, RayCaster)]
    drawn = [
        *((each.address, f"{each.kind} {'/'.join(map(str, each.value.at))}") for each in program.variations),
        *((light.address, f"light {light.name}") for light in program.lights),
        *((address, f"sensor {name}") for name, address in casters if address is not None),
    ]
    return {
        "joints": [[model.joint(joint).name, POSITIONS[kind]] for joint, kind in enumerate(model.jnt_type)],
        "movable bodies": [model.body(body).name for body in np.flatnonzero(model.body_mocapid >= 0)],
        "actuators": list(index.actuator_ids),
        "random values": [list(each) for each in sorted(drawn)],
        "past states": past_length(index),
    }


def check_same_scene(compiled: Compiled, recorded: dict[str, Any], path: Path) -> tuple[Diagnostic, ...]:
    """Returns warnings, and raises SceneError if the recording is another scene's."""
    own = describe(compiled)
    if recorded["fingerprint"] == own["fingerprint"]:
        return ()
    then = recorded["made_with"]
    changes = ", ".join(
        f"{name} {then[name]} (now {now})" for name, now in own["made_with"].items() if then[name] != now
    )
    moved = ", ".join(part for part, value in own["layout"].items() if recorded["layout"][part] != value)
    if recorded["source"] != own["source"] or not changes:
        message = f"the recording is of a different scene: {'; '.join(_differences(recorded, own, moved))}"
        remedy = "name the scene file as it was when the recording was made, or a bundle built from it"
        raise file_error(path, "different-scene", message, remedy)
    remedy = "replay it with the bundle or the versions that made it"
    if moved:
        message = f"the recording was made with {changes}, which laid out the scene's {moved} differently"
        raise file_error(path, "different-layout", message, remedy)
    message = f"the recording was made with {changes}, which compiled this scene differently, so pixels may differ"
    return (Diagnostic(severity="warning", code="other-release", message=message, help=remedy, path=str(path)),)


def _differences(recorded: dict[str, Any], own: dict[str, Any], moved: str) -> list[str]:
    found = []
    for kind in ("entities", "sensors"):
        if missing := sorted(set(recorded[kind]) - set(own[kind])):
            found.append(f"its {kind} include {quoted(missing)}, which this scene lacks")
        if added := sorted(set(own[kind]) - set(recorded[kind])):
            found.append(f"its {kind} lack {quoted(added)}")
    for name, count in own["entities"].items():
        if (before := recorded["entities"].get(name, count)) != count:
            found.append(f"it has {before} of `{name}`, and this scene has {count}")
    if not found and moved:
        found.append(f"its {moved} differ")
    return found or ["it has the same entities and sensors, but a value or an asset differs"]
