"""Triangulates polygons, strips and fans.

Each takes `counts` (R,), the number of vertices in every run, and returns faces (F, 3) that index the runs' vertices
laid end to end.
"""

import numpy as np


def fan_faces(counts: np.ndarray) -> np.ndarray:
    starts, steps = _steps(counts)
    return np.column_stack([starts, starts + steps + 1, starts + steps + 2])


def strip_faces(counts: np.ndarray) -> np.ndarray:
    starts, steps = _steps(counts)
    first, odd = starts + steps, steps % 2
    return np.column_stack([first, first + 1 + odd, first + 2 - odd])


def face_owners(counts: np.ndarray) -> np.ndarray:
    """Returns the run that each face comes from, as (F,)."""
    return np.repeat(np.arange(len(counts)), np.maximum(counts - 2, 0))


def polygon_faces(counts: np.ndarray, positions: np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Like `fan_faces`, but a concave polygon is cut so that no triangle covers its notches.

    `indices` (sum of counts,) picks each face vertex out of `positions` (V, 3).
    """
    faces = fan_faces(counts)
    if counts.max(initial=0) <= 3:
        return faces
    owners = face_owners(counts)
    first, second, third = (positions[indices[column]] for column in faces.T)
    areas = np.cross(second - first, third - first)
    normals = np.column_stack([np.bincount(owners, column, len(counts)) for column in areas.T])
    folded = (areas * normals[owners]).sum(axis=1) < -1e-9 * (normals**2).sum(axis=1)[owners]
    for polygon in np.unique(owners[folded]):
        row = np.searchsorted(owners, polygon)
        count = counts[polygon]
        start = faces[row, 0]
        outline = positions[indices[start : start + count]]
        faces[row : row + count - 2] = start + _clip_ears(outline, normals[polygon])
    return faces


def _steps(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each face: the first vertex of its run, and its place in the run."""
    faces = np.maximum(counts - 2, 0)
    steps = np.arange(faces.sum()) - np.repeat(np.cumsum(faces) - faces, faces)
    return np.repeat(np.cumsum(counts) - counts, faces), steps


def _clip_ears(outline: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Cuts off convex vertices that cover no other vertex until one triangle is left."""
    axis = int(np.abs(normal).argmax())
    points = outline[:, (axis + 1) % 3] + 1j * outline[:, (axis + 2) % 3] * np.sign(normal[axis])
    ring = list(range(len(points)))
    faces = []
    at = failures = 0
    while len(ring) > 3:
        at %= len(ring)
        ear = [ring[at - 1], ring[at], ring[(at + 1) % len(ring)]]
        # An outline that crosses itself may have no ear left.
        if failures >= len(ring) or _is_ear(points[ear], points[ring]):
            faces.append(ear)
            del ring[at]
            if failures < len(ring):
                failures = 0
        else:
            at += 1
            failures += 1
    return np.array([*faces, ring])


def _is_ear(triangle: np.ndarray, others: np.ndarray) -> bool:
    """Points are complex numbers, so the imaginary part of conj(a) b is the cross product."""
    edges = (triangle[[1, 2, 0]] - triangle).conj()
    if (edges[0] * (triangle[2] - triangle[1])).imag < 0:
        return False
    offsets = others[:, None] - triangle
    return not (((edges * offsets).imag >= 0) & (offsets != 0)).all(axis=1).any()
