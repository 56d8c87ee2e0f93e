"""A compiled model, addressed by the scene's names."""

import fnmatch
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import NamedTuple

import mujoco
import numpy as np

from scenecc._diagnostics import PlacedFaultError, suggest
from scenecc._ir.program import Entity, Program, Sensor
from scenecc._ir.values import Ref
from scenecc._link.elements import element_ids
from scenecc._link.names import Names, entity_of, is_pattern
from scenecc._link.sensors import SENSORS
from scenecc._rotations import ORIGIN, Pose

FREE, BALL, SLIDE, HINGE = (int(getattr(mujoco.mjtJoint, f"mjJNT_{n}")) for n in ("FREE", "BALL", "SLIDE", "HINGE"))
POSITIONS = {FREE: 7, BALL: 4, SLIDE: 1, HINGE: 1}
VELOCITIES = {FREE: 6, BALL: 3, SLIDE: 1, HINGE: 1}


class Frame(NamedTuple):
    body: int
    offset: Pose = ORIGIN
    site: int | None = None
    """The site that it moves with, in a model that has that elsewhere."""


def joints_of(model: mujoco.MjModel, body: int) -> range:
    return range(model.body_jntadr[body], model.body_jntadr[body] + model.body_jntnum[body])


def ancestors(model: mujoco.MjModel, body: int) -> list[int]:
    """The bodies from just below the world down to `body`."""
    chain = []
    while body:
        chain.append(body)
        body = int(model.body_parentid[body])
    return chain[::-1]


def joints_above(model: mujoco.MjModel, body: int) -> list[int]:
    """The joints that move `body`, from the world down."""
    return [joint for ancestor in ancestors(model, body) for joint in joints_of(model, ancestor)]


def qpos_addresses(model: mujoco.MjModel, joints: Iterable[int]) -> np.ndarray:
    """Where the joints' numbers are in `qpos`."""
    return np.array([model.jnt_qposadr[j] + k for j in joints for k in range(POSITIONS[model.jnt_type[j]])], int)


def dof_addresses(model: mujoco.MjModel, joints: Iterable[int]) -> np.ndarray:
    """Where the joints' numbers are in `qvel`."""
    return np.array([model.jnt_dofadr[j] + k for j in joints for k in range(VELOCITIES[model.jnt_type[j]])], int)


