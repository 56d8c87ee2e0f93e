"""Scales what has been made of a mesh file about its origin, by one positive factor."""

from dataclasses import replace

import numpy as np

from scenecc._build.meshes.mesh import Mesh
from scenecc._build.meshes.msh import decode_msh, with_positions
from scenecc._build.meshes.solids import Solid


def scaled_msh(msh: bytes, factor: float) -> bytes:
    positions, _ = decode_msh(msh)
    return with_positions(msh, positions.astype(np.float64) * factor)


def scaled_mesh(mesh: Mesh, factor: float) -> Mesh:
    pieces = tuple(replace(piece, msh=scaled_msh(piece.msh, factor)) for piece in mesh.pieces)
    return replace(mesh, pieces=pieces, bounds=mesh.bounds * factor)


def scaled_solid(solid: Solid, factor: float) -> Solid:
    return Solid(solid.volume * factor**3, solid.center * factor, solid.quat, solid.moments * factor**5)
