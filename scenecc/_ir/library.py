"""Entities whose shapes, sizes or number are drawn for each episode. As part of the program, it is a file format."""

from dataclasses import dataclass
from typing import Literal

from scenecc._diagnostics import KeyPath
from scenecc._ir.values import Quat, Value, Vec3

SolidShape = Literal["box", "sphere", "cylinder", "capsule", "ellipsoid"]
Slot = Literal[SolidShape, "mesh"]


@dataclass(frozen=True)
class Collider:
    """What one of an instance's colliding geoms becomes. The pose is in the body, and for a mesh that of its file."""

    slot: int
    size: Vec3 = (0.0, 0.0, 0.0)
    pos: Vec3 = (0.0, 0.0, 0.0)
    quat: Quat = (1.0, 0.0, 0.0, 0.0)
    mesh: str | None = None


@dataclass(frozen=True)
class LonePrimitive:
    """The whole of a candidate, whose size can therefore be any."""

    shape: SolidShape
    size: Vec3
    """In MuJoCo's terms: radii and half-lengths."""
    pos: Vec3 = (0.0, 0.0, 0.0)
    quat: Quat = (1.0, 0.0, 0.0, 0.0)
    dimensions: tuple[Value, ...] = ()
    """If any is random: its `size`, or its `radius` and then any `height`."""


@dataclass(frozen=True)
class Candidate:
    """One shape that an instance can have. Its numbers are for its nominal size."""

    probability: float
    visuals: tuple[str, ...]
    """Its geoms that sensors see, by their names within an instance."""
    colliders: tuple[Collider, ...]
    mass: float
    center_of_mass: Vec3
    principal_axes: Quat
    inertia: Vec3
    lift: float
    footprint: float
    primitive: LonePrimitive | None = None


@dataclass(frozen=True)
class Library:
    """The MJCF holds every instance, as the first candidate. Each has a block of `userdata`, from `address` on."""

    entity: str
    at: KeyPath
    address: int
    count: Value | None = None
    """If it is random. The first so many instances are present."""
    candidates: tuple[Candidate, ...] = ()
    """None if only the count is random."""
    slots: tuple[Slot, ...] = ()
    """The shapes of each instance's colliding geoms: of each shape, as many as any candidate needs."""
    keeps_mass: bool = False
    """The mass is given, and does not follow the size."""
