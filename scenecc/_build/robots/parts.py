"""Finds the parts of a robot that an entry of `properties` means."""

import fnmatch
from collections.abc import Iterator
from typing import NamedTuple

import mujoco
import numpy as np

from scenecc._build.geoms import VISUAL_GROUP
from scenecc._diagnostics import PlacedFaultError, quoted, suggest
from scenecc._ir.properties import Change, PropertyGroup
from scenecc._ir.values import Ref
from scenecc._link.elements import element_ids
from scenecc._link.index import FREE
from scenecc._link.names import is_pattern

_NOUNS = ("actuator", "joint", "body", "geom")
_OWNERS = {
    "kp": "a position actuator",
    "kv": "a position or velocity actuator",
    "force_limit": "an actuator, with a limit of its own for `scale` or `add`",
    **dict.fromkeys(("damping", "armature", "frictionloss"), "a joint"),
    **dict.fromkeys(("mass", "com", "inertia"), "a body with mass"),
    **dict.fromkeys(("friction", "margin"), "a geom that collides by its `contype` or `conaffinity`, or its body"),
    "color": "a visible geom, or its body",
}


class Part(NamedTuple):
    quantity: str
    element: int
    instance: int
    """Parts with the same one share a sample, as the geoms of a named body do."""


class PartFinder:
    def __init__(self, entity: str, model: mujoco.MjModel) -> None:
        self.entity = entity
        self.model = model
        self.ids = {noun: element_ids(model, noun) for noun in _NOUNS}
        on_joint = np.isin(
            model.actuator_trntype, [mujoco.mjtTrn.mjTRN_JOINT.value, mujoco.mjtTrn.mjTRN_JOINTINPARENT.value]
        )
        self.driven_joints = {int(each): int(model.actuator_trnid[each, 0]) for each in np.flatnonzero(on_joint)}
        self.limited = set(np.flatnonzero(model.actuator_forcelimited).tolist())
        """The actuators with a force limit, from the file or from an earlier entry."""

    def find(self, group: PropertyGroup) -> Iterator[tuple[Part, Change]]:
        """Every key must reach some part, and so must every target."""
        idle = dict.fromkeys(group.targets)
        named = {ref: self._named(ref) for ref in group.targets}
        for key, change in group.changes:
            parts: dict[tuple[str, int], Part] = {}
            for ref, elements in named.items():
                for part in self._having(key, change, elements):
                    parts.setdefault((part.quantity, part.element), part)
                    idle.pop(ref, None)
            if not parts:
                message = f"nothing that {quoted(ref.name for ref in group.targets)} names has `{key}`"
                raise PlacedFaultError(change.value.at, "unused-key", message, self._remedy(key, change))
            self.limited |= {element for quantity, element in parts if quantity == "force_limit"}
            yield from ((part, change) for part in parts.values())
        for ref in idle:
            key, change = group.changes[0]
            message = f"`{ref.name}` has no {quoted(key for key, _ in group.changes)}"
            raise PlacedFaultError(ref.at, "no-match", message, self._remedy(key, change))

    def _remedy(self, key: str, change: Change) -> str:
        for noun, ids in self.ids.items():
            for name, element in ids.items():
                only = {each: {element} if each == noun else set() for each in _NOUNS}
                if name != "world" and self._having(key, change, only):
                    return f"name {_OWNERS[key]}, such as `{name}`"
        return f"remove `{key}`: it needs {_OWNERS[key]}, and `{self.entity}` has none"

    def _named(self, ref: Ref) -> dict[str, set[int]]:
        """By noun. A name that exists is never a pattern."""
        known = [name for ids in self.ids.values() for name in ids if name != "world"]
        name = ref.name if ref.name in known else ref.name.removeprefix(f"{self.entity}/")
        matches = {name} & set(known) or {each for each in known if fnmatch.fnmatchcase(each, name)}
        if not matches:
            message = f"no actuator, joint, body or geom of `{self.entity}` matches `{ref.name}`"
            remedy = 'write `"*"` for all of its parts' if name == self.entity else suggest(name, dict.fromkeys(known))
            raise PlacedFaultError(ref.at, "no-match", message, remedy)
        named = {noun: {ids[each] for each in matches if each in ids} for noun, ids in self.ids.items()}
        if is_pattern(name) and name not in known:
            named["joint"] = {joint for joint in named["joint"] if self.model.jnt_type[joint] != FREE}
        return named

    def _having(self, key: str, change: Change, named: dict[str, set[int]]) -> list[Part]:
        """A joint and the actuators that drive it answer to each other's names."""
        model = self.model
        if key in ("friction", "margin", "color"):
            return self._geoms(key, named)
        if key in ("mass", "com", "inertia"):
            quantity = "link_mass" if key == "mass" else key
            return [Part(quantity, body, body) for body in sorted(named["body"]) if model.body_mass[body]]
        if key in ("damping", "armature", "frictionloss"):
            joints = named["joint"] | {
                self.driven_joints[each] for each in named["actuator"] & self.driven_joints.keys()
            }
            return [Part(key, joint, joint) for joint in sorted(joints)]
        drivers = {actuator for actuator, joint in self.driven_joints.items() if joint in named["joint"]}
        actuators = sorted(named["actuator"] | drivers)
        if key == "force_limit":
            return [part for actuator in actuators for part in self._force_limits(actuator, change)]
        is_servo = model.actuator_biastype == mujoco.mjtBias.mjBIAS_AFFINE.value
        is_servo &= model.actuator_gaintype == mujoco.mjtGain.mjGAIN_FIXED.value
        is_servo &= (model.actuator_biasprm[:, 1 : 2 if key == "kp" else 3] < 0).any(axis=1)
        return [Part(key, actuator, actuator) for actuator in actuators if is_servo[actuator]]

    def _force_limits(self, actuator: int, change: Change) -> list[Part]:
        """A file may limit an actuator, its joint, or both."""
        parts = []
        joint = self.driven_joints.get(actuator)
        if joint is not None and self.model.jnt_actfrclimited[joint]:
            parts.append(Part("joint_force_limit", joint, actuator))
        if actuator in self.limited or (change.operation == "set" and not parts):
            parts.append(Part("force_limit", actuator, actuator))
        return parts

    def _geoms(self, key: str, named: dict[str, set[int]]) -> list[Part]:
        model = self.model
        if key != "color":
            has_key = (model.geom_contype | model.geom_conaffinity) != 0
        else:
            has_key = (model.geom_group <= VISUAL_GROUP) & (model.geom_rgba[:, 3] > 0)
        has_key &= model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE.value  # a floor is no part of the robot
        parts = []
        for geom in np.flatnonzero(has_key).tolist():
            if (body := int(model.geom_bodyid[geom])) in named["body"]:
                parts.append(Part(key, geom, body))
            elif geom in named["geom"]:
                parts.append(Part(key, geom, model.nbody + geom))
        return parts
