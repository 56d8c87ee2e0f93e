"""Maps where on a room's floor a path can go, and where each entity that is placed on it can start."""

import math

import numpy as np

from scenecc import _rotations as rot
from scenecc._build.arrangement import Arrangement
from scenecc._build.assets import Assets
from scenecc._build.extents import largest_footprint, largest_shapes, measure
from scenecc._build.rooms.boxes import PRECISION
from scenecc._build.rooms.colliders import FittedRoom, tilts_at_random
from scenecc._build.rooms.floor_plan import STEP, Blocks, FloorPlan, Size
from scenecc._build.rooms.solids import Solid, entity_solids, top_of
from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir.program import Placement, SurfaceMap
from scenecc._link.surfaces import FREE, encode_grid
from scenecc._rotations import Pose

_HOVER = 0.001  # meters: a base that cannot rise would be held by the floor's friction


class FreeFloor:
    """Of one background, with a plan for each of its meshes."""

    def __init__(
        self, arrangement: Arrangement, name: str, rooms: list[FittedRoom], world_solids: list[Solid], at: KeyPath
    ) -> None:
        """`world_solids` are those of a user's own model and of other rooms. `at` asks for the floor."""
        tree = arrangement.tree
        if any(tilts_at_random(tree.entity(each)) for each in (name, *tree.ancestors(name)[:-1])):
            message = f"`{name}` is tilted at random, so it has no level floor"
            raise PlacedFaultError(at, "tilted-surface", message, "leave only the yaw of its `euler_deg` random")
        self._arrangement = arrangement
        self._name = name
        self._rooms = rooms
        self._at = at
        self._solids = self._fixed_solids(world_solids)
        self._plans: list[tuple[FloorPlan, Pose, np.ndarray]] = []

    def size_of(self, name: str) -> Size:
        loaded = self._arrangement.tree.loaded[name]
        region = loaded.entity.region
        radius = largest_footprint(loaded) if region is None or region.keepout is None else region.keepout
        height = max(top_of(shape) + measure(shape).lift for shape in largest_shapes(loaded))
        return Size(radius, height + (region.center[2] if region else 0.0))

    def map_paths(self, size: Size, assets: Assets) -> tuple[SurfaceMap, ...]:
        """Finds the connected floor for whatever travels on it, which is of this size."""
        maps = []
        for option, room in enumerate(self._rooms):
            plan, pose, cells = self._plan(room, size, option)
            self._plans.append((plan, pose, cells))
            first_cell = pose.apply(np.append(plan.origin, 0))
            pos, quat = (tuple((part.round(9) + 0.0).tolist()) for part in (first_cell, pose.quat))
            maps.append(SurfaceMap(pos, quat, plan.cell, assets.add_table(encode_grid(cells))))
        return tuple(maps)

    def map_starts(self, placement: Placement, assets: Assets) -> tuple[str, ...]:
        """The files for `Placement.spawn_maps`. Call it after `map_paths`."""
        assert placement.region is not None
        size = self.size_of(placement.entity)
        robot = self._arrangement.tree.loaded[placement.entity].robot
        hover = _HOVER if robot and "planar" in robot.root_kinds else 0.0
        files = []
        for option, (plan, pose, cells) in enumerate(self._plans):
            # A sample lies anywhere in its cell, and is then moved into the extent.
            half_diagonal = plan.cell / math.sqrt(2)
            outside = self._outside_extent(placement, plan, pose)
            is_clear = plan.clearances(size) >= size.radius + half_diagonal + outside
            allowed = (cells == FREE) & is_clear & (outside <= half_diagonal)
            if not allowed.any():
                within = " within `extent`" if placement.region.extent else ""
                message = f"{self._label(option)} has no reachable floor{within} for {_described(size)}"
                remedy = "lower `keepout`" + (", or move or widen `extent`" if within else "")
                raise PlacedFaultError(placement.region.at, "crowded", message, remedy)
            heights = np.where(allowed, plan.heights(size.radius) + hover, np.nan)
            files.append(assets.add_table(encode_grid(heights.astype("<f4"))))
        return tuple(files)

    def _fixed_solids(self, world_solids: list[Solid]) -> list[Solid]:
        """Those that never move relative to the room, in the world."""
        arrangement = self._arrangement
        tree = arrangement.tree
        root = tree.weld_root(self._name)
        solids = list(world_solids)
        for name, parent in tree.parents.items():
            if not _is_posed_at_reset(arrangement, name) and tree.weld_root(parent) == root:
                poses = [arrangement.parent_pose(name) @ pose for pose in arrangement.local_poses[name]]
                solids += [solid.moved(pose) for solid in entity_solids(tree.loaded[name]) for pose in poses]
        return solids

    def _plan(self, room: FittedRoom, size: Size, option: int) -> tuple[FloorPlan, Pose, np.ndarray]:
        """The plan, its frame in the entity's, and its occupancy. A mesh without a floor stands on the scene's."""
        boxes = room.boxes
        tops = boxes.high[:, 2] - boxes.floor
        is_ground = (tops > -PRECISION / 2) & (tops <= STEP)
        choices = []
        if is_ground.any() and (boxes.floor_faces_up or room.plane is None):
            height = boxes.floor
            if room.plane is not None and not room.needed[tops < PRECISION / 2].any():
                height = room.plane
            choices.append((boxes.low[is_ground], boxes.high[is_ground], height))
        if room.plane is not None:
            choices.append((boxes.low.min(axis=0)[None], boxes.high.max(axis=0)[None], room.plane))
        for low, high, height in choices:
            floor = height * rot.Z
            pose = room.pose @ Pose(floor, rot.IDENTITY)
            plan_from_world = (self._arrangement.entity_pose(self._name) @ pose).inverse()
            blocks = Blocks(boxes.low - floor, boxes.high - floor, np.zeros(len(tops))).where(room.needed)
            blocks = blocks.with_solids([solid.moved(plan_from_world) for solid in self._solids])
            plan = FloorPlan(Blocks(low, high, np.zeros(len(low))), blocks, room.resolution)
            cells = plan.occupancy(size)
            if (cells == FREE).any():
                return plan, pose, cells
        message = f"{self._label(option)} has no level floor for {_described(size)}"
        remedy = "check the mesh's `up_axis` and `units`, add a `floor` entity if it has none, or lower `keepout`"
        raise PlacedFaultError(self._at, "no-floor", message, remedy)

    def _outside_extent(self, placement: Placement, plan: FloorPlan, entity_from_plan: Pose) -> np.ndarray:
        """How far each cell is from the rectangle that the placement's centers keep to."""
        region, arrangement = placement.region, self._arrangement
        assert region is not None
        if not region.extent:
            return np.zeros(plan.centers.shape[:2])
        parent = arrangement.tree.parents[placement.entity]
        if arrangement.tree.weld_root(parent) != arrangement.tree.weld_root(self._name):
            message = f"`extent` is given in `{parent}`, in which `{self._name}` is not always in the same place"
            raise PlacedFaultError((*region.at, "extent"), "moving-parent", message, f"set `parent: {self._name}`")
        parent_from_entity = arrangement.frame_pose(parent).inverse() @ arrangement.entity_pose(self._name)
        centers = (parent_from_entity @ entity_from_plan).apply(np.pad(plan.centers, ((0, 0), (0, 0), (0, 1))))
        half_span = np.array(region.extent) / 2 - (region.keepout or 0)
        return np.asarray(rot.norm(np.maximum(np.abs(centers[..., :2] - region.center[:2]) - half_span, 0)))

    def _label(self, option: int) -> str:
        if len(self._rooms) == 1:
            return f"`{self._name}`"
        return f"room {option + 1} of the {len(self._rooms)} of `{self._name}`"


def _is_posed_at_reset(arrangement: Arrangement, name: str) -> bool:
    """A robot with a free base may still have parts that are fixed to its world."""
    tree = arrangement.tree
    entity = tree.entity(name)
    is_free_object = tree.kinds[name] == "free" and not tree.loaded[name].robot
    return bool(is_free_object or entity.region or entity.motion or entity.mount.random)


def _described(size: Size) -> str:
    return f"something {size.height:.2g} m tall that keeps {size.radius:.2g} m clear"
