"""Mesh files in, pieces that MuJoCo compiles out."""

from scenecc._build.meshes.convex import convex_parts
from scenecc._build.meshes.mesh import Material, Mesh, Piece
from scenecc._build.meshes.paths import resolve_path
from scenecc._build.meshes.read import read_mesh

__all__ = ["Material", "Mesh", "Piece", "convex_parts", "read_mesh", "resolve_path"]
