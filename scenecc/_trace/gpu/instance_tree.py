"""Builds a binary tree over one world's instances, with a thread for each of them.

The leaves are sorted along a Morton curve, and each inner node holds a run of them whose keys share their first bits
(Karras, 2012). Of `n` leaves, leaf `k` is node `n - 1 + k`. Inner node `k` has leaf `k` at one end of its run, so node
0 is the root. Each node names the one that follows its subtree, which lets a ray walk the tree with no stack.
"""

from typing import Any

import warp as wp

from .dialect import Vec, absolute, routine, to_ints
from .frames import instance_of, instance_row, transform
from .kinematics import exists
from .layout import Job, TreeNode

Key: Any = wp.uint64

END = -1
_EMPTY = -1e20  # the size of an empty box

# A key is a class of size, a place on the curve, and then the member's number, which makes it unique.
_AXIS_BITS = 14
_MEMBER_BITS = 20
_CELLS_PER_METER = 100.0  # the curve repeats every 164 m, which costs time and nothing else
_FLOOR_CELL = 0x2AAA  # far from any coarse cell's border, so that no early split runs along the floor
_SMALL, _LARGE, _VAST, _ABSENT = range(4)  # small instances stay out of the wide boxes of large ones


@routine
def own_root(job: Job, world: int) -> int:
    """Also where the world's keys start: first as they are made, and then sorted."""
    return 2 * world * job.own_leaves


@routine
def _padded(size: Vec, distance: float) -> Vec:
    """To outlast rounding, at this distance from the origin."""
    return size * 1.00001 + Vec(1e-6 * distance)


@routine
def _box(job: Job, world: int, number: int) -> tuple[Vec, Vec]:
    """An instance's center and size in the world. It is empty if the world lacks it, or its pose is not finite."""
    instance = instance_of(job, world, number)
    frame = job.frames[instance_row(job, world, number)]
    center = transform(frame, instance.center)
    size = instance.size
    half = absolute(frame.x) * size.x + absolute(frame.y) * size.y + absolute(frame.z) * size.z
    half = _padded(wp.min(half, Vec(instance.radius)) + Vec(1e-4), wp.length(center) + wp.length(instance.center))
    if wp.isfinite(half) and (job.baking != 0 or exists(job, world, number)):
        return center, half
    return Vec(0.0), Vec(_EMPTY)


@routine
def _spread_bits(cell: int) -> Key:
    """Puts two zeros before each bit."""
    bits = Key(cell & ((1 << _AXIS_BITS) - 1))
    bits = (bits | bits << Key(16)) & Key(0xFF0000FF)
    bits = (bits | bits << Key(8)) & Key(0xF00F00F00F)
    bits = (bits | bits << Key(4)) & Key(0xC30C30C30C3)
    return (bits | bits << Key(2)) & Key(0x249249249249)


@routine
def write_key(job: Job, world: int, member: int) -> None:
    center, size = _box(job, world, job.tree_members[member])
    extent = 2.0 * wp.max(size)
    kind = wp.where(extent < 0.0, _ABSENT, wp.where(extent < 2.0, _SMALL, wp.where(extent < 32.0, _LARGE, _VAST)))
    cell = center * _CELLS_PER_METER
    key = Key(kind) << Key(3 * _AXIS_BITS)
    key |= _spread_bits(to_ints(wp.floor(cell.x))) << Key(2)
    key |= _spread_bits(to_ints(wp.floor(cell.y))) << Key(1)
    key |= _spread_bits(to_ints(wp.floor(cell.z)) + _FLOOR_CELL)
    job.leaf_keys[own_root(job, world) + member] = key << Key(_MEMBER_BITS) | Key(member)


@routine
def sort_leaf(job: Job, world: int, member: int) -> None:
    """Counts the smaller keys. Neighboring threads read the same ones, and none waits for another."""
    root = own_root(job, world)
    key = job.leaf_keys[root + member]
    rank = 0
    other = root
    while other < root + job.own_leaves:  # a CPU's compiler vectorizes this, and not Warp's `range`
        rank += wp.where(job.leaf_keys[other] < key, 1, 0)
        other += 1
    job.leaf_keys[root + job.own_leaves + rank] = key
    number = job.tree_members[member]
    center, size = _box(job, world, number)
    job.own_tree[root + job.own_leaves - 1 + rank] = TreeNode(center, ~number, size, END)


@routine
def _difference(job: Job, world: int, leaf: int, other: int) -> Key:
    """The bits in which two leaves' keys differ: all of them, if `other` is beyond either end."""
    if other < 0 or other >= job.own_leaves:
        return ~Key(0)
    keys = own_root(job, world) + job.own_leaves
    return job.leaf_keys[keys + leaf] ^ job.leaf_keys[keys + other]


@routine
def _starts_run(job: Job, world: int, leaf: int) -> bool:
    return leaf == 0 or _difference(job, world, leaf, leaf + 1) < _difference(job, world, leaf, leaf - 1)


@routine
def _node_after(job: Job, world: int, leaf: int) -> int:
    """The largest node that starts with the next leaf."""
    if leaf + 1 == job.own_leaves:
        return END
    return own_root(job, world) + wp.where(_starts_run(job, world, leaf + 1), leaf + 1, job.own_leaves + leaf)


@routine
def _corners(job: Job, node: int) -> tuple[Vec, Vec]:
    center = job.own_tree[node].center
    return center - job.own_tree[node].size, center + job.own_tree[node].size


@routine
def link_node(job: Job, world: int, leaf: int) -> None:
    """Finishes a leaf, and writes the inner node of the same number."""
    root = own_root(job, world)
    leaves = root + job.own_leaves - 1
    job.own_tree[leaves + leaf].after = _node_after(job, world, leaf)
    if leaf + 1 == job.own_leaves:
        return
    step = wp.where(_starts_run(job, world, leaf), 1, -1)
    outside = _difference(job, world, leaf, leaf - step)
    lower, upper = _corners(job, leaves + leaf)
    end = leaf
    split = leaf  # the last leaf of the first child
    widest = Key(0)
    while end + step >= 0 and end + step < job.own_leaves:
        gap = _difference(job, world, end, end + step)
        if gap > outside:
            break
        if gap > widest:
            widest = gap
            split = wp.min(end, end + step)
        end += step
        low, high = _corners(job, leaves + end)
        lower = wp.min(lower, low)
        upper = wp.max(upper, high)
    child = wp.where(split == wp.min(leaf, end), leaves, root) + split
    center = (lower + upper) * 0.5
    size = _padded((upper - lower) * 0.5, wp.length(center))
    job.own_tree[root + leaf] = TreeNode(center, child, size, _node_after(job, world, wp.max(leaf, end)))
