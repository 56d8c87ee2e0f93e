"""Collects the surfaces of a glTF file's default scene."""

import numpy as np

from scenecc._build.meshes.gltf.document import Document
from scenecc._build.meshes.gltf.materials import Materials
from scenecc._build.meshes.gltf.nodes import instance_count, instance_matrices, shown_nodes, world_matrices
from scenecc._build.meshes.gltf.primitives import read_primitive, triangle_count
from scenecc._build.meshes.source import Source, read_file
from scenecc._build.meshes.surface import Model, place


def read_gltf(source: Source) -> Model:
    document = Document(source, read_file(source.path))
    if not document.root.get("nodes"):  # A library of meshes: show each where it was modeled.
        document.root["nodes"] = [{"mesh": index} for index in range(len(document.root.get("meshes", [])))]
        document.root["scenes"] = []
    world = world_matrices(document)
    shown = _nodes_with_triangles(document, shown_nodes(document))

    placements: dict[tuple[int, tuple[float, ...], int | None], list[np.ndarray]] = {}
    for index in shown:
        node = document.item("nodes", index)
        mesh = document.item("meshes", node["mesh"])
        skinned = any("JOINTS_0" in primitive["attributes"] for primitive in mesh["primitives"])
        skin = node.get("skin") if skinned else None
        # A skinned mesh follows its joints, not its node.
        matrices = world[index] @ instance_matrices(document, node) if skin is None else np.eye(4)[None]
        weights = tuple(node.get("weights") or mesh.get("weights") or ())
        placements.setdefault((node["mesh"], weights, skin), []).append(matrices)

    materials = Materials(document)
    surfaces = []
    for (mesh_index, weights, skin), copies in placements.items():
        joints = None if skin is None else _joint_matrices(document, skin, world)
        for primitive in document.item("meshes", mesh_index)["primitives"]:
            if triangle_count(document, primitive):
                surface = read_primitive(document, materials, primitive, weights, joints)
                surfaces.append(place(surface, np.concatenate(copies)))
    return Model(surfaces, up_axis="y")


def _nodes_with_triangles(document: Document, shown: list[int]) -> list[int]:
    """Checks the number of triangles, before any are read."""
    nodes = {index: document.item("nodes", index) for index in shown}
    counts = {}
    has_lines = False
    for mesh in {node["mesh"] for node in nodes.values()}:
        primitives = document.item("meshes", mesh)["primitives"]
        counts[mesh] = sum(triangle_count(document, primitive) for primitive in primitives)
        has_lines |= any(primitive.get("mode", 4) < 4 for primitive in primitives)
    total = sum(counts[node["mesh"]] * instance_count(document, node) for node in nodes.values())
    document.source.check_triangles(total)
    if has_lines and not total:
        raise document.source.point_cloud()
    if has_lines:
        document.source.warn_of_lines()
    return [index for index, node in nodes.items() if counts[node["mesh"]]]


def _joint_matrices(document: Document, index: int, world: list[np.ndarray]) -> np.ndarray:
    skin = document.item("skins", index)
    matrices = np.array([world[joint] for joint in skin["joints"]])
    if "inverseBindMatrices" not in skin:
        return matrices
    return matrices @ document.array(skin["inverseBindMatrices"])[: len(matrices)].reshape(-1, 4, 4).transpose(0, 2, 1)
