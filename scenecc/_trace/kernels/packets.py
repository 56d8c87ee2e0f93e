"""A tile's rays and hits while they wait in a thread's memory, and the rules by which a triangle replaces a hit.

A packet is rows of TILE words. One of its rays is named by the place of that ray's first word.
"""

from math import inf

from .compiler import inline, routine
from .frames import instance_of
from .hits import choose, covers, not_passed
from .layout import SHADOW, TILE, Hit, Job, Ray
from .simd import any_lane, as_ints, load, load_vec, multiply_add, spread, store, where
from .structs import Table
from .surfaces import alpha_test

BLOCK = TILE  # tiles that walk a tree together

# The ray in the frame of the mesh in hand, with the reciprocal of its direction and a tolerance for `streams`. Then
# its hit, and the ray in the world. `NEAR` is infinite for a ray that is not live.
ORIGIN, DIRECTION, NEAR, INVERSE, TOLERANCE = (row * TILE for row in (0, 3, 6, 7, 10))
T, SURFACE, TRIANGLE, U, V, IN_WORLD = (row * TILE for row in range(11, 17))
PACKET_WORDS = 23 * TILE

LENIENT = 1.000001  # covers the rounding of a box test

# Set in a hit's triangle when its geom has another at exactly that distance, in another leaf. The one that was found
# first is kept, so such a tile is traced again in an order that depends on its own rays alone.
CONTESTED = -(1 << 31)


@inline
def store_ray(packets: Table[float], at: int, ray: Ray) -> None:
    store(packets, at + ORIGIN, ray.origin)
    store(packets, at + DIRECTION, ray.direction)
    store(packets, at + NEAR, where(ray.live, ray.near, inf))


@inline
def load_ray(packets: Table[float], at: int) -> Ray:
    near = load(packets, at + NEAR)
    return Ray(load_vec(packets, at + ORIGIN), load_vec(packets, at + DIRECTION), near, near < inf)


@inline
def store_hit(packets: Table[float], at: int, hit: Hit) -> None:
    store(packets, at + T, hit.t)
    store(as_ints(packets), at + SURFACE, hit.surface)
    store(as_ints(packets), at + TRIANGLE, hit.triangle)
    store(packets, at + U, hit.u)
    store(packets, at + V, hit.v)


@inline
def load_hit(packets: Table[float], at: int) -> Hit:
    surface, triangle = load(as_ints(packets), at + SURFACE), load(as_ints(packets), at + TRIANGLE)
    return Hit(load(packets, at + T), surface, triangle, load(packets, at + U), load(packets, at + V))


@inline
def is_contested(hit: Hit) -> bool:
    return any_lane((hit.triangle & CONTESTED) != 0)


@routine
def settle(job: Job, world: int, number: int, surface: int, ray: Ray, new: Hit, old: Hit, purpose: int) -> Hit:
    """Chooses where a hit on instance `number` may be a tie, in a hole, or on a surface that the ray has passed."""
    ahead = not_passed(job, world, surface, new.t, ray.near, purpose, ray.live)
    seen = covers(job, world, new.surface, new.t, old.surface, old.t, ahead)
    if instance_of(job, world, number).has_holes and any_lane(seen):
        seen = alpha_test(job, world, surface, new, multiply_add(ray.direction, new.t, ray.origin), seen)
    if purpose == SHADOW:  # any hit will do, and a reach below zero retires the ray
        return choose(seen, Hit(spread(-1.0), new.surface, new.triangle, new.u, new.v), old)
    other_leaf = (new.triangle & -2 * TILE) != (old.triangle & -2 * TILE)
    contested = ahead & (new.t == old.t) & (new.surface == old.surface) & other_leaf
    triangle = old.triangle | where(contested, CONTESTED, 0)
    return choose(seen, new, Hit(old.t, old.surface, triangle, old.u, old.v))
