"""Walks a 16-wide BVH with a block of tiles, from front to back.

Rays from one origin share the work on large boxes and triangles: a node's children are tested against the bounds of the
whole block, each that passes against the bounds of every tile, and only then against rays. A box that few rays enter is
left to `streams`.
"""

from math import inf

from .bounds import box_around, boxes_in_bounds, slopes_of, triangles_in_bounds
from .compiler import inline, routine
from .frames import instance_of
from .hits import CLEARLY_NEARER, REACH, choose, fronts_only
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
from .packets import (
    BLOCK,
    DIRECTION,
    INVERSE,
    LENIENT,
    NEAR,
    ORIGIN,
    PACKET_WORDS,
    T,
    load_hit,
    load_ray,
    settle,
    store_hit,
)
from .shapes import box_span
from .simd import (
    any_lane,
    append_lanes,
    bit_count,
    float_bits,
    greatest,
    lane_numbers,
    load,
    load_vec,
    lowest_bit,
    maximum,
    minimum,
    prefetch,
    scratch_floats,
    scratch_ints,
    spread,
    spread_vec,
    store,
    store_lane,
    to_bits,
    to_mask,
    vec,
    where,
)
from .streams import ENOUGH, drain, enqueue
from .structs import Table, struct
from .triangles import TriangleSetup, intersect_triangle, set_up_triangle

_MANY_TILES = 10  # a node that so many may reach is opened without a look at their rays
_ORDERED_BY_RAYS = 5  # so few give a better order of children than their bounds do
_KEYS = TREE_DEPTH * (TILE - 1) + TILE  # a spare row after the stack

# Rows of the scratch table, through which single lanes are read: of tiles, and then of a leaf's triangles.
_MIDDLE, _HALF, _NORMAL, _U, _V, _HEIGHT, _SLACK = (row * TILE for row in (0, 3, 6, 9, 12, 15, 16))


@struct
class Rays:
    """Some of the rays in some packets."""

    packets: Table[float]
    tiles: int
    """A bit for each packet that has any."""
    lanes: Table[int]
    """For each of those, a bit for each ray."""
    number: int


@inline
def _bound_tiles(rays: Rays, scratch: Table[float]) -> tuple[Vec, Vec]:
    """The box around each tile's directions, with a tile in each lane."""
    store(scratch, _MIDDLE, vec(1.0, 1.0, 1.0))
    store(scratch, _HALF, vec(1.0, 1.0, 1.0))
    tiles = rays.tiles
    while tiles:
        tile = lowest_bit(tiles)
        tiles &= tiles - 1
        ray = load_ray(rays.packets, tile * PACKET_WORDS)
        low, high = box_around(ray.direction, ray.direction, ray.live)
        store_lane(scratch, _MIDDLE + tile, low)
        store_lane(scratch, _HALF + tile, high)
    low, high = load_vec(scratch, _MIDDLE) - 1e-6, load_vec(scratch, _HALF) + 1e-6
    store(scratch, _MIDDLE, (low + high) * 0.5)
    store(scratch, _HALF, (high - low) * 0.5)
    return low, high


@inline
def _boxes_on_rays(lower: Vec, upper: Vec, packet: Table[float], lanes: int) -> tuple[Floats, Mask]:
    nearest = spread(inf)
    while lanes:
        ray = lowest_bit(lanes)
        lanes &= lanes - 1
        enter, leave = box_span(lower, upper, spread_vec(packet, ray + INVERSE))
        enter = maximum(enter, 0.0)
        entered = enter <= minimum(leave * LENIENT, spread(packet[ray + T]) * REACH)
        nearest = where(entered, minimum(enter, nearest), nearest)
    return nearest, nearest < inf


@inline
def _prefetch_child(job: Job, child: int) -> None:
    table = job.nodes if child > 0 else job.leaves
    at = child * NODE_WORDS if child > 0 else ~child * LEAF_WORDS
    for row in range(0, LEAF_WORDS, TILE):
        prefetch(table, at + row)


@inline
def _push_children(job: Job, node: int, enter: Floats, found: Mask, stack: Table[int], top: int) -> int:
    """Pushes the children's places in `job.nodes`, the nearest last."""
    found = found & (load(job.node_ints, node + NODE_CHILDREN) != 0)
    keys = where(found, (float_bits(enter) & 0x7FFFFFF0) | lane_numbers(), -1)
    store(stack, _KEYS, keys)
    children = to_bits(found)
    end = top + bit_count(children)
    while children:
        child = lowest_bit(children)
        children &= children - 1
        stack[top + bit_count(to_bits(keys > stack[_KEYS + child]))] = node + child
        _prefetch_child(job, job.node_ints[node + NODE_CHILDREN + child])
    return end


