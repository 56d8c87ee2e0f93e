"""Geometry compressed with Draco or meshoptimizer."""

from typing import Any

import numpy as np

from scenecc import _limits
from scenecc._build.meshes.source import Source


def decode_draco(source: Source, data: memoryview, ids: dict[str, int]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Returns the faces, and the attributes that `ids` names."""
    import DracoPy

    try:
        mesh = DracoPy.decode(bytes(data))
    except (DracoPy.FileTypeException, RuntimeError, ValueError):
        raise source.invalid("its Draco data cannot be decoded") from None
    if not isinstance(mesh, DracoPy.DracoMesh):
        raise source.point_cloud()
    decoded = {attribute["unique_id"]: attribute["data"] for attribute in mesh.attributes}
    return np.asarray(mesh.faces), {name: np.asarray(decoded[index]) for name, index in ids.items()}


def decode_meshopt(source: Source, data: memoryview, layout: dict[str, Any]) -> bytes:
    """Returns the plain bytes of a buffer view."""
    try:
        import meshopt
    except ImportError:
        raise source.unsupported(
            "is compressed with `EXT_meshopt_compression`, whose decoder is not installed",
            "install scenecc's `meshopt` extra, "
            f'or convert the file with `npx gltfpack -i "{source.path.name}" -o plain.glb -noq`',
        ) from None

    count, stride = layout["count"], layout["byteStride"]
    mode, unfilter = layout["mode"], layout.get("filter", "NONE")
    # The decoder asserts these instead of reporting them.
    strides = {"OCTAHEDRAL": (4, 8), "QUATERNION": (8,), "COLOR": (4, 8)}.get(unfilter, range(4, 257, 4))
    if mode == "ATTRIBUTES":
        valid = stride in strides
    else:
        valid = stride in (2, 4) and unfilter == "NONE" and (mode == "INDICES" or count % 3 == 0)
    if not valid or not 0 < count * stride <= _limits.MESH_FILE_BYTES:
        raise source.invalid("its meshopt data has an impossible layout")
    try:
        return meshopt.decode_gltf_buffer(bytes(data), count, stride, mode, unfilter).tobytes()
    except (RuntimeError, ValueError):
        raise source.invalid("its meshopt data cannot be decoded") from None
