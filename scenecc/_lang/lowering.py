"""From a scene's source to the IR. Its parts are checked one by one, so that a mistake in one hides none in another."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from scenecc import _limits
from scenecc._diagnostics import Diagnostic, KeyPath, Report, SceneError, Source, file_error
from scenecc._ir import python_task as ir
from scenecc._ir.contacts import Contacts
from scenecc._ir.program import ActionGroup, PhysicsEngine
from scenecc._ir.values import Ref
from scenecc._ir.world import EntitySpec, ModelImport, World
from scenecc._lang.actions import Action
from scenecc._lang.composition.compose import compose
from scenecc._lang.composition.layers import Layer, file_layer
from scenecc._lang.composition.overrides import Override
from scenecc._lang.composition.printing import as_yaml
from scenecc._lang.contacts import takes_contacts
from scenecc._lang.document import SegmentsKey, check_top_level
from scenecc._lang.entities import Entity
from scenecc._lang.events import Event
from scenecc._lang.fields import NAME, PATH, check_name
from scenecc._lang.observations import ObservationReader, default_observations
from scenecc._lang.own_model import ModelSource, bare_model_scene, is_bare_model, refuse_other_sources
from scenecc._lang.parsing import MistakeError, shown
from scenecc._lang.physics import Episode, Physics
from scenecc._lang.python_task import PythonTask
from scenecc._lang.reader import read_mapping
from scenecc._lang.sensors import Sensor
from scenecc._lang.sensors.point_cloud import link_point_clouds, warn_of_exact_points
from scenecc._lang.tasks import Task
from scenecc._lang.terms import Clip, CostTerm, Reward, Termination, with_sensors
from scenecc._lang.totals import check_instance_total, drop_sensors_beyond_ray_limit
from scenecc._lang.validation import validate

if TYPE_CHECKING:
    import mujoco

SceneSource: TypeAlias = "str | os.PathLike[str] | Mapping[str, Any] | mujoco.MjSpec | mujoco.MjModel"

_FRAME_KEYS = ("parent", "look_at", "frame", "target")
_NESTED_KEYS = ("shape", "choice", "motion", "cost")


def read_scene(source: SceneSource, overrides: Sequence[Override] = ()) -> tuple[World, Report]:
    """Lowers what is valid and reports the rest. Raises SceneError only when nothing can be read."""
    root = _root_layer(source)
    if is_bare_model(source):
        _refuse_sensor_overrides(overrides)
    data, report = compose(root, overrides)
    world = _Lowering(check_top_level(data, report), report).world(root.folder)
    if is_bare_model(source):
        assert world.model is not None
        world = dataclasses.replace(world, model=dataclasses.replace(world.model, observes_cameras=True))
    return world, report


def merged_text(path: Path, overrides: Sequence[Override], *, is_unicode: bool) -> tuple[str, tuple[Diagnostic, ...]]:
    """The scene as one YAML file that builds the same from any folder, and its warnings. No asset is opened."""
    root = _root_layer(path)
    data, report = compose(root, overrides, anchors_all=True)
    _Lowering(check_top_level(data, report), report).world(root.folder)
    if report.failed:
        raise SceneError(report.diagnostics)
    return as_yaml(data, is_unicode=is_unicode), report.diagnostics


def _root_layer(source: SceneSource) -> Layer:
    if isinstance(source, Mapping):
        return Layer(*read_mapping(source), Path.cwd())
    refuse_other_sources(source)
    if not is_bare_model(source):
        return file_layer(Path(os.path.expanduser(source)))  # noqa: PTH111 (Path's raises on an unknown user)
    data, report = read_mapping(bare_model_scene(source))
    if isinstance(data["model"], str):
        report = Report(Source(data["model"], has_lines=False))
    return Layer(data, report, Path.cwd())


def _refuse_sensor_overrides(overrides: Sequence[Override]) -> None:
    """A bare model's sensors are made from its cameras, after the language has been read."""
    for override in overrides:
        if override.steps[0] in ("model", "sensors", "observations"):
            message = f"a model that is given alone has no `{override.steps[0]}` to override"
            remedy = "write a scene with it as `model`, and with `sensors: {NAME: {kind: camera, source: NAME}}`"
            raise file_error(override.layer.name, "bad-override", message, remedy)


