"""The nearest hit among a view's instances, for one ray. It walks the same BVH as the CPU."""

import warp as wp

from .dialect import Table, Vec, absolute, routine, times
from .frames import instance_of, instance_row, unrotate
from .hits import REACH, covers, fronts_only, hit_primitive, not_passed
from .instance_tree import END, own_root
from .kinematics import exists
from .layout import (
    LEAF_EDGE_U,
    LEAF_EDGE_V,
    LEAF_WORDS,
    MESH,
    NODE_CHILDREN,
    NODE_UPPER,
    NODE_WORDS,
    SHADOW,
    TILE,
    TREE_DEPTH,
    Hit,
    Instance,
    Job,
    Ray,
    TreeNode,
)
from .registers import afresh, afresh_vec
from .shapes import box_span, reciprocal
from .surfaces import alpha_test
from .triangles import intersect_triangle, set_up_triangle

_ALL_CHILDREN = (1 << TILE) - 1
_STACK_WORDS = 2 * TREE_DEPTH
STACK_BYTES = 4 * _STACK_WORDS + 56  # with the header of a Warp array


@wp.func_native("wp::array_t<int> table; table.data = words.data; table.strides[0] = sizeof(int); return table;")
def _as_table(words: Table[int]) -> Table[int]:  # type: ignore[empty-body]
    """An array on the stack would otherwise have its address and stride read from there at each use."""


@routine
def _column(table: Table[float], at: int) -> Vec:
    return Vec(table[at], table[at + TILE], table[at + 2 * TILE])


@routine
def _nearest_child(job: Job, node: int, among: int, ray: Ray, inverse: Vec, reach: float) -> tuple[int, int]:
    """The nearest child that the ray enters, or zero, and a bit for each other one that it enters."""
    nearest = 0
    nearest_bit = 0
    entered = 0
    least = reach
    for slot in range(TILE):
        at = node * NODE_WORDS + slot
        if (among >> slot) & 1 != 0 and job.node_ints[at + NODE_CHILDREN] != 0:
            lower = _column(job.nodes, at) - ray.origin
            enter, leave = box_span(lower, _column(job.nodes, at + NODE_UPPER) - ray.origin, inverse)
            if wp.max(enter, ray.near) <= wp.min(leave * 1.000001, reach):
                entered |= 1 << slot
                if nearest == 0 or enter < least:
                    nearest = job.node_ints[at + NODE_CHILDREN]
                    nearest_bit = 1 << slot
                    least = enter
    return nearest, entered & ~nearest_bit


@routine
def _hit_leaf(job: Job, world: int, instance: Instance, leaf: int, ray: Ray, previous: Hit, purpose: int) -> Hit:
    hit = previous
    for lane in range(TILE):
        at = leaf * LEAF_WORDS + lane
        vertex = _column(job.leaves, at) - ray.origin
        setup = set_up_triangle(vertex, _column(job.leaves, at + LEAF_EDGE_U), _column(job.leaves, at + LEAF_EDGE_V))
        inside, scale, u, v = intersect_triangle(setup, ray.direction)
        if inside and not (setup.from_behind and fronts_only(instance, purpose)):
            t = setup.height / scale
            if t > ray.near and t < hit.t * REACH:
                triangle = leaf * TILE + lane
                surface = instance.first_surface + job.triangle_slots[triangle]
                new = Hit(t, surface, 2 * triangle + wp.where(setup.from_behind, 1, 0), u / scale, v / scale)
                world = afresh(world)
                seen = not_passed(job, world, surface, t, ray.near, purpose, True)
                seen = covers(job, world, surface, t, hit.surface, hit.t, seen)
                if seen and instance.has_holes != 0:
                    seen = alpha_test(job, world, surface, new, ray.origin + ray.direction * t, True)
                if seen:
                    hit = new
    return hit


