"""COLLADA 1.4 and 1.5 (`.dae`)."""

from scenecc._build.meshes.collada.scene import read_collada

__all__ = ["read_collada"]
