"""What a lens adds to the time of a fixed camera and of a moving one.

Run `SCENECC_TEST_DATA=FOLDER python benchmarks/lenses.py`. Each lens is compared with a pinhole of the same vertical
field of view, so that both see about the same things.
"""

import math
import time
from collections.abc import Callable
from typing import Any

import jax
from rendering_scenes import RGBD, batched, observing, source

ROUNDS = 40
LENSES = {
    "opencv": {"kind": "opencv", "coefficients": [-0.21, 0.07, 0.0012, -0.0008, 0.01]},
    "fisheye": {"kind": "fisheye", "coefficients": [-0.006, 0.041, -0.038, 0.006]},
}
CASES = {
    "fixed": ("side", False),
    "moving": ("wrist", False),
    "moving, random intrinsics": ("wrist", True),
}


def _focal_length(camera: dict[str, Any], lens: str | None) -> float:
    """With which the top of the image is where the camera's `fov_y_deg` puts it."""
    angle = math.radians(camera.get("fov_y_deg", 60)) / 2
    radius = angle if lens == "fisheye" else math.tan(angle)
    if lens:
        k = LENSES[lens]["coefficients"]
        radial = k if lens == "fisheye" else [k[0], k[1], k[4]]
        radius *= 1 + sum(factor * radius ** (2 * power) for power, factor in enumerate(radial, 1))
    return camera.get("height", 64) / 2 / radius


def _renderer(name: str, is_random: bool, lens: str | None) -> Callable[[], Any]:
    description = source("panda_apartment")
    camera = description["sensors"][name]
    focal = _focal_length(camera, lens)
    camera.pop("fov_y_deg", None)
    cx, cy = ((camera.get(side, 64) - 1) / 2 for side in ("width", "height"))
    camera["intrinsics"] = {"fx": {"normal": [focal, 1]} if is_random else focal, "fy": focal, "cx": cx, "cy": cy}
    if lens:
        camera["distortion"] = LENSES[lens]
    scene = observing(description, name, RGBD)
    observe, data = scene.observer(), batched(scene.mj_model())
    return lambda: jax.block_until_ready(observe(data))


def _cpu_seconds(render: Callable[[], Any]) -> float:
    start = time.process_time()
    render()
    return time.process_time() - start


def measure() -> list[dict[str, Any]]:
    """The least CPU time of rounds that alternate, which a busy machine hardly changes."""
    rows = []
    for case, (name, is_random) in CASES.items():
        renderers = [_renderer(name, is_random, lens) for lens in (None, *LENSES)]
        rounds = [list(map(_cpu_seconds, renderers)) for _ in range(ROUNDS)]
        pinhole, *others = map(min, zip(*rounds, strict=True))
        added = {f"{lens} adds, %": 100 * (seconds / pinhole - 1) for lens, seconds in zip(LENSES, others, strict=True)}
        rows.append({"camera": case, "pinhole, ms": 1000 * pinhole, **added})
    return rows


if __name__ == "__main__":
    for row in measure():
        print(f"{row.pop('camera'):26}", *(f"{name}: {value:5.1f} " for name, value in row.items()))
