"""Writes pieces of surface as binary glTF, the form in which a browser is sent them."""

import json
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

_COMPONENTS = {"<f4": 5126, "<u4": 5125}
_UNLIT = "KHR_materials_unlit"


@dataclass(frozen=True)
class Piece:
    """Attributes are for each vertex. Colours run from 0 to 1, as a screen shows them."""

    vertices: np.ndarray
    normals: np.ndarray
    faces: np.ndarray
    rgba: np.ndarray
    uv: np.ndarray | None = None
    colors: np.ndarray | None = None
    image: bytes | None = None
    """A PNG file, which `uv` addresses."""
    cutoff: float = 0.0
    unlit: bool = False


def encode_glb(pieces: Iterable[Piece]) -> bytes:
    writer = _Writer()
    primitives = [writer.primitive(piece) for piece in pieces]
    document = {
        "asset": {"version": "2.0"},
        "extensionsUsed": [_UNLIT],
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": primitives}],
        "buffers": [{"byteLength": len(writer.binary)}],
        **writer.tables,
    }
    text = json.dumps(document).encode()
    chunks = (b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", bytes(writer.binary))
    body = b"".join(struct.pack("<I", len(content)) + kind + content for kind, content in chunks)
    return b"glTF" + struct.pack("<II", 2, 12 + len(body)) + body


def _linear(color: np.ndarray) -> np.ndarray:
    """glTF's factors are not in sRGB, as its images are."""
    color = np.clip(color, 0, 1)
    return np.where(color < 0.04045, color / 12.92, ((color + 0.055) / 1.055) ** 2.4)


class _Writer:
    def __init__(self) -> None:
        self.binary, self.tables = bytearray(), dict[str, list[dict[str, Any]]]()
        self._textures: dict[bytes, int] = {}

    def primitive(self, piece: Piece) -> dict[str, Any]:
        colors = None if piece.colors is None else _linear(piece.colors)
        attributes = {"POSITION": piece.vertices, "NORMAL": piece.normals, "TEXCOORD_0": piece.uv, "COLOR_0": colors}
        return {
            "attributes": {name: self._accessor(rows, "<f4") for name, rows in attributes.items() if rows is not None},
            "indices": self._accessor(piece.faces.reshape(-1, 1), "<u4"),
            "material": self._material(piece),
        }

    def _material(self, piece: Piece) -> int:
        color = [*_linear(piece.rgba[:3]).tolist(), float(piece.rgba[3])]
        surface: dict[str, Any] = {"baseColorFactor": color, "metallicFactor": 0, "roughnessFactor": 0.8}
        if piece.image is not None:
            if piece.image not in self._textures:
                image = self._add("images", bufferView=self._view(piece.image), mimeType="image/png")
                self._textures[piece.image] = self._add("textures", source=image)
            surface["baseColorTexture"] = {"index": self._textures[piece.image]}
        material: dict[str, Any] = {"extensions": {_UNLIT: {}}} if piece.unlit else {}
        if color[3] < 1:
            material["alphaMode"] = "BLEND"
        elif piece.cutoff:
            material |= {"alphaMode": "MASK", "alphaCutoff": piece.cutoff}
        return self._add("materials", pbrMetallicRoughness=surface, doubleSided=True, **material)

    def _accessor(self, rows: np.ndarray, dtype: str) -> int:
        rows = rows.astype(dtype)
        return self._add(
            "accessors",
            bufferView=self._view(rows.tobytes()),
            componentType=_COMPONENTS[dtype],
            count=len(rows),
            type="SCALAR" if rows.shape[1] == 1 else f"VEC{rows.shape[1]}",
            min=rows.min(axis=0).tolist(),
            max=rows.max(axis=0).tolist(),
        )

    def _view(self, content: bytes) -> int:
        index = self._add("bufferViews", buffer=0, byteOffset=len(self.binary), byteLength=len(content))
        self.binary += content + bytes(-len(content) % 4)
        return index

    def _add(self, table: str, **row: Any) -> int:
        self.tables.setdefault(table, []).append(row)
        return len(self.tables[table]) - 1
