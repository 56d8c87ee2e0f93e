"""`shape`: the geometry of an object."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Discriminator, Tag

from scenecc import _rotations as rot
from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir.values import Ref, Value, Vec3
from scenecc._ir.world import Geom, MeshFile, Primitive, ShapeOption
from scenecc._lang.fields import NUMBER, PATH, POSITIVE, Length, Point, Quaternion, listed, vector, words
from scenecc._lang.model import Model, by_kind, key
from scenecc._lang.parsing import MistakeError, Parsed, either, is_list, within
from scenecc._lang.randomness import Color, RandomLength, RandomSize, random_number, random_vector
from scenecc._lang.steps import check_combinations, check_signs, steps_of
from scenecc._link.primitives import dimension_limits, size_from

_METERS_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
_OBJECT_SIZE = (0.002, 10.0)
_Units = Literal["m", "cm", "mm", "in"]
_Axis = Literal["y", "z"]
_Collision = Literal["hull", "parts"]


class MeshOptions(Model):
    up_axis: Annotated[_Axis, words(_Axis)] | None = key(
        "The file's up. Unset, `y` for glTF, what a DAE file declares, and `z` otherwise.", None
    )
    units: Annotated[_Units, words(_Units)] = key("The file's unit of length.", "m")
    scale: Annotated[float | Vec3, either(is_list, vector(NUMBER, 3), POSITIVE)] = key(
        "One factor, or one for each of the entity's axes; a negative one mirrors.", 1
    )

    def mesh_file(
        self, file: str, at: KeyPath, usual_size: tuple[float, float], *, decompose: bool = False
    ) -> MeshFile:
        x, y, z = self.scale if isinstance(self.scale, tuple) else (self.scale,) * 3
        if min(abs(x), abs(y), abs(z)) < 1e-9:
            raise PlacedFaultError((*at[:-1], "scale"), "out-of-range", "a scale of 0 flattens the mesh", "use 1 there")
        unit = _METERS_PER_UNIT[self.units]
        if self.written("scale"):  # whoever wrote a scale has already thought about the size
            usual_size = (0.0, math.inf)
        scale = (x * unit, y * unit, z * unit)
        return MeshFile(file, up_axis=self.up_axis, scale=scale, at=at, decompose=decompose, usual_size=usual_size)


class Part(Model):
    """A shape, alone or as one of the list that makes a compound."""

    pos: Point = key("Position in the object's frame.", [0, 0, 0])
    quat: Quaternion | None = key("Rotation as a quaternion, wxyz.", None)
    euler_deg: Point | None = key("Rotation as roll, pitch and yaw, as in URDF.", None)
    color: Color | None = key("RGB or RGBA, from 0 to 1, in place of the object's.", None)

    dimension_keys: ClassVar[tuple[str, ...]] = ()

    def dimensions(self, at: KeyPath) -> tuple[Value, ...]:
        return tuple(self.value(at, name) for name in self.dimension_keys)

    def at_each_step(self, at: KeyPath) -> list[Self]:
        """Copies of it whose dimensions are fixed."""
        dimensions = self.dimensions(at)
        for value in dimensions:
            check_signs(value)
        return [
            self.model_copy(update=dict(zip(self.dimension_keys, map(Value.fixed, steps), strict=True)))
            for steps in itertools.product(*map(steps_of, dimensions))
        ]

    def lower(self, at: KeyPath) -> tuple[Primitive | MeshFile, Vec3]:
        """The shape and size of its one geom."""
        raise NotImplementedError

    def unposed_geoms(self, name: str, at: KeyPath) -> list[Geom]:
        return [Geom(name, *self.lower(at))]

    def geoms(self, name: str, at: KeyPath) -> list[Geom]:
        """In the object's frame."""
        self.at_most_one(at, "quat", "euler_deg")
        quat = rot.from_euler(np.radians(self.euler_deg)) if self.euler_deg else np.array(self.quat or rot.IDENTITY)
        pose = rot.Pose(np.array(self.pos), rot.unit(quat))
        color = self.maybe_value(at, "color")
        return [
            replace(
                geom, pos=tuple(pose.apply(np.array(geom.pos)).tolist()), quat=tuple(pose.quat.tolist()), color=color
            )
            for geom in self.unposed_geoms(name, at)
        ]


class Block(Part):
    """A box or an ellipsoid, centered on the origin."""

    kind: Literal["box", "ellipsoid"]
    size: RandomSize = key("Full extents along x, y and z.")

    dimension_keys = ("size",)

    def lower(self, at: KeyPath) -> tuple[Primitive, Vec3]:
        return self.kind, tuple((self.size.nominal / 2).tolist())


