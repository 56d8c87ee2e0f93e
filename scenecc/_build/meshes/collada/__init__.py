"""COLLADA 1.4 and 1.5 (`.dae`).

pycollada decodes the faces and trimesh builds the transforms. Neither's loader for a whole file is used, because both
refuse or misread valid ones: docs/meshes.md lists how.
"""

from scenecc._build.meshes.collada.scene import read_collada

__all__ = ["read_collada"]
