"""Merges each body's meshes, and keeps their BVHs in tables that every view of a stage shares."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from scenecc._trace.kernels import layout
from scenecc._trace.kernels.wide_bvh import Tree, build_tree
from scenecc._trace.materials import cutoff_of, rgba_of
from scenecc._trace.spec import Stage
from scenecc._trace.tables import aligned_zeros
from scenecc._trace.triangulate import Mesh, is_triangulated, mesh_in_body, shading_records

Group = tuple[int, ...]

_RECORDS_AT_ONCE = 1 << 15  # bounds the temporary arrays
_LAST_VISIBLE_GROUP = 2


@dataclass(frozen=True)
class Part:
    """One BVH, with its bounds in the body's frame."""

    root: int
    center: np.ndarray
    size: np.ndarray
    radius: float


@dataclass(frozen=True, eq=False)
class Geometry:
    parts: Mapping[Group, Part]
    nodes: np.ndarray
    leaves: np.ndarray
    triangles: np.ndarray
    triangle_slots: np.ndarray
    """The place in its group of each triangle's geom."""


def mesh_groups(stage: Stage) -> list[Group]:
    """The geoms that share a BVH. Views have no say in this, so no picture depends on what other views there are."""
    model = stage.model
    groups = defaultdict(list)
    for geom in range(model.ngeom):
        if is_triangulated(model, geom):
            alpha = rgba_of(model, geom)[3]
            seen = alpha > 0 and model.geom_group[geom] <= _LAST_VISIBLE_GROUP
            traits = (seen, alpha < 1, model.geom_castshadow[geom], cutoff_of(stage, geom) > 0)
            groups[model.geom_bodyid[geom], stage.geom_choice.get(geom), traits].append(geom)
    return [tuple(geoms) for geoms in groups.values()]


def _content(stage: Stage, group: Group) -> Hashable:
    """Equal for copies of one object, which then share a part."""
    model, geoms = stage.model, list(group)
    fields = (model.geom_type, model.geom_dataid, model.geom_pos, model.geom_quat)
    return tuple(field[geoms].tobytes() for field in fields)


def build_geometry(stage: Stage, groups: Iterable[Group]) -> Geometry:
    copies = defaultdict(list)
    for group in groups:
        copies[_content(stage, group)].append(group)
    meshes = [[mesh_in_body(stage, geom) for geom in same[0]] for same in copies.values()]
    trees = [build_tree(np.concatenate([mesh.vertices[mesh.faces] for mesh in merged])) for merged in meshes]

    # Never empty: lanes that are switched off still read row 0.
    triangle_count = max(sum(len(tree.order) for tree in trees), 1)
    nodes = aligned_zeros((sum(len(tree.nodes) for tree in trees), layout.NODE_WORDS), np.float32)
    leaves = aligned_zeros((sum(len(tree.leaves) for tree in trees), layout.LEAF_WORDS), np.float32)
    triangles = aligned_zeros((triangle_count, layout.TRIANGLE_WORDS), np.float32)
    slots = np.zeros(triangle_count, np.int32)

    parts = {}
    node = leaf = triangle = 0
    for same, merged in zip(copies.values(), meshes, strict=True):
        tree = trees.pop(0)
        _relocate(tree, node, leaf, triangle)
        nodes[node:][: len(tree.nodes)] = tree.nodes
        leaves[leaf:][: len(tree.leaves)] = tree.leaves
        _describe_triangles(merged, tree.order, triangles[triangle:], slots[triangle:])
        parts.update(dict.fromkeys(same, _part(node, merged)))
        node, leaf, triangle = node + len(tree.nodes), leaf + len(tree.leaves), triangle + len(tree.order)
    return Geometry(parts, nodes, leaves, triangles, slots)


def _relocate(tree: Tree, node: int, leaf: int, triangle: int) -> None:
    children = tree.nodes.view(np.int32)[:, layout.NODE_CHILDREN :]
    children += np.select([children > 0, children < 0], [node, -leaf]).astype(np.int32)
    tree.leaves.view(np.int32)[:, layout.LEAF_TRIANGLES :] += triangle


def _describe_triangles(meshes: list[Mesh], order: np.ndarray, records: np.ndarray, slots: np.ndarray) -> None:
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    for slot, mesh in enumerate(meshes):
        own, places = np.split(places, [len(mesh.faces)])
        slots[own] = slot
        for start in range(0, len(own), _RECORDS_AT_ONCE):
            faces = slice(start, start + _RECORDS_AT_ONCE)
            records[own[faces]] = shading_records(mesh, faces)


def _part(root: int, meshes: list[Mesh]) -> Part:
    vertices = np.concatenate([mesh.vertices for mesh in meshes]).astype(np.float64)
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    center, margin = (low + high) / 2, 2e-6 * np.abs(vertices).max()
    return Part(
        root, center, (high - low) / 2 + margin, float(np.linalg.norm(vertices - center, axis=1).max() + margin)
    )
