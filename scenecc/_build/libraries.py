"""Writes an entity whose shape is drawn for each episode.

Each instance gets every candidate's visible geoms, of which the tracer shows one candidate's. It gets only as many
colliding geoms, or slots, as one candidate needs; a backend gives them the drawn candidate's meshes, sizes and poses.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np

from scenecc._build.candidates import LoadedCandidate
from scenecc._build.extents import measure_geoms
from scenecc._build.geoms import HIDDEN_GROUP, VISUAL_GROUP, GeomNames, GeomWriter
from scenecc._build.loading import LoadedEntity
from scenecc._build.masses import body_solid
from scenecc._build.mesh_loading import LoadedGeom
from scenecc._build.meshes import Solid
from scenecc._build.meshes.msh import decode_msh
from scenecc._ir.library import Candidate, Collider, LonePrimitive
from scenecc._ir.world import Body, MeshFile
from scenecc._link import primitives
from scenecc._link.libraries import SPECK, SPECK_VERTICES, slot_name
from scenecc._rotations import IDENTITY, Pose

_MASSLESS = Body((), density=0.0)


class LibraryWriter:
    def __init__(self, spec: mujoco.MjSpec, geoms: GeomWriter, loaded: LoadedEntity) -> None:
        self._spec = spec
        self._geoms = geoms
        self._loaded = loaded
        self._entity = loaded.entity
        needed: Counter[Any] = Counter()
        for candidate in loaded.candidates:
            needed |= Counter(shape for source in candidate.geoms for shape in _collider_shapes(source))
        self.slots = tuple(sorted(needed.elements()))
        self.candidates = [self._candidate(number, each) for number, each in enumerate(loaded.candidates)]
        """Their `visuals` are known once an instance has been added."""

    def add_instance(self, body: mujoco.MjsBody) -> tuple[list[LoadedGeom], list[GeomNames]]:
        """Returns the geoms of every candidate, and what each became. The slots go with the first."""
        sources: list[LoadedGeom] = []
        written: list[GeomNames] = []
        hidden: set[str] = set()
        for number, candidate in enumerate(self._loaded.candidates):
            names = [self._add_visuals(body, source, _label(number, source)) for source in candidate.geoms]
            visuals = [name for own in names for name in own]
            labels = tuple(name.removeprefix(f"{body.name}/") for name in visuals)
            self.candidates[number] = replace(self.candidates[number], visuals=labels)
            hidden.update(visuals if number else ())
            sources += candidate.geoms
            written += [GeomNames(visual=own, colliding=[]) for own in names]
        for geom in body.geoms:
            geom.group = HIDDEN_GROUP if geom.name in hidden else VISUAL_GROUP
        written[0].colliding.extend(self._add_slots(body))

        first = self.candidates[0]
        body.explicitinertial = True
        body.mass, body.inertia = first.mass, first.inertia
        body.ipos, body.iquat = first.center_of_mass, first.principal_axes
        return sources, written

    def _add_visuals(self, body: mujoco.MjsBody, source: LoadedGeom, label: str) -> list[str]:
        if not source.geom.shown:
            return []
        geom = replace(source.geom, collides=False, friction=None)
        if source.mesh is None:
            return self._geoms.add_primitive(body, _MASSLESS, geom, label, 0.0).visual
        visual = replace(source, geom=geom, hulls=(), solid=None)
        entity = self._entity.name
        return self._geoms.add_mesh(
            body, _MASSLESS, visual, label=label, entity=entity, group=VISUAL_GROUP, mass_share=0.0
        ).visual

    def _add_slots(self, body: mujoco.MjsBody) -> list[str]:
        source = self._loaded.geoms[0]
        used = {collider.slot: collider for collider in self.candidates[0].colliders}
        names = [slot_name(body.name, slot) for slot in range(len(self.slots))]
        for slot, (name, shape) in enumerate(zip(names, self.slots, strict=True)):
            collider = used.get(slot) or self._speck(slot, source)
            geom = replace(source.geom, size=collider.size, pos=collider.pos, quat=collider.quat)
            self._geoms.add_collider(body, name, geom, shape, collider.mesh)
        return names

    def _speck(self, slot: int, inside: LoadedGeom) -> Collider:
        center = decode_msh(inside.hulls[0])[0].mean(axis=0, dtype=float) if inside.hulls else np.zeros(3)
        pos = Pose(np.array(inside.geom.pos), np.array(inside.geom.quat)).apply(center)
        mesh = f"{self._entity.name}/speck" if self.slots[slot] == "mesh" else None
        if mesh and self._spec.mesh(mesh) is None:
            self._spec.add_mesh(name=mesh, uservert=SPECK_VERTICES, inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_CONVEX)
        return Collider(slot, (SPECK,) * 3, _rounded(pos), mesh=mesh)

    def _candidate(self, number: int, loaded: LoadedCandidate) -> Candidate:
        content = self._entity.content
        assert isinstance(content, Body)
        primitive = _lone_primitive(loaded)
        solid = _solid(loaded, primitive)
        mass = content.mass.nominal[0] if content.mass else content.density * solid.volume
        extents = measure_geoms(loaded.geoms, self._entity.mount)
        return Candidate(
            probability=loaded.probability,
            visuals=(),
            colliders=self._colliders(number, loaded),
            mass=_significant([mass])[0],
            center_of_mass=_rounded(solid.center),
            principal_axes=_rounded(solid.quat),
            inertia=_significant(solid.moments * mass / (solid.volume or 1.0)),
            lift=extents.lift,
            footprint=extents.footprint,
            primitive=primitive,
        )

    def _colliders(self, number: int, loaded: LoadedCandidate) -> tuple[Collider, ...]:
        """Each takes the next free slot of its shape."""
        taken: Counter[str] = Counter()
        colliders = []
        for source in loaded.geoms:
            geom = source.geom
            for part, shape in enumerate(_collider_shapes(source)):
                mesh = None
                if shape == "mesh":
                    mesh = f"{self._entity.name}/{_label(number, source)}.hull{part}"
                    self._geoms.add_hull_asset(mesh, source.hulls[part])
                colliders.append(Collider(self.slots.index(shape) + taken[shape], geom.size, geom.pos, geom.quat, mesh))
                taken[shape] += 1
        return tuple(colliders)


def _label(number: int, source: LoadedGeom) -> str:
    return f"option{number}.{source.geom.name}"


def _collider_shapes(source: LoadedGeom) -> list[str]:
    if not source.geom.collides:
        return []
    return ["mesh"] * len(source.hulls) if isinstance(source.geom.shape, MeshFile) else [source.geom.shape]


def _lone_primitive(candidate: LoadedCandidate) -> LonePrimitive | None:
    geom = candidate.geoms[0].geom
    if len(candidate.geoms) > 1 or isinstance(geom.shape, MeshFile) or geom.shape == "plane":
        return None
    return LonePrimitive(geom.shape, geom.size, geom.pos, geom.quat, candidate.dimensions)


def _solid(candidate: LoadedCandidate, primitive: LonePrimitive | None) -> Solid:
    """A lone primitive keeps its own axes, which hold at any size. A mesh that nothing weighs has no hulls."""
    if primitive:
        size = np.array(primitive.size)
        volume = float(primitives.volume(primitive.shape, size))
        moments = volume * primitives.unit_inertia(primitive.shape, size)
        return Solid(volume, np.array(primitive.pos), np.array(primitive.quat), moments)
    weighed = [source for source in candidate.geoms if source.mesh is None or source.hulls]
    return body_solid(weighed) if weighed else Solid(0.0, np.zeros(3), IDENTITY, np.zeros(3))


def _rounded(numbers: np.ndarray) -> Any:
    """The last digits, in which math libraries differ, stay out of the fingerprint. Adding 0 turns -0.0 into 0.0."""
    return tuple((numbers.round(10) + 0.0).tolist())


def _significant(numbers: Iterable[float]) -> Any:
    return tuple(float(f"{number:.11g}") for number in numbers)
