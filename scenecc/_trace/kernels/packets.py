"""Walks a 16-wide BVH with up to 16 rays from one origin.

Each step first finds candidates with the 16 children, or triangles, in the lanes: against the bounds of the whole
packet while many rays are live, and ray by ray once few are, as happens where triangles are smaller than pixels. Each
candidate is then tested exactly, with the rays in the lanes.
"""

from .compiler import inline, routine
from .frames import instance_of
from .hits import CLEARLY_NEARER, REACH, choose, covers, fronts_only, not_passed
from .lanes import Floats, Ints, Mask, Vec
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
    Instance,
    Job,
    Ray,
)
from .shapes import box_span, reciprocal
from .simd import (
    absolute,
    any_lane,
    bit_count,
    dot,
    float_bits,
    gather,
    greatest,
    lane_numbers,
    least,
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
    where,
)
from .structs import Table, struct
from .surfaces import alpha_test
from .triangles import TriangleSetup, intersect_triangle, set_up_triangle

_FEW_AT_NODE = 5
_FEW_AT_LEAF = 6
_KEYS = TREE_DEPTH * (TILE - 1) + TILE  # a spare row after the stack
_HUGE = 1e30
_LENIENT = 1.000001  # covers the rounding of a box test
_THIS_MESH = -2  # stands for a hit's surface until that is needed, since looking it up misses the cache

# Rows of the scratch table, through which single lanes are read.
_DIRECTION, _INVERSE, _REACH, _NORMAL, _U, _V, _HEIGHT, _SLACK = (row * TILE for row in (0, 3, 6, 7, 10, 13, 16, 17))


@struct
class _Bounds:
    """The box that holds a packet's directions."""

    middle: Vec
    half: Vec
    inverse_low: Vec
    inverse_high: Vec
    low_is_negative: Vec
    high_is_positive: Vec
    """These two are huge where they hold, and zero elsewhere."""


@inline
def _huge_where_positive(v: Vec) -> Vec:
    return vec(where(v.x > 0.0, _HUGE, 0.0), where(v.y > 0.0, _HUGE, 0.0), where(v.z > 0.0, _HUGE, 0.0))


@inline
def _bounds(ray: Ray) -> _Bounds:
    above = where(ray.live, ray.direction, _HUGE)
    below = where(ray.live, ray.direction, -_HUGE)
    low = vec(least(above.x), least(above.y), least(above.z)) - 1e-6
    high = vec(greatest(below.x), greatest(below.y), greatest(below.z)) + 1e-6
    inverse_low = reciprocal(low)
    inverse_high = reciprocal(high)
    low_is_negative = _huge_where_positive(-inverse_low)
    high_is_positive = _huge_where_positive(inverse_high)
    return _Bounds((low + high) * 0.5, (high - low) * 0.5, inverse_low, inverse_high, low_is_negative, high_is_positive)


@inline
def _boxes_in_bounds(lower: Vec, upper: Vec, bounds: _Bounds) -> tuple[Floats, Mask]:
    # Some direction reaches a box at t only if t * high >= lower and t * low <= upper, on every axis.
    enter = maximum(lower * maximum(bounds.inverse_high, 0.0), upper * minimum(bounds.inverse_low, 0.0))
    leave = minimum(
        multiply_add(lower, minimum(bounds.inverse_high, 0.0), bounds.high_is_positive),
        multiply_add(upper, maximum(bounds.inverse_low, 0.0), bounds.low_is_negative),
    )
    first = maximum(maximum(enter.x, enter.y), maximum(enter.z, 0.0))
    return first, first <= minimum(minimum(leave.x, leave.y), leave.z) * _LENIENT


@inline
def _boxes_on_rays(lower: Vec, upper: Vec, rays: int, scratch: Table[float]) -> tuple[Floats, Mask]:
    nearest = spread(_HUGE)
    while rays:
        ray = lowest_bit(rays)
        rays &= rays - 1
        enter, leave = box_span(lower, upper, spread_vec(scratch, _INVERSE + ray))
        enter = maximum(enter, 0.0)
        nearest = where(enter <= minimum(leave * _LENIENT, scratch[_REACH + ray]), minimum(enter, nearest), nearest)
    return nearest, nearest < _HUGE


@inline
def _prefetch_child(job: Job, child: int) -> None:
    if child > 0:
        table = job.nodes
        at = child * NODE_WORDS
    else:
        table = job.leaves
        at = ~child * LEAF_WORDS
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
def _triangles_in_bounds(setup: TriangleSetup, bounds: _Bounds) -> Mask:
    w = setup.normal - setup.u - setup.v
    most_u = dot(setup.u, bounds.middle) + dot(absolute(setup.u), bounds.half)
    most_v = dot(setup.v, bounds.middle) + dot(absolute(setup.v), bounds.half)
    most_w = dot(w, bounds.middle) + dot(absolute(w), bounds.half)
    return (minimum(minimum(most_u, most_v), most_w) >= -2.0 * setup.slack) & (setup.height > 0.0)


@inline
def _triangles_on_rays(setup: TriangleSetup, rays: int, scratch: Table[float]) -> Mask:
    found = spread(False)
    while rays:
        found |= intersect_triangle(setup, spread_vec(scratch, _DIRECTION + lowest_bit(rays)))[0]
        rays &= rays - 1
    return found


