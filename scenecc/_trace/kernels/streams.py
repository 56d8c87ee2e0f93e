"""Walks a BVH with single rays, where triangles are smaller than pixels or the rays have no common origin.

The 16 children, or triangles, are in the lanes. One ray's walk would spend its time waiting for memory and for
branches, so many take each step together: a loop without branches tests a batch of pairs of a ray and a node or leaf,
and the lanes that pass become the next pairs.
"""

import numpy as np

from .compiler import inline, routine
from .frames import instance_of
from .hits import CLEARLY_NEARER, REACH, fronts_only
from .lanes import Floats, Mask, Vec
from .layout import (
    LEAF_EDGE_U,
    LEAF_EDGE_V,
    LEAF_WORDS,
    NODE_CHILDREN,
    NODE_UPPER,
    NODE_WORDS,
    SHADOW,
    TILE,
    TREE_DEPTH,
    TRIANGLE_WORDS,
    Hit,
    Job,
    Ray,
)
from .packets import BLOCK, DIRECTION, INVERSE, LENIENT, NEAR, ORIGIN, SURFACE, TOLERANCE, TRIANGLE, T, U, V, settle
from .shapes import box_span
from .simd import (
    absolute,
    advanced,
    append_lanes,
    as_ints,
    cross,
    dot,
    first,
    flip_sign,
    load,
    load_vec,
    lowest_bit,
    maximum,
    minimum,
    multiply_add,
    prefetch,
    scratch_floats,
    scratch_ints,
    spread,
    spread_vec,
    store,
    to_bits,
    vec,
)
from .structs import Table
from .triangles import intersect_triangle, set_up_triangle

ENOUGH = 24  # pairs to be worth a walk. Waiting for more would put off the hits that hide the rest
_BATCH = 48
_LEAVES_AHEAD = 8  # are on their way from memory

# `job.queues` has a list of pairs with leaves, and then a stack of pairs with nodes.
_LEAVES = 0
_NODES = 2 * (ENOUGH + BLOCK * TILE + _BATCH * (TILE + 1))
QUEUE_WORDS = 2 * _NODES + 2 * TREE_DEPTH * _BATCH * TILE

_REACH, _CLEARLY_NEARER = np.float32(REACH), np.float32(CLEARLY_NEARER)  # so that scalars round as lanes do


@inline
def _pair(job: Job, queue: int, index: int) -> tuple[int, int]:
    return job.queues[queue + 2 * index], job.queues[queue + 2 * index + 1]


@inline
def enqueue(job: Job, nodes: int, leaves: int, ray: int, child: int) -> tuple[int, int]:
    """Adds a pair to the queue of its kind, and returns their lengths. Writing to both saves a branch."""
    job.queues[_NODES + 2 * nodes], job.queues[_NODES + 2 * nodes + 1] = ray, child
    job.queues[_LEAVES + 2 * leaves], job.queues[_LEAVES + 2 * leaves + 1] = ray, ~child
    return nodes + (child >= 0), leaves + (child < 0)


@inline
def _list_lanes(masks: Table[int], rows: int, lanes: Table[int]) -> int:
    count = 0
    for row in range(rows):
        count = append_lanes(lanes, count, row * TILE, masks[row])
    return count


@inline
def _open_nodes(job: Job, packets: Table[float], nodes: int, leaves: int) -> tuple[int, int]:
    """Replaces the last batch of nodes by the children that their rays enter."""
    rays, children, masks, passed = scratch_ints(), scratch_ints(), scratch_ints(), scratch_ints()
    batch = min(nodes, _BATCH)
    nodes -= batch
    for index in range(batch):
        ray, node = _pair(job, _NODES, nodes + index)
        at = node * NODE_WORDS
        origin = spread_vec(packets, ray + ORIGIN)
        lower, upper = load_vec(job.nodes, at) - origin, load_vec(job.nodes, at + NODE_UPPER) - origin
        enter, leave = box_span(lower, upper, spread_vec(packets, ray + INVERSE))
        entered = maximum(enter, packets[ray + NEAR]) <= minimum(leave * LENIENT, packets[ray + T] * _REACH)
        child = load(job.node_ints, at + NODE_CHILDREN)
        rays[index], masks[index] = ray, to_bits(entered & (child != 0))
        store(children, index * TILE, child)
    for index in range(_list_lanes(masks, batch, passed)):
        nodes, leaves = enqueue(job, nodes, leaves, rays[passed[index] >> 4], children[passed[index]])
    return nodes, leaves


@inline
def tolerance_for(direction: Vec, middle: Vec, size: Vec) -> Floats:
    """Bounds the rounding of `_may_cross` and of the exact test, for a mesh in a box, relative to the rays' origins."""
    extent = dot(absolute(middle) + 5.0 * size, vec(1.0, 1.0, 1.0))
    return 4e-12 * extent * extent * (1.0 + dot(direction, direction))


@inline
def _may_cross(vertex: Vec, edge_u: Vec, edge_v: Vec, direction: Vec, tolerance: float) -> Mask:
    """Passes all that `intersect_triangle` does, with half the arithmetic."""
    across = cross(direction, edge_v)
    scale = dot(edge_u, across)
    u = flip_sign(-dot(vertex, across), scale)
    v = flip_sign(dot(direction, cross(edge_u, vertex)), scale)
    margin = minimum(minimum(u, v), absolute(scale) - u - v)
    squares = multiply_add(edge_u, edge_u, edge_v * edge_v)
    return multiply_add(margin, absolute(margin), (squares.x + squares.y + squares.z) * tolerance) > 0.0