@inline
def _enter_box(lower: Vec, upper: Vec, packets: Table[float], tiles: int, lanes: Table[int]) -> tuple[Rays, Floats]:
    """The rays of some tiles that enter a box, and in each lane the greatest of their reaches."""
    entering = number = 0
    farthest = spread(0.0)
    while tiles:
        tile = lowest_bit(tiles)
        tiles &= tiles - 1
        at = tile * PACKET_WORDS
        enter, leave = box_span(lower, upper, load_vec(packets, at + INVERSE))
        reach = load(packets, at + T) * REACH
        live = maximum(enter, load(packets, at + NEAR)) <= minimum(leave * LENIENT, reach)
        farthest = maximum(farthest, where(live, reach, 0.0))
        lanes[tile] = to_bits(live)
        entering |= any_lane(live) << tile
        number += bit_count(to_bits(live))
    return Rays(packets, entering, lanes, number), farthest


@inline
def _one_triangle(scratch: Table[float], k: int) -> TriangleSetup:
    normal, u, v = spread_vec(scratch, _NORMAL + k), spread_vec(scratch, _U + k), spread_vec(scratch, _V + k)
    return TriangleSetup(normal, u, v, spread(scratch[_HEIGHT + k]), spread(scratch[_SLACK + k]), spread(False))


@inline
def _list_crossings(setup: TriangleSetup, allowed: int, rays: Rays, scratch: Table[float], found: Table[int]) -> int:
    """Lists the triangles that a tile's rays cross, each as a bit for each ray, the tile and the triangle's lane."""
    store(scratch, _NORMAL, setup.normal)
    store(scratch, _U, setup.u)
    store(scratch, _V, setup.v)
    store(scratch, _HEIGHT, setup.height)
    store(scratch, _SLACK, setup.slack)
    candidates = scratch_ints()
    count = crossings = 0
    tiles = rays.tiles
    while tiles:
        tile = lowest_bit(tiles)
        tiles &= tiles - 1
        near = triangles_in_bounds(setup, spread_vec(scratch, _MIDDLE + tile), spread_vec(scratch, _HALF + tile))
        count = append_lanes(candidates, count, tile * TILE, to_bits(near) & allowed)
    for index in range(count):
        tile, k = candidates[index] >> 4, candidates[index] & 15
        direction = load_vec(rays.packets, tile * PACKET_WORDS + DIRECTION)
        crossing = to_bits(intersect_triangle(_one_triangle(scratch, k), direction)[0]) & rays.lanes[tile]
        candidates[index] |= crossing << 8
    for index in range(count):
        found[crossings] = candidates[index]
        crossings += candidates[index] >> 8 != 0
    return crossings


@inline
def _hit_leaf(
    job: Job, world: int, number: int, leaf: int, origin: Vec, rays: Rays, purpose: int, scratch: Table[float]
) -> None:
    instance = instance_of(job, world, number)
    at = leaf * LEAF_WORDS
    prefetch(job.triangle_slots, leaf * TILE)
    edge_u, edge_v = load_vec(job.leaves, at + LEAF_EDGE_U), load_vec(job.leaves, at + LEAF_EDGE_V)
    setup = set_up_triangle(load_vec(job.leaves, at) - origin, edge_u, edge_v)
    behind = to_bits(setup.from_behind)
    allowed = ~behind if fronts_only(instance, purpose) else -1
    crossings = scratch_ints()
    for index in range(_list_crossings(setup, allowed, rays, scratch, crossings)):
        lanes, at, k = crossings[index] >> 8, (crossings[index] >> 4 & 15) * PACKET_WORDS, crossings[index] & 15
        one, ray, old = _one_triangle(scratch, k), load_ray(rays.packets, at), load_hit(rays.packets, at)
        _, scale, u, v = intersect_triangle(one, ray.direction)
        inverse = 1.0 / scale
        triangle = leaf * TILE + k
        surface = instance.first_surface + job.triangle_slots[triangle]
        if job.wanted.rgb:
            prefetch(job.triangles, triangle * TRIANGLE_WORDS)
        side = spread(2 * triangle + (behind >> k & 1))
        new = Hit(one.height * inverse, spread(surface), side, u * inverse, v * inverse)
        nearer = to_mask(lanes) & (new.t > ray.near) & (new.t < old.t * REACH)
        if purpose >= 0 or instance.has_holes or any_lane(nearer & (new.t >= old.t * CLEARLY_NEARER)):
            crossing = Ray(ray.origin, ray.direction, ray.near, nearer)
            store_hit(rays.packets, at, settle(job, world, number, surface, crossing, new, old, purpose))
        else:
            t = spread(-1.0) if purpose == SHADOW else new.t
            store_hit(rays.packets, at, choose(nearer, Hit(t, new.surface, new.triangle, new.u, new.v), old))