class Sphere(Part):
    """A sphere, centered on the origin."""

    kind: Literal["sphere"]
    radius: RandomLength = key("In meters.")

    dimension_keys = ("radius",)

    def lower(self, at: KeyPath) -> tuple[Primitive, Vec3]:
        return "sphere", (self.radius.nominal.item(), 0.0, 0.0)


class Rod(Part):
    """A cylinder or a capsule along z, centered on the origin."""

    kind: Literal["cylinder", "capsule"]
    radius: RandomLength = key("In meters.")
    height: RandomLength = key("Full height; a capsule's includes its caps.")

    dimension_keys = ("radius", "height")

    def lower(self, at: KeyPath) -> tuple[Primitive, Vec3]:
        (_, least_height), (most_radius, _) = dimension_limits(self.dimensions(at))
        if self.kind == "capsule" and least_height / 2 < most_radius:
            message = f"a capsule's height includes its caps, so it is at least {2 * most_radius:g} here"
            raise PlacedFaultError((*at, "height"), "out-of-range", message, "raise `height`, or lower `radius`")
        radius, height = self.radius.nominal.item(), self.height.nominal.item()
        is_random = self.radius.random or self.height.random
        if self.kind == "capsule" and height / 2 - radius <= 1e-9 and not is_random:  # only the caps are left
            return "sphere", (radius, height / 2 - radius, 0.0)
        return self.kind, tuple(size_from(self.kind, np.array([radius, height])).tolist())


class Bin(Part):
    """A box that is open toward +z, centered on the origin. `NAME/bottom` is the middle of its floor, inside."""

    kind: Literal["bin"]
    size: RandomSize = key("Outer extents along x, y and z.")
    wall: Length = key("The thickness of its sides and its bottom.", 0.005)

    dimension_keys = ("size",)

    def unposed_geoms(self, name: str, at: KeyPath) -> list[Geom]:
        """Five boxes that do not overlap, so that their volumes add up."""
        x, y, z = (side / 2 for side in self.size.nominal.tolist())
        half_wall = self.wall / 2
        if self.wall >= (limit := min(x, y, 2 * z)):
            message = f"walls of {self.wall:g} m leave no room inside the bin"
            raise PlacedFaultError((*at, "wall"), "out-of-range", message, f"use a `wall` below {limit:g}")
        boxes = [((x, y, half_wall), (0.0, 0.0, half_wall - z))]
        for sign in (-1, 1):
            boxes.append(((half_wall, y, z - half_wall), (sign * (x - half_wall), 0.0, half_wall)))
            boxes.append(((x - self.wall, half_wall, z - half_wall), (0.0, sign * (y - half_wall), half_wall)))
        labels = ["bottom", "wall0", "wall1", "wall2", "wall3"]
        return [Geom(f"{name}.{label}", "box", size, pos) for label, (size, pos) in zip(labels, boxes, strict=True)]


def bin_frames(options: Sequence[ShapeOption]) -> dict[str, Vec3]:
    """`bottom`, for an object with one bin whose floor is at the same place in every episode."""
    floors = set()
    for option in options:
        bottoms = [geom for geom in option.geoms if geom.name.endswith(".bottom")]
        if len(bottoms) != 1:
            return {}
        (box,) = bottoms
        floors.add(tuple(rot.Pose(np.array(box.pos), np.array(box.quat)).apply(rot.Z * box.size[2]).tolist()))
    return {"bottom": floors.pop()} if len(floors) == 1 else {}


def _files(value: Any) -> str | tuple[str, ...]:
    if not isinstance(value, dict):
        return str(PATH.parse(value))
    if list(value) != ["choice"] or not is_list(value["choice"]):
        message = "expected a path, a glob, or a choice of them"
        raise MistakeError("wrong-type", message, "write {choice: [first.obj, second.obj]}")
    return tuple(within("choice", listed(PATH).parse, value["choice"]))


def _scale(value: Any) -> float | Vec3 | Value:
    """One random number scales all axes alike."""
    rows = next(iter(value.values()), None) if isinstance(value, dict) else None
    is_vector = is_list(value) or (isinstance(rows, list) and any(map(is_list, rows)))
    scale: Value = (_FACTORS if is_vector else _FACTOR).parse(value)
    if scale.random:
        return scale
    return tuple(scale.nominal.tolist()) if is_vector else scale.nominal.item()


