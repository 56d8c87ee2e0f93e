"""Each geom as triangles in its body's frame, with its colours and texture."""

import mujoco
import numpy as np
import trimesh
from PIL import Image

from scenecc import _rotations as rot
from scenecc._images import encode
from scenecc._trace.materials import cutoff_of, rgba_of, texture_of
from scenecc._trace.spec import Stage
from scenecc._trace.triangulate import Mesh, is_triangulated, mesh_in_body
from scenecc._watch.viewer.glb import Piece

_G = mujoco.mjtGeom
_SMOOTH_COSINE = 0.8
_LARGEST_TEXTURE = 2048
_ENDLESS_PLANE = 6  # model extents from its centre to its drawn edge


class Cutter:
    def __init__(self, stage: Stage) -> None:
        self._stage, self._model = stage, stage.model
        self._images: dict[int, bytes] = {}

    def piece(self, geom: int) -> Piece:
        """A texture with no coordinates, such as a cube map, is drawn as its mean colour."""
        stage, model = self._stage, self._model
        mesh = mesh_in_body(stage, geom) if is_triangulated(model, geom) else _primitive(model, geom)
        rgba, texture, material = rgba_of(model, geom).copy(), texture_of(model, geom), int(model.geom_matid[geom])
        uv = mesh.uv if texture >= 0 and model.tex_type[texture] == mujoco.mjtTexture.mjTEXTURE_2D else None
        if texture >= 0 and uv is None:
            rgba[:3] *= self._pixels(texture)[..., :3].mean(axis=(0, 1)) / 255
        normals, normal_of = _creased(mesh)
        # glTF indexes all attributes alike, so a vertex is split wherever its corners differ.
        kinds = np.unique(mesh.faces.astype(np.int64) * len(normals) + normal_of, return_inverse=True)[1].ravel()
        kinds = kinds if uv is None else kinds * len(uv[0]) + uv[1].ravel()
        _, corners, faces = np.unique(kinds, return_index=True, return_inverse=True)
        vertices = mesh.faces.ravel()[corners]
        return Piece(
            vertices=mesh.vertices[vertices],
            normals=normals[normal_of.ravel()[corners]],
            faces=faces.reshape(-1, 3),
            rgba=rgba,
            uv=None if uv is None else uv[0][uv[1].ravel()[corners]] * model.mat_texrepeat[material],
            colors=None if mesh.colors is None else mesh.colors[vertices] / 255,
            image=None if uv is None else self._image(texture),
            cutoff=cutoff_of(stage, geom),
            unlit=material in stage.unlit,
        )

    def _pixels(self, texture: int) -> np.ndarray:
        model = self._model
        shape = model.tex_height[texture], model.tex_width[texture], model.tex_nchannel[texture]
        pixels = model.tex_data[model.tex_adr[texture] :][: np.prod(shape)].reshape(shape)
        return pixels if shape[2] >= 3 else pixels[..., :1].repeat(3, axis=2)

    def _image(self, texture: int) -> bytes:
        if texture not in self._images:
            image = Image.fromarray(self._pixels(texture))
            image.thumbnail((_LARGEST_TEXTURE, _LARGEST_TEXTURE))
            self._images[texture] = encode(np.asarray(image), "PNG", compress_level=1)
        return self._images[texture]


def _creased(mesh: Mesh) -> tuple[np.ndarray, np.ndarray]:
    """A table of normals and each corner's row. At a sharp edge, a corner takes its face's normal."""
    first, second, third = mesh.vertices[mesh.faces].transpose(1, 0, 2)
    facing = np.cross(second - first, third - first).astype(float)
    lengths = np.linalg.norm(facing, axis=1, keepdims=True)
    facing = np.where(lengths > 0, facing / np.maximum(lengths, 1e-30), rot.Z)
    table, rows = mesh.normals
    smooth = np.einsum("fci,fi->fc", table[rows], facing) >= _SMOOTH_COSINE
    return np.vstack([table, facing]), np.where(smooth, rows, len(table) + np.arange(len(facing))[:, None])


def _primitive(model: mujoco.MjModel, geom: int) -> Mesh:
    size, kind, uv = model.geom_size[geom], model.geom_type[geom], None
    if kind == _G.mjGEOM_PLANE:
        reach = _ENDLESS_PLANE * max(model.stat.extent, 1) + np.abs(model.stat.center).max()
        corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * np.where(size[:2] > 0, size[:2], reach)
        vertices, faces, normals = np.pad(corners, ((0, 0), (0, 1))), np.array([(0, 1, 2), (0, 2, 3)]), np.zeros((4, 3))
        is_uniform = model.geom_matid[geom] >= 0 and model.mat_texuniform[model.geom_matid[geom]]
        uv = corners * (0.5, -0.5) / (1 if is_uniform else np.where(size[:2] > 0, size[:2], 1)), faces
    elif kind == _G.mjGEOM_BOX:
        shape = trimesh.creation.box(2 * size)
        vertices, faces, normals = shape.vertices, shape.faces, np.zeros((8, 3))
    elif kind == _G.mjGEOM_CYLINDER:
        shape = trimesh.creation.cylinder(size[0], 2 * size[1], sections=48)
        vertices, faces, normals = shape.vertices, shape.faces, shape.vertices * (1, 1, 0) / size[0]
    elif kind == _G.mjGEOM_CAPSULE:
        shape = trimesh.creation.capsule(2 * size[1], size[0], count=(16, 24))
        vertices, faces = shape.vertices - shape.bounds.mean(axis=0), shape.faces
        normals = rot.unit(vertices - np.clip(vertices, -size[1], size[1]) * rot.Z)
    else:
        shape, radii = trimesh.creation.icosphere(3), size[0] if kind == _G.mjGEOM_SPHERE else size
        vertices, faces, normals = shape.vertices * radii, shape.faces, rot.unit(shape.vertices / radii)
    pose, faces = rot.Pose(model.geom_pos[geom], model.geom_quat[geom]), np.asarray(faces)
    return Mesh(pose.apply(np.asarray(vertices)), faces, (rot.rotate(pose.quat, np.asarray(normals)), faces), uv)
