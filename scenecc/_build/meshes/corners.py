"""Builds a surface from a format in which each attribute has its own index."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from scenecc._build.meshes.colors import as_rgba
from scenecc._build.meshes.surface import Paint, Surface, distinct_rows


@dataclass(frozen=True)
class Indexed:
    """An attribute's values, and which of them each corner has."""

    values: np.ndarray
    index: np.ndarray

    @staticmethod
    def merging(values: np.ndarray) -> "Indexed":
        """From one value for each corner, with equal ones shared."""
        kept, index = distinct_rows(values)
        return Indexed(values[kept], index)


def surface_from_corners(
    faces: np.ndarray,
    paint: Paint | None,
    positions: Indexed,
    *,
    normals: Indexed | None = None,
    uvs: Indexed | None = None,
    colors: Indexed | None = None,
) -> Surface:
    """`faces` index corners. Corners that agree in every attribute become one vertex.

    `uvs` start at the bottom left, as in every such format. A texture replaces `colors`, which would repeat it.
    """
    if paint is not None and not paint.textured:
        uvs = None
    if paint is not None and uvs is not None:
        colors = None
    corners = faces.ravel()
    columns = [positions.index[corners]]
    for attribute in filter(None, (normals, uvs, colors)):
        column = attribute.index[corners]
        if not np.array_equal(column, columns[0]):
            columns.append(column)
    kept, renumbered = distinct_rows(np.column_stack(columns))
    vertex_normals, vertex_uvs, vertex_colors = (
        None if attribute is None else attribute.values[attribute.index[corners[kept]]]
        for attribute in (normals, uvs, colors)
    )
    if vertex_uvs is not None:
        vertex_uvs = vertex_uvs[:, :2] * (1, -1) + (0, 1)
    vertices = positions.values[columns[0][kept]].astype(float)
    return Surface(vertices, renumbered.reshape(-1, 3), vertex_normals, vertex_uvs, vertex_colors, paint)


def split_by(keys: np.ndarray, faces: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yields each key with the faces that have it."""
    order = np.argsort(keys, kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(faces[order], starts[1:]), strict=False)


def prefer_vertex_colors(surface: Surface) -> Surface:
    """Vertex colours replace the material's, unless they are all white, as exporters write them when unused."""
    if surface.colors is None or surface.paint is None:
        return surface
    if surface.colors.min() == 255:
        return replace(surface, colors=None)
    return replace(surface, paint=replace(surface.paint, rgba=as_rgba((1, 1, 1), surface.paint.rgba[3])))
