"""Covers any mesh with boxes: the voxels of its surface are merged, and each box is shrunk onto what it holds."""

import hashlib
import io
import math
from typing import NamedTuple

import numpy as np

from scenecc import _limits
from scenecc import _rotations as rot
from scenecc._build.meshes import Mesh
from scenecc._build.meshes.msh import decode_msh
from scenecc._build.rooms.alignment import find_floor, wall_angle
from scenecc._build.rooms.voxels import Voxels, polygon_counts, voxelize
from scenecc._cache import cache_dir, read_entry, write_entry
from scenecc._faults import FaultError
from scenecc._progress import announced

_METHOD = 2  # part of the cache's key: raise it whenever the boxes change
PRECISION = 1e-4
"""Meters. Coordinates are rounded to it, so that the MJCF is the same on every machine."""
_GRID_PHASE = 0.37  # keeps walls at round coordinates off the planes between voxels
_THINNEST = 0.4  # voxels
_FLOOR_THICKNESS = 0.6
_LOW_CLASSES = 5  # heights that are told apart in the first layer above the floor
_LARGE_SHEET = 100  # voxels
_SHEET_TOLERANCE = 0.2

# Only voxels of one class are merged, which keeps a floor level and a rug low. Empty ones have the class 0.
_FLOOR, _ORDINARY, _STANDING_OUT, _LOWEST = range(1, 5)


class RoomBoxes(NamedTuple):
    """In a frame with z up and x along the walls, whose origin is the mesh's."""

    quat: np.ndarray
    """(4,): that frame's rotation in the mesh's."""
    low: np.ndarray
    """(boxes, 3)."""
    high: np.ndarray
    floor: float
    """The height at which the floor's boxes all end."""
    floor_faces_up: bool


def fit_boxes(mesh: Mesh, up: np.ndarray, resolution: float) -> RoomBoxes:
    """`up` (3,) is the world's +z in the mesh's frame. The result is cached."""
    up = up.round(7) + 0.0
    key = hashlib.sha256(repr((_METHOD, up.tolist(), resolution)).encode())
    for piece in mesh.pieces:
        key.update(piece.msh)
    path = cache_dir("rooms") / key.hexdigest()
    entry = read_entry(path)
    if entry is None:
        buffer = io.BytesIO()
        with announced("fitting colliders to a room"):
            np.savez(buffer, *_fit(mesh, rot.unit(up), resolution))
        entry = buffer.getvalue()
        write_entry(path, entry)
    quat, low, high, floor, faces_up = np.load(io.BytesIO(entry)).values()
    return RoomBoxes(quat, low, high, float(floor), bool(faces_up))


def _fit(mesh: Mesh, up: np.ndarray, resolution: float) -> RoomBoxes:
    triangles = np.concatenate(
        [vertices[faces] for vertices, faces in (decode_msh(piece.msh) for piece in mesh.pieces)]
    )
    level = _rotation_to(up)
    quat = rot.multiply(level, rot.about(rot.Z, wall_angle(_in_frame(triangles, level))))
    triangles = _in_frame(triangles, quat)
    least, greatest = triangles.min(axis=(0, 1)), triangles.max(axis=(0, 1))
    _check_size(np.prod((greatest - least) / resolution + 3), _limits.ROOM_VOXELS, "voxels in its bounds", resolution)
    floor = find_floor(triangles, resolution)

    # A plane of the grid lies just above the floor, so that no box of the floor rises with a wall.
    phase = np.array([_GRID_PHASE * resolution, _GRID_PHASE * resolution, floor.height + PRECISION / 2])
    first_voxel = np.floor((least - phase) / resolution) - 1
    origin = phase + first_voxel * resolution
    shape = tuple(((greatest - origin) / resolution).astype(int) + 2)
    triangles -= origin
    triangles /= resolution
    pieces = polygon_counts(triangles).sum() - len(triangles)
    _check_size(pieces, _limits.ROOM_SURFACE_VOXELS, "voxels on its surface", resolution)

    first_layer = int(-first_voxel[2])
    of_floor, others = _split_off_floor(voxelize(triangles, shape), shape, first_layer)
    floor_low, floor_high = _merge(of_floor, np.full(len(of_floor.keys), _FLOOR), shape)
    low, high = _merge(others, _classes(others, shape, first_layer), shape)
    low, high = _thickened(np.concatenate([floor_low, low]), np.concatenate([floor_high, high]))
    _check_size(len(low), _limits.ROOM_BOXES, "boxes", resolution)
    low = np.floor((origin + low * resolution) / PRECISION) * PRECISION
    high = np.ceil((origin + high * resolution) / PRECISION) * PRECISION
    top = round(floor.height / PRECISION) * PRECISION
    high[: len(floor_high), 2] = top
    return RoomBoxes(quat, low, high, top, floor.faces_up)