@inline
def _offer(job: Job, world: int, number: int, packets: Table[float], ray: int, new: Hit, purpose: int) -> None:
    """Keeps a hit of one ray, which `new` has in every lane, if it is the nearest so far."""
    words = as_ints(packets)
    kept = new
    if purpose >= 0 or instance_of(job, world, number).has_holes or first(new.t) >= packets[ray + T] * _CLEARLY_NEARER:
        origin, direction = spread_vec(packets, ray + ORIGIN), spread_vec(packets, ray + DIRECTION)
        alone = Ray(origin, direction, spread(packets[ray + NEAR]), spread(True))
        surface, triangle = spread(words[ray + SURFACE]), spread(words[ray + TRIANGLE])
        old = Hit(spread(packets[ray + T]), surface, triangle, spread(packets[ray + U]), spread(packets[ray + V]))
        kept = settle(job, world, number, first(new.surface) + 0, alone, new, old, purpose)
    elif purpose == SHADOW:
        kept = Hit(spread(-1.0), new.surface, new.triangle, new.u, new.v)
    packets[ray + T], packets[ray + U], packets[ray + V] = first(kept.t), first(kept.u), first(kept.v)
    words[ray + SURFACE], words[ray + TRIANGLE] = first(kept.surface), first(kept.triangle)


@inline
def _hit_triangles(
    job: Job, world: int, number: int, packets: Table[float], start: int, lanes: Table[int], count: int, purpose: int
) -> None:
    """Tests up to 16 `lanes` of the leaves from `start` on, by copying each triangle and its ray into one leaf."""
    instance = instance_of(job, world, number)
    leaf_rows, ray_rows, rays, triangles = scratch_floats(), scratch_floats(), scratch_ints(), scratch_ints()
    for row in range(0, LEAF_WORDS, TILE):
        store(leaf_rows, row, spread(0.0))
        store(ray_rows, row, spread(0.0))
    for k in range(count):
        ray, leaf = _pair(job, _LEAVES, start + (lanes[k] >> 4))
        lane = lanes[k] & 15
        rays[k], triangles[k] = ray, leaf * TILE + lane
        prefetch(job.triangle_slots, leaf * TILE)
        for row in range(0, LEAF_WORDS, TILE):
            leaf_rows[row + k] = job.leaves[leaf * LEAF_WORDS + row + lane]
        for row in range(ORIGIN, NEAR, TILE):
            ray_rows[row + k] = packets[ray + row]
    vertex = load_vec(leaf_rows, 0) - load_vec(ray_rows, ORIGIN)
    setup = set_up_triangle(vertex, load_vec(leaf_rows, LEAF_EDGE_U), load_vec(leaf_rows, LEAF_EDGE_V))
    inside, scale, u, v = intersect_triangle(setup, load_vec(ray_rows, DIRECTION))
    store(leaf_rows, 0, vec(setup.height, u, v) * (1.0 / scale))
    found, behind = to_bits(inside), to_bits(setup.from_behind)
    if fronts_only(instance, purpose):
        found &= ~behind
    while found:
        k = lowest_bit(found)
        found &= found - 1
        ray, triangle = rays[k], triangles[k]
        if packets[ray + NEAR] < leaf_rows[k] < packets[ray + T] * _REACH:
            if job.wanted.rgb and purpose != SHADOW:
                prefetch(job.triangles, triangle * TRIANGLE_WORDS)
            surface = spread(instance.first_surface + job.triangle_slots[triangle])
            place = spread_vec(leaf_rows, k)
            new = Hit(place.x, surface, spread(2 * triangle + (behind >> k & 1)), place.y, place.z)
            _offer(job, world, number, packets, ray, new, purpose)


@inline
def _prefetch_leaf(job: Job, index: int) -> None:
    for row in range(0, LEAF_WORDS, TILE):
        prefetch(job.leaves, _pair(job, _LEAVES, index)[1] * LEAF_WORDS + row)


@inline
def _hit_leaves(job: Job, world: int, number: int, packets: Table[float], leaves: int, purpose: int) -> None:
    masks, passed = scratch_ints(), scratch_ints()
    for index in range(min(leaves, _LEAVES_AHEAD)):
        _prefetch_leaf(job, index)
    for start in range(0, leaves, _BATCH):
        batch = min(leaves - start, _BATCH)
        for index in range(batch):
            _prefetch_leaf(job, min(start + index + _LEAVES_AHEAD, leaves - 1))
            ray, leaf = _pair(job, _LEAVES, start + index)
            at = leaf * LEAF_WORDS
            vertex = load_vec(job.leaves, at) - spread_vec(packets, ray + ORIGIN)
            edge_u, edge_v = load_vec(job.leaves, at + LEAF_EDGE_U), load_vec(job.leaves, at + LEAF_EDGE_V)
            direction = spread_vec(packets, ray + DIRECTION)
            masks[index] = to_bits(_may_cross(vertex, edge_u, edge_v, direction, packets[ray + TOLERANCE]))
        count = _list_lanes(masks, batch, passed)
        for done in range(0, count, TILE):
            _hit_triangles(job, world, number, packets, start, advanced(passed, done), min(count - done, TILE), purpose)


@routine
def drain(job: Job, world: int, number: int, packets: Table[float], nodes: int, leaves: int, purpose: int) -> None:
    """Finds the hits on instance `number` below the pairs in the queues."""
    while nodes or leaves:
        while nodes and leaves < _BATCH:
            nodes, leaves = _open_nodes(job, packets, nodes, leaves)
        _hit_leaves(job, world, number, packets, leaves, purpose)
        leaves = 0