@routine
def _hit_mesh(job: Job, world: int, instance: Instance, ray: Ray, previous: Hit, purpose: int) -> Hit:
    hit = previous
    inverse = reciprocal(ray.direction)
    storage = wp.empty(_STACK_WORDS, dtype=int)
    stack = _as_table(storage)  # pairs of a node and its children that are yet to be visited
    top = 0
    node = instance.root
    among = _ALL_CHILDREN
    while True:
        child, among = _nearest_child(job, node, among, ray, inverse, hit.t * REACH)
        if child > 0:
            if among != 0:
                stack[top] = node
                stack[top + 1] = among
                top += 2
            node = child
            among = _ALL_CHILDREN
        elif child < 0:
            hit = _hit_leaf(job, world, instance, ~child, ray, hit, purpose)
            if purpose == SHADOW and hit.surface >= 0:
                break
        if among == 0:
            if top == 0:
                break
            top -= 2
            node = stack[top]
            among = stack[top + 1]
    return hit


@routine
def _hit_instance(job: Job, world: int, number: int, ray: Ray, hit: Hit, purpose: int) -> Hit:
    instance = instance_of(job, world, number)
    if not exists(job, world, number) or (purpose == SHADOW and instance.casts_shadow == 0):
        return hit
    frame = job.frames[instance_row(job, world, number)]
    local = Ray(unrotate(frame, ray.origin - frame.origin), unrotate(frame, ray.direction), ray.near, True)
    if job.uses.meshes != 0 and instance.shape == MESH:
        return _hit_mesh(job, world, instance, local, hit, purpose)
    return hit_primitive(job, world, instance, local, hit, purpose)


# One instruction on either processor. On a CPU, `wp.min` and `wp.max` spend more on NaN.
_EXTREME = "#ifdef __CUDA_ARCH__\nreturn {}(a, b);\n#else\nreturn a {} b ? a : b;\n#endif\n"


@wp.func_native(_EXTREME.format("fminf", "<"))
def _lesser(a: float, b: float) -> float: ...  # type: ignore[empty-body]


@wp.func_native(_EXTREME.format("fmaxf", ">"))
def _greater(a: float, b: float) -> float: ...  # type: ignore[empty-body]


@routine
def _least(v: Vec, w: float) -> float:
    return _lesser(_lesser(v.x, v.y), _lesser(v.z, w))


@routine
def _greatest(v: Vec, w: float) -> float:
    return _greater(_greater(v.x, v.y), _greater(v.z, w))


@routine
def _next_leaf(tree: Table[TreeNode], start: int, ray: Ray, reach: float) -> tuple[int, int]:
    """The next instance whose box the ray enters, or -1, and the node to go on from."""
    inverse = reciprocal(afresh_vec(ray.direction))
    offset = times(ray.origin, inverse)
    at = start
    while at != END:
        node = tree[at]
        middle = times(node.center, inverse) - offset
        half = times(node.size, absolute(inverse))
        at = node.after
        if _greatest(middle - half, ray.near) <= _least(middle + half, reach) * 1.00001:
            if node.child < 0:
                return ~node.child, at
            at = node.child
    return -1, END


@routine
def trace(job: Job, world: int, ray: Ray, previous: Hit, start: int, purpose: int, one_origin: bool) -> Hit:
    """The nearest of `previous` and the instances from `start` on, which is 0 or else past the shared tree's."""
    hit = previous
    in_shared = False
    at = wp.where(job.own_leaves > 0, own_root(job, afresh(world)), END)
    while ray.live:
        if at == END:
            if in_shared or start > 0 or job.shared_leaves == 0:
                break
            in_shared = True
            at = 0
        number, after = _next_leaf(wp.where(in_shared, job.shared_tree, job.own_tree), at, ray, hit.t * REACH)
        at = after
        if number >= 0:
            hit = _hit_instance(job, afresh(world), number, ray, hit, purpose)
            if purpose == SHADOW and hit.surface >= 0:
                break
    return hit
