"""A robot's `properties`."""

import dataclasses
from typing import Annotated, Any

import numpy as np

from scenecc._diagnostics import KeyPath, PlacedFaultError, suggest
from scenecc._ir.properties import Change, PropertyGroup, inertia_matrix
from scenecc._ir.values import Value
from scenecc._lang.fields import NON_NEGATIVE, NUMBER, POSITIVE, Names, number, vector
from scenecc._lang.model import Model, key
from scenecc._lang.parsing import RANDOM_TAGS, MistakeError, Parsed, within
from scenecc._lang.randomness import RANDOM_POINT, random_number, random_vector

_OPERATIONS = ("scale", "add")


def _change(absolute: Parsed, scale: Parsed, add: Parsed) -> Parsed:
    """A value, `{scale: value}` or `{add: value}`."""
    relative = {"scale": scale, "add": add}

    def parse(value: Any) -> Change:
        if not isinstance(value, dict) or all(name.lower() in RANDOM_TAGS for name in value):
            return Change("set", absolute.parse(value))
        name, *others = sorted(value)
        if others:
            remedy = "keep one key here, and give the next change an entry of its own"
            raise MistakeError("conflicting-keys", f"`{name}` and `{others[0]}` cannot both be given", remedy)
        if name.lower() not in relative:
            remedy = suggest(name, (*_OPERATIONS, *RANDOM_TAGS))
            raise MistakeError("unknown-key", f"unknown key `{name}`", remedy, inside=(name,))
        return Change(name.lower(), within(name, relative[name.lower()].parse, value[name]))

    one_key = {"additionalProperties": False, "minProperties": 1, "maxProperties": 1}
    schema = {"type": "object", "properties": {name: each.schema for name, each in relative.items()}, **one_key}
    return Parsed(parse, {"anyOf": [*absolute.schema["anyOf"], schema]})


def _scalar(item: Parsed) -> Parsed:
    return _change(random_number(item), random_number(item), random_number(NUMBER))


def _margin(value: Any) -> Change:
    return Change("set", Value.fixed([NON_NEGATIVE.parse(value)]))


def _inertia(value: Any) -> Change:
    numbers = (*_TENSOR.parse(value), 0.0, 0.0, 0.0)[:6]
    least, middle, most = np.linalg.eigvalsh(inertia_matrix(np.array(numbers)))
    if least <= 0 or least + middle < most:
        remedy = "keep each principal moment above 0, and no larger than the sum of the other two"
        raise MistakeError("out-of-range", "no body has this inertia", remedy)
    return Change("set", Value.fixed(numbers))


_TENSOR = vector(NUMBER, 3, 6)
_Positive = Annotated[Change, _scalar(POSITIVE)]
_NonNegative = Annotated[Change, _scalar(NON_NEGATIVE)]
_Point = Annotated[Change, _change(RANDOM_POINT, RANDOM_POINT, RANDOM_POINT)]
_Color = Annotated[Change, _change(random_vector(number(0, 1), 3), random_vector(NON_NEGATIVE, 3), RANDOM_POINT)]


class Properties(Model):
    """Changes those of the named parts that have each property.

    A value is absolute, `{scale: v}` or `{add: v}`. It can be random, and each part then draws its own.
    `inertia` and `margin` are plain numbers.
    """

    target: Names = key("Names or patterns, as in the robot's file, of actuators, joints, bodies or geoms.")
    kp: _Positive | None = key("A position actuator's stiffness.", None)
    kv: _NonNegative | None = key("A position or velocity actuator's damping.", None)
    force_limit: _Positive | None = key("The largest force or torque of an actuator.", None)
    damping: _NonNegative | None = key("A joint's viscous damping.", None)
    armature: _NonNegative | None = key("The inertia of a joint's rotor.", None)
    frictionloss: _NonNegative | None = key("A joint's dry friction.", None)
    mass: _Positive | None = key("A body's mass. Its inertia changes in proportion.", None)
    com: _Point | None = key("A body's center of mass, in its own frame.", None)
    inertia: Annotated[Change, Parsed(_inertia, _TENSOR.schema)] | None = key(
        "A body's, about its center of mass and in its own axes, at the `mass` that it is given: [xx, yy, zz], or "
        "[xx, yy, zz, xy, xz, yz].",
        None,
    )
    margin: Annotated[Change, Parsed(_margin, NON_NEGATIVE.schema)] | None = key(
        "The contact margin of a geom, or of a body's geoms.", None
    )
    friction: _Positive | None = key("The sliding friction of a geom, or of a body's geoms.", None)
    color: _Color | None = key("The red, green and blue of a geom, or of a body's geoms.", None)

    def lower(self, at: KeyPath) -> PropertyGroup:
        keys = [name for name in type(self).model_fields if name != "target"]
        if not (written := self.written(*keys)):
            raise PlacedFaultError(at, "missing-key", "this entry changes nothing", f"add one of {', '.join(keys)}")
        changes = []
        for name in written:
            change: Change = getattr(self, name)
            value = dataclasses.replace(change.value, at=(*at, name))
            changes.append((name, dataclasses.replace(change, value=value)))
        return PropertyGroup(self.refs(at, "target"), tuple(changes), at)
