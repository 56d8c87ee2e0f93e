"""Where a glTF file's nodes are."""

import numpy as np
from numpy.typing import ArrayLike

from scenecc._build.meshes.gltf.document import Document, Json, extension

_INSTANCING = "EXT_mesh_gpu_instancing"


def world_matrices(document: Document) -> list[np.ndarray]:
    """Returns the 4 x 4 pose of every node, in any scene or none: a skin may use them all."""
    nodes = document.root.get("nodes", [])
    parents = _parents(document)
    matrices: dict[int, np.ndarray] = {}
    pending = [(index, np.eye(4)) for index in range(len(nodes)) if index not in parents]
    while pending:
        index, world_from_parent = pending.pop()
        matrices[index] = world_from_parent @ _local_matrix(nodes[index])
        pending += [(child, matrices[index]) for child in dict.fromkeys(nodes[index].get("children", []))]
    if len(matrices) < len(nodes):
        raise document.source.invalid("its nodes form a cycle")
    return [matrices[index] for index in range(len(nodes))]


def shown_nodes(document: Document) -> list[int]:
    """Returns the visible nodes of the default scene that have a mesh."""
    if document.root.get("scenes"):
        pending = list(document.item("scenes", document.root.get("scene", 0)).get("nodes", []))
    else:
        pending = sorted(set(range(len(document.root.get("nodes", [])))) - _parents(document).keys())
    shown: set[int] = set()
    while pending:
        index = pending.pop()
        node = document.item("nodes", index)
        if index not in shown and extension(node, "KHR_node_visibility").get("visible", True):
            shown.add(index)
            pending += node.get("children", [])
    return [index for index in sorted(shown) if "mesh" in document.item("nodes", index)]


def instance_count(document: Document, node: Json) -> int:
    return max(map(document.count, extension(node, _INSTANCING).get("attributes", {}).values()), default=1)


def instance_matrices(document: Document, node: Json) -> np.ndarray:
    """Returns the (count, 4, 4) poses of a node's instances within it."""
    attributes = extension(node, _INSTANCING).get("attributes", {})
    translation, rotation, scale = (
        document.array(attributes[name]) if name in attributes else np.array([default])
        for name, default in (("TRANSLATION", (0, 0, 0)), ("ROTATION", (0, 0, 0, 1)), ("SCALE", (1, 1, 1)))
    )
    return _compose(instance_count(document, node), translation, rotation, scale)


def _parents(document: Document) -> dict[int, int]:
    parents: dict[int, int] = {}
    for index, node in enumerate(document.root.get("nodes", [])):
        for child in node.get("children", []):
            document.item("nodes", child)
            if parents.setdefault(child, index) != index:
                raise document.source.invalid(f"nodes[{child}] has two parents, or lies on a cycle")
    return parents


def _local_matrix(node: Json) -> np.ndarray:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    if not node.keys() & {"translation", "rotation", "scale"}:
        return np.eye(4)
    rotation = [node.get("rotation", (0, 0, 0, 1))]
    return _compose(1, [node.get("translation", (0, 0, 0))], rotation, [node.get("scale", (1, 1, 1))])[0]


def _compose(count: int, translation: ArrayLike, rotation_xyzw: ArrayLike, scale: ArrayLike) -> np.ndarray:
    """Returns (count, 4, 4). Each argument has `count` rows, or one for all."""
    quaternions = np.asarray(rotation_xyzw, float)
    x, y, z, w = (quaternions / np.maximum(np.linalg.norm(quaternions, axis=1, keepdims=True), 1e-30)).T
    skew = np.stack([0 * x, -z, y, z, 0 * x, -x, -y, x, 0 * x], axis=1).reshape(-1, 3, 3)
    rotations = np.eye(3) + 2 * w[:, None, None] * skew + 2 * skew @ skew
    matrices = np.tile(np.eye(4), (count, 1, 1))
    matrices[:, :3, :3] = rotations * np.asarray(scale, float)[:, None, :]
    matrices[:, :3, 3] = translation
    return matrices
