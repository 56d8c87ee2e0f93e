"""Chooses a reader for a mesh file, and turns whatever goes wrong in it into a fault."""

import importlib
import struct
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from scenecc._build.meshes.mesh import Mesh
from scenecc._build.meshes.pieces import assemble
from scenecc._build.meshes.source import Source
from scenecc._build.meshes.surface import Appearance, Model, Surface
from scenecc._faults import FaultError

_READERS = {".glb": "gltf", ".gltf": "gltf", ".obj": "obj", ".ply": "ply", ".stl": "stl", ".dae": "collada"}
"""Each is a module with a `read_NAME`, imported on first use so that scenes without meshes start quickly."""
_Z_UP_FROM = {
    "x": np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]], float),
    "y": np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]], float),
    "z": np.eye(3),
}
# What following a file's own counts, indices and keys raises when they are wrong.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError, struct.error)


def read_mesh(
    path: Path,
    *,
    up_axis: Literal["y", "z"] | None,
    scale: tuple[float, float, float],
    appearance: Appearance | None = None,
) -> Mesh:
    """Reads a file, stands it z up, then scales it about its own origin.

    Without `up_axis`, glTF is y up, COLLADA is as it declares, and the rest are z up.
    `appearance` covers the parts to which the file gives no color.
    """
    source = Source(path)
    kind = _READERS.get(path.suffix.lower())
    if kind is None:
        raise source.unsupported(
            f"is not in a format that can be read ({', '.join(_READERS)})",
            f'convert it, for instance with `assimp export "{path.name}" "{path.stem}.glb"`, or in Blender',
        )
    reader: Callable[[Source], Model] = getattr(importlib.import_module(f"{__package__}.{kind}"), f"read_{kind}")
    try:
        with np.errstate(all="ignore"):  # Values that are not finite are reported once, when they are removed.
            model = reader(source)
            matrix = np.eye(4)
            matrix[:3, :3] = np.diag(scale) @ _Z_UP_FROM[up_axis or model.up_axis] * model.unit
            surfaces = [_with_default(surface, appearance) for surface in model.surfaces]
            return assemble(source, surfaces, matrix)
    except MemoryError:
        raise FaultError(
            "file-too-large",
            f"there is not enough memory to read {source.name}",
            "simplify the mesh and scale its textures down",
        ) from None
    except _MALFORMED as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else f"it holds a malformed value ({error})"
        raise source.invalid(reason) from error


def _with_default(surface: Surface, appearance: Appearance | None) -> Surface:
    has_color = surface.appearance is not None or surface.colors is not None
    return surface if has_color else replace(surface, appearance=appearance)
