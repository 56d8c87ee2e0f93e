"""Drives the build stage: files are read, entities arranged, MJCF written and the program checked against it."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Mapping

import mujoco
import numpy as np

from scenecc._build import visuals
from scenecc._build.arena import size_arena
from scenecc._build.arrangement import Arrangement, Attachment
from scenecc._build.assets import Assets
from scenecc._build.bodies import BodyWriter
from scenecc._build.buttons import settle_buttons
from scenecc._build.calibration.sensor import calibrated
from scenecc._build.camera_sources import check_ray_total, inherit_from_source
from scenecc._build.channels import settle_channels
from scenecc._build.checks.broken_parts import check_broken_parts
from scenecc._build.checks.contacts import solid_geom_names, warn_of_impossible_contacts
from scenecc._build.checks.friction import warn_of_overridden_friction
from scenecc._build.checks.lens import check_lens, distortion_key
from scenecc._build.checks.overlaps import warn_of_overlaps
from scenecc._build.checks.precision import warn_if_far_from_origin
from scenecc._build.checks.presence import check_presence
from scenecc._build.checks.program import check_program, warn_of_buried_objects
from scenecc._build.checks.sensor_placement import check_sensor_placement
from scenecc._build.entity_tree import EntityTree
from scenecc._build.frames import model_frames
from scenecc._build.geoms import GeomWriter
from scenecc._build.keyframes import add_keyframes
from scenecc._build.loading import LoadedEntity, load_entity
from scenecc._build.manifest import seal, source_hash
from scenecc._build.mjx.colliders import facet_drawn_colliders, fit_colliders
from scenecc._build.mjx.compatibility import Substitutions, fit_elements, fit_options
from scenecc._build.mjx.cost import warn_if_slow
from scenecc._build.mjx.engines import substitutes_for_mjx
from scenecc._build.mjx.pruning import excluded_body_pairs
from scenecc._build.mujoco_errors import as_fault
from scenecc._build.objects.attach import attach_object
from scenecc._build.options import set_options
from scenecc._build.randomization import RandomizationPlan
from scenecc._build.robots.attach import attach_robot, finish_properties
from scenecc._build.robots.comparison import warn_of_differences
from scenecc._build.robots.contact_limits import set_contact_limits
from scenecc._build.robots.gravity import compensate_gravity
from scenecc._build.robots.robot import Robot
from scenecc._build.rooms.colliders import idle_room_pairs
from scenecc._build.rooms.planner import RoomPlanner
from scenecc._build.sensors import mount_sensor, write_camera
from scenecc._build.signals import settle_signals
from scenecc._build.terms import settle_terms
from scenecc._build.terrain.planner import TerrainPlanner
from scenecc._build.textures.writer import TextureWriter
from scenecc._diagnostics import PlacedFaultError, Report, SceneError
from scenecc._ir.program import ActionGroup, Program, Sensor
from scenecc._ir.values import Ref
from scenecc._ir.world import Body, EntitySpec, Import, Light, World
from scenecc._link.compiled import Compiled
from scenecc._link.index import SceneIndex


def blank_spec() -> mujoco.MjSpec:
    spec = mujoco.MjSpec()
    spec.modelname = "scenecc"
    spec.compiler.degree = False
    # Saved as written, every digit is kept; saved as compiled, only six are.
    spec.compiler.savecompiled = False
    return spec


class Compiler:
    """`own_model/compiler.py` replaces the steps that would change a user's own model."""

    def __init__(
        self, world: World, spec: mujoco.MjSpec, assets: Assets, report: Report, progress: Callable[[str], object]
    ) -> None:
        self.world = world
        self.spec = spec
        self.assets = assets
        self.report = report
        self.progress = progress
        self.broken = set(world.broken)
        self.randomization = RandomizationPlan(self.spec)
        self.option_sources: Mapping[str, str | None] = {}

    def run(self) -> Compiled:
        own_model = self.own_model()
        frames = None if own_model is None else model_frames(own_model)
        tree = EntityTree(self.load_entities(), frames, self.broken, self.report, self.world.absent)
        arrangement = Arrangement(tree)
        rooms = RoomPlanner(arrangement, self.world.task, self.assets, self.report)
        rooms.plan(own_model, self.progress)
        terrains = TerrainPlanner(arrangement, self.assets, self.randomization, self.report)
        terrains.plan(self.world.sensors)
        arrangement.settle(rooms.spawners | terrains.spawners, self.report)

        self.progress("Assembling the model")
        self.set_options(tree)
        self.add_entities(arrangement)
        rooms.write(self.spec, _contact_bits(self.contact_models(tree.robots())))
        sensors, unmounted = self.add_sensors(arrangement)
        program = terrains.described(rooms.described(self.program(arrangement, sensors)))

        self.progress("Compiling the model")
        index = SceneIndex(self.compile_model(), program, self.broken)
        check_program(index, self.report)
        check_presence(index, self.world.things, self.report)
        check_broken_parts(self.world, index, unmounted, self.report)
        program = settle_signals(index, self.randomization, self.report)
        program = self.randomization.with_constants(program, index.model)
        program = settle_terms(index, program, self.randomization, self.report)
        program = settle_buttons(index, program, self.randomization, self.report)
        initial = self.add_keyframes(index, arrangement)
        beyond_mjx = self.fit_physics(index, initial)
        if self.report.failed:
            raise SceneError(self.report.diagnostics)

        overlapping = warn_of_overlaps(index, initial, arrangement, self.report)
        warn_of_buried_objects(index, initial, overlapping, self.report)
        warn_if_far_from_origin(index, initial, self.report)
        warn_of_overridden_friction(self.world.things, index.model, self.report)
        background = index.geoms(Ref(entity.name) for entity in self.world.things if _is_background(entity))
        self.set_view_limits(index, initial, background)
        for sensor in sensors:
            check_sensor_placement(index, initial, sensor, background, self.report)

        solid_geoms = solid_geom_names(index)
        del index, initial  # a large scan's model is worth freeing before the next is compiled
        source = source_hash(self.world, self.assets.source_hashes)
        compiled = self.save(dataclasses.replace(program, beyond_mjx=beyond_mjx, source=source))
        with self.mujoco_errors():
            _ = compiled.model  # the saved XML must load too
        warn_of_impossible_contacts(compiled.index, solid_geoms, self.report)  # only now are the pairs pruned
        for name in (*tree.robots(), *tree.object_files()):
            warn_of_differences(arrangement.attachment(name), compiled.model, self.report)
        self.warn_if_slow(compiled)
        return compiled

    def own_model(self) -> mujoco.MjModel | None:
        return None

    def contact_models(self, robots: Mapping[str, Robot]) -> list[mujoco.MjModel]:
        """The models whose geoms the scene's must collide with."""
        models = [self.own_model(), *(robot.model for robot in robots.values())]
        return [model for model in models if model is not None]

    def existing_floor(self) -> str | None:
        return None

    def set_options(self, tree: EntityTree) -> None:
        self.option_sources = set_options(self.spec, self.world, tree.robots(), self.report)
        set_contact_limits(self.spec, tree, self.report)

    def add_visuals(self, *, has_own_lights: bool) -> None:
        visuals.add_sky_and_lights(self.spec, has_own_lights=has_own_lights)

    def set_view_limits(self, index: SceneIndex, initial: mujoco.MjData, background: np.ndarray) -> None:
        visuals.set_view_limits(self.spec, index, initial, background)

    def add_camera(self, sensor: Sensor, arrangement: Arrangement) -> None:
        write_camera(self.spec, sensor, arrangement)

    def compile_model(self) -> mujoco.MjModel:
        size_arena(self.spec)
        with self.mujoco_errors():
            return self.spec.compile()

    def default_actions(self) -> tuple[ActionGroup, ...]:
        return (ActionGroup("range", targets=(), at=()),)

    def add_keyframes(self, index: SceneIndex, arrangement: Arrangement) -> mujoco.MjData:
        return add_keyframes(self.spec, index, arrangement, mujoco.MjData(index.model))

    def save(self, program: Program) -> Compiled:
        with self.mujoco_errors():
            xml = self.spec.to_xml()
        return seal(xml, self.assets.used_by(xml), program)

    def warn_if_slow(self, compiled: Compiled) -> None:
        if self.world.substitute:
            warn_if_slow(compiled.index, self.report)

    def load_entities(self) -> list[LoadedEntity]:
        """Those that cannot be loaded are reported, and join `broken`."""
        floors = [entity for entity in self.world.things if _is_floor(entity)]
        loaded = []
        for entity in self.world.things:
            self.progress(f"Reading {entity.name}")
            with self.report.catching(entity.at):
                if _is_floor(entity) and entity is not floors[0]:
                    message = f"`{floors[0].name}` is already the floor"
                    raise PlacedFaultError((*entity.at, "kind"), "two-floors", message, "remove one of them")
                loaded.append(load_entity(entity, self.world.folder, self.assets, self.report))
                continue
            self.broken.add(entity.name)
        return loaded

    def add_entities(self, arrangement: Arrangement) -> None:
        models = self.contact_models(arrangement.tree.robots())
        object_models = [imported.model for imported in arrangement.tree.object_files().values()]
        priority = max((int(model.geom_priority.max(initial=0)) for model in (*models, *object_models)), default=0)
        geoms = GeomWriter(self.spec, self.assets, _contact_bits(models), priority, self.world.contacts)
        bodies = BodyWriter(self.spec, geoms, self.randomization)
        textures = TextureWriter(self.spec, self.assets, self.randomization, self.world.folder, self.report)
        attachments = [arrangement.attachment(name) for name in arrangement.tree.parents]
        floor = _floor_geom(attachments) or self.existing_floor()
        has_terrain = any(attachment.loaded.relief for attachment in attachments)
        for attachment in attachments:
            if robot := attachment.loaded.robot:
                with self.mujoco_errors():
                    floor = attach_robot(self.spec, attachment, robot, floor, self.report, has_terrain=has_terrain)
                finish_properties(self.spec, robot, geoms.friction_priority, self.randomization)
            elif attachment.loaded.imported:
                with self.mujoco_errors():
                    attach_object(self.spec, attachment, geoms, self.randomization)
                self.randomization.add_library(attachment.entity)
            else:
                bodies.add(attachment)
            if texture := attachment.entity.texture:
                textures.add(attachment.loaded, texture)
        compensate_gravity(self.spec, arrangement.tree, self.report)
        has_own_lights = any(isinstance(attachment.entity.content, Light) for attachment in attachments)
        self.add_visuals(has_own_lights=has_own_lights)
        self.spec.assets = self.assets.files

    def add_sensors(self, arrangement: Arrangement) -> tuple[list[Sensor], list[Sensor]]:
        """Returns the sensors that could be mounted, and the others."""
        mounted: list[Sensor] = []
        unmounted: list[Sensor] = []
        with_sources = self.compile_model() if any(sensor.inherits for sensor in self.world.sensors) else None
        for sensor in self.world.sensors:
            with self.report.catching(sensor.at):
                distortion_at = distortion_key(sensor)
                if sensor.calibration:
                    sensor = calibrated(sensor, self.world.folder, self.assets, self.report)
                if sensor.inherits:
                    sensor = inherit_from_source(sensor, with_sources, arrangement.tree)
                if sensor.camera:
                    check_ray_total([*mounted, sensor])
                    check_lens(sensor.camera, distortion_at, self.report)
                sensor = mount_sensor(sensor, arrangement, self.randomization)
                sensor = settle_channels(sensor, self.world.observations, self.randomization)
                if sensor.camera:
                    self.add_camera(sensor, arrangement)
                mounted.append(sensor)
                continue
            unmounted.append(sensor)
        return mounted, unmounted

    def program(self, arrangement: Arrangement, sensors: list[Sensor]) -> Program:
        world, tree = self.world, arrangement.tree
        entities = [tree.entity(name) for name in sorted(tree.parents)]
        return Program(
            substeps=world.substeps,
            episode_steps=world.episode_steps,
            entities=tree.program_entities(),
            sensors=tuple(sensors),
            observations=world.observations,
            actions=self.default_actions() if world.actions is None else world.actions,
            task=world.task,
            python_task=world.python_task,
            rewards=world.rewards,
            cost_terms=world.cost_terms,
            reward_clip=world.reward_clip,
            cost_clip=world.cost_clip,
            terminations=world.terminations,
            pushes=world.pushes,
            placements=tuple(arrangement.placements),
            variations=tuple(self.randomization.quantities),
            lights=tuple(self.randomization.lights),
            joints=tree.random_joints(),
            motions=tuple((entity.name, entity.motion) for entity in entities if entity.motion),
            costs=tuple((entity.name, entity.cost) for entity in entities if entity.cost),
            looks=self.assets.render_metadata(),
            segments=world.segments,
            libraries=tuple(self.randomization.libraries),
            engine=world.engine,
        )

    def exclude_idle_pairs(self, index: SceneIndex, initial: mujoco.MjData) -> list[tuple[str, str]]:
        without_self_collision = [
            entity.name
            for entity in self.world.things
            if isinstance(entity.content, Import) and not entity.content.self_collision
        ]
        excluded = excluded_body_pairs(index, initial, without_self_collision) + idle_room_pairs(index)
        for first, second in excluded:
            self.spec.add_exclude(bodyname1=first, bodyname2=second)
        return excluded

    def fit_physics(self, index: SceneIndex, initial: mujoco.MjData) -> tuple[str, ...]:
        """Prunes collision pairs and substitutes for what MJX lacks. Returns what it still lacks."""
        excluded = self.exclude_idle_pairs(index, initial)
        enabled = substitutes_for_mjx(self.world, index.model)
        substitutions = Substitutions(index, self.report, enabled=enabled)
        fit_options(self.spec, index.model, self.option_sources, substitutions)
        fit_elements(self.spec, index, substitutions)
        if facet_drawn_colliders(self.spec, index, substitutions):
            index = SceneIndex(self.compile_model(), index.program, self.broken)
        fit_colliders(self.spec, index, excluded, substitutions)
        return tuple(substitutions.unsupported)

    @contextlib.contextmanager
    def mujoco_errors(self) -> Iterator[None]:
        try:
            yield
        except (ValueError, mujoco.FatalError) as error:
            if self.report.failed:
                raise SceneError(self.report.diagnostics) from None
            raise as_fault(error, self.world.things) from None


def _is_floor(entity: EntitySpec) -> bool:
    return isinstance(entity.content, Body) and entity.content.geoms[0].shape == "plane"


def _is_background(entity: EntitySpec) -> bool:
    return isinstance(entity.content, Body) and entity.content.one_of is not None


def _floor_geom(attachments: list[Attachment]) -> str | None:
    for attachment in attachments:
        if _is_floor(attachment.entity):
            return f"{attachment.entity.name}/{attachment.loaded.geoms[0].geom.name}"
    return None


def _contact_bits(models: list[mujoco.MjModel]) -> int:
    """Whatever a robot's geoms collide with in their own file, they collide with the scene's."""
    bits = 1
    for model in models:
        for geom_bits in (model.geom_contype | model.geom_conaffinity).tolist():
            bits |= geom_bits
    return bits
