"""Drives the build stage: files are read, entities arranged, MJCF written and the program checked against it."""

import dataclasses
import re
from collections.abc import Callable
from functools import partial, reduce
from operator import or_
from typing import TypeVar

import mujoco
import numpy as np

from scenecc._build import scenery
from scenecc._build.arrange import Arrangement
from scenecc._build.assets import Assets
from scenecc._build.bodies import BodyWriter
from scenecc._build.checks.program import check_program, check_sensor, warn_of_buried_objects
from scenecc._build.mjx.colliders import fit_colliders, warn_if_slow
from scenecc._build.mjx.compatibility import Findings, fit_elements, fit_options
from scenecc._build.mjx.pruning import idle_body_pairs
from scenecc._build.keyframes import add_keyframes
from scenecc._build.manifest import seal, source_hash
from scenecc._build.options import set_options
from scenecc._build.parts import Part, load_part, mesh_paths
from scenecc._build.robots.attach import attach_robot
from scenecc._build.robots.files import locate
from scenecc._build.checks.sensor_placement import check_vantage
from scenecc._diagnostics import PlacedFaultError, Report, SceneError
from scenecc._ir.program import ActionGroup, Camera, RayCaster, Program, Sensor
from scenecc._ir.values import Ref
from scenecc._ir.world import Body, Import, Light, World
from scenecc._link.compiled import Compiled, captured_warnings
from scenecc._link.names import entity_of
from scenecc._link.index import SceneIndex

T = TypeVar("T")


def compile_world(world: World, report: Report, progress: Callable[[str], object]) -> Compiled:
    """Raises SceneError if the report ends up with an error, from this stage or the one before."""
    with captured_warnings(), report.catching(("entities",)):
        compiled = _Compiler(world, report, progress).run()
        if not report.failed:
            return compiled
    raise SceneError(report.diagnostics)


