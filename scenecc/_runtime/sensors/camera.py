"""A pinhole camera."""

from typing import Any

from scenecc._ir.program import Camera
from scenecc._trace.spec import Pinhole


def view_options(camera: Camera) -> dict[str, Any]:
    return {
        "projection": Pinhole(camera.width, camera.height, camera.fx, camera.fy, camera.cx, camera.cy),
        "shadows": camera.shadows,
        "supersample": camera.supersample,
    }
