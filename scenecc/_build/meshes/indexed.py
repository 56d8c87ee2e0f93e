"""Builds a surface from a format in which each attribute has its own index.

A face vertex is one use of a vertex by a face. There are C of them, and each has its own position, normal and so on.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from scenecc._build.meshes.colors import as_rgba
from scenecc._build.meshes.surface import Appearance, Surface, distinct_rows


@dataclass(frozen=True)
class Indexed:
    """An attribute's `values` (N, width), and `index` (C,), which picks one for each face vertex."""

    values: np.ndarray
    index: np.ndarray

    @staticmethod
    def merging(values: np.ndarray) -> "Indexed":
        """From (C, width), one value for each face vertex, with equal ones shared."""
        kept, index = distinct_rows(values)
        return Indexed(values[kept], index)


def surface_from_indexed(
    faces: np.ndarray,
    appearance: Appearance | None,
    positions: Indexed,
    *,
    normals: Indexed | None = None,
    uvs: Indexed | None = None,
    colors: Indexed | None = None,
) -> Surface:
    """`faces` (F, 3) index face vertices. Those that agree in every attribute become one vertex.

    `uvs` start at the bottom left, as in every such format. A texture replaces `colors`, which would repeat it.
    """
    if appearance is not None and not appearance.textured:
        uvs = None
    if appearance is not None and uvs is not None:
        colors = None
    face_vertices = faces.ravel()
    columns = [positions.index[face_vertices]]
    for attribute in filter(None, (normals, uvs, colors)):
        column = attribute.index[face_vertices]
        if not np.array_equal(column, columns[0]):
            columns.append(column)
    kept, renumbered = distinct_rows(np.column_stack(columns))

    def per_vertex(attribute: Indexed | None) -> np.ndarray | None:
        return None if attribute is None else attribute.values[attribute.index[face_vertices[kept]]]

    vertex_uvs = per_vertex(uvs)
    if vertex_uvs is not None:
        vertex_uvs = vertex_uvs[:, :2] * (1, -1) + (0, 1)
    return Surface(
        positions=positions.values[columns[0][kept]].astype(float),
        faces=renumbered.reshape(-1, 3),
        normals=per_vertex(normals),
        uvs=vertex_uvs,
        colors=per_vertex(colors),
        appearance=appearance,
    )


def split_by(keys: np.ndarray, faces: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yields each distinct one of `keys` (F,) with the rows of `faces` (F, 3) that have it."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(faces[order], starts[1:]), strict=False)


def prefer_vertex_colors(surface: Surface) -> Surface:
    """Vertex colors replace the material's, unless they are all white, as exporters write them when unused."""
    if surface.colors is None or surface.appearance is None:
        return surface
    if surface.colors.min() == 255:
        return replace(surface, colors=None)
    return replace(surface, appearance=replace(surface.appearance, rgba=as_rgba((1, 1, 1), surface.appearance.rgba[3])))