class _Lowering:
    """Throughout, None stands for a part whose mistake has been reported."""

    def __init__(self, sections: dict[str, Any], report: Report) -> None:
        self.sections = {name: section for name, section in sections.items() if section is not None}
        self.report = report
        self.stray_frames: list[Ref] = []
        self.stray_files: list[Ref] = []

    def world(self, folder: Path) -> World:
        physics = validate(Physics, self.sections.get("physics", {}), ("physics",), self.report) or Physics()
        episode = validate(Episode, self.sections.get("episode", {}), ("episode",), self.report) or Episode()
        options, default_options = physics.solver_options()
        model = self.lower_model(physics)
        segments = validate(SegmentsKey, self.sections.get("segments", "body"), ("segments",), self.report)

        entities = self.lower_each("entities", Entity)
        sensors = self.lower_each("sensors", Sensor)
        valid_entities = tuple(entity for entity in entities.values() if entity)
        check_instance_total(valid_entities, self.report)
        sensors = drop_sensors_beyond_ray_limit(sensors, self.report)
        sensors = link_point_clouds(sensors, self.report)

        if "observations" in self.sections:
            reader = ObservationReader(sensors, self.sections.get("sensors", {}), self.report)
            observations = reader.read(self.named_items("observations"))
        else:
            observations = default_observations(sensors)
        warn_of_exact_points(sensors, observations, self.report)
        actions = self.lower_actions()
        task = self.lower(Task, self.sections["task"], ("task",)) if "task" in self.sections else None
        clip = self.lower(Clip, self.sections.get("clip", {}), ("clip",)) or Clip()

        return World(
            folder=folder,
            timestep=physics.timestep,
            substeps=physics.substeps,
            episode_steps=episode.steps,
            options=options,
            default_options=default_options,
            substitute=physics.substitute,
            things=tuple(entity for entity in valid_entities if entity.count != 0),
            absent=tuple(entity.name for entity in valid_entities if entity.count == 0),
            sensors=tuple(sensor for sensor in sensors.values() if sensor),
            observations=observations,
            actions=actions,
            task=task,
            python_task=self.lower_python_task(),
            rewards=self.lower_terms("rewards", Reward, sensors),
            cost_terms=self.lower_terms("costs", CostTerm, sensors),
            reward_clip=clip.reward,
            cost_clip=clip.cost,
            terminations=self.lower_terms("terminations", Termination, sensors),
            pushes=self.lower_terms("events", Event),
            broken=frozenset(name for name, entity in entities.items() if entity is None),
            stray_frames=tuple(self.stray_frames),
            stray_files=tuple(self.stray_files),
            model=model,
            segments=segments or "body",
            engine=self.lower_engine(physics),
            contacts=self.lower_contacts(physics, list(entities.values())),
            insists_on_mjx=bool(physics.written("substitute")) and physics.substitute,
        )

    def lower_engine(self, physics: Physics) -> PhysicsEngine | None:
        if not physics.written("engine"):
            return None
        if physics.solver == "pgs" and physics.engine in ("mjx", "warp"):
            message = f"`engine: {physics.engine}` has no PGS solver"
            self.report.error(("physics", "solver"), "conflicting-keys", message, "use `newton`, or `engine: mujoco`")
        return physics.engine

    def lower_python_task(self) -> ir.PythonTask | None:
        if "python_task" not in self.sections:
            return None
        return self.lower(PythonTask, self.sections["python_task"], ("python_task",))

    def lower_contacts(self, physics: Physics, entities: list[EntitySpec | None]) -> Contacts | None:
        if physics.contacts is None:
            return None
        at = ("physics", "contacts")
        if not any(entity is None or takes_contacts(entity) for entity in entities):
            message = "`contacts` has no effect, since no floor, table, terrain or object with a `shape` collides"
            self.report.error(at, "unused-key", message, "remove it; a robot has `properties` for its own", on_key=True)
        with self.report.catching(at):
            return physics.contacts.lower(at)
        return None

    def lower_model(self, physics: Physics) -> ModelImport | None:
        if "model" not in self.sections:
            return None
        file = validate(ModelSource, self.sections["model"], ("model",), self.report)
        if file is None:  # every name in the scene would be a further mistake
            raise SceneError(self.report.diagnostics)
        if physics.written("substitute") and physics.substitute:
            message = "nothing is substituted in a scene with a `model`"
            self.report.error(("physics", "substitute"), "unused-key", message, "remove `substitute`", on_key=True)
        return ModelImport(file, timestep=physics.timestep if physics.written("timestep") else None)

    def named_items(self, section: str) -> dict[str, Any]:
        """A section's items whose names are allowed, sorted by name."""
        items = self.sections.get(section, {})
        if not isinstance(items, dict):
            message = f"`{section}` maps names to their descriptions, and this is {shown(items)}"
            self.report.error((section,), "wrong-type", message, "write `name: ...` for each, with no dashes")
            raise SceneError(self.report.diagnostics)
        if section == "sensors" and len(items) > _limits.SENSORS:
            message = f"{len(items):,} sensors are beyond the limit of {_limits.SENSORS}"
            self.report.error((section,), "limit", message, "remove some", on_key=True)
            raise SceneError(self.report.diagnostics)
        return {name: items[name] for name in sorted(items) if self.is_allowed(section, name)}

    def is_allowed(self, section: str, name: str) -> bool:
        try:
            check_name(name, forbidden="" if section == "observations" else "/.")
            if section == "entities" and name == "world":
                raise MistakeError("bad-name", "`world` is the name of the root frame", "choose another name")
        except MistakeError as mistake:
            self.report.add("error", (section, name), mistake.problem, on_key=True)
            return False
        return True

    def lower_each(self, section: str, kinds: Any) -> dict[str, Any]:
        """Every item of the section, sorted by name."""
        allowed = self.named_items(section)
        lowered = dict.fromkeys(sorted(self.sections.get(section, {})))
        for name, item in allowed.items():
            lowered[name] = self.lower(kinds, item, (section, name), name=name)
        return lowered

    def lower_terms(self, section: str, kinds: Any, sensors: Mapping[str, Any] | None = None) -> tuple[Any, ...]:
        """The valid ones, sorted by name. `sensors` are for those that can name one."""
        terms = []
        for name, item in self.named_items(section).items():
            at = (section, name)
            if (model := validate(kinds, item, at, self.report)) is not None:
                with self.report.catching(at):
                    term = model.lower(name, at)
                    terms.append(term if sensors is None else with_sensors(term, sensors))
        return tuple(terms)

    def lower_actions(self) -> tuple[ActionGroup, ...] | None:
        if "actions" not in self.sections:
            return None
        actions = self.sections["actions"]
        if isinstance(actions, list):
            groups = [self.lower(Action, group, ("actions", index)) for index, group in enumerate(actions)]
        else:
            groups = [self.lower(Action, actions, ("actions",))]
        return tuple(group for group in groups if group)

    def lower(self, kinds: Any, data: Any, at: KeyPath, name: str | None = None) -> Any:
        model = validate(kinds, data, at, self.report)
        if model is not None:
            with self.report.catching(at):
                return model.lower(at) if name is None else model.lower(name, at)
        self.keep_references(data, at)
        return None

    def keep_references(self, data: Any, at: KeyPath) -> None:
        """Keeps the frames and files that a broken part names, so that their mistakes are found in the same run."""
        if isinstance(data, list):
            for index, item in enumerate(data):
                self.keep_references(item, (*at, index))
        if not isinstance(data, dict):
            return
        for name, value in data.items():
            if name == "target" and str(data.get("kind")).strip().lower() == "point_cloud":  # it names sensors
                continue
            if name in _NESTED_KEYS:
                self.keep_references(value, (*at, name))
            elif isinstance(value, str) and value.strip() and value.isprintable():
                if name == "file":
                    self.stray_files.append(Ref(PATH.parse(value), (*at, name)))
                elif name in _FRAME_KEYS:
                    self.stray_frames.append(Ref(NAME.parse(value), (*at, name)))
