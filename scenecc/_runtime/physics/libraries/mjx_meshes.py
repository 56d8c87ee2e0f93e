"""A different mesh in each world, for MJX.

MJX fixes which mesh a geom has, but a mesh's vertices and faces are ordinary arrays. So each slot has a mesh of its
own, which takes the arrays of the drawn hull, padded to the size of the largest that the slot can draw.
"""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._link.index import SceneIndex
from scenecc._link.primitives import half_extents
from scenecc._runtime.physics.libraries.fields import LibraryFields


class SlotMeshes:
    def __init__(self, index: SceneIndex, model: mujoco.MjModel, libraries: LibraryFields) -> None:
        self._model = model
        self._hulls: list[tuple[np.ndarray, np.ndarray, Any]] = []
        """For each slot: its geoms, the sorted ids of its meshes, and their stacked arrays."""
        self._polyhedra: list[tuple[np.ndarray, str, Any]] = []
        """For each slot that stands for a cylinder or an ellipsoid: its geoms, that shape, and one of size 1."""
        for table in libraries.tables:
            for column, slot in enumerate(table.slots):
                geoms = table.geoms[:, column]
                shape = table.library.slots[slot]
                if shape == "mesh":
                    meshes = np.unique(table.columns["geom_dataid"][:, column])
                    self._hulls.append((geoms, meshes, _stacked([_on_host(model, mesh) for mesh in meshes])))
                elif model.geom_type[geoms[0]] == mujoco.mjtGeom.mjGEOM_MESH.value:
                    written = index.model.geom(model.geom(geoms[0]).name).dataid[0]
                    self._polyhedra.append((geoms, shape, _unit_polyhedron(index.model, written)))

    def apply(self, model: Any, fields: Mapping[str, jax.Array]) -> Any:
        """`model` is MJX's, and `fields` are this episode's."""
        if not (self._hulls or self._polyhedra):
            return model
        meshes = list(model._impl.mesh_convex)
        for geoms, ids, stacked in self._hulls:
            for geom in geoms:
                row = (fields["geom_dataid"][geom] > ids).sum()
                meshes[self._model.geom_dataid[geom]] = jax.tree.map(lambda x, row=row: jnp.asarray(x)[row], stacked)
        for geoms, shape, unit in self._polyhedra:
            for geom in geoms:
                meshes[self._model.geom_dataid[geom]] = _stretched(unit, half_extents(shape, fields["geom_size"][geom]))
        return model.tree_replace({"_impl.mesh_convex": tuple(meshes)})


def _on_host(model: mujoco.MjModel, mesh: int) -> Any:
    from mujoco.mjx._src.mesh import convex

    with jax.ensure_compile_time_eval():
        return jax.tree.map(np.asarray, convex(model, int(mesh)))


def _stacked(hulls: list[Any]) -> Any:
    """Repeats the last vertex, face and edge of the smaller ones, which changes none of their contacts."""

    def stack(*arrays: np.ndarray) -> np.ndarray:
        shape = np.max([array.shape for array in arrays], axis=0)
        return np.stack([np.pad(array, [(0, more) for more in shape - array.shape], mode="edge") for array in arrays])

    return jax.tree.map(stack, *hulls)


def _unit_polyhedron(model: mujoco.MjModel, mesh: int) -> Any:
    """In the axes of the shape that it stands for, which MuJoCo has turned the mesh out of."""
    hull = _on_host(model, mesh)
    turned = {
        name: rot.rotate(model.mesh_quat[mesh], getattr(hull, name))
        for name in ("vert", "face", "face_normal", "edge_face_normal")
    }
    return _stretched(hull.replace(**turned), 1 / np.abs(turned["vert"]).max(axis=0))


def _stretched(hull: Any, scale: rot.Array) -> Any:
    """`scale` is (3,)."""
    return hull.replace(
        vert=hull.vert * scale[None],
        face=hull.face * scale[None, None],
        face_normal=rot.unit(hull.face_normal / scale[None]),
        edge=rot.namespace(scale).asarray(hull.edge),
        edge_face_normal=rot.unit(hull.edge_face_normal / scale[None, None]),
    )
