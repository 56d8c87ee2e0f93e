"""The fields of a backend's model that follow from what an episode has drawn."""

from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc._ir.library import Candidate, Collider, Library, LonePrimitive
from scenecc._link import primitives
from scenecc._link.elements import element_ids
from scenecc._link.index import SceneIndex
from scenecc._link.libraries import SPECK, mesh_vertices, slot_names
from scenecc._rotations import Array, Pose, namespace, norm
from scenecc._runtime.data import Data
from scenecc._runtime.draws import Draw
from scenecc._runtime.physics.libraries.constants import Fields, follow_inertia
from scenecc._runtime.physics.libraries.model import SPECK_MESH

_NO_CONTACT_MARGIN = -1e4
"""MJX and Warp fix their pairs of geoms, but make no contact unless two are nearer than the sum of their margins."""


class LibraryFields:
    def __init__(self, index: SceneIndex, model: mujoco.MjModel, *, static_pairs: bool) -> None:
        self._index = index
        self._model = model
        self._static_pairs = static_pairs
        bodies = element_ids(model, "body")
        self.tables = [
            CandidateTable(index, model, library)
            for library in index.program.libraries
            if library.candidates and index.names.entities[library.entity].roots[0] in bodies
        ]

    def __call__(self, data: Data, given: dict[str, jax.Array]) -> dict[str, jax.Array]:
        if not self.tables:
            return given
        fields = Fields(self._model, given)
        for table in self.tables:
            draw = Draw(self._index, table.library, data)
            for name, values in _inertials(draw).items():
                fields.set(name, table.bodies, values)
            if table.geoms.size:
                self._set_colliders(fields, table, draw)
        follow_inertia(fields, np.concatenate([table.bodies for table in self.tables]))
        return fields.changed

    def _set_colliders(self, fields: Fields, table: "CandidateTable", draw: Draw) -> None:
        for name, column in table.columns.items():
            if name == "geom_dataid" and (column == self._model.geom_dataid[table.geoms[0]][None]).all():
                continue
            fields.set(name, table.geoms, table.drawn(draw, name))
        if table.used.all():
            return
        used = draw.pick(table.used)
        spare = (
            {"geom_margin": _NO_CONTACT_MARGIN} if self._static_pairs else {"geom_contype": 0, "geom_conaffinity": 0}
        )
        for name, value in spare.items():
            fields.set(name, table.geoms, jnp.where(used, fields[name][table.geoms], value))


class CandidateTable:
    """Of one library, and of those of its slots that the model has."""

    def __init__(self, index: SceneIndex, model: mujoco.MjModel, library: Library) -> None:
        self.library = library
        self._model = model
        geom_ids = element_ids(model, "geom")
        names = slot_names(index, library)
        self.slots = [slot for slot, name in enumerate(names[0]) if name in geom_ids]
        self.bodies = np.array([model.body(root).id for root in index.names.entities[library.entity].roots])
        """(instances,)."""
        self.geoms = np.array([[geom_ids[own[slot]] for slot in self.slots] for own in names], int)
        """(instances, slots)."""
        taken = [{collider.slot for collider in candidate.colliders} for candidate in library.candidates]
        self.used = np.array([[slot in own for slot in self.slots] for own in taken])
        """(candidates, slots)."""
        self.columns: dict[str, np.ndarray] = {}
        """Fields of the model, each (candidates, slots, ...)."""
        if self.slots:
            rows = [self._rows(candidate) for candidate in library.candidates]
            self.columns = {name: np.array([[row[name] for row in own] for own in rows]) for name in rows[0][0]}

    def drawn(self, draw: Draw, name: str) -> jax.Array:
        """One column for this episode, shaped (instances, slots, ...)."""
        nominal = draw.pick(self.columns[name])
        if name not in ("geom_size", "geom_aabb", "geom_rbound"):
            return nominal

        def at_size(option: int, primitive: LonePrimitive, size: jax.Array) -> jax.Array:
            is_own = self.used[option].reshape(1, -1, *[1] * (nominal.ndim - 2))
            return jnp.where(is_own, _primitive_bounds(primitive.shape, size)[name][:, None], nominal)

        return draw.resized(nominal, at_size)

    def _rows(self, candidate: Candidate) -> list[dict[str, Any]]:
        rows = {collider.slot: self._row(collider) for collider in candidate.colliders}
        inside = tuple(rows[candidate.colliders[0].slot]["geom_pos"])
        for slot in set(self.slots) - set(rows):
            mesh = SPECK_MESH if self.library.slots[slot] == "mesh" else None
            rows[slot] = self._row(Collider(slot, (SPECK,) * 3, inside, mesh=mesh))
        return [rows[slot] for slot in self.slots]

    def _row(self, collider: Collider) -> dict[str, Any]:
        """As MuJoCo's compiler would set a geom."""
        model = self._model
        pose = Pose(np.array(collider.pos), np.array(collider.quat))
        if collider.mesh is None:
            bounds = _primitive_bounds(self.library.slots[collider.slot], np.array(collider.size))
            return {"geom_pos": pose.pos, "geom_quat": pose.quat, "geom_dataid": -1, **bounds}
        mesh = model.mesh(collider.mesh).id
        pose @= Pose(model.mesh_pos[mesh], model.mesh_quat[mesh])
        vertices = mesh_vertices(model, mesh)
        low, high = vertices.min(axis=0), vertices.max(axis=0)
        size = np.maximum(-low, high)
        bounds = {
            "geom_size": size,
            "geom_aabb": np.concatenate([high + low, high - low]) / 2,
            "geom_rbound": norm(size),
        }
        return {"geom_pos": pose.pos, "geom_quat": pose.quat, "geom_dataid": mesh, **bounds}


def _primitive_bounds(shape: str, size: Array) -> dict[str, Array]:
    half = primitives.half_extents(shape, size)
    box = namespace(half).concatenate([0 * half, half], axis=-1)
    return {"geom_size": size, "geom_aabb": box, "geom_rbound": primitives.bounding_radius(shape, size)}


def _inertials(draw: Draw) -> dict[str, jax.Array]:
    """Each is (instances, ...)."""
    candidates = draw.library.candidates

    def mass_at(option: int, primitive: LonePrimitive, size: jax.Array) -> jax.Array:
        if draw.library.keeps_mass:
            return jnp.full(len(size), candidates[option].mass)
        density = candidates[option].mass / primitives.volume(primitive.shape, np.array(primitive.size))
        return density * primitives.volume(primitive.shape, size)

    def inertia_at(option: int, primitive: LonePrimitive, size: jax.Array) -> jax.Array:
        return mass_at(option, primitive, size)[:, None] * primitives.unit_inertia(primitive.shape, size)

    return {
        "body_mass": draw.resized(draw.pick([each.mass for each in candidates]), mass_at),
        "body_inertia": draw.resized(draw.pick([each.inertia for each in candidates]), inertia_at),
        "body_ipos": draw.pick([each.center_of_mass for each in candidates]),
        "body_iquat": draw.pick([each.principal_axes for each in candidates]),
    }