class _Compiler:
    def __init__(self, world: World, report: Report, progress: Callable[[str], object]) -> None:
        self.world, self.report, self.progress = world, report, progress
        self.assets, self.broken = Assets(), set(world.broken)
        self.spec = mujoco.MjSpec()
        self.spec.modelname, self.spec.compiler.degree = "scenecc", False
        # Saved as written, every digit is kept; saved as compiled, only six are.
        self.spec.compiler.savecompiled = False

    def run(self) -> Compiled:
        world, report, spec = self.world, self.report, self.spec
        arrangement = Arrangement(self.load_parts(), self.broken, report)
        self.progress("Assembling the model")
        robots = {name: robot for name in sorted(arrangement.parents) if (robot := arrangement.parts[name].robot)}
        inherited = set_options(spec, world, robots, report)
        # Whatever a robot's geoms collide with in their own file, they collide with the scene's.
        bits = [np.concatenate([r.model.geom_contype, r.model.geom_conaffinity]).tolist() for r in robots.values()]
        writer = BodyWriter(spec, self.assets, reduce(or_, (bit for own in bits for bit in own), 1))
        self.add_entities(arrangement, writer)
        sensors, unmounted = self.add_sensors(arrangement, writer)
        program = self.program(arrangement, writer, sensors)

        self.progress("Compiling the model")
        index = SceneIndex(self.compile(spec.compile), program, self.broken)
        check_program(index, report)
        self.check_strays(index, unmounted)
        initial = add_keyframes(spec, index, arrangement)
        remaining = self.fit_physics(index, initial, inherited)
        if report.failed:
            raise SceneError(report.diagnostics)
        warn_of_buried_objects(index, initial, report)
        backdrop = index.geoms(Ref(t.name) for t in world.things if isinstance(t.content, Body) and t.content.one_of)
        scenery.frame_the_action(spec, index, initial, backdrop)
        for sensor in sensors:
            check_vantage(index, initial, sensor, backdrop, report)

        xml = spec.to_xml()
        del index, initial  # a large scan's model is worth freeing before the next is compiled
        program = dataclasses.replace(program, beyond_mjx=remaining, source=source_hash(world, self.assets.sources))
        compiled = seal(xml, self.assets.used_by(xml), program)
        self.compile(lambda: compiled.model)
        if world.substitute:
            warn_if_slow(compiled.index, report)
        return compiled

    def load_parts(self) -> list[Part]:
        parts, floors = [], []
        for thing in self.world.things:
            self.progress(f"Reading {thing.name}")
            self.broken.add(thing.name)
            with self.report.catching(thing.at):
                if isinstance(thing.content, Body) and thing.content.geoms[0].shape == "plane":
                    floors.append(thing.name)
                    if floors[1:]:
                        message = f"`{floors[0]}` is already the floor"
                        raise PlacedFaultError((*thing.at, "kind"), "two-floors", message, "remove one of them")
                parts.append(load_part(thing, self.world.folder, self.assets, self.report))
                self.broken.remove(thing.name)
        return parts

    def add_entities(self, arrangement: Arrangement, writer: BodyWriter) -> None:
        seats = [arrangement.seat(name) for name in arrangement.parents]
        planes = (
            f"{seat.thing.name}/{s.geom.name}" for seat in seats for s in seat.part.solids if s.geom.shape == "plane"
        )
        floor = next(planes, None)
        for seat in seats:
            if seat.part.robot:
                floor = self.compile(partial(attach_robot, self.spec, seat, seat.part.robot, floor, self.report))
            else:
                writer.add(seat)
        scenery.add_lighting(self.spec, declared_lights=any(isinstance(seat.thing.content, Light) for seat in seats))
        self.spec.assets = self.assets.files

    def add_sensors(self, arrangement: Arrangement, writer: BodyWriter) -> tuple[list[Sensor], list[Sensor]]:
        """Returns the sensors that could be mounted, and the others."""
        mounted, unmounted = list[Sensor](), list[Sensor]()
        for sensor in self.world.sensors:
            with self.report.catching(sensor.at):
                mount, probe = arrangement.aimed(sensor.mount), sensor.probe
                lens = probe.pattern if isinstance(probe, RayCaster) and isinstance(probe.pattern, Camera) else None
                if mount.random or (lens and lens.fov_y_deg and lens.fov_y_deg.random):
                    if not isinstance(probe, RayCaster):
                        message = "only cameras and rays can have a random pose"
                        raise PlacedFaultError(sensor.at, "not-random", message, "write a fixed pose")
                    probe = dataclasses.replace(probe, address=writer.reserve(9))
                if lens:
                    body, offset = arrangement.in_body(arrangement.names.frame(mount.parent))
                    scenery.add_camera(self.spec.body(body), sensor.name, offset @ mount.pose(), lens)
                mounted.append(dataclasses.replace(sensor, mount=mount, probe=probe))
                continue
            unmounted.append(sensor)
        return mounted, unmounted

    def program(self, arrangement: Arrangement, writer: BodyWriter, sensors: list[Sensor]) -> Program:
        world = self.world
        parts = [arrangement.parts[name] for name in sorted(arrangement.parents)]
        return Program(
            substeps=world.substeps,
            episode_steps=world.episode_steps,
            entities=arrangement.entities(),
            sensors=tuple(sensors),
            observations=world.observations,
            actions=(ActionGroup("range", (), ()),) if world.actions is None else world.actions,
            task=world.task,
            placements=tuple(arrangement.placements),
            variations=tuple(writer.variations),
            lights=tuple(writer.lights),
            joints=tuple(joint for part in parts if part.robot for joint in part.robot.varied_joints),
            motions=tuple((part.thing.name, part.thing.motion) for part in parts if part.thing.motion),
            costs=tuple((part.thing.name, part.thing.cost) for part in parts if part.thing.cost),
            looks=self.assets.looks(),
        )

    def check_strays(self, index: SceneIndex, unmounted: list[Sensor]) -> None:
        """RenderMetadata for further mistakes in the parts that were left out."""
        world, report = self.world, self.report
        for sensor in unmounted:
            check_sensor(index, sensor, report)
        orphans = [thing.mount.parent for thing in world.things if thing.name in self.broken]
        for ref in (*world.stray_frames, *orphans):
            if ref.name not in index.joint_ids and ref.name not in index.actuator_ids:
                with report.catching(ref.at):
                    index.frames(ref)
        for ref in world.stray_files:
            with report.catching(ref.at):
                if re.match("builtin:|menagerie:", ref.name):
                    locate(ref.name, world.folder)
                else:
                    list(mesh_paths(ref.name, world.folder))

    def fit_physics(self, index: SceneIndex, initial: mujoco.MjData, inherited: dict[str, str]) -> tuple[str, ...]:
        """Prunes contacts and substitutes for what MJX lacks. Returns what it still lacks."""
        imports = {t.name: t.content for t in self.world.things if isinstance(t.content, Import)}
        idle = idle_body_pairs(index, initial, [name for name, source in imports.items() if not source.self_collision])
        for first, second in idle:
            self.spec.add_exclude(bodyname1=first, bodyname2=second)
        findings = Findings(index, self.report, self.world.substitute)
        fit_options(self.spec, inherited, findings)
        fit_elements(self.spec, index, findings)
        fit_colliders(self.spec, index, idle, findings)
        return tuple(findings.remaining)

    def compile(self, work: Callable[[], T]) -> T:
        """Points MuJoCo's complaint at the entity whose element it names."""
        try:
            return work()
        except (ValueError, mujoco.FatalError) as error:
            if self.report.failed:
                raise SceneError(self.report.diagnostics) from None
            reason, _, element = str(error).removeprefix("Error: ").partition("\n")
            named = re.search(r"Element name '(.*)', id", element)
            at = ("entities", entity_of(named[1])) if named else ("entities",)
            message = f"MuJoCo refuses {f'`{named[1]}`' if named else 'the scene'}: {reason}"
            raise PlacedFaultError(at, "mujoco", message, "check its sizes, mass and units") from None
