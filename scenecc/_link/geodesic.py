"""Tables from which the length of the shortest path between any two points of a free floor can be read.

A shortest path is straight, or else it bends round a corner of the free floor. So the table holds the distance from
every free cell to each corner, and a bent path is the least sum of two entries. Lengths count cells.
"""

import hashlib
import io
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from scenecc._cache import cache_dir, read_entry, write_entry
from scenecc._link.surfaces import FREE, SOLID, decode_grid
from scenecc._progress import announced

_METHOD = b"1"  # part of the cache's key: raise it whenever the tables change
_MOST_CORNERS = 384
_LONGEST_MOVE = 3  # cells along an axis; these 32 directions make a path at most 1.3% too long
_THROUGH_SOLID = 100  # times as far
_LEVELS = np.iinfo(np.uint16).max


class PathTable(NamedTuple):
    anchors: np.ndarray
    """(x, y, 3): for each cell, the x and y of the free cell that is the shortest walk away, and that cell's row."""
    to_corners: np.ndarray
    """uint16 (free cells, corners), in multiples of `unit`."""
    unit: np.ndarray
    passable: np.ndarray
    """(x, y): whether the square between this cell's center and the next ones' has a free cell at a vertex."""


def path_table(surface_map: bytes) -> PathTable:
    """From the file of a `SurfaceMap`. The result is cached."""
    path = cache_dir("paths") / hashlib.sha256(_METHOD + surface_map).hexdigest()
    entry = read_entry(path)
    if entry is None:
        buffer = io.BytesIO()
        with announced("finding the paths through a room"):
            np.savez(buffer, *_tabulate(decode_grid(surface_map)))
        entry = buffer.getvalue()
        write_entry(path, entry)
    return PathTable(*np.load(io.BytesIO(entry)).values())


def _tabulate(cells: np.ndarray) -> PathTable:
    from scipy.sparse.csgraph import dijkstra

    free = cells == FREE
    rows = np.cumsum(free).reshape(free.shape) - 1
    corners = rows[tuple(_corners(free).T)]
    distances = dijkstra(_free_graph(free, rows), directed=False, indices=corners).T
    unit = max(distances.max(), 1) / _LEVELS

    _, _, nearest = dijkstra(
        _whole_graph(cells), directed=False, indices=np.flatnonzero(free), min_only=True, return_predecessors=True
    )
    anchors = np.stack([*np.unravel_index(nearest, free.shape), rows.ravel()[nearest]], axis=-1)
    passable = free | _shifted(free, 1, 0) | _shifted(free, 0, 1) | _shifted(free, 1, 1)
    to_corners = np.ascontiguousarray(np.round(distances / unit), np.uint16)
    return PathTable(anchors.reshape(*free.shape, 3).astype(np.int32), to_corners, np.array(unit), passable)


def _shifted(grid: np.ndarray, x: int, y: int) -> np.ndarray:
    """What is that far from each cell. It wraps round, which does no harm since the border is never free."""
    return np.roll(grid, (-x, -y), axis=(0, 1))


def _corners(free: np.ndarray) -> np.ndarray:
    """(n, 2): the free cells that a path can bend round. If they are too many, those farthest from one another."""
    is_corner = np.zeros_like(free)
    for x, y in ((1, 1), (1, -1), (-1, 1), (-1, -1)):
        is_corner |= free & _shifted(free, x, 0) & _shifted(free, 0, y) & ~_shifted(free, x, y)
    corners = np.argwhere(is_corner) if is_corner.any() else np.argwhere(free)[:1]
    chosen = []
    gaps = np.full(len(corners), np.inf)
    for _ in range(min(len(corners), _MOST_CORNERS)):
        chosen.append(corners[gaps.argmax()])
        gaps = np.minimum(gaps, np.square(corners - chosen[-1]).sum(axis=1))
    return np.array(chosen)


def _moves() -> Iterator[tuple[int, int]]:
    """One of each pair of opposite directions."""
    for x in range(_LONGEST_MOVE + 1):
        for y in range(-_LONGEST_MOVE, _LONGEST_MOVE + 1):
            if math.gcd(x, y) == 1 and (x, y) > (0, 0):
                yield x, y


def _free_graph(free: np.ndarray, rows: np.ndarray) -> Any:
    """Joins the free cells between which a short, straight move stays on free cells."""
    edges = []
    for x, y in _moves():
        is_open = free.copy()
        for share in np.linspace(0, 1, 4 * _LONGEST_MOVE):
            is_open &= _shifted(free, round(share * x), round(share * y))
        edges.append((np.full(is_open.sum(), math.hypot(x, y)), rows[is_open], _shifted(rows, x, y)[is_open]))
    return _graph(edges, int(free.sum()))


def _whole_graph(cells: np.ndarray) -> Any:
    """Joins every cell to its neighbors, so that a point near a wall finds the free floor on its own side."""
    ids = np.arange(cells.size).reshape(cells.shape)
    costs = np.where(cells == SOLID, _THROUGH_SOLID, 1.0).ravel()
    neighbors = [
        (ids[:-1], ids[1:], 1.0),
        (ids[:, :-1], ids[:, 1:], 1.0),
        (ids[:-1, :-1], ids[1:, 1:], math.sqrt(2)),
        (ids[:-1, 1:], ids[1:, :-1], math.sqrt(2)),
    ]
    edges = [((costs[a] + costs[b]).ravel() * length / 2, a.ravel(), b.ravel()) for a, b, length in neighbors]
    return _graph(edges, cells.size)


def _graph(edges: list[tuple[np.ndarray, np.ndarray, np.ndarray]], nodes: int) -> Any:
    from scipy.sparse import csr_array

    lengths, first, second = (np.concatenate(part) for part in zip(*edges, strict=True))
    return csr_array((lengths, (first.astype(np.int32), second.astype(np.int32))), shape=(nodes, nodes))
