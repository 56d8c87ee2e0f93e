"""What a recording says of its scene, and whether it replays under the scene at hand."""

import dataclasses
import platform
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, get_args

import mujoco
import numpy as np

import scenecc
from scenecc._build.manifest import fingerprint, plain
from scenecc._diagnostics import Diagnostic, SceneError, file_error, quoted
from scenecc._ir.program import PhysicsEngine, Probe, Program, RayCaster
from scenecc._link.compiled import Compiled
from scenecc._link.index import POSITIONS, SceneIndex
from scenecc._link.signals import signal_blocks
from scenecc._watch.dynamics import dynamics_hashes, scenery
from scenecc._watch.transfer import state_keys

_LISTED = 6


class Match(NamedTuple):
    is_same: bool
    """Otherwise only the dynamics are the same, and snapshots need a `Transfer`."""
    warnings: tuple[Diagnostic, ...] = ()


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
        "dynamics": dynamics_hashes(compiled.index),
        "scenery": sorted(scenery(compiled.index)),
        "state": state_keys(compiled.index),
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


def match_scene(compiled: Compiled, recorded: dict[str, Any], path: Path) -> Match:
    """Raises SceneError if the recording cannot replay under this scene."""
    if recorded["fingerprint"] == compiled.fingerprint or recorded["fingerprint"] in with_any_engine(compiled):
        return Match(is_same=True)
    own = describe(compiled)
    versions = recorded["made_with"]
    changes = ", ".join(
        f"{name} {versions[name]} (now {now})" for name, now in own["made_with"].items() if versions[name] != now
    )
    is_same_source = recorded["source"] == own["source"]
    if not is_same_source and recorded.get("dynamics") == own["dynamics"]:
        return Match(is_same=False)
    if not is_same_source or not changes:
        raise _different_scene(recorded, own, changes, path)
    remedy = "replay it with the bundle or the versions that made it"
    if moved := _moved(recorded, own):
        message = f"the recording was made with {changes}, which laid out the scene's {moved} differently"
        raise file_error(path, "different-layout", message, remedy)
    message = f"the recording was made with {changes}, which compiled this scene differently, so pixels may differ"
    warning = Diagnostic(severity="warning", code="other-release", message=message, help=remedy, path=str(path))
    return Match(is_same=True, warnings=(warning,))


def with_any_engine(compiled: Compiled) -> Iterator[str]:
    """The scene's fingerprint under each `physics.engine`, which does not change what a snapshot means."""
    for engine in (None, *get_args(PhysicsEngine)):
        yield fingerprint(compiled.xml, plain(dataclasses.replace(compiled.program, engine=engine)))


def _moved(recorded: dict[str, Any], own: dict[str, Any]) -> str:
    return ", ".join(part for part, value in own["layout"].items() if recorded["layout"][part] != value)


def _different_scene(recorded: dict[str, Any], own: dict[str, Any], changes: str, path: Path) -> SceneError:
    remedy = "name the scene file as it was when the recording was made, or a bundle built from it"
    copy = "`with original.recorder(COPY) as recorder: recorder.extend(original.read_recording(PATH))`"
    if "dynamics" not in recorded:
        found = _differences_without_hashes(recorded, own)
        remedy += f". It is too old to show that only sensors or scenery differ; if so, replay a copy, from {copy}"
    else:
        found = _differences(recorded, own)
        remedy += (
            "; only sensors, observations, colors, textures, lights and backgrounds that do not collide may differ"
        )
        if changes:
            remedy += f". It was made with {changes}; if only those differ, replay a copy, from {copy}"
    return file_error(path, "different-scene", f"the recording is of a different scene: {'; '.join(found)}", remedy)


def _differences(recorded: dict[str, Any], own: dict[str, Any]) -> list[str]:
    if found := _other_names("entities", recorded, own, {*recorded["scenery"], *own["scenery"]}):
        return found
    if found := _other_counts(recorded, own):
        return found
    before, now = recorded["dynamics"], own["dynamics"]
    parts = [part for part in now | before if before.get(part) != now.get(part)]
    if len(parts) > _LISTED:
        parts[_LISTED:] = [f"{len(parts) - _LISTED} more"]
    return [f"a value or an asset differs in {', '.join(parts)}" if parts else "it was compiled differently"]


def _differences_without_hashes(recorded: dict[str, Any], own: dict[str, Any]) -> list[str]:
    found = _other_names("entities", recorded, own, set()) + _other_names("sensors", recorded, own, set())
    found += _other_counts(recorded, own)
    if not found and (moved := _moved(recorded, own)):
        found.append(f"its {moved} differ")
    return found or ["it has the same entities and sensors, but a value or an asset differs"]


def _other_names(kind: str, recorded: dict[str, Any], own: dict[str, Any], harmless: set[str]) -> list[str]:
    found = []
    if missing := sorted(set(recorded[kind]) - set(own[kind]) - harmless):
        found.append(f"its {kind} include {quoted(missing)}, which this scene lacks")
    if added := sorted(set(own[kind]) - set(recorded[kind]) - harmless):
        found.append(f"its {kind} lack {quoted(added)}")
    return found


def _other_counts(recorded: dict[str, Any], own: dict[str, Any]) -> list[str]:
    counts = [(name, recorded["entities"].get(name, now), now) for name, now in own["entities"].items()]
    return [f"it has {before} of `{name}`, and this scene has {now}" for name, before, now in counts if before != now]
