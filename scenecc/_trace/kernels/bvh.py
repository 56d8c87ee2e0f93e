"""Builds a binary BVH with the binned surface area heuristic.

While it is built, a triangle is one row of lanes: its lower corner, its negated upper corner, its center, its negated
center, and its number. The lanewise minimum of rows then bounds both the boxes and the centers.
"""

import numpy as np

from .compiler import inline, kernel, routine
from .lanes import Floats
from .layout import TILE, TREE_DEPTH
from .simd import floats_at, lane, load, minimum, scratch_floats, scratch_ints, spread, store
from .structs import Table

_UPPER = 3
_CENTER = 6
_CENTER_UPPER = 9
_NUMBER = 12
_BINS = 32
_EMPTY = 1e30
# From this depth on, ranges are simply halved, which bounds the traversal's stack whatever the geometry.
_BALANCED_DEPTH = TREE_DEPTH - 23

# A binary node is a row of bounds, and a row of `links`.
START, END, LEFT, DEPTH = range(4)


@inline
def _area(bounds: Floats) -> float:
    x = -lane(bounds, _UPPER) - lane(bounds, 0)
    y = -lane(bounds, _UPPER + 1) - lane(bounds, 1)
    z = -lane(bounds, _UPPER + 2) - lane(bounds, 2)
    return x * y + y * z + z * x


@inline
def _leaves_for(count: int) -> float:
    """A smoothed count of leaves: a leaf costs nearly the same whether or not it is full."""
    return 0.75 * ((count + TILE - 1) // TILE) + 0.25 * count / TILE


@inline
def _bin(center: float, low: float, scale: float) -> int:
    return min(max(int((center - low) * scale), 0), _BINS - 1)


@routine
def _best_plane(rows: Table[float], start: int, end: int, axis: int, low: float, scale: float) -> tuple[float, int]:
    """The cost of the best split along an axis, and the first bin on its right."""
    bins = scratch_floats()
    counts = scratch_ints()
    right_costs = scratch_floats()
    for number in range(_BINS):
        store(bins, number * TILE, spread(_EMPTY))
        counts[number] = 0
    for row in range(start, end):
        number = _bin(rows[row * TILE + _CENTER + axis], low, scale)
        store(bins, number * TILE, minimum(load(bins, number * TILE), load(rows, row * TILE)))
        counts[number] += 1
    bounds = spread(_EMPTY)
    count = 0
    for number in range(_BINS - 1, 0, -1):
        bounds = minimum(bounds, load(bins, number * TILE))
        count += counts[number]
        right_costs[number] = _area(bounds) * _leaves_for(count)
    best, plane = np.inf, 0
    bounds = spread(_EMPTY)
    count = 0
    for number in range(1, _BINS):
        bounds = minimum(bounds, load(bins, (number - 1) * TILE))
        count += counts[number - 1]
        cost = _area(bounds) * _leaves_for(count) + right_costs[number]
        if 0 < count < end - start and cost < best:
            best, plane = cost, number
    return best, plane


@inline
def _partition(rows: Table[float], start: int, end: int, bounds: Floats) -> int:
    """Moves the rows that go left of the cheapest split to the front, and returns where the others start."""
    best = np.inf
    best_axis, best_plane = 0, 0
    best_low, best_scale = 0.0, 0.0
    for axis in range(3):
        low = np.float64(lane(bounds, _CENTER + axis))
        extent = -lane(bounds, _CENTER_UPPER + axis) - low
        if extent > 0.0:
            scale = _BINS / extent
            cost, plane = _best_plane(rows, start, end, axis, low, scale)
            if cost < best:
                best = cost
                best_axis, best_plane = axis, plane
                best_low, best_scale = low, scale
    if best_plane == 0:
        return (start + end) // 2
    middle = start
    for row in range(start, end):
        goes_left = _bin(rows[row * TILE + _CENTER + best_axis], best_low, best_scale) < best_plane
        moved = load(rows, row * TILE)
        store(rows, row * TILE, load(rows, middle * TILE))
        store(rows, middle * TILE, moved)
        middle += goes_left
    return middle


@kernel
def _split(vertices: np.ndarray, rows: np.ndarray, boxes: np.ndarray, links: np.ndarray) -> int:
    """Builds a binary tree over `vertices` (n, 3, 3), with children after parents, and returns its size."""
    table = floats_at(rows.ctypes.data)
    bounds_table = floats_at(boxes.ctypes.data)
    for row in range(len(vertices)):
        for axis in range(3):
            a, b, c = vertices[row, 0, axis], vertices[row, 1, axis], vertices[row, 2, axis]
            low, high = min(a, b, c), max(a, b, c)
            rows[row, axis], rows[row, _UPPER + axis] = low, -high
            rows[row, _CENTER + axis], rows[row, _CENTER_UPPER + axis] = 0.5 * (low + high), -0.5 * (low + high)
        rows[row, _NUMBER], rows[row, _NUMBER + 1] = row >> 16, row & 0xFFFF  # each half is exact as a float
    links[0, START], links[0, END], links[0, DEPTH] = 0, len(vertices), 0
    count = 1
    stack = scratch_ints()
    stack[0] = 0
    top = 1
    while top:
        top -= 1
        node = stack[top]
        start, end, depth = links[node, START], links[node, END], links[node, DEPTH]
        bounds = spread(_EMPTY)
        for row in range(start, end):
            bounds = minimum(bounds, load(table, row * TILE))
        store(bounds_table, node * TILE, bounds)
        links[node, LEFT] = 0
        if end - start > TILE:
            middle = (start + end) // 2
            if depth < _BALANCED_DEPTH:
                middle = _partition(table, start, end, bounds)
            links[node, LEFT] = count
            links[count, START], links[count, END], links[count, DEPTH] = start, middle, depth + 1
            links[count + 1, START], links[count + 1, END], links[count + 1, DEPTH] = middle, end, depth + 1
            stack[top], stack[top + 1] = count + 1, count
            top += 2
            count += 2
    return count


def build_binary(vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns the triangles' order (n,), the boxes (nodes, 2, 3) and the links (nodes, 4). A leaf's `LEFT` is 0."""
    count = len(vertices)
    rows = np.zeros((count, TILE), np.float32)
    boxes = np.empty((2 * count, TILE), np.float32)  # mostly never touched
    links = np.empty((2 * count, 4), np.int32)
    nodes = _split(vertices, rows, boxes, links)
    order = rows[:, _NUMBER].astype(np.int32) << 16 | rows[:, _NUMBER + 1].astype(np.int32)
    return order, np.stack([boxes[:nodes, :_UPPER], -boxes[:nodes, _UPPER:_CENTER]], axis=1), links[:nodes].copy()
