"""Cleans a file's surfaces and merges them by material."""

from dataclasses import replace

import numpy as np

from scenecc import _limits
from scenecc._build.meshes.colors import as_rgba
from scenecc._build.meshes.mesh import Mesh, Piece
from scenecc._build.meshes.msh import encode_msh, pad_vertices
from scenecc._build.meshes.source import EXPORT_AGAIN, Source
from scenecc._build.meshes.surface import Appearance, Surface, join, place
from scenecc._build.meshes.textures import MaterialBuilder
from scenecc._faults import FaultError

_SMALLEST_AREA = 1e-14  # MuJoCo refuses a mesh whose area is below a tenth of this.
_THINNEST = 1e-7  # of a piece's length
_COARSEST_ROUNDING = 1e-4  # of the mesh's size


def assemble(source: Source, surfaces: list[Surface], matrix: np.ndarray) -> Mesh:
    """Makes the mesh from surfaces that the 4 x 4 `matrix` takes to meters, z up."""
    groups: dict[tuple[object, ...], list[Surface]] = {}
    for surface in _visible(source, [surface for surface in surfaces if len(surface.faces)]):
        if surface.appearance is None or not surface.appearance.textured:
            surface = replace(surface, uvs=None)
        key = (surface.appearance, surface.normals is None, surface.uvs is None, surface.colors is None)
        groups.setdefault(key, []).append(surface)

    materials = MaterialBuilder(source)
    pieces = []
    extremes = []
    triangles = 0
    for group in groups.values():
        surface = _clean(source, place(join(group), matrix[None]))
        if len(surface.faces):
            pieces.append(_piece(surface, materials))
            extremes += [surface.positions.min(axis=0), surface.positions.max(axis=0)]
            triangles += len(surface.faces)
    if not pieces:
        raise FaultError(
            "empty-mesh",
            f"{source.name} has no triangles with any area",
            "check `units` and `scale`, and that the export included the objects",
        )
    bounds = np.array([np.min(extremes, axis=0), np.max(extremes, axis=0)], float)
    _check_precision(source, bounds)
    return Mesh(tuple(pieces), bounds, triangles, tuple(source.warnings))


def _visible(source: Source, surfaces: list[Surface]) -> list[Surface]:
    """Leaves out what is fully transparent, unless everything is: some exporters write opacity upside down."""
    shown = [surface for surface in surfaces if surface.appearance is None or surface.appearance.rgba[3] > 0]
    if len(shown) == len(surfaces):
        return surfaces
    outcome = "parts that are fully transparent, which are left out"
    if not shown:
        outcome = "only fully transparent materials, so it is shown opaque"
        shown = [_opaque(surface) for surface in surfaces]
    source.warn("transparent-mesh", f"has {outcome}", "give materials that should be seen an opacity above zero")
    return shown


def _opaque(surface: Surface) -> Surface:
    appearance = surface.appearance or Appearance()
    return replace(surface, appearance=replace(appearance, rgba=as_rgba(appearance.rgba[:3], 1)))


def _clean(source: Source, surface: Surface) -> Surface:
    """Drops faces that are not finite or have no area, and mends normals and texture coordinates."""
    faces = surface.faces
    finite = np.isfinite(surface.positions).all(axis=1)[faces].all(axis=1)
    if not finite.all():
        source.warn("invalid-vertices", "has vertices that are not finite, whose faces are left out", EXPORT_AGAIN)
        faces = faces[finite]
    surface = surface.with_faces(faces)
    reach = np.abs(surface.positions).max(initial=0)
    if reach > _limits.MAGNITUDE:
        raise FaultError(
            "mesh-too-far",
            f"{source.name} reaches {reach:.3g} m from its origin, and the limit is {_limits.MAGNITUDE:.0e} m",
            "check `units` and `scale`; move a georeferenced scan to the origin before exporting it",
        )
    surface = replace(surface, positions=surface.positions.astype(np.float32))
    areas = np.linalg.norm(_area_vectors(surface), axis=1)
    kept = (areas > _SMALLEST_AREA) & (not _is_needle(surface, areas))
    surface = surface.with_faces(surface.faces[kept])
    uvs = None if surface.uvs is None else np.nan_to_num(surface.uvs.astype(np.float32), posinf=0, neginf=0)
    return replace(surface, normals=_unit_normals(surface), uvs=uvs)


def _is_needle(surface: Surface, areas: np.ndarray) -> bool:
    """Whether the whole surface is a line, to within rounding. MuJoCo finds no inertia for one."""
    weights = np.bincount(surface.faces.ravel(), np.repeat(areas * (areas > _SMALLEST_AREA), 3), len(surface.positions))
    if not weights.any():
        return True
    spreads = np.linalg.eigvalsh(np.cov(surface.positions.T, aweights=weights, bias=True))
    return bool(spreads[1] < _THINNEST**2 * spreads[2])


def _area_vectors(surface: Surface) -> np.ndarray:
    """Returns (F, 3): each face's normal times its area."""
    first, second, third = (surface.positions[column].astype(float) for column in surface.faces.T)
    return np.cross(second - first, third - first) / 2


def _unit_normals(surface: Surface) -> np.ndarray | None:
    """Normalizes the file's normals, and takes the faces' own where it has none to speak of."""
    if surface.normals is None:
        return None
    normals = surface.normals / np.linalg.norm(surface.normals, axis=1, keepdims=True)
    broken = ~np.isfinite(normals).all(axis=1)
    if broken.all():
        return None
    if broken.any():
        sums = np.zeros_like(normals)
        np.add.at(sums, surface.faces, _area_vectors(surface)[:, None])
        sums[~sums.any(axis=1), 2] = 1
        normals[broken] = sums[broken] / np.linalg.norm(sums[broken], axis=1, keepdims=True)
    return normals


def _piece(surface: Surface, materials: MaterialBuilder) -> Piece:
    colors = None if surface.colors is None else np.ascontiguousarray(pad_vertices(surface.colors))
    material, uvs = None, None
    if surface.appearance is not None or colors is not None:
        material, uvs = materials.material(surface.appearance or Appearance(), surface.uvs)
    if material is not None and colors is not None and (colors == colors[0]).all():
        # One color throughout is a material, which every viewer can show.
        material = replace(material, rgba=as_rgba(colors[0] / 255 * material.rgba[:3], material.rgba[3]))
        colors = None
    return Piece(encode_msh(surface.positions, surface.faces, surface.normals, uvs), material, colors)


def _check_precision(source: Source, bounds: np.ndarray) -> None:
    reach = np.abs(bounds).max()
    step = float(np.spacing(np.float32(reach)))
    if step > _COARSEST_ROUNDING * np.ptp(bounds, axis=0).max():
        source.warn(
            "mesh-too-far",
            f"lies {reach:.3g} m from its origin, where MuJoCo rounds vertices to {step * 1000:.2g} mm",
            "move it to the origin before exporting it",
        )
