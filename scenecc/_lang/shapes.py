"""`shape`: the geometry of an object."""

import math
from dataclasses import replace
from typing import Annotated, Literal

import numpy as np
from pydantic import Discriminator, Tag

from scenecc import _rotations as rot
from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir.values import Vec3
from scenecc._ir.world import Geom, MeshFile, Primitive
from scenecc._lang.fields import NUMBER, POSITIVE, FilePath, Length, Point, Quaternion, Size, vector, words
from scenecc._lang.model import Model, by_kind, key
from scenecc._lang.parsing import either, is_list
from scenecc._lang.randomness import Color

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
    size: Size = key("Full extents along x, y and z.")

    def lower(self, at: KeyPath) -> tuple[Primitive, Vec3]:
        return self.kind, (self.size[0] / 2, self.size[1] / 2, self.size[2] / 2)


class Sphere(Part):
    """A sphere, centered on the origin."""

    kind: Literal["sphere"]
    radius: Length = key("In meters.")

    def lower(self, at: KeyPath) -> tuple[Primitive, Vec3]:
        return "sphere", (self.radius, 0.0, 0.0)


class Rod(Part):
    """A cylinder or a capsule along z, centered on the origin."""

    kind: Literal["cylinder", "capsule"]
    radius: Length = key("In meters.")
    height: Length = key("Full height; a capsule's includes its caps.")

    def lower(self, at: KeyPath) -> tuple[Primitive, Vec3]:
        half_length = self.height / 2
        if self.kind == "capsule":
            half_length -= self.radius
        if half_length < 0:
            message = f"a capsule's height includes its caps, so it is at least {2 * self.radius:g} here"
            raise PlacedFaultError((*at, "height"), "out-of-range", message, "raise `height`, or lower `radius`")
        size = (self.radius, half_length, 0.0)
        if half_length <= 1e-9:  # only the caps are left
            return "sphere", size
        return self.kind, size


class Bin(Part):
    """A box that is open toward +z, centered on the origin."""

    kind: Literal["bin"]
    size: Size = key("Outer extents along x, y and z.")
    wall: Length = key("The thickness of its sides and its bottom.", 0.005)

    def unposed_geoms(self, name: str, at: KeyPath) -> list[Geom]:
        """Five boxes that do not overlap, so that their volumes add up."""
        x, y, z = (side / 2 for side in self.size)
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


class Mesh(Part, MeshOptions):
    """A mesh from a file, which keeps its own origin."""

    kind: Literal["mesh"]
    file: FilePath = key("A GLB, glTF, OBJ, PLY, STL or DAE file.")
    collision: Annotated[_Collision, words(_Collision)] = key(
        "Collides as its convex `hull`, or as convex `parts` (this needs the `convex` extra).", "hull"
    )

    def lower(self, at: KeyPath) -> tuple[MeshFile, Vec3]:
        file = self.mesh_file(self.file, (*at, "file"), _OBJECT_SIZE, decompose=self.collision == "parts")
        return file, (0.0, 0.0, 0.0)


ShapeKinds = Block | Sphere | Rod | Bin | Mesh
OneShape = Annotated[ShapeKinds, *by_kind(ShapeKinds)]
Shape = Annotated[
    Annotated[OneShape, Tag("one shape")] | Annotated[list[OneShape], Tag("a list")],
    Discriminator(lambda value: "a list" if is_list(value) else "one shape"),
]


def shape_geoms(shape: Shape, at: KeyPath) -> list[Geom]:
    """The geoms of one shape, or of a compound."""
    if not isinstance(shape, list):
        return shape.geoms("shape", at)
    if not shape:
        raise PlacedFaultError(at, "wrong-length", "the list of shapes is empty", "list at least one")
    return [geom for index, part in enumerate(shape) for geom in part.geoms(f"shape{index}", (*at, index))]
