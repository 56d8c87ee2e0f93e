"""The triangles of geoms that are not primitives, and what shading needs of each."""

from dataclasses import dataclass
from typing import NamedTuple

import mujoco
import numpy as np

from scenecc._trace import poses
from scenecc._trace.kernels import layout
from scenecc._trace.spec import RenderScene

CREASE_COSINE = 0.8  # where a vertex normal is further than this from its face's, MuJoCo draws the face's


class Indexed(NamedTuple):
    """An attribute that has indices of its own, so that a vertex can have another value in each face."""

    values: np.ndarray
    """(n, width)."""
    indices: np.ndarray
    """(faces, 3), into `values`."""

    def per_face_vertex(self) -> np.ndarray:
        """(3 * faces, width)."""
        return self.values[self.indices.ravel()]


@dataclass(frozen=True)
class Mesh:
    vertices: np.ndarray
    """(vertices, 3)."""
    faces: np.ndarray
    """(faces, 3), into `vertices`."""
    normals: Indexed
    uv: Indexed | None = None
    colors: np.ndarray | None = None
    """uint8 (vertices, 3)."""


def is_triangulated(model: mujoco.MjModel, geom: int) -> bool:
    kinds = mujoco.mjtGeom
    return model.geom_type[geom] in (kinds.mjGEOM_MESH.value, kinds.mjGEOM_SDF.value, kinds.mjGEOM_HFIELD.value)


def mesh_id(model: mujoco.MjModel, geom: int) -> int:
    """The mesh that a geom shows, or -1. A primitive that was fitted to a mesh does not show it."""
    shows_mesh = is_triangulated(model, geom) and model.geom_type[geom] != mujoco.mjtGeom.mjGEOM_HFIELD
    return int(model.geom_dataid[geom]) if shows_mesh else -1


def mesh_in_body(scene: RenderScene, geom: int) -> Mesh:
    """A mesh or height field, as float32 in its body's frame."""
    model = scene.model
    if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_HFIELD:
        mesh = _height_field(model, model.geom_dataid[geom])
    else:
        mesh = _mesh(scene, mesh_id(model, geom))
    pose = poses.geom_frame(model, geom)
    vertices = poses.apply(pose, mesh.vertices).astype(np.float32)
    normals = (mesh.normals.values @ pose[:3]).astype(np.float32)
    return Mesh(vertices, mesh.faces, Indexed(normals, mesh.normals.indices), uv=mesh.uv, colors=mesh.colors)


def _mesh(scene: RenderScene, number: int) -> Mesh:
    model = scene.model

    def rows(name: str) -> slice:
        start = getattr(model, f"mesh_{name}adr")[number]
        return slice(start, start + getattr(model, f"mesh_{name}num")[number])

    faces = rows("face")
    uv = None
    if model.mesh_texcoordadr[number] >= 0:
        uv = Indexed(model.mesh_texcoord[rows("texcoord")], model.mesh_facetexcoord[faces])
    return Mesh(
        vertices=model.mesh_vert[rows("vert")],
        faces=model.mesh_face[faces],
        normals=Indexed(model.mesh_normal[rows("normal")], model.mesh_facenormal[faces]),
        uv=uv,
        colors=scene.vertex_colors.get(number),
    )


def _quads(a: np.ndarray, b: np.ndarray, c: np.ndarray, d: np.ndarray) -> np.ndarray:
    """Faces (2 * quads, 3), from the vertices around each quad."""
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def _height_field(model: mujoco.MjModel, number: int) -> Mesh:
    """The surface, with walls down to the underside of the base."""
    rows, columns = model.hfield_nrow[number], model.hfield_ncol[number]
    half_x, half_y, height, base = model.hfield_size[number]
    z = height * model.hfield_data[model.hfield_adr[number] :][: rows * columns].reshape(rows, columns)
    xs, ys = np.linspace(-half_x, half_x, columns), np.linspace(-half_y, half_y, rows)
    top = np.stack([*np.meshgrid(xs, ys), z], axis=-1).reshape(-1, 3)
    grid = np.arange(rows * columns).reshape(rows, columns)
    surface = _quads(grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1])

    rim = np.concatenate([grid[0, :-1], grid[:-1, -1], grid[-1, :0:-1], grid[:0:-1, 0]])  # counterclockwise from above
    below = len(top) + np.arange(len(rim))
    walls = _quads(below, np.roll(below, -1), np.roll(rim, -1), rim)
    underside = np.column_stack([np.full(len(rim), below[-1] + 1), np.roll(below, -1), below])
    # `mj_ray` sees the top of the base from inside. It is sunk a little, to stay hidden where the surface is at zero.
    lid = _quads(*(below[-1] + 2 + np.arange(4)[::-1]))
    lid_vertices = np.array([(-1, -1, 1), (1, -1, 1), (1, 1, 1), (-1, 1, 1)]) * (half_x, half_y, -min(1e-4, base / 2))
    vertices = np.vstack([top, top[rim] * (1, 1, 0) - (0, 0, base), (0, 0, -base), lid_vertices])

    slope_y, slope_x = np.gradient(z, ys, xs)
    normals = np.stack([-slope_x, -slope_y, np.ones_like(z)], axis=-1).reshape(-1, 3)
    normals = np.vstack([_unit(normals), np.zeros(3)])  # a zero normal is replaced by the face's
    flat = np.vstack([walls, underside, lid])
    normal_indices = np.vstack([surface, np.full_like(flat, len(top))])
    return Mesh(vertices, np.vstack([surface, flat]), Indexed(normals, normal_indices))


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.sqrt(np.einsum("...i,...i", vectors, vectors)), 1e-30)[..., None]


def shading_records(mesh: Mesh, faces: slice) -> np.ndarray:
    """float32 (faces, TRIANGLE_WORDS), as `layout` describes a row."""
    vertices = mesh.vertices[mesh.faces[faces]]
    records = np.zeros((len(vertices), layout.TRIANGLE_WORDS), np.float32)
    words = records.view(np.int32)
    doubled_area = np.cross(vertices[:, 1] - vertices[:, 0], vertices[:, 2] - vertices[:, 0]).astype(np.float64)
    facing = _unit(doubled_area).astype(np.float32)
    records[:, layout.TRIANGLE_FACING :][:, :3] = facing

    normals = mesh.normals.values[mesh.normals.indices[faces]]
    smooth = np.einsum("fci,fi->fc", normals, facing) >= CREASE_COSINE
    fields = np.rint(511 * np.where(smooth[..., None], normals, facing[:, None])).astype(np.int32) & 1023
    words[:, layout.TRIANGLE_NORMALS :][:, :3] = fields[..., 0] | fields[..., 1] << 10 | fields[..., 2] << 20

    if mesh.colors is not None:
        colors = mesh.colors[mesh.faces[faces]].astype(np.int32)
        words[:, layout.TRIANGLE_COLORS :][:, :3] = colors[..., 0] | colors[..., 1] << 8 | colors[..., 2] << 16
    if mesh.uv is not None:
        uv = mesh.uv.values[mesh.uv.indices[faces]]
        uv[:, 1:] -= uv[:, :1]
        uv_area = np.abs(uv[:, 1, 0] * uv[:, 2, 1] - uv[:, 1, 1] * uv[:, 2, 0])
        area = np.maximum(np.einsum("fi,fi->f", doubled_area, facing), 1e-30)
        records[:, layout.TRIANGLE_UV :] = np.column_stack([uv[:, 0], np.sqrt(uv_area / area), uv[:, 1], uv[:, 2]])
    return records
