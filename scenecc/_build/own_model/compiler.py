"""The build stage for a scene with a `model`, where nothing is substituted or pruned."""

import copy
import dataclasses
from collections.abc import Callable

import mujoco
import numpy as np

from scenecc._build.actions import keeps_state
from scenecc._build.arrangement import Arrangement
from scenecc._build.assets import Assets
from scenecc._build.camera_sources import observe_every_camera
from scenecc._build.channels import counts_air_time
from scenecc._build.compiler import Compiler
from scenecc._build.entity_tree import EntityTree
from scenecc._build.keyframes import add_keyframes
from scenecc._build.loading import LoadedEntity
from scenecc._build.manifest import seal
from scenecc._build.mjx.support import unsupported_by_mjx
from scenecc._build.options import set_chosen_options, warn_of_overruled_options
from scenecc._build.own_model.hosting import clashing_entities, prepare_for_entities
from scenecc._build.own_model.reading import OwnModel
from scenecc._build.own_model.saving import faithful_xml, save_as_binary
from scenecc._build.signals import needs_userdata
from scenecc._build.terms import needs_room
from scenecc._diagnostics import PlacedFaultError, Report
from scenecc._ir.program import ActionGroup, OwnWorld, Program, RayCaster, Sensor
from scenecc._ir.terms import Push, Reward
from scenecc._ir.world import EntitySpec, World
from scenecc._link.actuators import has_range
from scenecc._link.compiled import Compiled
from scenecc._link.elements import INITIAL_KEY, element_ids, initial_mj_data
from scenecc._link.index import SceneIndex

_AT = ("model",)


class OwnModelCompiler(Compiler):
    """Unless entities or sensors need room in it, the model stays exactly as it is."""

    def __init__(
        self, world: World, own: OwnModel, assets: Assets, report: Report, progress: Callable[[str], object]
    ) -> None:
        assert world.model is not None
        self.own = own
        self.timestep = world.model.timestep
        if world.model.observes_cameras:
            world = observe_every_camera(world, own.model, report)
        additions: list[EntitySpec | Sensor | Reward | Push] = [
            *world.things,
            *(sensor for sensor in world.sensors if counts_air_time(sensor, world.observations) or sensor.has_offsets),
            *filter(needs_userdata, world.sensors),
            *filter(needs_room, world.rewards),
            *world.pushes,
        ]
        needing_room = [(each.name, each.at) for each in additions]
        needing_room += [("actions", group.at) for group in world.actions or () if keeps_state(group)]
        self.extended = bool(needing_room)
        spec = mujoco.MjSpec()
        if needing_room:
            if own.spec is None:
                name, at = needing_room[0]
                message = f"`{name}` needs room in the model, and a compiled model has none to give"
                remedy = "give `model` the MJCF file or the MjSpec that it was compiled from"
                raise PlacedFaultError(at, "compiled-model", message, remedy)
            spec = own.spec
            prepare_for_entities(spec)
        super().__init__(world, spec, assets, report, progress)

    def load_entities(self) -> list[LoadedEntity]:
        self.broken |= clashing_entities(self.own.model, self.world.things, self.report)
        return [loaded for loaded in super().load_entities() if loaded.entity.name not in self.broken]

    def own_model(self) -> mujoco.MjModel:
        return self.own.model

    def existing_floor(self) -> str | None:
        data = initial_mj_data(self.own.model)
        mujoco.mj_kinematics(self.own.model, data)
        is_floor = (self.own.model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE) & (data.geom_xmat[:, 8] > 0.999)
        return next((geom.name for geom in self.spec.geoms if is_floor[geom.id]), None)

    def set_options(self, tree: EntityTree) -> None:
        """The model's own, but for those that the scene writes."""
        for option in (self.own.model.opt, *([self.own.spec.option] if self.own.spec else [])):
            set_chosen_options(option, self.world.options)
            option.timestep = self.timestep or option.timestep
        warn_of_overruled_options(self.own.model.opt, self.world, tree.robots(), self.report)

    def add_entities(self, arrangement: Arrangement) -> None:
        """Without any, the model is spared their material, and keeps the sizes that `observe(model=...)` checks."""
        if self.world.things:
            super().add_entities(arrangement)
        self.spec.assets = self.assets.files

    def add_visuals(self, *, has_own_lights: bool) -> None:
        """The model's lights and sky stay."""

    def set_view_limits(self, index: SceneIndex, initial: mujoco.MjData, background: np.ndarray) -> None:
        """So do its extent and its clip planes."""

    def add_camera(self, sensor: Sensor, arrangement: Arrangement) -> None:
        """So do its cameras: the scene's are not written into it."""
        has_source = any(written.name == sensor.name and written.inherits for written in self.world.sensors)
        if sensor.name in element_ids(self.own.model, "camera") and not has_source:
            message = f"the model has a camera `{sensor.name}`, and this sensor takes nothing from it"
            remedy = f"add `source: {sensor.name}`, or give the sensor another name"
            self.report.warn(sensor.at, "no-source", message, remedy, on_key=True)

    def compile_model(self) -> mujoco.MjModel:
        return super().compile_model() if self.extended else copy.copy(self.own.model)

    def default_actions(self) -> tuple[ActionGroup, ...]:
        """The model is often only observed, so its actuators never stop the build."""
        model = self.own.model
        if model.nu != model.nactuator:
            return ()
        return (ActionGroup("range", targets=(), at=(), scale=None if has_range(model).all() else 1.0),)

    def program(self, arrangement: Arrangement, sensors: list[Sensor]) -> Program:
        return dataclasses.replace(super().program(arrangement, sensors), model=OwnWorld())

    def add_keyframes(self, index: SceneIndex, arrangement: Arrangement) -> mujoco.MjData:
        initial = initial_mj_data(index.model)
        if not self.extended:
            mujoco.mj_kinematics(index.model, initial)
            return initial
        if written := self.spec.key(INITIAL_KEY):
            self.spec.delete(written)
        return add_keyframes(self.spec, index, arrangement, initial)

    def fit_physics(self, index: SceneIndex, initial: mujoco.MjData) -> tuple[str, ...]:
        if self.report.failed:
            return ()
        self.exclude_idle_pairs(index, initial)
        # Without a spec, no sensor can be left out.
        return unsupported_by_mjx(index.model, sensors=index.read_mjcf_sensors if self.own.spec else None)

    def save(self, program: Program) -> Compiled:
        self._warn_of_what_rays_miss(program)
        if self.extended:
            return super().save(program)
        xml = self.own.spec and faithful_xml(self.own.spec, self.own.model, self.assets.files)
        if not xml:
            xml, binary = save_as_binary(self.own.model, self.assets)
            program = dataclasses.replace(program, model=OwnWorld(binary))
        return seal(xml, self.assets.used_by(xml), program)

    def warn_if_slow(self, compiled: Compiled) -> None:
        """How its owner steps the model is not scenecc's to know."""

    def _warn_of_what_rays_miss(self, program: Program) -> None:
        model = self.own.model
        if (model.nflex or model.nskin) and any(isinstance(sensor.probe, RayCaster) for sensor in program.sensors):
            message = "the model has flexes or skins, which cameras and rays do not see"
            self.report.warn(_AT, "not-traced", message, "give their bodies visible geoms, if they must be seen")
