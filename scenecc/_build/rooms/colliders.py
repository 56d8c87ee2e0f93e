"""Fits boxes to each background that collides, and writes them into the spec."""

import itertools
from dataclasses import dataclass

import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._build.arrangement import Arrangement
from scenecc._build.geoms import COLLIDER_GROUP
from scenecc._build.mesh_loading import LoadedGeom
from scenecc._build.mjx.pruning import static_geoms
from scenecc._build.rooms.boxes import RoomBoxes, fit_boxes
from scenecc._build.rooms.floor_plan import STEP
from scenecc._diagnostics import PlacedFaultError, Report
from scenecc._ir.values import Value
from scenecc._ir.world import Body, EntitySpec, MeshFile
from scenecc._link.index import SceneIndex
from scenecc._link.rooms import PARKED
from scenecc._rotations import Pose

_COINCIDENT = 0.002  # meters: a floor no higher above the plane is left to the plane
_COLOR = (0.95, 0.55, 0.15, 1.0)


@dataclass(frozen=True)
class FittedRoom:
    """One mesh of a background."""

    boxes: RoomBoxes
    pose: Pose
    """Of the boxes' frame, in the entity's."""
    plane: float | None
    """The height of the scene's floor plane in the boxes' frame, if it is the same in every episode."""
    resolution: float

    @property
    def needed(self) -> np.ndarray:
        """A mask (boxes,) without those that the plane covers. Both at once would double each contact."""
        return np.asarray(self.boxes.high[:, 2] > (-np.inf if self.plane is None else self.plane + _COINCIDENT))


def fit_room(arrangement: Arrangement, name: str, plane: float | None, report: Report) -> list[FittedRoom]:
    """For each mesh that the background can show. `plane` is the height of the scene's floor, in the world."""
    tree = arrangement.tree
    entity = tree.entity(name)
    if tree.moves_in_episode(tree.parents[name]):
        message = f"`{name}` collides, so it cannot follow `{tree.parents[name]}`, which moves"
        raise PlacedFaultError(entity.mount.parent.at, "moving-parent", message, "give it another parent")
    if not all(_keeps_height(tree.entity(each)) for each in (name, *tree.ancestors(name)[:-1])):
        plane = None
    rooms = [_fit_mesh(entity, each, arrangement.entity_pose(name), plane) for each in tree.loaded[name].geoms]
    depth = max((room.plane - room.boxes.floor for room in rooms if room.plane is not None), default=0.0)
    if depth > STEP:
        message = f"the floor of `{name}` is {depth:.3g} m below the scene's, on which everything will stand instead"
        remedy = f"raise that room by {depth:.3g} m with `pos`, or remove the `floor` entity"
        report.warn((*entity.at, "collides"), "sunken-room", message, remedy, on_key=True)
    return rooms


def _fit_mesh(entity: EntitySpec, loaded: LoadedGeom, world_from_entity: Pose, plane: float | None) -> FittedRoom:
    assert isinstance(entity.content, Body) and entity.content.resolution
    assert loaded.mesh is not None and isinstance(loaded.geom.shape, MeshFile)
    entity_from_mesh = Pose(np.array(loaded.geom.pos, float), np.array(loaded.geom.quat))
    world_from_mesh = world_from_entity @ entity_from_mesh
    boxes = fit_boxes(loaded.mesh, rot.unrotate(world_from_mesh.quat, rot.Z), entity.content.resolution)
    if plane is not None:
        plane = round(plane - float(world_from_mesh.pos[2]), 9)
    return FittedRoom(boxes, entity_from_mesh @ Pose(np.zeros(3), boxes.quat), plane, entity.content.resolution)


def _keeps_height(entity: EntitySpec) -> bool:
    return entity.region is None and not _varies(entity.mount.pos)[2] and not tilts_at_random(entity)


def tilts_at_random(entity: EntitySpec) -> bool:
    angles = entity.mount.euler_deg
    return angles is not None and bool(_varies(angles)[:2].any())


def _varies(value: Value) -> np.ndarray:
    """For each component. A range of no width does not."""
    spreads = [part.rows[1] if part.kind == "normal" else np.ptp(part.rows, axis=0) for part in value.parts]
    return np.asarray(np.concatenate(spreads) > 0)


def collider_bodies(name: str, options: int) -> tuple[str, ...]:
    """A lone room holds its own boxes. Each of a choice has a mocap body, which is parked when it is not chosen."""
    return (name,) if options == 1 else tuple(f"{name}/colliders{option}" for option in range(options))


def write_colliders(spec: mujoco.MjSpec, name: str, rooms: list[FittedRoom], pose: Pose, contact_bits: int) -> None:
    """`pose` is the entity's, in the world. The MJCF starts in the first room."""
    bodies = collider_bodies(name, len(rooms))
    for option, (room, body_name) in enumerate(zip(rooms, bodies, strict=True)):
        if body_name == name:
            body = spec.body(name)
        else:
            pos = pose.pos + PARKED * (option > 0)
            body = spec.worldbody.add_body(name=body_name, mocap=True, pos=pos, quat=pose.quat)
        low, high = room.boxes.low[room.needed], room.boxes.high[room.needed]
        centers = room.pose.apply((low + high) / 2).round(7) + 0.0
        quat = room.pose.quat.round(12) + 0.0
        for number, (center, half_size) in enumerate(zip(centers, ((high - low) / 2).round(7), strict=True)):
            body.add_geom(
                name=f"{name}/room{option}.box{number}",
                type=mujoco.mjtGeom.mjGEOM_BOX,
                pos=center,
                quat=quat,
                size=half_size,
                contype=contact_bits,
                conaffinity=contact_bits,
                group=COLLIDER_GROUP,
                rgba=_COLOR,
                mass=0,
            )
    for first, second in itertools.combinations(bodies, 2):
        spec.add_exclude(bodyname1=first, bodyname2=second)


def idle_room_pairs(index: SceneIndex) -> list[tuple[str, str]]:
    """Each room's body with the other bodies that no force moves, which MJX would test it against."""
    model = index.model
    names = list(index.body_ids)
    is_solid = (model.geom_contype | model.geom_conaffinity) != 0
    static = set(model.geom_bodyid[is_solid & static_geoms(model)].tolist())
    pairs = set()
    for room in index.program.rooms:
        own = {index.body_ids[body] for body in room.bodies}
        for first, second in itertools.product(own, static - own):
            if model.body_weldid[first] != model.body_weldid[second]:
                pairs.add((min(first, second), max(first, second)))
    return [(names[first], names[second]) for first, second in sorted(pairs)]