class SceneIndex:
    def __init__(
        self,
        model: mujoco.MjModel,
        program: Program,
        broken: Collection[str] = (),
        assets: Mapping[str, bytes] | None = None,
    ) -> None:
        self.model = model
        self.program = program
        self.assets = assets or {}
        self.body_ids = element_ids(model, "body")
        self.site_ids = element_ids(model, "site")
        self.joint_ids = element_ids(model, "joint")
        self.geom_ids = element_ids(model, "geom")
        self.actuator_ids = element_ids(model, "actuator")
        frames = dict.fromkeys([*self.body_ids, *self.site_ids])
        self.names = Names(program.entities, frames, broken, has_model=program.model is not None)
        self.sensors = {sensor.name: sensor for sensor in program.sensors}
        self.libraries = {library.entity: library for library in program.libraries}
        self.placements = {placement.entity: placement for placement in program.placements}
        self.surfaces = {surface.entity: surface for surface in program.surfaces}

    def frame(self, ref: Ref) -> Frame:
        """A body, before a site of the same name."""
        model = self.model
        name = self.names.frame(ref)
        if name in self.body_ids:
            return Frame(self.body_ids[name])
        site = self.site_ids[name]
        offset = Pose(model.site_pos[site].copy(), model.site_quat[site].copy())
        return Frame(int(model.site_bodyid[site]), offset, site)

    def sensor_frame(self, sensor: Sensor) -> Frame:
        """As the scene writes it, without `align` or random offsets."""
        parent = self.frame(sensor.mount.parent)
        return parent._replace(offset=parent.offset @ sensor.mount.pose())

    def entity(self, ref: Ref) -> Entity | None:
        """None for the world, for the user's own model, and for a pattern that may span entities."""
        owner = self.names.owner(ref.name)
        if owner == "world" or (is_pattern(owner) and owner not in self.names.entities):
            return None
        return self.names.entity(ref)

    def is_disc(self, ref: Ref) -> bool:
        return (entity := self.entity(ref)) is not None and entity.disc

    def roots(self, entity: str) -> list[Frame]:
        return [Frame(self.body_ids[root]) for root in self.names.entities[entity].roots]

    def frames(self, ref: Ref) -> list[Frame]:
        """Where a set makes sense, a bare entity is all its bodies."""
        if self._is_pattern(ref, self.names.frames):
            return [Frame(body) for body in self._matches(ref, self.body_ids, "body")]
        if self._is_whole_entity(ref):
            return [Frame(body) for body in self._owned(self.body_ids, ref)]
        return [self.frame(ref)]

    def geoms(self, refs: Iterable[Ref]) -> np.ndarray:
        """A mask shaped (ngeom,). A body or site stands for its body's geoms. A user's model has geoms by name too."""
        mask = np.zeros(self.model.ngeom, bool)
        for ref in refs:
            if self._is_pattern(ref, self.names.frames, self.geom_ids):
                mask[self._geoms_matching(ref)] = True
            elif self._is_whole_entity(ref):
                mask[self._owned(self.geom_ids, ref)] = True
            elif self.names.in_model(ref.name) and ref.name in self.geom_ids and ref.name not in self.names.frames:
                mask[self.geom_ids[ref.name]] = True
            else:
                mask |= self.model.geom_bodyid == self.frame(ref).body
        return mask

    def _geoms_matching(self, ref: Ref) -> np.ndarray:
        """Those of the bodies that match; or, if no body does, the geoms that match."""
        if bodies := fnmatch.filter(self.body_ids, ref.name):
            return np.flatnonzero(np.isin(self.model.geom_bodyid, [self.body_ids[body] for body in bodies]))
        return np.array(self._matches(ref, self.geom_ids, "body or geom"), int)

    def mjcf_sensors(self, refs: Iterable[Ref]) -> list[int]:
        """In the order given, and in the model's within a pattern."""
        sensors = element_ids(self.model, "sensor")
        picked = []
        for ref in refs:
            if self._is_pattern(ref, sensors):
                picked += self._matches(ref, sensors, "sensor")
            else:
                picked.append(sensors[self.names.part(ref, sensors, "sensor", "unknown-sensor")])
        return list(dict.fromkeys(picked))

    @cached_property
    def read_mjcf_sensors(self) -> list[int]:
        """The model's sensors that the scene's read."""
        reading = [sensor for sensor in self.program.sensors if SENSORS[sensor.kind].targets == "sensor"]
        return sorted(self.mjcf_sensors(ref for sensor in reading for ref in sensor.probe.targets))

    def joints(self, refs: Iterable[Ref]) -> list[int]:
        """In the model's order, without free joints."""
        hinged = {name: i for name, i in self.joint_ids.items() if self.model.jnt_type[i] != FREE}
        return sorted(self._pick(refs, hinged, "joint"))

    def qpos_addresses(self, joints: Iterable[int]) -> np.ndarray:
        return qpos_addresses(self.model, joints)

    def dof_addresses(self, joints: Iterable[int]) -> np.ndarray:
        return dof_addresses(self.model, joints)

    def affects_physics(self, entity: str) -> bool:
        """Whether physics can tell where the entity is: it, or what it carries, collides or has joints."""
        model = self.model
        roots = {frame.body for frame in self.roots(entity)}
        colliding = model.geom_bodyid[(model.geom_contype | model.geom_conaffinity) != 0]
        return any(roots.intersection(ancestors(model, body)) for body in {*colliding, *model.jnt_bodyid})

    def actuators(self, refs: Iterable[Ref]) -> list[int]:
        """In the order given, and in the model's within an entity."""
        return self._pick(refs, self.actuator_ids, "actuator")

    def _owned(self, ids: dict[str, int], ref: Ref) -> list[int]:
        if self._is_file_instance(ref):
            return [i for name, i in ids.items() if name == ref.name or name.startswith(f"{ref.name}/")]
        entity = self.names.entity(ref).name
        return [i for name, i in ids.items() if entity_of(name) == entity]

    def _is_file_instance(self, ref: Ref) -> bool:
        """Such as `door/0`, which stands for all of that door."""
        entity = self.names.entities.get(entity_of(ref.name))
        return entity is not None and entity.from_file and ref.name in entity.roots

    def _is_whole_entity(self, ref: Ref) -> bool:
        return ("/" not in ref.name and self.names.owner(ref.name) != "world") or self._is_file_instance(ref)

    def _is_pattern(self, ref: Ref, *known: Collection[str]) -> bool:
        """A name that exists is never a pattern, whatever characters it holds."""
        return is_pattern(ref.name) and all(ref.name not in names for names in (*known, self.names.entities))

    def _matches(self, ref: Ref, ids: dict[str, int], noun: str) -> list[int]:
        matches = [number for name, number in ids.items() if fnmatch.fnmatchcase(name, ref.name)]
        if not matches and not self.names.is_absent(ref):
            self.names.skip_if_broken(ref)
            raise PlacedFaultError(ref.at, "no-match", f"no {noun} matches `{ref.name}`", suggest(ref.name, ids))
        return matches

    def _pick(self, refs: Iterable[Ref], ids: dict[str, int], noun: str) -> list[int]:
        picked: list[int] = []
        for ref in refs:
            if self._is_pattern(ref, ids):
                picked += self._matches(ref, ids, noun)
                continue
            if self.names.is_absent(ref):
                continue
            if not self.names.in_model(ref.name) and not self._owned(ids, ref):
                remedy = f"name an entity that has {noun}s"
                if noun == "actuator":
                    remedy += "; a robot's URDF gets them from `position_actuators: true`"
                raise PlacedFaultError(ref.at, f"unknown-{noun}", f"`{entity_of(ref.name)}` has no {noun}s", remedy)
            if self._is_whole_entity(ref):
                picked += self._owned(ids, ref)
            else:
                picked.append(ids[self.names.part(ref, ids, noun, f"unknown-{noun}")])
        return list(dict.fromkeys(picked))

    @cached_property
    def geom_entities(self) -> list[str]:
        """Each geom's entity. In the user's own model, each child of the world counts as one."""
        bodies = list(self.body_ids)
        roots = self.model.body_rootid[self.model.geom_bodyid]
        return [
            bodies[roots[geom]] if self.names.owner(name) == "world" else entity_of(name)
            for name, geom in self.geom_ids.items()
        ]

    @cached_property
    def geom_bodies(self) -> list[str]:
        """Each geom's body; or its entity, for a geom that a robot's file fixes to its world."""
        bodies = list(self.body_ids)
        owners = [
            (bodies[self.model.geom_bodyid[geom]], self.names.owner(name)) for name, geom in self.geom_ids.items()
        ]
        return [body if self.names.owner(body) == owner else owner for body, owner in owners]

    @cached_property
    def geom_segments(self) -> list[str]:
        """What `segmentation` calls each geom."""
        labels = {"body": self.geom_bodies, "geom": list(self.geom_ids), "entity": self.geom_entities}
        return labels[self.program.segments]

    @cached_property
    def visible(self) -> np.ndarray:
        """The geoms that a sensor can see in some episode."""
        model = self.model
        alpha = model.geom_rgba[:, 3].copy()
        has_material = model.geom_matid >= 0
        alpha[has_material] = np.minimum(alpha[has_material], model.mat_rgba[model.geom_matid[has_material], 3])
        mask = (model.geom_group <= 2) & (alpha > 0)
        for randomization in self.program.variations:
            if randomization.kind == "choice":
                mask[[self.geom_ids[name] for name in randomization.targets]] = True
        for library in self.program.libraries:
            labels = [label for candidate in library.candidates for label in candidate.visuals]
            for root in self.names.entities[library.entity].roots:
                mask[[self.geom_ids[f"{root}/{label}"] for label in labels]] = True
        return mask

    @cached_property
    def segments(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for name, seen in zip(self.geom_segments, self.visible, strict=True) if seen))
