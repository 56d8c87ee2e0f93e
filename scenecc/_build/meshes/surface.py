"""The form that every format's reader produces: indexed triangles with one appearance."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from scenecc._build.meshes.mesh import Rgba
from scenecc._build.meshes.source import Source

Wrap = Literal["repeat", "clamp", "mirror"]
WHITE: Rgba = (1.0, 1.0, 1.0, 1.0)


@dataclass(frozen=True)
class ImageFile:
    """An image file, not yet decoded."""

    data: bytes = field(repr=False)
    name: str = field(compare=False)


@dataclass(frozen=True)
class Appearance:
    """A material as the file states it, in display colors.

    `alpha` says what the image's alpha means: nothing, a cut-out at `cutoff`, or translucency.
    `opacity` is a second image that replaces the first one's alpha.
    """

    rgba: Rgba = WHITE
    image: ImageFile | None = None
    opacity: ImageFile | None = None
    alpha: Literal["opaque", "mask", "blend"] = "opaque"
    cutoff: float = 0.5
    wrap: tuple[Wrap, Wrap] = ("repeat", "repeat")
    unlit: bool = False
    emission: float = 0.0

    @property
    def textured(self) -> bool:
        return self.image is not None or self.opacity is not None


@dataclass(frozen=True)
class Surface:
    """`positions` (V, 3) and `faces` (F, 3), with optional `normals` (V, 3), `uvs` (V, 2) and `colors` (V, 3).

    `uvs` start at the image's top left, as MuJoCo's do. `colors` are uint8 display values.
    """

    positions: np.ndarray
    faces: np.ndarray
    normals: np.ndarray | None = None
    uvs: np.ndarray | None = None
    colors: np.ndarray | None = None
    appearance: Appearance | None = None

    def take(self, vertices: np.ndarray, faces: np.ndarray) -> "Surface":
        """Returns the surface made of the vertices numbered in `vertices` (V,), which `faces` (F, 3) index."""
        normals, uvs, colors = (None if a is None else a[vertices] for a in (self.normals, self.uvs, self.colors))
        return Surface(self.positions[vertices], faces, normals, uvs, colors, self.appearance)

    def with_faces(self, faces: np.ndarray) -> "Surface":
        """Returns the surface with these faces, and only the vertices that they use."""
        if faces.size * 8 < len(self.positions):  # A small part of a shared vertex list: do not visit all of it.
            vertices, renumbered = np.unique(faces, return_inverse=True)
            return self.take(vertices, renumbered.reshape(-1, 3))
        used = np.zeros(len(self.positions), bool)
        used[faces] = True
        if used.all():
            return replace(self, faces=faces)
        return self.take(np.flatnonzero(used), (np.cumsum(used) - 1)[faces])


@dataclass(frozen=True)
class Model:
    """A file's surfaces, the axis that points up, and the length of their unit in meters."""

    surfaces: list[Surface]
    up_axis: Literal["x", "y", "z"] = "z"
    unit: float = 1.0


def check_indices(source: Source, indices: np.ndarray, count: int, what: str = "vertex") -> None:
    if indices.size and (indices.min() < 0 or indices.max() >= count):
        raise source.invalid(f"a face uses a {what} that does not exist (there are {count:,})")


def place(surface: Surface, matrices: np.ndarray) -> Surface:
    """Returns one copy of `surface` for each of `matrices` (N, 4, 4), joined. Mirrored copies keep their outside."""
    linear = matrices[:, :3, :3]
    copies = len(matrices)
    positions = surface.positions @ linear.transpose(0, 2, 1) + matrices[:, None, :3, 3]
    mirrored = np.linalg.det(linear) < 0
    faces = np.where(mirrored[:, None, None], surface.faces[:, ::-1], surface.faces).astype(np.int32)
    faces += (np.arange(copies, dtype=np.int32) * len(surface.positions))[:, None, None]
    normals = surface.normals
    if normals is not None:
        normals = (normals @ normal_matrices(linear).transpose(0, 2, 1)).reshape(-1, 3)
    uvs, colors = (None if a is None else np.tile(a, (copies, 1)) for a in (surface.uvs, surface.colors))
    return Surface(positions.reshape(-1, 3), faces.reshape(-1, 3), normals, uvs, colors, surface.appearance)


def normal_matrices(linear: np.ndarray) -> np.ndarray:
    """Inverse transposes of `linear` (N, 3, 3), up to a positive factor. Cofactors exist even where a scale is zero."""
    cofactors = np.cross(linear[:, [1, 2, 0]], linear[:, [2, 0, 1]])
    return np.where(np.linalg.det(linear)[:, None, None] < 0, -cofactors, cofactors)


def join(surfaces: list[Surface]) -> Surface:
    """Joins surfaces that have the same appearance and the same attributes."""
    first = surfaces[0]
    if len(surfaces) == 1:
        return first
    starts = np.cumsum([0] + [len(surface.positions) for surface in surfaces[:-1]])
    normals, uvs, colors = (
        None if getattr(first, name) is None else np.concatenate([getattr(surface, name) for surface in surfaces])
        for name in ("normals", "uvs", "colors")
    )
    faces = np.concatenate([surface.faces + start for surface, start in zip(surfaces, starts, strict=True)])
    return Surface(np.concatenate([s.positions for s in surfaces]), faces, normals, uvs, colors, first.appearance)


def distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For `rows` (N, width), returns where each distinct one first occurs (D,), and each row's index in those (N,)."""
    order = np.lexsort(rows.T)
    ordered = rows[order]
    starts = np.ones(len(rows), bool)
    starts[1:] = (ordered[1:] != ordered[:-1]).any(axis=1)
    firsts = order[starts]
    rank = np.empty(len(firsts), np.int64)
    rank[np.argsort(firsts)] = np.arange(len(firsts))
    inverse = np.empty(len(rows), np.int64)
    inverse[order] = rank[np.cumsum(starts) - 1]
    return np.sort(firsts), inverse
