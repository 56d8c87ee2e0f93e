"""The whole file. Its parts are checked one by one, so that a mistake in one hides none in another."""

import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from scenecc import _limits
from scenecc._diagnostics import KeyPath, Report, SceneError, nearest, suggest
from scenecc._ir import program
from scenecc._ir.values import Ref
from scenecc._ir.world import World
from scenecc._lang.actions import Action
from scenecc._lang.entities import Entity
from scenecc._lang.fields import NAME, MistakeError, check_name, listed, number, shown
from scenecc._lang.model import Model, key, kinds_of, parse
from scenecc._lang.physics import Episode, Physics
from scenecc._lang.reader import read_file, read_mapping
from scenecc._lang.sensors import Sensor, SensorKinds
from scenecc._lang.tasks import Task

VERSION = 1
SceneSource = str | os.PathLike[str] | Mapping[str, Any]

_Channels = Annotated[tuple[str, ...], listed(NAME)]


class Document(Model):
    """A scenecc scene: SI units, z up, full extents. Paths are relative to the scene file."""

    scenecc: Literal[1] = key("The version of the language.")
    physics: Physics = key("Time steps and the solver.", {})
    episode: Episode = key("The length of episodes.", {})
    entities: dict[str, Entity] = key("What the world holds, by name.", {})
    sensors: dict[str, Sensor] = key("What measures it, by name.", {})
    observations: dict[str, _Channels] | None = key(
        "Names for channels, such as `wrist.depth`; a list is flattened and joined. Unset, each sensor's first "
        "channel is observed under the sensor's name.",
        None,
    )
    actions: Action | list[Action] | None = key(
        "One group of actions, or a list of them in order. Unset, every actuator is mapped onto its range.", None
    )
    task: Task | None = key("The reward, and what success is.", None)


def read_scene(source: SceneSource) -> tuple[World, Report]:
    """Lowers what is sound and reports the rest. Raises SceneError only when nothing can be read."""
    if isinstance(source, Mapping):
        (data, report), folder = read_mapping(source), Path.cwd()
    else:
        path = Path(os.path.expanduser(source))  # noqa: PTH111 (Path's raises on an unknown user)
        (data, report), folder = read_file(path), path.absolute().parent
    return _Lowering(_top_level(data, report), report).world(folder), report


def _top_level(data: Any, report: Report) -> dict[str, Any]:
    if not isinstance(data, dict):
        message = f"a scene is a mapping, and this file holds {shown(data)}"
        report.error((), "wrong-type", message, "start with `scenecc: 1`, or run `scenecc new tabletop` for an example")
        raise SceneError(report.diagnostics)
    if "scenecc" in data:
        try:
            number(VERSION, VERSION).parse(data["scenecc"])
        except MistakeError:
            message = f"the file's version is {shown(data['scenecc'])}, and this release reads version {VERSION}"
            report.error(("scenecc",), "unknown-version", message, f"upgrade scenecc, or write `scenecc: {VERSION}`")
            raise SceneError(report.diagnostics) from None
    sections = dict(data)
    for name in data.keys() - Document.model_fields.keys():
        remedy = suggest(name, Document.model_fields)
        if isinstance(data[name], dict) and "kind" in data[name] and not nearest(name, ["task", "actions"]):
            remedy = "indent it under `entities` or `sensors`"
        report.error((name,), "unknown-key", f"unknown key `{name}`", remedy, on_key=True)
        if (meant := nearest(name, Document.model_fields)) and meant not in data:
            sections[meant] = data[name]  # so that what refers to its contents is no further mistake
    if "scenecc" not in sections:
        report.error((), "missing-key", "the file does not give its version", f"add `scenecc: {VERSION}` at the top")
    return sections


