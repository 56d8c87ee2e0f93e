"""The texture coordinates that the tracers give a geom with a scene's `texture`."""

import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._trace.triangulate import Indexed, Mesh, is_triangulated


def projected_uv(model: mujoco.MjModel, geom: int, mesh: Mesh, texture: int) -> Indexed:
    """`mesh` is the geom in its body's frame. Each face takes the texture from the axis that it faces most."""
    triangles = mesh.vertices[mesh.faces].astype(float)  # (faces, 3, 3)
    if not is_triangulated(model, geom):
        triangles = rot.Pose(model.geom_pos[geom], model.geom_quat[geom]).inverse().apply(triangles)
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    axis = np.abs(normals).argmax(axis=1)
    sign = np.where(normals[np.arange(len(axis)), axis] < 0, -1.0, 1.0)[:, None]
    on_top = (axis == 2)[:, None]
    right = np.array([(0, 1, 0), (-1, 0, 0), (1, 0, 0)])[axis] * np.where(on_top, 1.0, sign)
    down = np.where(on_top, sign * (0, -1, 0), (0, 0, -1))
    axes = np.stack([right, down], axis=-1)  # (faces, 3, 2)

    per_meter = model.mat_texrepeat[model.geom_matid[geom], 0] / 2
    scale = per_meter * np.array([1, model.tex_width[texture] / model.tex_height[texture]])
    if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_BOX:
        uv = (triangles @ axes + (model.geom_size[geom] @ np.abs(axes))[:, None]) * scale
    else:
        uv = triangles @ axes * scale + 0.5
    values, indices = np.unique(uv.reshape(-1, 2).astype(np.float32), axis=0, return_inverse=True)
    return Indexed(values, indices.reshape(-1, 3))
