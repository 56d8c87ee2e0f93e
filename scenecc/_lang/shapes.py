"""`shape`: the geometry of an object."""

import math
from typing import Annotated, Literal

from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir.values import Vec3
from scenecc._ir.world import MeshFile, Primitive
from scenecc._lang.fields import NUMBER, POSITIVE, FilePath, Length, Size, vector, words
from scenecc._lang.model import Model, by_kind, key
from scenecc._lang.parsing import either, is_list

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


class Block(Model):
    """A box or an ellipsoid, centered on the origin."""

    kind: Literal["box", "ellipsoid"]
    size: Size = key("Full extents along x, y and z.")

    def lower(self, at: KeyPath) -> tuple[Primitive, Vec3]:
        return self.kind, (self.size[0] / 2, self.size[1] / 2, self.size[2] / 2)


class Sphere(Model):
    """A sphere, centered on the origin."""

    kind: Literal["sphere"]
    radius: Length = key("In meters.")

    def lower(self, at: KeyPath) -> tuple[Primitive, Vec3]:
        return "sphere", (self.radius, 0.0, 0.0)


class Rod(Model):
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


class Mesh(MeshOptions):
    """A mesh from a file, which keeps its own origin."""

    kind: Literal["mesh"]
    file: FilePath = key("A GLB, glTF, OBJ, PLY, STL or DAE file.")
    collision: Annotated[_Collision, words(_Collision)] = key(
        "Collides as its convex `hull`, or as convex `parts` (this needs the `convex` extra).", "hull"
    )

    def lower(self, at: KeyPath) -> tuple[MeshFile, Vec3]:
        file = self.mesh_file(self.file, (*at, "file"), _OBJECT_SIZE, decompose=self.collision == "parts")
        return file, (0.0, 0.0, 0.0)


ShapeKinds = Block | Sphere | Rod | Mesh
Shape = Annotated[ShapeKinds, *by_kind(ShapeKinds)]
