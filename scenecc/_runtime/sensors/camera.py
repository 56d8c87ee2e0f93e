"""A camera."""

from typing import Any, Literal

from scenecc._ir.program import Camera
from scenecc._trace.spec import Pinhole


def _offsets(camera: Camera) -> Literal["none", "focal", "all"]:
    if camera.random_intrinsics:
        return "all"
    return "focal" if camera.is_random else "none"


def view_options(camera: Camera) -> dict[str, Any]:
    return {
        "projection": Pinhole(camera.width, camera.height, *camera.intrinsics, camera.distortion, _offsets(camera)),
        "shadows": camera.shadows,
        "supersample": camera.supersample,
    }
