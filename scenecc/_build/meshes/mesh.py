"""What reading a mesh file gives."""

from dataclasses import dataclass, field

import numpy as np

from scenecc._faults import Problem

Rgba = tuple[float, float, float, float]


@dataclass(frozen=True)
class Material:
    """Colors are display (sRGB) values. `texture` is a PNG, which has alpha only when `alpha_cutoff` is set."""

    rgba: Rgba
    texture: bytes | None = field(default=None, repr=False)
    alpha_cutoff: float | None = None
    unlit: bool = False
    emission: float = 0.0


@dataclass(frozen=True)
class Piece:
    """One MuJoCo mesh, to be compiled with shell inertia.

    `vertex_colors` is uint8 (V, 3) in the order of the compiled `mesh_vert`, and multiplies the material's color.
    `material` is None when the file gives no color at all.
    """

    msh: bytes = field(repr=False)
    material: Material | None
    vertex_colors: np.ndarray | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Mesh:
    """A whole file, z up and in meters. `bounds` (2, 3) holds the least and the greatest coordinates."""

    pieces: tuple[Piece, ...]
    bounds: np.ndarray
    triangles: int
    warnings: tuple[Problem, ...]
