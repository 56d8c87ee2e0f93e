"""Convex shapes for a mesh to collide as."""

import hashlib
import io
from importlib import metadata

import numpy as np

from scenecc._build.meshes.mesh import Mesh
from scenecc._build.meshes.msh import encode_msh
from scenecc._build.meshes.shells import given_parts, welded
from scenecc._build.meshes.surface import Surface
from scenecc._cache import cache_dir, read_entry, write_entry
from scenecc._faults import FaultError, Problem
from scenecc._progress import announced

_THINNEST = 0.002  # of the longest side
_THICKEST_PADDING = 0.001  # meters
_CLEARLY_CONCAVE = 0.1  # the deepest hollow, as a share of the longest side
_SAMPLES = 4096
# MJX's cost grows with the product of two hulls' edges, so hulls keep only the vertices that matter most.
_HULL_VERTICES = 128
_PART_VERTICES = 32
_HULL_TOLERANCE = 0.002  # of the longest side
_QHULL = "Qt Q12"
_COACD_OPTIONS = {"threshold": 0.05, "mcts_nodes": 10, "mcts_iterations": 60, "mcts_max_depth": 2, "seed": 0}


def convex_parts(
    mesh: Mesh, *, decompose: bool, max_vertices: int = _HULL_VERTICES
) -> tuple[tuple[bytes, ...], tuple[Problem, ...]]:
    """Returns hulls as `.msh` files: the mesh's own, or with `decompose` several that follow its hollows."""
    if decompose and (given := given_hulls(mesh, max_vertices)):
        return given, ()
    positions, faces = welded(mesh)
    hull_vertices, hull_faces = _hull(positions, max_vertices)
    if decompose:
        return tuple(encode_msh(*_hull(part, _PART_VERTICES)) for part in _cached_parts(positions, faces)), ()
    gap = _widest_gap(positions, faces, hull_vertices, hull_faces)
    problems: tuple[Problem, ...] = ()
    if gap > _CLEARLY_CONCAVE * np.ptp(positions, axis=0).max():
        message = f"the mesh is concave, but collides as its convex hull, which lies up to {gap:.2g} m off its surface"
        problems = (Problem("concave-mesh", message, "set `collision: parts` in the shape to follow its hollows"),)
    return (encode_msh(hull_vertices, hull_faces),), problems


def given_hulls(mesh: Mesh, max_vertices: int) -> tuple[bytes, ...]:
    """Returns the convex parts that the file is already in as `.msh` files, or none."""
    return tuple(encode_msh(*_hull(part, max_vertices)) for part in given_parts(*welded(mesh)))


