"""Binds what each episode draws from a library to the model's bodies and geoms."""

from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np

from scenecc._ir import userdata
from scenecc._ir.library import Library
from scenecc._link.index import SceneIndex
from scenecc._link.primitives import bounding_radius, largest_size

SPECK = 5e-4
"""The size of a colliding geom that a candidate has no use for. It lies inside the candidate's first collider."""
SPECK_VERTICES = SPECK * np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)], float).ravel()


class DrawnGeom(NamedTuple):
    """A visible geom, which exists where `userdata[address] == option`."""

    geom: int
    address: int
    option: int
    resized: bool = False


def slot_name(root: str, slot: int) -> str:
    return f"{root}/collider{slot}"


def slot_names(index: SceneIndex, library: Library) -> list[list[str]]:
    """For each instance."""
    roots = index.names.entities[library.entity].roots
    return [[slot_name(root, slot) for slot in range(len(library.slots))] for root in roots]


def slot_mask(index: SceneIndex) -> np.ndarray:
    """(ngeom,): the colliding geoms whose size and pose differ between episodes."""
    names = {name for library in index.program.libraries for own in slot_names(index, library) for name in own}
    return np.array([name in names for name in index.geom_ids], bool)


def block_addresses(index: SceneIndex, library: Library) -> np.ndarray:
    """(instances,)."""
    return library.address + userdata.INSTANCE_SIZE * np.arange(len(index.names.entities[library.entity].roots))


def presence_addresses(index: SceneIndex) -> np.ndarray:
    """(nbody,): the number of `userdata` that says whether a body is absent, or -1 if it never is."""
    model = index.model
    addresses = np.full(model.nbody, -1)
    for library in index.program.libraries:
        if library.count:
            least = int(library.count.extremes[0])
            blocks = block_addresses(index, library)
            for handles, address in zip(index.placements[library.entity].handles[least:], blocks[least:], strict=True):
                addresses[[index.body_ids[handle.body] for handle in handles]] = address
    return np.asarray(addresses[model.body_rootid])  # what a reset poses is a child of the world


def drawn_geoms(index: SceneIndex) -> Iterator[DrawnGeom]:
    listed = set()
    for library in index.program.libraries:
        roots = index.names.entities[library.entity].roots
        for root, address in zip(roots, block_addresses(index, library).tolist(), strict=True):
            for option, candidate in enumerate(library.candidates):
                resized = bool(candidate.primitive and candidate.primitive.dimensions)
                for geom in (index.geom_ids[f"{root}/{name}"] for name in candidate.visuals):
                    listed.add(geom)
                    yield DrawnGeom(geom, address, option, resized)
    addresses = presence_addresses(index)[index.model.geom_bodyid]
    for geom in np.flatnonzero(index.visible & (addresses >= 0)).tolist():
        if geom not in listed:
            yield DrawnGeom(geom, int(addresses[geom]), 0)


def largest_radii(index: SceneIndex) -> np.ndarray:
    """(ngeom,): the radius of each geom's bounding sphere, in whichever episode it is greatest."""
    radii = index.model.geom_rbound.copy()
    for library in index.program.libraries:
        radius, _ = largest_bounds(index.model, library)
        radii[[index.geom_ids[name] for own in slot_names(index, library) for name in own]] = radius
    return np.asarray(radii)


def largest_bounds(model: mujoco.MjModel, library: Library) -> tuple[float, float]:
    """The greatest radius of a collider, and the greatest distance of one's surface from the center of mass."""
    radii, reaches = [SPECK], [SPECK]
    for candidate in library.candidates:
        for collider in candidate.colliders:
            shape = library.slots[collider.slot]
            offset = np.linalg.norm(np.subtract(collider.pos, candidate.center_of_mass))
            if collider.mesh:
                mesh = model.mesh(collider.mesh).id
                radii.append(float(np.linalg.norm(np.abs(mesh_vertices(model, mesh)).max(axis=0))))
                offset += np.linalg.norm(model.mesh_pos[mesh])
            elif candidate.primitive and candidate.primitive.dimensions:
                radii.append(float(bounding_radius(shape, largest_size(shape, candidate.primitive.dimensions))))
            else:
                radii.append(float(bounding_radius(shape, np.array(collider.size))))
            reaches.append(float(offset) + radii[-1])
    return max(radii), max(reaches)


def mesh_vertices(model: mujoco.MjModel, mesh: int) -> np.ndarray:
    """(n, 3), in the frame that MuJoCo has given the mesh."""
    return np.asarray(model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]], float)
