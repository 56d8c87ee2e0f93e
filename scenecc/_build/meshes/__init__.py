"""Mesh files in, pieces that MuJoCo compiles out."""

from scenecc._build.meshes.convex import convex_parts, given_hulls
from scenecc._build.meshes.mesh import Material, Mesh, Piece
from scenecc._build.meshes.paths import resolve_path
from scenecc._build.meshes.read import read_mesh
from scenecc._build.meshes.solids import Solid, concave_solid

__all__ = [
    "Material",
    "Mesh",
    "Piece",
    "Solid",
    "concave_solid",
    "convex_parts",
    "given_hulls",
    "read_mesh",
    "resolve_path",
]