def _hull(points: np.ndarray, max_vertices: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the vertices (V, 3) and the outward faces (F, 3) of the hull of `points` (N, 3)."""
    from scipy.spatial import ConvexHull

    points = _thicken(points).astype(np.float32).astype(float)
    points = points[_extreme_vertices(points - points.mean(axis=0), max_vertices)]
    hull = ConvexHull(points - points.mean(axis=0), qhull_options=_QHULL)
    first, second, third = (points[column] for column in hull.simplices.T)
    inward = (np.cross(second - first, third - first) * hull.equations[:, :3]).sum(axis=1) < 0
    faces = np.where(inward[:, None], hull.simplices[:, ::-1], hull.simplices)
    surface = Surface(points, faces).with_faces(faces)
    return surface.positions, surface.faces


def _extreme_vertices(points: np.ndarray, limit: int) -> np.ndarray:
    """Grows a hull by the point farthest outside it, until the rest are close or there are `limit`. Returns indices."""
    from scipy.spatial import ConvexHull

    candidates = ConvexHull(points, qhull_options=_QHULL).vertices
    if len(candidates) <= _PART_VERTICES:
        return candidates
    tolerance = _HULL_TOLERANCE * np.ptp(points, axis=0).max()
    points = points[candidates]
    chosen = {*points.argmin(axis=0), *points.argmax(axis=0)}
    offsets = points - points[min(chosen)]
    for _ in range(3):  # Each is farthest from the span of the ones before, so together they have volume.
        farthest = np.linalg.norm(offsets, axis=1).argmax()
        chosen.add(farthest)
        direction = offsets[farthest] / np.linalg.norm(offsets[farthest])
        offsets = offsets - np.outer(offsets @ direction, direction)
    outside = np.arange(len(points))
    while len(chosen) < limit:
        planes = ConvexHull(points[sorted(chosen)], qhull_options=_QHULL).equations
        blocks = np.array_split(points[outside], 1 + len(outside) // _SAMPLES)
        heights = np.concatenate([(block @ planes[:, :3].T + planes[:, 3]).max(axis=1) for block in blocks])
        if heights.max() <= tolerance:
            break
        chosen.add(outside[heights.argmax()])
        outside = outside[heights > tolerance]
    return candidates[sorted(chosen)]


def _thicken(points: np.ndarray) -> np.ndarray:
    """Gives a flat or needle-like set of points some volume."""
    centered = points - points.mean(axis=0)
    axes = np.linalg.eigh(centered.T @ centered)[1].T
    extents = np.ptp(centered @ axes.T, axis=0)
    rounding = float(np.spacing(np.float32(np.abs(points).max())))
    thinnest = max(min(_THINNEST * extents.max(), _THICKEST_PADDING), 16 * rounding, 2e-5)
    for axis, extent in zip(axes, extents, strict=True):
        if extent < thinnest / 2:
            points = np.concatenate([points - axis * thinnest / 2, points + axis * thinnest / 2])
    return points


def _widest_gap(positions: np.ndarray, faces: np.ndarray, hull_vertices: np.ndarray, hull_faces: np.ndarray) -> float:
    """How far the hull gets from the surface. Volumes would not do: open meshes have none."""
    from scipy.spatial import KDTree

    surface_points, spacing = _sample(positions, faces, 16 * _SAMPLES)
    hull_points, _ = _sample(hull_vertices, hull_faces, _SAMPLES)
    return float(KDTree(surface_points).query(hull_points)[0].max()) - spacing


def _sample(positions: np.ndarray, faces: np.ndarray, count: int) -> tuple[np.ndarray, float]:
    """Returns points (count, 3) spread over a surface, the same ones each time, and their spacing."""
    origins = positions[faces[:, 0]]
    edges = positions[faces[:, 1:]] - origins[:, None]
    areas = np.cumsum(np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1) / 2)
    chosen = np.searchsorted(areas, (np.arange(count) + 0.5) / count * areas[-1])
    weights = np.random.default_rng(0).random((count, 2))
    weights = np.where(weights.sum(axis=1, keepdims=True) > 1, 1 - weights, weights)
    return origins[chosen] + (weights[..., None] * edges[chosen]).sum(axis=1), float(np.sqrt(areas[-1] / count))


def _cached_parts(positions: np.ndarray, faces: np.ndarray) -> list[np.ndarray]:
    try:
        import coacd
    except ImportError:
        raise FaultError(
            "missing-extra",
            "`collision: parts` needs CoACD, which is not installed",
            "install scenecc's `convex` extra",
        ) from None

    recipe = f"{metadata.version('coacd')} {_COACD_OPTIONS}".encode()
    path = cache_dir("convex") / f"{hashlib.sha256(recipe + encode_msh(positions, faces)).hexdigest()}.npz"
    if entry := read_entry(path):
        with np.load(io.BytesIO(entry)) as archive:
            return [archive[name] for name in archive.files]

    coacd.set_log_level("off")
    with announced("splitting a mesh into convex parts"):
        parts = [vertices for vertices, _ in coacd.run_coacd(coacd.Mesh(positions, faces), **_COACD_OPTIONS)]
    buffer = io.BytesIO()
    np.savez(buffer, *parts)
    write_entry(path, buffer.getvalue())
    return parts
