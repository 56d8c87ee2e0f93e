"""What a tracer is asked to do. Plain host data, shared by every tracer.

A tracer maps one world's `qpos`, `mocap_pos`, `mocap_quat` and `userdata` to the channels of its views. Per-episode
values are *offsets from the model's own*, read from `userdata`, so all-zero `userdata` shows the scene as written.
`scenecc._ir.userdata` gives the layout of each block.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import mujoco
import numpy as np

from scenecc._lenses import Distortion

Channel = Literal["rgb", "depth", "distance", "segmentation", "normal", "points"]
OPACITY_FIELDS = ("geom_rgba", "mat_rgba", "geom_matid")


@dataclass(frozen=True)
class Pinhole:
    """OpenCV intrinsics. Undistorted, pixel (row, column) looks along (1, (cx - column) / fx, (cy - row) / fy)."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: Distortion | None = None
    offsets: Literal["none", "focal", "all"] = "focal"
    """Which of the intrinsics have offsets at the view's `address` that may be other than zero."""

    @property
    def intrinsics(self) -> tuple[float, float, float, float]:
        return self.fx, self.fy, self.cx, self.cy


@dataclass(frozen=True, eq=False)
class RayBundle:
    """Origins and unit directions in the sensor's frame, both shaped (n, 3) or (rows, columns, 3)."""

    origins: np.ndarray
    directions: np.ndarray


@dataclass(frozen=True, eq=False)
class View:
    """One ray-casting sensor. It looks along its own +x, with +z up."""

    body: int
    pos: tuple[float, float, float]
    quat: tuple[float, float, float, float]
    projection: Pinhole | RayBundle
    near: float
    far: float
    visible: np.ndarray
    """bool (ngeom,). Groups, alpha, `sees` and `ignores` are already applied."""
    channels: tuple[Channel, ...]
    align: Literal["parent", "yaw", "world"] = "parent"
    """How much of `mount`'s rotation the sensor follows."""
    mount: tuple[tuple[float, float, float], tuple[float, float, float, float]] = ((0, 0, 0), (1, 0, 0, 0))
    """The parent frame's position and quaternion in the body: world_from_sensor = align(body * mount) * (pos, quat)."""
    shadows: bool = False
    supersample: int = 1
    """`rgb` averages this many rays a side in each pixel. Other channels use the pixel's center."""
    address: int | None = None
    """The `userdata` address of the offsets to `pos`, `quat` and the intrinsics."""
    site: int | None = None
    """The site that `mount` is the pose of."""
    pose_camera: int | None = None
    """The MJCF camera at the sensor's pose. The view moves when that does, and has its tracking mode."""
    lens_camera: int | None = None
    """The MJCF camera with the sensor's lens."""
    first_geom_wins: bool = False
    """Of coincident surfaces, `mj_ray` reports the first geom. MuJoCo's renderer shows the last one that it draws."""

    @property
    def random_center(self) -> bool:
        """Whether the offsets at `address` go on to the principal point."""
        return isinstance(self.projection, Pinhole) and self.projection.offsets == "all"


@dataclass(frozen=True, eq=False)
class RenderScene:
    """Everything that views can see: the model, and what MJCF cannot hold."""

    model: mujoco.MjModel
    fingerprint: str
    """Equal for equal scenes, in any process."""
    geom_segment: np.ndarray
    """(ngeom,): the value that `segmentation` reports for each geom."""
    vertex_colors: Mapping[int, np.ndarray] = field(default_factory=dict)
    """Mesh id to uint8 (vertices, 3), which multiplies the material's color."""
    alpha_cutoffs: Mapping[int, float] = field(default_factory=dict)
    """Material id to the texture alpha below which every ray passes through."""
    unlit: frozenset[int] = frozenset()
    """Ids of materials that show their color as it is, whatever the lights."""
    geom_choice: Mapping[int, tuple[int, int]] = field(default_factory=dict)
    """Geom id to (address, option): the geom exists only in worlds where `userdata[address] == option`."""
    library_addresses: frozenset[int] = frozenset()
    """Those addresses of `geom_choice` that give one body its shape. No static layer holds their geoms."""
    size_addresses: Mapping[int, int] = field(default_factory=dict)
    """The id of a primitive among those geoms to the `userdata` address of the offsets to its size."""
    color_addresses: Mapping[int, int] = field(default_factory=dict)
    """Geom id to the `userdata` address of the offsets to its color."""
    projected: frozenset[int] = frozenset()
    """Ids of materials whose texture is projected along the axis that a surface faces most."""
    texture_choices: Mapping[int, tuple[int, int]] = field(default_factory=dict)
    """Geom id to (address, options): `userdata[address]` is added to the id of its texture."""
    light_addresses: Mapping[int, int] = field(default_factory=dict)
    """Light id to the `userdata` address of the offsets to its position, direction (both in its body) and diffuse."""
    varying: frozenset[str] = frozenset()
    """The names of the model's arrays that each world gives for itself."""

    @property
    def opacity_varies(self) -> bool:
        """Whether a world can hide a geom, or show one, through its alpha."""
        return not self.varying.isdisjoint(OPACITY_FIELDS)