@inline
def _enqueue_all(job: Job, nodes: int, leaves: int, rays: Rays, child: int) -> tuple[int, int]:
    listed = scratch_ints()
    count = 0
    tiles = rays.tiles
    while tiles:
        tile = lowest_bit(tiles)
        tiles &= tiles - 1
        count = append_lanes(listed, count, tile * PACKET_WORDS, rays.lanes[tile])
    for index in range(count):
        nodes, leaves = enqueue(job, nodes, leaves, listed[index], child)
    return nodes, leaves


@routine
def walk_together(job: Job, world: int, number: int, rays: Rays, few: int, purpose: int) -> None:
    """Updates the hits of rays from one origin, in the frame of instance `number`. It overwrites `rays.lanes`.

    A node that only `few` rays enter is left to `streams`, and so is a leaf that a third as many do.
    """
    stack, stacked_tiles, scratch = scratch_ints(), scratch_ints(), scratch_floats()
    packets = rays.packets
    origin = spread_vec(packets, lowest_bit(rays.tiles) * PACKET_WORDS + ORIGIN)
    low, high = _bound_tiles(rays, scratch)
    tile_slopes = slopes_of(low, high)
    low, high = box_around(low, high, to_mask(rays.tiles))
    block_slopes = slopes_of(low, high)
    child = instance_of(job, world, number).root
    farthest = spread(inf)
    top = nodes = leaves = 0
    while rays.tiles:
        if rays.number * (1 if child >= 0 else 3) <= few:
            nodes, leaves = _enqueue_all(job, nodes, leaves, rays, child)
            if nodes + leaves >= ENOUGH:
                drain(job, world, number, packets, nodes, leaves, purpose)
                nodes = leaves = 0
        elif child < 0:
            _hit_leaf(job, world, number, ~child, origin, rays, purpose, scratch)
        else:
            node = child * NODE_WORDS
            lower, upper = load_vec(job.nodes, node) - origin, load_vec(job.nodes, node + NODE_UPPER) - origin
            if rays.tiles == 1 and rays.number <= _ORDERED_BY_RAYS:
                enter, found = _boxes_on_rays(lower, upper, packets, rays.lanes[0])
            else:
                enter, found = boxes_in_bounds(lower, upper, block_slopes)
                found &= enter <= greatest(farthest)
            store(stacked_tiles, top, spread(rays.tiles))
            top = _push_children(job, node, enter, found, stack, top)
        rays = Rays(packets, 0, rays.lanes, 0)
        while top > 0 and not rays.tiles:
            top -= 1
            box = stack[top]
            child = job.node_ints[box + NODE_CHILDREN]
            lower, upper = spread_vec(job.nodes, box) - origin, spread_vec(job.nodes, box + NODE_UPPER) - origin
            tiles = stacked_tiles[top] + 0
            if bit_count(tiles) > 1:
                tiles &= to_bits(boxes_in_bounds(lower, upper, tile_slopes)[1])
            if child > 0 and bit_count(tiles) >= _MANY_TILES:
                rays, farthest = Rays(packets, tiles, rays.lanes, BLOCK * TILE), spread(inf)
            else:
                rays, farthest = _enter_box(lower, upper, packets, tiles, rays.lanes)
    if nodes + leaves:
        drain(job, world, number, packets, nodes, leaves, purpose)


@inline
def hit_mesh(job: Job, world: int, number: int, rays: Rays, few: int, purpose: int, one_origin: bool) -> None:
    """Like `walk_together`, for any rays."""
    if one_origin and rays.number > few:
        walk_together(job, world, number, rays, few, purpose)
    else:
        nodes, leaves = _enqueue_all(job, 0, 0, rays, instance_of(job, world, number).root)
        drain(job, world, number, rays.packets, nodes, leaves, purpose)
