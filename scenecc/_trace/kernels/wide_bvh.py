"""Collapses a binary BVH into 16-wide nodes, choosing those whose total surface area is least."""

from dataclasses import dataclass

import numpy as np

from .bvh import END, LEFT, START, build_binary
from .compiler import kernel
from .layout import NODE_CHILDREN, NODE_WORDS, TILE
from .simd import scratch_ints


@dataclass(frozen=True)
class Tree:
    """Nodes as `layout` describes them. Nodes and leaves are numbered from zero, and node 0 is the root."""

    nodes: np.ndarray
    """float32 (nodes, NODE_WORDS)."""
    leaf_count: int
    triangle_ids: np.ndarray
    """(triangles,): the number that each triangle has in the leaves."""


@kernel
def _share_slots(left: np.ndarray, areas: np.ndarray, costs: np.ndarray, shares: np.ndarray) -> None:
    """Finds how many of `k` slots each node's left child should get. With one slot, a node becomes a wide one."""
    for node in range(len(left) - 1, -1, -1):
        child = left[node]
        if child == 0:
            continue
        for slots in range(2, TILE + 1):
            costs[node, slots] = np.inf
            for share in range(1, slots):
                cost = costs[child, share] + costs[child + 1, slots - share]
                if cost < costs[node, slots]:
                    costs[node, slots], shares[node, slots] = cost, share
        costs[node, 1] = areas[node] + costs[node, TILE]


@kernel
def _gather_children(left: np.ndarray, shares: np.ndarray, roots: np.ndarray, children: np.ndarray) -> int:
    """Lists the binary nodes that become wide ones, with the children of each, and returns how many there are."""
    stack = scratch_ints()
    roots[0] = 0
    count = 1
    wide = 0
    while wide < count:
        stack[0], stack[1] = roots[wide], TILE  # it holds pairs of a node and its slots
        top = 2
        filled = 0
        while top:
            top -= 2
            node, slots = stack[top], stack[top + 1]
            if left[node] and slots > 1:
                share = shares[node, slots]
                stack[top], stack[top + 1] = left[node] + 1, slots - share
                stack[top + 2], stack[top + 3] = left[node], share
                top += 4
                continue
            children[wide, filled] = node
            filled += 1
            if left[node]:
                roots[count] = node
                count += 1
        for slot in range(filled, TILE):
            children[wide, slot] = -1
        wide += 1
    return count


def build_tree(vertices: np.ndarray) -> Tree:
    """`vertices` is float32 (triangles, 3, 3), finite and not empty."""
    order, boxes, links = build_binary(vertices)
    left = np.ascontiguousarray(links[:, LEFT])
    extent = (boxes[:, 1] - boxes[:, 0]).astype(np.float64)
    areas = (extent * np.roll(extent, 1, axis=1)).sum(axis=1)
    shares = np.zeros((len(left), TILE + 1), np.uint8)
    _share_slots(left, areas, np.zeros(shares.shape), shares)
    roots = np.empty(len(left), np.int32)
    children = np.empty((len(left), TILE), np.int32)
    count = _gather_children(left, shares, roots, children)
    roots, children = roots[:count], children[:count]

    leaf_nodes = np.flatnonzero(left == 0)
    leaf_nodes = leaf_nodes[np.argsort(links[leaf_nodes, START])]
    numbers = np.zeros(len(left), np.int32)
    numbers[roots] = np.arange(count)
    numbers[leaf_nodes] = ~np.arange(len(leaf_nodes))

    margin = 1e-6 * np.abs(boxes).max(axis=(1, 2))[:, None, None] + 1e-9
    padded = (boxes + margin * np.array([[-1], [1]])).astype(np.float32).reshape(-1, 6)
    nodes = np.empty((count, NODE_WORDS), np.float32)
    nodes[:, :NODE_CHILDREN] = padded[children].transpose(0, 2, 1).reshape(count, -1)
    nodes.view(np.int32)[:, NODE_CHILDREN:] = np.where(children >= 0, numbers[children], 0)

    starts = links[leaf_nodes, START]
    sizes = links[leaf_nodes, END] - starts
    triangle_ids = np.empty(len(order), np.int64)
    triangle_ids[order] = np.arange(len(order)) + np.repeat(TILE * np.arange(len(starts)) - starts, sizes)
    return Tree(nodes, len(leaf_nodes), triangle_ids)
