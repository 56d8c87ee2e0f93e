"""Reads one glTF primitive, in its default shape."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from scenecc._build.meshes.colors import as_bytes, display_from_linear
from scenecc._build.meshes.gltf.compression import decode_draco
from scenecc._build.meshes.gltf.document import Document, Json, extension, normalize
from scenecc._build.meshes.gltf.extensions import DRACO
from scenecc._build.meshes.gltf.materials import Materials
from scenecc._build.meshes.polygons import fan_faces, strip_faces
from scenecc._build.meshes.surface import Surface, check_indices, normal_matrices

_TRIANGLES, _STRIP, _FAN = 4, 5, 6


def triangle_count(document: Document, primitive: Json) -> int:
    """Counts without reading any geometry. Points and lines count as none."""
    mode = primitive.get("mode", _TRIANGLES)
    if mode not in (_TRIANGLES, _STRIP, _FAN) or "POSITION" not in primitive["attributes"]:
        return 0
    indices = document.count(primitive.get("indices", primitive["attributes"]["POSITION"]))
    return indices // 3 if mode == _TRIANGLES else max(indices - 2, 0)


def read_primitive(
    document: Document, materials: Materials, primitive: Json, weights: Sequence[float], joints: np.ndarray | None
) -> Surface:
    """`weights` blend the morph targets, and `joints` (J, 4, 4) are the skin's matrices."""
    indices = None
    decoded: dict[str, np.ndarray] = {}
    if packed := extension(primitive, DRACO):
        faces, decoded = decode_draco(document.source, document.view(packed["bufferView"]), packed["attributes"])
        if len(faces) > triangle_count(document, primitive) and "indices" in primitive:
            raise document.source.invalid("its Draco data holds more triangles than it declares")
        indices = faces.ravel()
        primitive = primitive | {"mode": _TRIANGLES}
    elif "indices" in primitive:
        indices = document.array(primitive["indices"])[:, 0]
    if "POSITION" in decoded:
        vertices = len(decoded["POSITION"])
    else:
        vertices = document.count(primitive["attributes"]["POSITION"])

    def attribute(name: str) -> np.ndarray | None:
        if name not in primitive["attributes"]:
            return None
        accessor = primitive["attributes"][name]
        values = decoded[name] if name in decoded else document.array(accessor)
        if document.item("accessors", accessor).get("normalized"):
            values = normalize(values)
        if len(values) != vertices:
            raise document.source.invalid(f"a primitive has {vertices:,} vertices but {len(values):,} {name} values")
        for weight, target in zip(weights, primitive.get("targets", []), strict=False):
            if weight and name in target:
                values = values + float(weight) * document.array(target[name])
        return values

    positions = attribute("POSITION")
    if positions is None or positions.shape[1] != 3:
        raise document.source.invalid("a primitive's positions are not three-dimensional")
    if indices is None:
        indices = np.arange(vertices)
    check_indices(document.source, indices, vertices)
    surface = Surface(positions, _faces(primitive, indices.astype(np.int32)), attribute("NORMAL"))
    if (colors := attribute("COLOR_0")) is not None:
        surface = replace(surface, colors=as_bytes(display_from_linear(normalize(colors)[:, [0, 1, 2]])))
    if "material" in primitive:
        mapped = materials.appearance(primitive["material"])
        uvs = attribute(mapped.attribute) if mapped.appearance.textured else None
        if uvs is not None:
            uvs = uvs @ mapped.uv_matrix[:, :2].T + mapped.uv_matrix[:, 2]
        surface = replace(surface, uvs=uvs, appearance=mapped.appearance)
    if joints is not None:
        surface = _skin(surface, attribute, joints)
    return surface.with_faces(surface.faces)


def _faces(primitive: Json, indices: np.ndarray) -> np.ndarray:
    mode = primitive.get("mode", _TRIANGLES)
    if mode == _TRIANGLES:
        return indices[: len(indices) // 3 * 3].reshape(-1, 3)
    triangulate = strip_faces if mode == _STRIP else fan_faces
    return indices[triangulate(np.array([len(indices)]))]


def _skin(surface: Surface, attribute: Callable[[str], np.ndarray | None], joints: np.ndarray) -> Surface:
    blend = np.zeros((len(surface.positions), 4, 4))
    group = 0
    while (indices := attribute(f"JOINTS_{group}")) is not None:
        weights = normalize(np.asarray(attribute(f"WEIGHTS_{group}")))
        for column in range(indices.shape[1]):
            blend += weights[:, column, None, None] * joints[indices[:, column].astype(int)]
        group += 1
    blend[blend[:, 3, 3] == 0] = np.eye(4)
    blend /= blend[:, 3:, 3:]
    positions = np.einsum("vij,vj->vi", blend[:, :3, :3], surface.positions) + blend[:, :3, 3]
    normals = surface.normals
    if normals is not None:
        normals = np.einsum("vij,vj->vi", normal_matrices(blend[:, :3, :3]), normals)
    return replace(surface, positions=positions, normals=normals)
