"""Each geom as a triangle mesh in its body's frame."""

from collections.abc import Callable

import mujoco
import numpy as np
import trimesh

from scenecc import _rotations as rot
from scenecc._trace.spec import RenderScene
from scenecc._trace.triangulate import CREASE_COSINE, Indexed, Mesh, is_triangulated, mesh_in_body

_INFINITE_PLANE = 6  # model extents from its center to its drawn edge
_LEAST_PLANE = 100  # meters, since a small robot walks many times its own extent


def geom_mesh(render_scene: RenderScene, geom: int) -> Mesh:
    """At a sharp edge, and where a primitive is flat, each face has its own normal."""
    model = render_scene.model
    if is_triangulated(model, geom):
        return _with_creases(mesh_in_body(render_scene, geom))
    local = _PRIMITIVES[mujoco.mjtGeom(model.geom_type[geom])](model, geom)
    pose = rot.Pose(model.geom_pos[geom], model.geom_quat[geom])
    normals = Indexed(rot.rotate(pose.quat, local.normals.values), local.normals.indices)
    return _with_creases(Mesh(pose.apply(local.vertices), local.faces, normals, uv=local.uv))


def _with_creases(mesh: Mesh) -> Mesh:
    first, second, third = mesh.vertices[mesh.faces].transpose(1, 0, 2)
    face_normals = np.cross(second - first, third - first).astype(float)
    lengths = np.linalg.norm(face_normals, axis=1, keepdims=True)
    face_normals = np.where(lengths > 0, face_normals / np.maximum(lengths, 1e-30), rot.Z)
    values, indices = mesh.normals
    is_smooth = np.einsum("fci,fi->fc", values[indices], face_normals) >= CREASE_COSINE
    face_rows = len(values) + np.arange(len(face_normals))[:, None]
    normals = Indexed(np.vstack([values, face_normals]), np.where(is_smooth, indices, face_rows))
    return Mesh(mesh.vertices, mesh.faces, normals, uv=mesh.uv, colors=mesh.colors)


def _solid(vertices: np.ndarray, faces: np.ndarray, normals: np.ndarray) -> Mesh:
    """`normals` is (vertices, 3), and zero where the faces' own are wanted."""
    faces = np.asarray(faces)
    return Mesh(np.asarray(vertices), faces, Indexed(np.asarray(normals), faces))


def _plane(model: mujoco.MjModel, geom: int) -> Mesh:
    half_size = model.geom_size[geom, :2]
    is_finite = half_size > 0
    reach = max(_INFINITE_PLANE * model.stat.extent, _LEAST_PLANE) + np.abs(model.stat.center).max()
    xy = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * np.where(is_finite, half_size, reach)
    faces = np.array([(0, 1, 2), (0, 2, 3)])
    uv = xy * (0.5, -0.5)
    material = model.geom_matid[geom]
    if material < 0 or not model.mat_texuniform[material]:
        uv /= np.where(is_finite, half_size, 1)
    vertices = np.column_stack([xy, np.zeros(4)])
    return Mesh(vertices, faces, Indexed(np.zeros((4, 3)), faces), uv=Indexed(uv, faces))


def _box(model: mujoco.MjModel, geom: int) -> Mesh:
    box = trimesh.creation.box(extents=2 * model.geom_size[geom])
    return _solid(box.vertices, box.faces, normals=np.zeros((8, 3)))


def _cylinder(model: mujoco.MjModel, geom: int) -> Mesh:
    radius, half_height, _ = model.geom_size[geom]
    cylinder = trimesh.creation.cylinder(radius=radius, height=2 * half_height, sections=48)
    return _solid(cylinder.vertices, cylinder.faces, normals=cylinder.vertices * (1, 1, 0) / radius)


def _capsule(model: mujoco.MjModel, geom: int) -> Mesh:
    radius, half_height, _ = model.geom_size[geom]
    capsule = trimesh.creation.capsule(height=2 * half_height, radius=radius, count=(16, 24))
    vertices = capsule.vertices - capsule.bounds.mean(axis=0)
    nearest_on_axis = np.clip(vertices, -half_height, half_height) * rot.Z
    return _solid(vertices, capsule.faces, normals=rot.unit(vertices - nearest_on_axis))


def _ellipsoid(radii: np.ndarray) -> Mesh:
    sphere = trimesh.creation.icosphere(subdivisions=3)
    return _solid(sphere.vertices * radii, sphere.faces, normals=rot.unit(sphere.vertices / radii))


_PRIMITIVES: dict[mujoco.mjtGeom, Callable[[mujoco.MjModel, int], Mesh]] = {
    mujoco.mjtGeom.mjGEOM_PLANE: _plane,
    mujoco.mjtGeom.mjGEOM_BOX: _box,
    mujoco.mjtGeom.mjGEOM_CYLINDER: _cylinder,
    mujoco.mjtGeom.mjGEOM_CAPSULE: _capsule,
    mujoco.mjtGeom.mjGEOM_SPHERE: lambda model, geom: _ellipsoid(model.geom_size[geom, 0]),
    mujoco.mjtGeom.mjGEOM_ELLIPSOID: lambda model, geom: _ellipsoid(model.geom_size[geom]),
}
"""Each gives a mesh in the geom's own frame."""