class _Lowering:
    def __init__(self, data: dict[str, Any], report: Report) -> None:
        self.data, self.report = data, report
        self.stray_frames: list[Ref] = []
        self.stray_files: list[Ref] = []

    def world(self, folder: Path) -> World:
        physics = parse(Physics, self.section("physics", {}), ("physics",), self.report) or Physics()
        episode = parse(Episode, self.section("episode", {}), ("episode",), self.report) or Episode()
        things, sensors = self.named("entities", Entity), self.named("sensors", Sensor)
        actions = self.section("actions", None)
        groups = [(("actions",), actions)] if not isinstance(actions, list) else _numbered("actions", actions)
        lowered = () if actions is None else (self.lower(Action, group, at) for at, group in groups)
        task = self.section("task", None)
        options, defaults = physics.solver_options()
        return World(
            folder=folder,
            timestep=physics.timestep,
            substeps=physics.substeps,
            episode_steps=episode.steps,
            options=options,
            default_options=defaults,
            substitute=physics.substitute,
            things=self.limit_instances(things),
            sensors=tuple(self.limit_rays(sensors)),
            observations=tuple(self.observations(sensors)),
            actions=None if actions is None else tuple(group for group in lowered if group),
            task=None if task is None else self.lower(Task, task, ("task",)),
            broken=frozenset(name for name, thing in things.items() if thing is None),
            stray_frames=tuple(self.stray_frames),
            stray_files=tuple(self.stray_files),
        )

    def section(self, name: str, default: Any) -> Any:
        return default if self.data.get(name) is None else self.data[name]

    def names_in(self, section: str) -> Iterator[tuple[str, Any, bool]]:
        """Yields each name, its value, and whether the name is allowed."""
        items = self.section(section, {})
        if not isinstance(items, dict):
            message = f"`{section}` maps names to their descriptions, and this is {shown(items)}"
            self.report.error((section,), "wrong-type", message, "write `name: ...` for each, with no dashes")
            raise SceneError(self.report.diagnostics)
        if section == "sensors" and len(items) > _limits.SENSORS:
            message = f"{len(items):,} sensors are beyond the limit of {_limits.SENSORS}"
            self.report.error((section,), "limit", message, "remove some", on_key=True)
            raise SceneError(self.report.diagnostics)
        for name in sorted(items):
            try:
                check_name(name, "" if section == "observations" else "/.")
                if section == "entities" and name == "world":
                    raise MistakeError("bad-name", "`world` is the name of the root frame", "choose another name")
            except MistakeError as mistake:
                self.report.add("error", (section, name), mistake.problem, on_key=True)
                yield name, items[name], False
            else:
                yield name, items[name], True

    def named(self, section: str, kind: Any) -> dict[str, Any]:
        """Holds None for each item with a mistake."""
        return {
            name: self.lower(kind, item, (section, name), name) if allowed else None
            for name, item, allowed in self.names_in(section)
        }

    def lower(self, kind: Any, data: Any, at: KeyPath, *name: str) -> Any:
        if (model := parse(kind, data, at, self.report)) is not None:
            with self.report.catching(at):
                return model.lower(*name, at)
        self.salvage(data, at)
        return None

    def salvage(self, data: Any, at: KeyPath) -> None:
        """Keeps the names that a broken part refers to, so that their mistakes are found in the same run."""
        for name, value in data.items() if isinstance(data, dict) else ():
            if isinstance(value, dict) and name in ("shape", "motion", "cost"):
                self.salvage(value, (*at, name))
            elif isinstance(value, str) and value.strip() and value.isprintable():
                if name == "file":
                    self.stray_files.append(Ref(value.strip(), (*at, name)))
                elif name in ("parent", "look_at", "frame", "target"):
                    self.stray_frames.append(Ref(NAME.parse(value), (*at, name)))

    def limit_instances(self, things: dict[str, Any]) -> tuple[Any, ...]:
        sound = tuple(thing for thing in things.values() if thing)
        if (total := sum(thing.count or 1 for thing in sound)) > _limits.BODIES:
            message = f"the scene has {total:,} instances, beyond the limit of {_limits.BODIES:,}"
            self.report.error(max(sound, key=lambda thing: thing.count or 1).at, "limit", message, "lower some counts")
            raise SceneError(self.report.diagnostics)
        return sound

    def limit_rays(self, sensors: dict[str, Any]) -> Iterator[program.Sensor]:
        total = 0
        for name, sensor in sensors.items():
            if sensor and isinstance(sensor.probe, program.RayCaster):
                pattern = sensor.probe.pattern
                rays = math.prod(pattern.shape) * getattr(pattern, "supersample", 1) ** 2 * (sensor.history + 1)
                if total + rays > _limits.RAYS:
                    message = (
                        f"`{name}` brings one world to {total + rays:,} rays, beyond the limit of {_limits.RAYS:,}"
                    )
                    self.report.error(sensor.at, "limit", message, "use fewer pixels, samples or frames", on_key=True)
                    sensors[name] = None
                    continue
                total += rays
            if sensor:
                yield sensor

    def observations(self, sensors: dict[str, program.Sensor | None]) -> Iterator[program.Observation]:
        if self.section("observations", None) is None:
            for name, sensor in sensors.items():
                if sensor:
                    yield program.Observation(name, ((name, sensor.channels[0]),), joined=False)
            return
        for name, item, allowed in self.names_in("observations"):
            at = ("observations", name)
            if allowed and (texts := parse(_Channels, item, at, self.report)):
                joined = isinstance(item, list)
                places = _numbered("observations", texts, name) if joined else [(at, texts[0])]
                channels = [self.channel(text, here, sensors) for here, text in places]
                if all(channels):
                    yield program.Observation(name, tuple(filter(None, channels)), joined)

    def channel(self, text: str, at: KeyPath, sensors: dict[str, Any]) -> program.Channel | None:
        name, _, channel = (part.strip() for part in text.partition("."))
        if name not in sensors:
            if not any(text.startswith(known) for known in sensors if "." in known):
                self.report.error(at, "unknown-sensor", f"there is no sensor `{name}`", suggest(name, sensors))
            return None
        written = self.data["sensors"][name]
        kind: Any = kinds_of(SensorKinds).get(
            str(written.get("kind")).strip().lower() if isinstance(written, dict) else ""
        )
        if kind and channel not in kind.channels:
            message = f"`{name}` has no channel `{channel}`" if channel else f"`{name}` is a sensor, not a channel"
            self.report.error(at, "unknown-channel", message, suggest(channel, kind.channels, f"{name}."))
            return None
        return (name, channel) if sensors[name] else None


def _numbered(section: str, items: Any, *name: str) -> list[tuple[KeyPath, Any]]:
    return [((section, *name, index), item) for index, item in enumerate(items)]
