"""glTF 2.0, as JSON or GLB."""

from scenecc._build.meshes.gltf.scene import read_gltf

__all__ = ["read_gltf"]
