"""Describes each terrain for the program, and gives what is placed on it a spawner."""

import dataclasses

import numpy as np

from scenecc._build.arrangement import Arrangement
from scenecc._build.assets import Assets
from scenecc._build.extents import largest_footprint
from scenecc._build.mjx.pruning import z_range
from scenecc._build.randomization import RandomizationPlan
from scenecc._build.robots.robot import Robot
from scenecc._build.terrain.relief import Relief
from scenecc._diagnostics import PlacedFaultError, Report, suggest
from scenecc._ir import userdata
from scenecc._ir.program import Placement, Program, Sensor
from scenecc._ir.signals import CommandGenerator
from scenecc._ir.terrain import Curriculum, Terrain, TerrainSource, TileGrid
from scenecc._ir.world import EntitySpec
from scenecc._link.surfaces import encode_grid
from scenecc._link.terrain import TerrainSpawner


class TerrainPlanner:
    """It must run before the layout is sampled."""

    def __init__(
        self, arrangement: Arrangement, assets: Assets, randomization: RandomizationPlan, report: Report
    ) -> None:
        self._arrangement = arrangement
        self._tree = arrangement.tree
        self._assets = assets
        self._randomization = randomization
        self._report = report
        self.terrains: list[Terrain] = []
        self.spawners: dict[str, TerrainSpawner] = {}

    def plan(self, sensors: tuple[Sensor, ...]) -> None:
        for name in sorted(self._tree.parents):
            loaded = self._tree.loaded[name]
            if loaded.relief is None:
                continue
            terrain = self._describe(loaded.entity, loaded.relief)
            self._warn_if_under_floor(loaded.entity, loaded.relief)
            if terrain.curriculum:
                with self._report.catching((*loaded.entity.at, "curriculum")):
                    self._check_curriculum(loaded.entity, terrain.curriculum, sensors)
            self.terrains.append(terrain)
            for number, placement in enumerate(self._arrangement.placements):
                if placement.surface == name:
                    with self._report.catching(self._tree.entity(placement.entity).at):
                        self._arrangement.placements[number] = self._place(terrain, placement)

    def described(self, program: Program) -> Program:
        return dataclasses.replace(program, terrains=tuple(self.terrains))

    def _describe(self, entity: EntitySpec, relief: Relief) -> Terrain:
        source = entity.content
        assert isinstance(source, TerrainSource)
        terrain = Terrain(
            entity=entity.name,
            pos=tuple(entity.mount.pos.nominal.tolist()),
            size=relief.size,
            boxes=self._assets.add_table(encode_grid(relief.boxes)),
            heights=None if relief.heights is None else self._assets.add_table(encode_grid(relief.heights)),
            field_bounds=relief.field_bounds,
            curriculum=source.curriculum,
            address=self._randomization.reserve(userdata.CURRICULUM_SIZE) if source.curriculum else None,
        )
        if isinstance(grid := source.shape, TileGrid):
            return dataclasses.replace(terrain, levels=grid.levels, columns=len(grid.tiles), platform=grid.platform)
        return terrain

    def _place(self, terrain: Terrain, placement: Placement) -> Placement:
        loaded = self._tree.loaded[placement.entity]
        region = placement.region
        assert region is not None
        placement = dataclasses.replace(placement, footprint=largest_footprint(loaded))
        if loaded.robot and "planar" in loaded.robot.root_kinds:
            message = f"`{placement.entity}` slides in a plane, so it cannot follow uneven ground"
            remedy = "use a robot with a free base, or a `floor`"
            raise PlacedFaultError((*region.at, "surface"), "no-surface", message, remedy)
        if loaded.robot and loaded.robot.root_kinds == {"free"} and np.allclose(placement.mount.pose().quat[1:3], 0):
            placement = dataclasses.replace(placement, lift=_standing_lift(loaded.robot))
        if region.extent:
            self._check_extent(terrain, placement)
        elif 2 * max(placement.footprint, placement.clearance) > min(terrain.size):
            message = f"`{placement.entity}` does not fit on `{terrain.entity}`"
            raise PlacedFaultError(region.at, "crowded", message, "enlarge the terrain, or lower `keepout`")
        is_robot = loaded.robot is not None
        self.spawners[placement.entity] = TerrainSpawner(terrain, placement, self._assets.files, is_robot=is_robot)
        return placement

    def _check_extent(self, terrain: Terrain, placement: Placement) -> None:
        region = placement.region
        assert region is not None
        half_span = np.array(region.extent) / 2 - (region.keepout or 0)
        corners = np.pad(half_span * [(1, 1), (1, -1), (-1, 1), (-1, -1)] + region.center[:2], ((0, 0), (0, 1)))
        on_terrain = self._arrangement.parent_pose(placement.entity).apply(corners) - terrain.pos
        relief = self._tree.loaded[terrain.entity].relief
        assert relief is not None
        reach = np.maximum(np.array(terrain.size) / 2, relief.boxes[:, 1, :2].max(axis=0, initial=0))
        if (np.abs(on_terrain[:, :2]) > reach + 1e-9).any():
            message = f"`extent` reaches beyond `{terrain.entity}`, which is {2 * reach[0]:g} x {2 * reach[1]:g} m"
            raise PlacedFaultError((*region.at, "extent"), "out-of-range", message, "narrow it, or move `center`")

    def _check_curriculum(self, entity: EntitySpec, curriculum: Curriculum, sensors: tuple[Sensor, ...]) -> None:
        target = curriculum.target
        if other := next((each.entity for each in self.terrains if each.curriculum), None):
            message = f"`{other}` already has a curriculum, and a world has one level"
            raise PlacedFaultError((*entity.at, "curriculum"), "conflicting-keys", message, "remove one of them")
        walker = self._tree.entity(self._tree.names.present_entity(target).name)
        region = walker.region
        if walker.name != target.name or walker.count is not None:
            message = f"a curriculum follows one whole entity, which `{target.name}` is not"
            raise PlacedFaultError(target.at, "bad-target", message, f"write `{walker.name}`, and give that no `count`")
        if region is None or region.surface is None or region.surface.name != entity.name or region.extent:
            message = f"the level would not decide where `{walker.name}` starts"
            remedy = f"give it `place: {{surface: {entity.name}}}`, without an `extent`"
            raise PlacedFaultError(target.at, "bad-target", message, remedy)
        if command := curriculum.command:
            generators = {each.name: each.probe for each in sensors if isinstance(each.probe, CommandGenerator)}
            if command.name not in generators:
                remedy = suggest(command.name, generators) if generators else "add one under `sensors`"
                message = f"there is no `command` sensor `{command.name}`"
                raise PlacedFaultError(command.at, "unknown-sensor", message, remedy)
            if len(generators[command.name].value.nominal) < 2:
                message = f"`{command.name}` is one number, where an x and a y velocity belong"
                raise PlacedFaultError(command.at, "wrong-length", message, "use `demote` instead")

    def _warn_if_under_floor(self, entity: EntitySpec, relief: Relief) -> None:
        depth = -(entity.mount.pos.nominal[2] + relief.lowest)
        for name, loaded in self._tree.loaded.items():
            if depth > 1e-6 and any(each.geom.shape == "plane" for each in loaded.geoms):
                message = f"`{entity.name}` goes {depth:.3g} m below `{name}`, which fills its hollows"
                remedy = f"remove `{name}`, or raise the terrain with `pos`"
                self._report.warn(entity.at, "sunken-terrain", message, remedy, on_key=True)


def _standing_lift(robot: Robot) -> float:
    """What brings its lowest collider to z = 0. Many a keyframe has the feet sunk into the floor."""
    model = robot.model
    is_solid = (model.geom_contype | model.geom_conaffinity) != 0
    is_solid[model.pair_geom1] = is_solid[model.pair_geom2] = True
    geoms = np.flatnonzero(is_solid & (model.geom_bodyid > 0)).tolist()
    return round(-float(min((z_range(model, robot.initial, geom)[0] for geom in geoms), default=0)), 9)
