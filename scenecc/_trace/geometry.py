"""Merges each body's meshes, and keeps their BVHs in tables that every view of a scene shares."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from scenecc._faults import FaultError
from scenecc._trace.kernels import layout
from scenecc._trace.kernels.wide_bvh import build_tree
from scenecc._trace.materials import colors, cutoffs
from scenecc._trace.spec import RenderScene
from scenecc._trace.tables import aligned_zeros
from scenecc._trace.triangulate import Mesh, is_triangulated, mesh_in_body, shading_records
from scenecc._trace.values import ModelValues

Group = tuple[int, ...]

_FACES_AT_ONCE = 1 << 15  # bounds the temporary arrays
_MAX_TRIANGLES = 2**31 // layout.TRIANGLE_WORDS  # kernels index their words with 32 bits
_LAST_VISIBLE_GROUP = 2


@dataclass(frozen=True)
class MeshBvh:
    """One BVH, with its bounds in the body's frame."""

    root: int
    center: np.ndarray
    size: np.ndarray
    """Half extents (3,)."""
    radius: float


@dataclass(frozen=True, eq=False)
class Geometry:
    bvhs: Mapping[Group, MeshBvh]
    nodes: np.ndarray
    """float32 (nodes, NODE_WORDS). `layout` describes the rows of all three."""
    leaves: np.ndarray
    """float32 (leaves, LEAF_WORDS)."""
    triangles: np.ndarray
    """float32 (leaves * TILE + 1, TRIANGLE_WORDS)."""
    triangle_slots: np.ndarray
    """int32 (leaves * TILE,): the index in its group of each triangle's geom."""


def mesh_groups(scene: RenderScene) -> list[Group]:
    """The geoms that share a BVH. Views have no say in this, so no image depends on what other views there are."""
    model = scene.model
    values = ModelValues(model)
    alphas = colors(values, np.arange(model.ngeom))[:, 3]
    has_holes = cutoffs(scene, values, np.arange(model.ngeom)) > 0
    groups = defaultdict(list)
    for geom, alpha in enumerate(alphas):
        if is_triangulated(model, geom):
            seen = alpha > 0 and model.geom_group[geom] <= _LAST_VISIBLE_GROUP
            traits = (seen, alpha < 1, model.geom_castshadow[geom], has_holes[geom])
            groups[model.geom_bodyid[geom], scene.geom_choice.get(geom), traits].append(geom)
    if splits_meshes(scene):
        return [(geom,) for geoms in groups.values() for geom in geoms]
    return [tuple(geoms) for geoms in groups.values()]


def splits_meshes(scene: RenderScene) -> bool:
    """Geoms that can move within their body cannot share a BVH."""
    return not scene.varying.isdisjoint({"geom_pos", "geom_quat"})


def _content(scene: RenderScene, group: Group) -> Hashable:
    """Equal for copies of one object, which then share a BVH."""
    model = scene.model
    geoms = list(group)
    fields = (model.geom_type, model.geom_dataid, model.geom_pos, model.geom_quat)
    return tuple(field[geoms].tobytes() for field in fields)


def build_geometry(scene: RenderScene, groups: Iterable[Group]) -> Geometry:
    copies = defaultdict(list)
    for group in groups:
        copies[_content(scene, group)].append(group)
    meshes = [[mesh_in_body(scene, geom) for geom in same[0]] for same in copies.values()]
    trees = [build_tree(np.concatenate([mesh.vertices[mesh.faces] for mesh in merged])) for merged in meshes]

    leaf_count = max(sum(tree.leaf_count for tree in trees), 1)  # lanes that are switched off still read row 0
    if leaf_count * layout.TILE > _MAX_TRIANGLES:
        message = f"the sensors can see more than about {_MAX_TRIANGLES // 10**6} million triangles"
        raise FaultError("too-many-triangles", message, "use simpler meshes, or fewer backgrounds")
    bvhs: dict[Group, MeshBvh] = {}
    geometry = Geometry(
        bvhs,
        nodes=aligned_zeros((sum(len(tree.nodes) for tree in trees), layout.NODE_WORDS), np.float32),
        leaves=aligned_zeros((leaf_count, layout.LEAF_WORDS), np.float32),
        triangles=aligned_zeros((leaf_count * layout.TILE + 1, layout.TRIANGLE_WORDS), np.float32),  # reads overrun
        triangle_slots=aligned_zeros((leaf_count * layout.TILE,), np.int32),
    )
    node = leaf = 0
    for same, merged, tree in zip(copies.values(), meshes, trees, strict=True):
        children = tree.nodes.view(np.int32)[:, layout.NODE_CHILDREN :]
        children += np.select([children > 0, children < 0], [node, -leaf]).astype(np.int32)
        geometry.nodes[node:][: len(tree.nodes)] = tree.nodes
        _write_triangles(geometry, merged, tree.triangle_ids + leaf * layout.TILE)
        bvhs.update(dict.fromkeys(same, _mesh_bvh(node, merged)))
        node += len(tree.nodes)
        leaf += tree.leaf_count
    return geometry


def _write_triangles(geometry: Geometry, meshes: list[Mesh], triangle_ids: np.ndarray) -> None:
    leaves = geometry.leaves.reshape(-1, 3, 3, layout.TILE)
    for slot, mesh in enumerate(meshes):
        own, triangle_ids = np.split(triangle_ids, [len(mesh.faces)])
        geometry.triangle_slots[own] = slot
        for start in range(0, len(own), _FACES_AT_ONCE):
            faces = slice(start, start + _FACES_AT_ONCE)
            vertex_and_edges = mesh.vertices[mesh.faces[faces]]
            vertex_and_edges[:, 1:] -= vertex_and_edges[:, :1]
            leaves[own[faces] // layout.TILE, :, :, own[faces] % layout.TILE] = vertex_and_edges
            geometry.triangles[own[faces]] = shading_records(mesh, faces)


def _mesh_bvh(root: int, meshes: list[Mesh]) -> MeshBvh:
    vertices = np.concatenate([mesh.vertices for mesh in meshes]).astype(np.float64)
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    center = (low + high) / 2
    margin = 2e-6 * np.abs(vertices).max()
    radius = float(np.linalg.norm(vertices - center, axis=1).max() + margin)
    return MeshBvh(root=root, center=center, size=(high - low) / 2 + margin, radius=radius)
