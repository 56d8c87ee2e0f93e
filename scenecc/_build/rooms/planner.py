"""What the compiler calls: fits the rooms, maps the floors that are used, and describes both for the program."""

import dataclasses
from collections.abc import Callable, Sequence

import mujoco

from scenecc._build.arrangement import Arrangement
from scenecc._build.assets import Assets
from scenecc._build.rooms.colliders import FittedRoom, collider_bodies, fit_room, write_colliders
from scenecc._build.rooms.floor_plan import Size
from scenecc._build.rooms.free_floor import FreeFloor
from scenecc._build.rooms.solids import Solid, box_solids, model_solids, plane_height
from scenecc._diagnostics import PlacedFaultError, Report, quoted
from scenecc._ir.program import Placement, Program, Randomization, Room, Surface, Task
from scenecc._ir.world import Body
from scenecc._link.elements import initial_mj_data
from scenecc._link.names import entity_of
from scenecc._link.surfaces import Spawner


class RoomPlanner:
    """It must run before the layout is sampled, since it gives the arrangement's placements their maps."""

    def __init__(self, arrangement: Arrangement, task: Task | None, assets: Assets, report: Report) -> None:
        self._arrangement = arrangement
        self._tree = arrangement.tree
        self._assets = assets
        self._report = report
        self._names = [name for name in sorted(self._tree.parents) if self._tree.entity(name).is_room]
        self._fitted: dict[str, list[FittedRoom]] = {}
        self._surfaces: dict[str, Surface] = {}
        self.spawners: dict[str, Spawner] = {}
        """For each entity that has found room on its surface."""
        self._task = task
        """With the surface along which its distance is measured."""
        if task and task.distance == "geodesic":
            with report.catching(task.at):
                self._task = dataclasses.replace(task, surface=self._task_surface(task))

    def plan(self, own_model: mujoco.MjModel | None, progress: Callable[[str], object]) -> None:
        if not self._names:
            return
        plane, solids = self._surroundings(own_model)
        for name in self._names:
            progress(f"Fitting colliders to {name}")
            with self._report.catching((*self._tree.entity(name).at, "collides")):
                self._fitted[name] = fit_room(self._arrangement, name, plane, self._report)
        for name in self._fitted:
            with self._report.catching(self._tree.entity(name).at):
                self._map_floor(name, solids)

    def write(self, spec: mujoco.MjSpec, contact_bits: int) -> None:
        for name, rooms in self._fitted.items():
            write_colliders(spec, name, rooms, self._arrangement.entity_pose(name), contact_bits)

    def described(self, program: Program) -> Program:
        """The program with its rooms and surfaces."""
        addresses = {name: self._choice_address(name, program.variations) for name in self._fitted}
        rooms = [Room(name, collider_bodies(name, len(each)), addresses[name]) for name, each in self._fitted.items()]
        surfaces = [dataclasses.replace(each, address=addresses[name]) for name, each in self._surfaces.items()]
        return dataclasses.replace(program, rooms=tuple(rooms), surfaces=tuple(surfaces), task=self._task)

    def _choice_address(self, name: str, quantities: Sequence[Randomization]) -> int | None:
        content = self._tree.entity(name).content
        assert isinstance(content, Body)
        return next((each.address for each in quantities if each.value.at == content.one_of), None)

    def _surroundings(self, own_model: mujoco.MjModel | None) -> tuple[float | None, list[Solid]]:
        """The height of the floor plane, and the fixed solids of a user's own model."""
        if own_model is not None:
            data = initial_mj_data(own_model)
            mujoco.mj_kinematics(own_model, data)
            plane, solids = plane_height(own_model, data), model_solids(own_model, data)
        else:
            plane, solids = None, []
        if any(each.geom.shape == "plane" for loaded in self._tree.loaded.values() for each in loaded.geoms):
            plane = max(plane or 0.0, 0.0)
        return plane, solids

    def _other_solids(self, name: str, own_solids: list[Solid]) -> list[Solid]:
        """Those of the user's model and of the other rooms, whichever is chosen, that are rigid with this room."""
        root = self._tree.weld_root(name)
        solids = list(own_solids) if root == "world" else []
        for other, rooms in self._fitted.items():
            if other != name and self._tree.weld_root(other) == root:
                for room in rooms:
                    pose = self._arrangement.entity_pose(other) @ room.pose
                    solids += [solid.moved(pose) for solid in box_solids(room.boxes.low, room.boxes.high)]
        return solids

    def _task_surface(self, task: Task) -> str | None:
        """That on which the frame or else the target is placed, or else the only one."""
        ends = [entity_of(ref.name) for ref in (task.frame, task.target)]
        regions = [self._tree.entity(name).region for name in ends if name in self._tree.parents]
        candidates = [region.surface.name for region in regions if region and region.surface][:1] or self._names
        if len(candidates) == 1:
            return candidates[0]
        if not candidates and self._tree.has_broken_entities:  # one of them may be the room
            return None
        message = "a geodesic runs along the free floor of a room, and the scene has none"
        remedy = "set `collides: true` on a `background`, or remove `distance`"
        if candidates:
            message = f"the geodesic could run along the floor of any of {quoted(candidates)}"
            remedy = f"give `{ends[1]}` a `place` whose `surface` is one of them"
        raise PlacedFaultError((*task.at, "distance"), "no-surface", message, remedy)

    def _map_floor(self, name: str, solids: list[Solid]) -> None:
        placements = self._arrangement.placements
        placed = [each for each in placements if each.surface == name]
        task = self._task if self._task and self._task.surface == name else None
        keys = [(*each.region.at, "surface") for each in placed if each.region]
        if task:
            keys.append((*task.at, "distance"))
        if not keys:
            return
        floor = FreeFloor(self._arrangement, name, self._fitted[name], self._other_solids(name, solids), keys[0])
        surface = Surface(name, floor.map_paths(self._path_size(floor, placed, task), self._assets))
        self._surfaces[name] = surface
        for placement in placed:
            with self._report.catching(self._tree.entity(placement.entity).at):
                mapped = dataclasses.replace(placement, spawn_maps=floor.map_starts(placement, self._assets))
                placements[placements.index(placement)] = mapped
                self.spawners[placement.entity] = Spawner(surface, mapped, self._assets.files)

    def _path_size(self, floor: FreeFloor, placed: list[Placement], task: Task | None) -> Size:
        """Paths must let the task's frame and every placed robot pass; without those, the smallest thing placed."""
        travelers = [each.entity for each in placed if self._tree.loaded[each.entity].robot]
        if task and entity_of(task.frame.name) in self._tree.parents:
            travelers.append(entity_of(task.frame.name))
        if not travelers:
            return min((floor.size_of(each.entity) for each in placed), default=Size(0.0, 0.0))
        radii, heights = zip(*map(floor.size_of, travelers), strict=True)
        return Size(max(radii), max(heights))
