"""What a URDF file says, checked but not yet interpreted."""

from dataclasses import dataclass

import numpy as np

from scenecc._build.meshes.mesh import Rgba

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Pose:
    """`pos` (3,) in meters, and `quat` (4,) as w, x, y, z."""

    pos: np.ndarray
    quat: np.ndarray


@dataclass(frozen=True)
class UrdfMaterial:
    """A `<material>`."""

    rgba: Rgba | None = None
    texture: str | None = None


@dataclass(frozen=True)
class Shape:
    """A `<visual>` or `<collision>`. `size` is a primitive's, in MuJoCo's terms, or a mesh's scale."""

    kind: str
    pose: Pose
    size: Vector
    file: str
    material: UrdfMaterial


@dataclass(frozen=True)
class Inertial:
    """`tensor` (3, 3) is about the center of mass, in the axes of `pose`."""

    mass: float
    pose: Pose
    tensor: np.ndarray


@dataclass(frozen=True)
class Link:
    name: str
    inertial: Inertial | None
    visuals: tuple[Shape, ...]
    collisions: tuple[Shape, ...]


@dataclass(frozen=True)
class Mimic:
    joint: str
    multiplier: float
    offset: float


@dataclass(frozen=True)
class Joint:
    """`axis` (3,) is a unit vector. `limits` and `effort` are None where there is no bound."""

    name: str
    kind: str
    parent: str
    child: str
    pose: Pose
    axis: np.ndarray
    limits: tuple[float, float] | None
    effort: float | None
    damping: float
    friction: float
    mimic: Mimic | None

    @property
    def is_scalar(self) -> bool:
        return self.kind in ("revolute", "continuous", "prismatic")

    @property
    def is_locked(self) -> bool:
        return self.limits is not None and self.limits[0] == self.limits[1]


@dataclass(frozen=True)
class Description:
    """Each joint comes after the one that leads to its parent, and a mimic names a joint that is no mimic."""

    name: str
    root: str
    links: dict[str, Link]
    joints: dict[str, Joint]
    mesh_folder: str | None


def listing(names: list[str]) -> str:
    """Names a few of many things in a message."""
    shown = ", ".join(f"`{name}`" for name in names[:5])
    return shown if len(names) <= 5 else f"{shown} and {len(names) - 5} more"
