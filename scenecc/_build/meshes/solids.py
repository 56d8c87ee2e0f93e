"""The volume that a mesh encloses, with its center of mass and inertia."""

from collections.abc import Sequence
from dataclasses import dataclass

import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._build.meshes.mesh import Mesh
from scenecc._build.meshes.shells import area_vectors, hull_volume_and_area, split_shells, welded, wound_alike

_LEAK = 0.01  # of the volume: a scan's pinholes and a CAD file's cracks are let pass
_CONVEX = 0.999  # A mesh that fills this much of its hull is its hull.
_MARGIN = 1e-8  # keeps a thin plate's largest moment below the sum of the others


@dataclass(frozen=True)
class Solid:
    """`center` (3,) and `quat` (4,) pose the principal axes, and `moments` (3,) are those at a density of 1."""

    volume: float
    center: np.ndarray
    quat: np.ndarray
    moments: np.ndarray

    @property
    def box_size(self) -> np.ndarray:
        """The half extents (3,) of the box that has the same inertia for its mass."""
        return np.sqrt(1.5 * (self.moments.sum() - 2 * self.moments) / self.volume)

    def moved(self, pose: rot.Pose) -> "Solid":
        center, quat = pose @ rot.Pose(self.center, self.quat)
        return Solid(self.volume, np.asarray(center), np.asarray(quat), self.moments)


def concave_solid(mesh: Mesh) -> Solid | None:
    """None for a mesh that weighs what its hull does: a convex one, or one that encloses no volume."""
    positions, faces = welded(mesh)
    faces = _wound_outward(positions, faces)
    if not 0 < _closed_volume(positions[faces]) < _CONVEX * hull_volume_and_area(positions)[0]:
        return None
    return solid_of(positions[faces])


def solid_of(triangles: np.ndarray) -> Solid:
    """`triangles` (F, 3, 3) are closed, and wound outward."""
    from trimesh.triangles import mass_properties

    middle = triangles.mean(axis=(0, 1), dtype=float)
    found = mass_properties(triangles - middle, density=1.0)
    return _with_principal_axes(float(found.volume), found.center_mass + middle, np.asarray(found.inertia))


def joined(solids: Sequence[Solid]) -> Solid:
    """By the parallel axis theorem."""
    if len(solids) == 1:
        return solids[0]
    volumes = [solid.volume for solid in solids]
    center = np.average([solid.center for solid in solids], axis=0, weights=volumes)
    inertia = np.zeros((3, 3))
    for solid in solids:
        axes = np.array([rot.rotate(solid.quat, axis) for axis in np.eye(3)])  # one in each row
        offset = solid.center - center
        inertia += axes.T @ np.diag(solid.moments) @ axes
        inertia += solid.volume * (offset @ offset * np.eye(3) - np.outer(offset, offset))
    return _with_principal_axes(sum(volumes), center, inertia)


def _with_principal_axes(volume: float, center: np.ndarray, inertia: np.ndarray) -> Solid:
    moments, axes = np.linalg.eigh(inertia)
    moments += _MARGIN * moments.sum()
    axes[:, 2] *= np.sign(np.linalg.det(axes))
    quat = np.zeros(4)
    mujoco.mju_mat2Quat(quat, axes.ravel())
    return Solid(volume, center, quat, moments)


def _closed_volume(triangles: np.ndarray) -> float:
    """The signed volume of `triangles` (F, 3, 3), or zero if they are open or wound both ways.

    Over a closed surface the normal n integrates to zero, and the outer product of x and n to the volume times the
    identity. Unlike a count of edges, that also holds across T-junctions.
    """
    centers = triangles.mean(axis=1)
    areas = area_vectors(triangles)
    fluxes = (centers - centers.mean(axis=0)).T @ areas
    volume = float(np.trace(fluxes)) / 3
    imbalance = np.abs(fluxes - volume * np.eye(3)).max()
    opening = np.abs(areas.sum(axis=0)) @ np.ptp(triangles, axis=(0, 1))
    return volume if max(imbalance, opening) <= _LEAK * abs(volume) else 0.0


def _wound_outward(positions: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Turns the shells that are inside out, as mirrored ones often are, and leaves cavities facing inward."""
    if not _closed_volume(positions[faces]):
        faces = wound_alike(faces)
    if _closed_volume(positions[faces]) < 0:
        faces = faces[:, ::-1]
    shells = split_shells(faces)
    solids = [shell for shell in shells if len(shell) >= 4]
    volumes = np.array([_closed_volume(positions[shell]) for shell in solids])
    lows = np.array([positions[shell].min(axis=(0, 1)) for shell in solids])
    highs = np.array([positions[shell].max(axis=(0, 1)) for shell in solids])
    for number in np.flatnonzero(volumes < 0):
        surrounds = (lows < lows[number]).all(axis=1) & (highs > highs[number]).all(axis=1)
        if not surrounds.any():
            solids[number][:] = solids[number][:, ::-1].copy()
    return np.concatenate(shells)
