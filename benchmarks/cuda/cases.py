"""What is checked, in the order in which it runs. Every scene is a shipped one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Case:
    name: str
    description: str
    scene: str
    worlds: int
    observations: Mapping[str, Any]
    """These replace the scene's. Each is named after its channel, which sets its tolerance."""
    overrides: Mapping[str, Any] = field(default_factory=dict)
    physics: str | None = None
    """The backend that is held to the C engine. None where nothing is stepped."""

    @property
    def casts_rays(self) -> bool:
        return not self.observations.keys().isdisjoint({"rgb", "depth", "distance", "segmentation"})

    @property
    def unit(self) -> str:
        return "steps/s" if self.physics else "frames/s"

    def build(self) -> Any:
        import scenecc  # here, so that a broken installation still gets its report

        observed = {f"observations.{name}": channel for name, channel in self.observations.items()}
        return scenecc.build(f"builtin:{self.scene}", overrides={**self.overrides, "observations": None, **observed})


def _channels(sensor: str, *names: str) -> dict[str, str]:
    return {name: f"{sensor}.{name}" for name in names}


def _sized(sensor: str, pixels: int = 64) -> dict[str, Any]:
    return {f"sensors.{sensor}.width": pixels, f"sensors.{sensor}.height": pixels}


_JOINTS = _channels("joints", "position")
_GHOSTS = {
    "closeness": "ghosts_lidar.closeness",
    "direction": "goal_compass.direction",
    "imu": ["imu.acceleration", "imu.angular_velocity", "imu.magnetic_field", "imu.velocity"],
}
_CASES = (
    Case("side", "a fixed 64 x 64 RGB-D camera", "tabletop", 1024, _channels("side", "rgb", "depth"), _sized("side")),
    Case("ghosts-mjx", "MJX, no contacts", "guard_point_8ghosts", 4096, _GHOSTS, physics="mjx"),
    Case("cube-mjx", "MJX, an arm with contacts", "pick_cube", 1024, _JOINTS, physics="mjx"),
    Case("cube-warp", "MuJoCo Warp, an arm with contacts", "pick_cube", 1024, _JOINTS, physics="warp"),
    Case(
        "wrist",
        "a moving 64 x 64 RGB-D camera, with shadows",
        "tabletop",
        1024,
        _channels("wrist", "rgb", "depth"),
        _sized("wrist") | {"sensors.wrist.shadows": True},
    ),
    Case("lidar", "360 x 16 rays", "tabletop", 1024, _channels("lidar", "distance")),
    Case(
        "clutter",
        "64 x 64 depth and segmentation of random shapes and rooms",
        "pick_clutter",
        1024,
        _channels("camera", "depth", "segmentation"),
        _sized("camera"),
    ),
    Case(
        "cube-camera",
        "MJX, with a 64 x 64 RGB-D camera in the step",
        "pick_cube",
        1024,
        _channels("camera", "rgb", "depth"),
        _sized("camera"),
        physics="mjx",
    ),
    Case("ghosts-warp", "MuJoCo Warp, no contacts", "guard_point_8ghosts", 4096, _GHOSTS, physics="warp"),
)
CASES = {case.name: case for case in _CASES}