_FACTOR, _FACTORS = random_number(POSITIVE), random_vector(NUMBER, 3)
_FILE_CHOICE = {
    "type": "object",
    "properties": {"choice": {"type": "array", "items": PATH.schema, "minItems": 1}},
    "required": ["choice"],
    "additionalProperties": False,
}


class Mesh(Part, MeshOptions):
    """A mesh from a file, which keeps its own origin."""

    kind: Literal["mesh"]
    file: Annotated[str | tuple[str, ...], Parsed(_files, {"anyOf": [PATH.schema, _FILE_CHOICE]})] = key(
        "A GLB, glTF, OBJ, PLY, STL or DAE file. With a glob or `{choice: [...]}`, each instance draws one."
    )
    scale: Annotated[Any, Parsed(_scale, {"anyOf": [*_FACTOR.schema["anyOf"], *_FACTORS.schema["anyOf"]]})] = key(
        "One factor, or one for each of the shape's axes; a negative one mirrors.", 1
    )
    collision: Annotated[_Collision, words(_Collision)] = key(
        "Collides as its convex `hull`, or as convex `parts` (this needs the `convex` extra).", "hull"
    )

    def lower(self, at: KeyPath) -> tuple[MeshFile, Vec3]:
        if not isinstance(self.scale, Value):
            return self._mesh_files(at), (0.0, 0.0, 0.0)
        check_signs(self.value(at, "scale"))
        steps = [step if len(step) == 3 else step[0] for step in steps_of(self.scale)]
        each = [self.model_copy(update={"scale": step})._mesh_files(at) for step in steps]
        return replace(each[0], scales=tuple(file.scale for file in each)), (0.0, 0.0, 0.0)

    def _mesh_files(self, at: KeyPath) -> MeshFile:
        at = (*at, "file")
        decompose = self.collision == "parts"
        if isinstance(self.file, str):
            return self.mesh_file(self.file, at, _OBJECT_SIZE, decompose=decompose)
        files = tuple(Ref(file, (*at, "choice", index)) for index, file in enumerate(self.file))
        return replace(self.mesh_file(self.file[0], at, _OBJECT_SIZE, decompose=decompose), files=files)


def _form(value: Any) -> str:
    if isinstance(value, dict) and "choice" in value and "kind" not in value:
        return "a choice"
    return "a list" if is_list(value) else "one shape"


ShapeKinds = Block | Sphere | Rod | Bin | Mesh
OneShape = Annotated[ShapeKinds, *by_kind(ShapeKinds)]
_OneOrList = Annotated[OneShape, Tag("one shape")] | Annotated[list[OneShape], Tag("a list")]
_Option = Annotated[_OneOrList, Discriminator(lambda value: "a list" if is_list(value) else "one shape")]


class Shapes(Model):
    """Shapes of which each instance draws one for each episode."""

    choice: list[_Option] = key("Equally likely: each is one shape, or a list of posed ones.")


Shape = Annotated[_OneOrList | Annotated[Shapes, Tag("a choice")], Discriminator(_form)]


def shape_options(shape: Shape, at: KeyPath) -> list[ShapeOption]:
    """What an instance can be. There is one option if nothing is random."""
    if not isinstance(shape, Shapes):
        return _options(shape, at)
    at = (*at, "choice")
    if not shape.choice:
        raise PlacedFaultError(at, "wrong-length", "there is nothing to choose", "list a shape")
    return [
        replace(option, probability=option.probability / len(shape.choice))
        for index, entry in enumerate(shape.choice)
        for option in _options(entry, (*at, index))
    ]


def _options(shape: _Option, at: KeyPath) -> list[ShapeOption]:
    """A lone primitive can have any size. The random sizes of any other shape are compiled in steps."""
    if isinstance(shape, Block | Sphere | Rod):
        dimensions = shape.dimensions(at)
        is_random = any(value.random for value in dimensions)
        return [ShapeOption(tuple(shape.geoms("shape", at)), dimensions=dimensions if is_random else ())]
    parts: list[tuple[str, Part, KeyPath]]
    if not isinstance(shape, list):
        parts = [("shape", shape, at)]
    elif shape:
        parts = [(f"shape{index}", part, (*at, index)) for index, part in enumerate(shape)]
    else:
        raise PlacedFaultError(at, "wrong-length", "the list of shapes is empty", "list at least one")
    steps = [[step.geoms(name, place) for step in part.at_each_step(place)] for name, part, place in parts]
    check_combinations([len(own) for own in steps], at)
    combinations = [tuple(itertools.chain(*geoms)) for geoms in itertools.product(*steps)]
    return [ShapeOption(geoms, 1 / len(combinations)) for geoms in combinations]