@inline
def _surfaces(job: Job, instance: Instance, hit: Hit) -> Ints:
    changed = hit.surface == _THIS_MESH
    slots = gather(job.triangle_slots, where(changed, hit.triangle >> 1, 0))
    return where(changed, slots + instance.first_surface, hit.surface)


@inline
def _hit_leaf(
    job: Job,
    world: int,
    instance: Instance,
    leaf: int,
    ray: Ray,
    bounds: _Bounds,
    hit: Hit,
    purpose: int,
    scratch: Table[float],
) -> Hit:
    at = leaf * LEAF_WORDS
    edge_u, edge_v = load_vec(job.leaves, at + LEAF_EDGE_U), load_vec(job.leaves, at + LEAF_EDGE_V)
    setup = set_up_triangle(load_vec(job.leaves, at) - ray.origin, edge_u, edge_v)
    rays = to_bits(ray.live)
    if bit_count(rays) <= _FEW_AT_LEAF:
        found = _triangles_on_rays(setup, rays, scratch)
    else:
        found = _triangles_in_bounds(setup, bounds)
    candidates = to_bits(found)
    behind = to_bits(setup.from_behind)
    if fronts_only(instance, purpose):
        candidates &= ~behind
    store(scratch, _NORMAL, setup.normal)
    store(scratch, _U, setup.u)
    store(scratch, _V, setup.v)
    store(scratch, _HEIGHT, setup.height)
    store(scratch, _SLACK, setup.slack)
    while candidates:
        k = lowest_bit(candidates)
        candidates &= candidates - 1
        normal = spread_vec(scratch, _NORMAL + k)
        to_u = spread_vec(scratch, _U + k)
        to_v = spread_vec(scratch, _V + k)
        height = spread(scratch[_HEIGHT + k])
        slack = spread(scratch[_SLACK + k])
        one = TriangleSetup(normal, to_u, to_v, height, slack, setup.from_behind)
        inside, scale, u, v = intersect_triangle(one, ray.direction)
        inverse = 1.0 / scale
        triangle = leaf * TILE + k
        if job.needs_surface_ids:
            prefetch(job.triangle_slots, triangle)
            prefetch(job.triangles, triangle * TRIANGLE_WORDS)
        side = spread(2 * triangle + (behind >> k & 1))
        new = Hit(one.height * inverse, spread(_THIS_MESH), side, u * inverse, v * inverse)
        nearer = ray.live & inside & (new.t > ray.near) & (new.t < hit.t * REACH)
        if purpose >= 0 or any_lane(nearer & (new.t >= hit.t * CLEARLY_NEARER)):
            surface = instance.first_surface + job.triangle_slots[triangle]
            nearer = not_passed(job, world, surface, new.t, ray.near, purpose, nearer)
            nearer = covers(job, world, spread(surface), new.t, _surfaces(job, instance, hit), hit.t, nearer)
        if instance.has_holes and any_lane(nearer):
            surface = instance.first_surface + job.triangle_slots[triangle]
            nearer = alpha_test(job, world, surface, new, multiply_add(ray.direction, new.t, ray.origin), nearer)
        if purpose == SHADOW:  # any hit will do, and a reach below zero retires the ray
            new = Hit(spread(-1.0), new.surface, new.triangle, new.u, new.v)
        hit = choose(nearer, new, hit)
    return hit


@routine
def hit_mesh(job: Job, world: int, number: int, ray: Ray, previous: Hit, purpose: int) -> Hit:
    """`ray` is in the frame of instance `number`, with the same origin in every lane."""
    instance = instance_of(job, world, number)
    stack = scratch_ints()
    scratch = scratch_floats()
    inverse = reciprocal(ray.direction)
    bounds = _bounds(ray)
    store(scratch, _DIRECTION, ray.direction)
    store(scratch, _INVERSE, inverse)
    hit = previous
    live = ray.live
    child = instance.root
    top = 0
    while True:
        if child >= 0:
            node = child * NODE_WORDS
            lower = load_vec(job.nodes, node) - ray.origin
            upper = load_vec(job.nodes, node + NODE_UPPER) - ray.origin
            if bit_count(to_bits(live)) <= _FEW_AT_NODE:
                store(scratch, _REACH, hit.t * REACH)
                enter, found = _boxes_on_rays(lower, upper, to_bits(live), scratch)
            else:
                enter, found = _boxes_in_bounds(lower, upper, bounds)
                found &= enter <= greatest(where(live, hit.t * REACH, 0.0))
            top = _push_children(job, node, enter, found, stack, top)
        else:
            inside = Ray(ray.origin, ray.direction, ray.near, live)
            hit = _hit_leaf(job, world, instance, ~child, inside, bounds, hit, purpose, scratch)
        live = spread(False)
        while top > 0 and not any_lane(live):
            top -= 1
            box = stack[top]
            lower = spread_vec(job.nodes, box) - ray.origin
            upper = spread_vec(job.nodes, box + NODE_UPPER) - ray.origin
            enter, leave = box_span(lower, upper, inverse)
            live = ray.live & (maximum(enter, ray.near) <= minimum(leave * _LENIENT, hit.t * REACH))
            child = job.node_ints[box + NODE_CHILDREN]
        if not any_lane(live):
            break
    changed = hit.surface == _THIS_MESH
    surface = where(changed, instance.first_surface, hit.surface)
    if job.needs_surface_ids and any_lane(changed):
        surface = _surfaces(job, instance, hit)
    return Hit(hit.t, surface, hit.triangle, hit.u, hit.v)
