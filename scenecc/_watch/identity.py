"""What a recording says of its scene, and whether that is the scene at hand."""

import dataclasses
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args

import mujoco
import numpy as np

import scenecc
from scenecc._build.manifest import fingerprint, plain
from scenecc._diagnostics import Diagnostic, file_error, quoted
from scenecc._ir.program import PhysicsEngine, Probe, Program, RayCaster
from scenecc._link.compiled import Compiled
from scenecc._link.index import POSITIONS, SceneIndex
from scenecc._link.signals import signal_blocks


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


def history_length(index: SceneIndex) -> int:
    """How many simulator states a snapshot holds for delays and stacks."""
    longest = max((index.sensors[name].history for name, _ in index.program.observed_channels), default=0)
    return longest + 1 if longest else 0


def _layout(index: SceneIndex) -> dict[str, Any]:
    """What each number of the state means."""
    model = index.model
    return {
        "joints": [[model.joint(joint).name, POSITIONS[kind]] for joint, kind in enumerate(model.jnt_type)],
        "movable bodies": [model.body(body).name for body in np.flatnonzero(model.body_mocapid >= 0)],
        "actuators": list(index.actuator_ids),
        "random values": [list(block) for block in sorted(_userdata_blocks(index.program))],
        "past states": history_length(index),
    }


def _userdata_blocks(program: Program) -> Iterator[tuple[int, str]]:
    """The address of each block, and what it randomizes."""
    for randomization in program.variations:
        key_path = "/".join(map(str, randomization.value.at))
        yield randomization.address, f"{randomization.kind} {key_path}"
    if program.constants_address is not None:
        yield program.constants_address, "inertial constants"
    for library in program.libraries:
        yield library.address, f"library {library.entity} of {len(library.candidates)}"
    yield from signal_blocks(program).items()
    for light in program.lights:
        yield light.address, f"light {light.name}"
    for sensor in program.sensors:
        if isinstance(sensor.probe, Probe) and sensor.probe.air_time_address is not None:
            yield sensor.probe.air_time_address, f"air time {sensor.name}"
        if isinstance(sensor.probe, RayCaster) and sensor.probe.address is not None:
            yield sensor.probe.address, f"sensor {sensor.name}"


def check_same_scene(compiled: Compiled, recorded: dict[str, Any], path: Path) -> tuple[Diagnostic, ...]:
    """Returns warnings, and raises SceneError if the recording is another scene's."""
    own = describe(compiled)
    if recorded["fingerprint"] == own["fingerprint"] or recorded["fingerprint"] in _with_any_engine(compiled):
        return ()
    versions = recorded["made_with"]
    changes = ", ".join(
        f"{name} {versions[name]} (now {now})" for name, now in own["made_with"].items() if versions[name] != now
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


def _with_any_engine(compiled: Compiled) -> Iterator[str]:
    """The scene's fingerprint under each `physics.engine`, which does not change what a snapshot means."""
    for engine in (None, *get_args(PhysicsEngine)):
        yield fingerprint(compiled.xml, plain(dataclasses.replace(compiled.program, engine=engine)))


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