def _split_off_floor(voxels: Voxels, shape: tuple[int, ...], first_layer: int) -> tuple[Voxels, Voxels]:
    """The layer under `first_layer` becomes a slab of even thickness. What reaches below that stays with the others."""
    bottom = first_layer - _FLOOR_THICKNESS
    in_layer = voxels.keys % shape[2] == first_layer - 1
    floor = Voxels(*(field[in_layer] for field in voxels))
    floor.low[:, 2] = bottom
    floor.high[:, 2] = first_layer
    high = voxels.high.copy()
    high[in_layer, 2] = np.minimum(high[in_layer, 2], bottom)
    stays = ~in_layer | (voxels.low[:, 2] < bottom)
    return floor, Voxels(voxels.keys[stays], voxels.low[stays], high[stays])


def _rotation_to(up: np.ndarray) -> np.ndarray:
    """The quaternion of the shortest turn that takes +z to `up`."""
    if up[2] < -1 + 1e-9:
        return rot.about(rot.X, math.pi)
    return np.asarray(rot.unit(np.array([1 + up[2], -up[1], up[0], 0.0])))


def _in_frame(triangles: np.ndarray, quat: np.ndarray) -> np.ndarray:
    return np.asarray(triangles.reshape(-1, 3) @ rot.rotate(quat, np.eye(3)).T).reshape(-1, 3, 3)


def _check_size(count: float, limit: int, noun: str, resolution: float) -> None:
    if count > limit:
        message = (
            f"at a resolution of {resolution:g} m the mesh needs {count:,.0f} {noun}, beyond the limit of {limit:,}"
        )
        raise FaultError("limit", message, "raise `resolution`, or check the mesh's `units`")


def _merge(voxels: Voxels, voxel_classes: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Grows a box from each voxel that none holds yet. Returns the boxes' bounds, each (boxes, 3)."""
    classes = np.zeros(shape, np.uint8)
    classes.flat[voxels.keys] = voxel_classes
    waiting = np.zeros(shape, bool)
    waiting.flat[voxels.keys] = True
    is_waiting = waiting.reshape(-1)
    lows, highs = [], []
    for seed in voxels.keys.tolist():
        while is_waiting[seed]:
            box = _grown(classes, np.unravel_index(seed, shape))
            cells = tuple(offsets + side.start for offsets, side in zip(np.nonzero(waiting[box]), box, strict=True))
            rows = np.searchsorted(voxels.keys, np.ravel_multi_index(cells, shape))
            if classes.flat[seed] == _ORDINARY and len(rows) >= _LARGE_SHEET:
                stands_out = _stands_out(voxels.low[rows], voxels.high[rows])
                classes.flat[voxels.keys[rows[stands_out]]] = _STANDING_OUT
                rows = rows[~stands_out]
            is_waiting[voxels.keys[rows]] = False
            lows.append(voxels.low[rows].min(axis=0))
            highs.append(voxels.high[rows].max(axis=0))
    return np.reshape(lows, (-1, 3)), np.reshape(highs, (-1, 3))


def _stands_out(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The few voxels of a wall or a table top, such as those where another meets it, that would thicken all of it."""
    across = (high.max(axis=0) - low.min(axis=0)).argmin()
    back, front = low[:, across], high[:, across]
    is_behind = back < np.quantile(back, 0.15) - _SHEET_TOLERANCE
    return np.asarray(is_behind | (front > np.quantile(front, 0.85) + _SHEET_TOLERANCE))


def _classes(voxels: Voxels, shape: tuple[int, ...], first_layer: int) -> np.ndarray:
    """Shaped (n,)."""
    layer = voxels.keys % shape[2] - first_layer
    height_class = np.floor((voxels.high[:, 2] - first_layer) * _LOW_CLASSES + 1e-6)
    is_low = (layer == 0) & (height_class < _LOW_CLASSES)
    return np.where(is_low, _LOWEST + height_class, _ORDINARY)


def _grown(classes: np.ndarray, seed: tuple[np.intp, ...]) -> tuple[slice, ...]:
    """Adds a layer to each side in turn, for as long as one is all of the seed's class. The grid's border is empty."""
    own = classes[seed]
    box = [slice(int(start), int(start) + 1) for start in seed]
    sides = [(axis, upward) for upward in (True, False) for axis in range(3)]
    while sides:
        for axis, upward in list(sides):
            start, stop = box[axis].start, box[axis].stop
            layer: tuple[slice | int, ...] = (*box[:axis], stop if upward else start - 1, *box[axis + 1 :])
            if (classes[layer] == own).all():
                box[axis] = slice(start, stop + 1) if upward else slice(start - 1, stop)
            else:
                sides.remove((axis, upward))
    return tuple(box)


def _thickened(low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Gives sheets a volume. Level ones grow downward, so that what rests on them stays at its height."""
    low, high = low.copy(), high.copy()
    low[:, 2] = np.minimum(low[:, 2], high[:, 2] - _THINNEST)
    missing = np.maximum(_THINNEST - (high - low)[:, :2], 0)
    low[:, :2] -= missing / 2
    high[:, :2] += missing / 2
    return low, high
