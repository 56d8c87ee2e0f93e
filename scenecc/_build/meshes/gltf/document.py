"""A glTF file's JSON, and the bytes and arrays that it points to."""

import base64
import json
import struct
from typing import Any
from urllib.parse import unquote_to_bytes

import numpy as np

from scenecc import _limits
from scenecc._build.meshes.gltf.compression import decode_meshopt
from scenecc._build.meshes.gltf.extensions import MESHOPT, check_extensions
from scenecc._build.meshes.paths import find_companion
from scenecc._build.meshes.source import Source, read_file
from scenecc._faults import FaultError
from scenecc._text import decode

Json = dict[str, Any]

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5124: "<i4", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class Document:
    def __init__(self, source: Source, data: bytes) -> None:
        self.source = source
        text, self._binary = _split_glb(source, data) if data.startswith(b"glTF") else (data, None)
        self.root = _parse(source, text)
        self._buffers: dict[int, memoryview] = {}
        self._views: dict[int, memoryview] = {}
        check_extensions(source, self.root)

    def item(self, kind: str, index: int) -> Json:
        items = self.root.get(kind, [])
        if type(index) is not int or not 0 <= index < len(items):
            raise self.source.invalid(f"it refers to {kind}[{index}], which does not exist")
        return items[index]

    def count(self, accessor: int) -> int:
        count = self.item("accessors", accessor)["count"]
        if type(count) is not int or count < 0:
            raise self.source.invalid(f"accessors[{accessor}] has the count {count}")
        return count

    def view(self, index: int) -> memoryview:
        if index not in self._views:
            view = self.item("bufferViews", index)
            packed = next((extension(view, name) for name in MESHOPT if extension(view, name)), None)
            stored = packed or view
            start, length = stored.get("byteOffset", 0), stored["byteLength"]
            data = self._buffer(stored["buffer"])[start : start + length]
            if start < 0 or len(data) != length:
                raise self.source.invalid(f"bufferViews[{index}] reaches outside its buffer")
            self._views[index] = memoryview(decode_meshopt(self.source, data, packed)) if packed else data
        return self._views[index]

    def array(self, index: int) -> np.ndarray:
        """Returns an accessor as (count, width), with normalized integers scaled."""
        accessor = self.item("accessors", index)
        count = self.count(index)
        dtype = np.dtype(_COMPONENTS[accessor["componentType"]])
        width = _WIDTHS[accessor["type"]]
        if "bufferView" in accessor:
            values = self._strided(accessor, dtype, count, width)
        elif count > 3 * _limits.TRIANGLES:
            raise self.source.invalid(f"accessors[{index}] claims {count:,} values and stores none")
        else:
            values = np.zeros((count, width), dtype)
        if sparse := accessor.get("sparse"):
            index_type = np.dtype(_COMPONENTS[sparse["indices"]["componentType"]])
            rows = self._strided(sparse["indices"], index_type, sparse["count"], 1)[:, 0]
            values = values.copy()
            values[rows] = self._strided(sparse["values"], dtype, sparse["count"], width)
        return normalize(values) if accessor.get("normalized") else values

    def _strided(self, holder: Json, dtype: np.dtype, count: int, width: int) -> np.ndarray:
        data = self.view(holder["bufferView"])
        start = holder.get("byteOffset", 0)
        size = width * dtype.itemsize
        stride = self.item("bufferViews", holder["bufferView"]).get("byteStride") or size
        if start < 0 or stride < size or start + (count - 1) * stride + size > len(data):
            raise self.source.invalid(f"an accessor reaches outside bufferViews[{holder['bufferView']}]")
        return np.ndarray((count, width), dtype, data, start, (stride, dtype.itemsize))

    def _buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            buffer = self.item("buffers", index)
            uri = buffer.get("uri")
            if uri is None:
                if self._binary is None:
                    raise self.source.truncated("its binary chunk is missing")
                data = self._binary
            else:
                data = memoryview(decode_data_uri(uri) if uri.startswith("data:") else self._companion(uri))
            if len(data) < buffer["byteLength"]:
                name = "its buffer" if uri is None or uri.startswith("data:") else f"its buffer `{uri}`"
                raise self.source.truncated(f"{name} has {len(data):,} of {buffer['byteLength']:,} bytes")
            self._buffers[index] = data
        return self._buffers[index]

    def _companion(self, uri: str) -> bytes:
        path = find_companion(uri, self.source.path.parent)
        if path is None:
            raise FaultError(
                "missing-file",
                f"{self.source.name} keeps its geometry in `{uri}`, which is missing",
                f"put that file in `{self.source.path.parent}`, or export a GLB, which holds everything",
            )
        return read_file(path)


def extension(holder: Json, name: str) -> Json:
    return holder.get("extensions", {}).get(name) or {}


def normalize(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind == "f":
        return values
    return np.maximum(values / np.float32(np.iinfo(values.dtype).max), -1)


def decode_data_uri(uri: str) -> bytes:
    header, _, payload = uri.partition(",")
    return base64.b64decode(payload + "==") if header.endswith(";base64") else unquote_to_bytes(payload)


def _split_glb(source: Source, data: bytes) -> tuple[bytes, memoryview | None]:
    if len(data) < 20:
        raise source.truncated("it ends inside its header")
    version, length = struct.unpack_from("<II", data, 4)
    _check_version(source, str(version))
    if len(data) < length:
        raise source.truncated(f"it has {len(data):,} of {length:,} bytes")
    chunks: dict[bytes, memoryview] = {}
    start = 12
    while start + 8 <= length and len(chunks) < 2:
        size, kind = struct.unpack_from("<I4s", data, start)
        if not size:
            break
        chunks.setdefault(kind, memoryview(data)[start + 8 : start + 8 + size])
        start += 8 + size
    if b"JSON" not in chunks:
        raise source.invalid("it has no JSON chunk")
    return bytes(chunks[b"JSON"]).rstrip(b"\0"), chunks.get(b"BIN\0")


def _parse(source: Source, data: bytes) -> Json:
    text = decode(data).text.strip()
    if not text.startswith("{"):
        raise source.invalid("it starts like neither a GLB nor a glTF file")
    try:
        root = json.loads(text)
    except json.JSONDecodeError as error:
        if error.pos >= len(text) - 1 or not text.endswith("}"):
            raise source.truncated("its JSON ends early") from None
        raise source.invalid(f"its JSON has an error on line {error.lineno} ({error.msg})") from None
    _check_version(source, str(root["asset"].get("version", "1")))
    return root


def _check_version(source: Source, version: str) -> None:
    if version.partition(".")[0] != "2":
        raise source.unsupported(
            f"is glTF {version}, and only version 2 can be read",
            f'convert it with `npx gltf-pipeline -i "{source.path.name}" -o converted.glb`',
        )
