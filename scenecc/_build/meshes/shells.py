"""A mesh's separate surfaces, and whether they are already a convex decomposition."""

import numpy as np

from scenecc._build.meshes.mesh import Mesh
from scenecc._build.meshes.msh import decode_msh
from scenecc._build.meshes.surface import Surface, distinct_rows, join

_MOST_PARTS = 256  # More are a model's screws or voxels, and too many to collide.
_CONVEX_TOLERANCE = 0.02  # of a hull's volume and area


def welded(mesh: Mesh) -> tuple[np.ndarray, np.ndarray]:
    """Returns the distinct positions (V, 3) of all pieces, and the faces (F, 3) in the file's order."""
    whole = join([Surface(*decode_msh(piece.msh)) for piece in mesh.pieces])
    kept, renumbered = distinct_rows(whole.positions)
    return whole.positions[kept].astype(float), renumbered[whole.faces]


def split_shells(faces: np.ndarray) -> list[np.ndarray]:
    """Splits `faces` (F, 3) into connected surfaces. Closed ones that follow one another stay apart if they touch."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    runs = np.repeat(_closed_runs(faces), 3)
    nodes = np.unique(runs * (faces.max() + 1) + faces.ravel(), return_inverse=True)[1].reshape(-1, 3)
    edges = nodes[:, :2].ravel(), nodes[:, 1:].ravel()
    graph = coo_array((np.ones(2 * len(faces), bool), edges), shape=(nodes.max() + 1,) * 2)
    labels = connected_components(graph, directed=False)[1][nodes[:, 0]]
    order = np.argsort(labels, kind="stable")
    return np.split(faces[order], np.flatnonzero(np.diff(labels[order])) + 1)


def _closed_runs(faces: np.ndarray) -> np.ndarray:
    """Numbers the faces (F,) by their run. A run ends where each edge so far has been used an even number of times."""
    vertex_tags = np.random.default_rng(0).integers(2**64, size=faces.max() + 1, dtype=np.uint64)[faces]
    edge_tags = vertex_tags * np.roll(vertex_tags, 1, axis=1)  # The same from either end, and the second use cancels.
    ends = np.bitwise_xor.accumulate(np.bitwise_xor.reduce(edge_tags, axis=1)) == 0
    return np.cumsum(ends) - ends


def wound_alike(faces: np.ndarray) -> np.ndarray:
    """Turns some of `faces` (F, 3), so that two which share an edge between them alone face the same side."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = len(faces)
    starts, ends = faces.ravel().astype(np.int64), np.roll(faces, -1, axis=1).ravel()
    edges = np.minimum(starts, ends) * (faces.max() + 1) + np.maximum(starts, ends)
    _, edge_ids, uses = np.unique(edges, return_inverse=True, return_counts=True)
    shared = np.flatnonzero(uses[edge_ids] == 2)
    first, second = shared[np.argsort(edges[shared])].reshape(-1, 2).T
    # Node f is face f as it is, and f + count is that face turned. Those that agree are joined.
    shift = count * (starts[first] == starts[second])
    rows = np.concatenate([first // 3, first // 3 + count])
    columns = np.concatenate([second // 3 + shift, second // 3 + count - shift])
    graph = coo_array((np.ones(len(rows), bool), (rows, columns)), shape=(2 * count, 2 * count))
    labels = connected_components(graph, directed=False)[1]
    return np.where((labels[:count] > labels[count:])[:, None], faces[:, ::-1], faces)


def given_parts(positions: np.ndarray, faces: np.ndarray) -> list[np.ndarray]:
    """The vertices (V, 3) of each shell if all are closed and convex, as V-HACD and CoACD write them, or else none."""
    shells = split_shells(faces)
    if not 1 < len(shells) <= _MOST_PARTS or not all(_is_convex(positions[shell]) for shell in shells):
        return []
    return [positions[np.unique(shell)] for shell in shells]


def _is_convex(triangles: np.ndarray) -> bool:
    """Whether `triangles` (F, 3, 3) cover their own hull, whichever way each is wound."""
    triangles = triangles - triangles.mean(axis=(0, 1))
    volume = np.abs(np.linalg.det(triangles)).sum() / 6
    area = np.linalg.norm(area_vectors(triangles), axis=1).sum()
    return np.allclose((volume, area), hull_volume_and_area(triangles.reshape(-1, 3)), rtol=_CONVEX_TOLERANCE, atol=0)


def area_vectors(triangles: np.ndarray) -> np.ndarray:
    """Returns (F, 3): the normal of each of `triangles` (F, 3, 3) times its area."""
    return np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]) / 2


def hull_volume_and_area(points: np.ndarray) -> tuple[float, float]:
    """Of `points` (N, 3). Both are zero if they lie in a plane."""
    from scipy.spatial import ConvexHull, QhullError

    try:
        hull = ConvexHull(points - points.mean(axis=0), qhull_options="Qt Q12")
    except QhullError:
        return 0.0, 0.0
    return hull.volume, hull.area
