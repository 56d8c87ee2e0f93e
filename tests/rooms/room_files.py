"""Small rooms whose free floor and shortest paths are known in closed form."""

import math

import mujoco
import numpy as np
import trimesh

HALF_X, HALF_Y = 2.0, 1.5
GAP_Y = 0.5
"""The partition stands at x = 0, from the wall at -HALF_Y up to here."""
CLOSET_X = 1.4
"""Beyond it the floor is walled off."""
KEEPOUT = 0.2


def sheet(corner, right, up):
    corner = np.array(corner, float)
    vertices = [corner, corner + right, corner + right + up, corner + up]
    return trimesh.Trimesh(vertices, [[0, 1, 2], [0, 2, 3]], process=False)


def block(center, size):
    return trimesh.creation.box(size).apply_translation(center)


def room_mesh(*, floor=True, extras=()):
    """Open, and made of sheets without thickness."""
    x, y, up = HALF_X, HALF_Y, (0, 0, 1)
    parts = [sheet((at, -y, 0), (0, 2 * y, 0), up) for at in (-x, CLOSET_X, x)]
    parts += [sheet((-x, at, 0), (2 * x, 0, 0), up) for at in (-y, y)]
    parts += [sheet((0, -y, 0), (0, y + GAP_Y, 0), up), *extras]
    if floor:
        parts.append(sheet((-x, -y, 0), (2 * x, 0, 0), (0, 2 * y, 0)))
    return trimesh.util.concatenate(parts)


def saved(path, mesh, *, yaw_deg=0.0, shift=(0, 0, 0)):
    turn = trimesh.transformations.rotation_matrix(math.radians(yaw_deg), (0, 0, 1))
    mesh.copy().apply_transform(turn).apply_translation(shift).export(path)
    return str(path)


def room(file, **keys):
    return {"kind": "background", "file": file, "collides": True, **keys}


def rover(**place):
    return {"kind": "robot", "file": "builtin:rover", "place": {"surface": "room", "keepout": KEEPOUT, **place}}


def goal(**place):
    return {"kind": "goal", "radius": 0.1, "place": {"surface": "room", "keepout": KEEPOUT, **place}}


def clearance(points):
    """How far points (n, 2) of the room's own frame are from its walls. It is negative in the closet and outside."""
    x, y = points.T
    to_partition = np.hypot(x, np.maximum(y - GAP_Y, 0))
    return np.min([x + HALF_X, CLOSET_X - x, HALF_Y - np.abs(y), to_partition], axis=0)


def round_the_partition(start, end, radius):
    """The length of a string from one side to the other, pulled tight over a circle about the partition's end."""
    length = 0.0
    for x, y in (start, end):
        distance = math.hypot(x, y - GAP_Y)
        from_top = math.atan2(abs(x), y - GAP_Y)
        length += math.sqrt(distance**2 - radius**2) + radius * (from_top - math.acos(radius / distance))
    return length


def boxes_of(model, data):
    """Centers (n, 3), axes (n, 3, 3) and half sizes (n, 3), in the world."""
    is_box = (model.geom_type == mujoco.mjtGeom.mjGEOM_BOX) & (model.geom_group == 3)
    return data.geom_xpos[is_box], data.geom_xmat[is_box].reshape(-1, 3, 3), model.geom_size[is_box]
