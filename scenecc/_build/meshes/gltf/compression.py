"""Compressed geometry."""

from typing import Any

from scenecc._build.meshes.source import Source


def decode_meshopt(source: Source, data: memoryview, layout: dict[str, Any]) -> bytes:
    raise source.unsupported(
        "uses `EXT_meshopt_compression`", f'convert it with `gltfpack -i "{source.path.name}" -o plain.glb -noq`'
    )
