"""Draws docs/images/lenses.png: one scene through each lens."""

from pathlib import Path

import jax
import numpy as np
from PIL import Image

import scenecc
from scenecc._images import captioned_row

LENSES = {
    "pinhole": {"fov_y_deg": 70},
    "opencv, barrel": {"fov_y_deg": 70, "distortion": {"kind": "opencv", "coefficients": [-0.3, 0.07, 0, 0]}},
    "fisheye, 220 degrees": {"fov_y_deg": 220, "distortion": {"kind": "fisheye"}},
}
ENTITIES = {
    "ground": {"kind": "floor", "texture": {"kind": "checker"}},
    "wall": {
        "kind": "object",
        "shape": {"kind": "box", "size": [0.1, 6, 3]},
        "pos": [1.6, 0, 1.5],
        "fixed": True,
        "texture": {"kind": "tiles"},
    },
    "table": {"kind": "table", "size": [0.6, 1.2, 0.6], "pos": [1.1, 0, 0], "texture": {"kind": "wood"}},
    "ball": {"kind": "object", "shape": {"kind": "sphere", "radius": 0.12}, "pos": [1, 0.3, 0.72], "color": [1, 0, 0]},
}
CAMERA = {"kind": "camera", "pos": [0, 0, 0.95], "width": 240, "height": 240, "supersample": 3}

if __name__ == "__main__":
    sensors = {f"camera{number}": CAMERA | lens for number, lens in enumerate(LENSES.values())}
    scene = scenecc.build({"scenecc": 1, "entities": ENTITIES, "sensors": sensors})
    seen = scene.env(physics="mujoco").reset(jax.random.key(0)).obs
    row = captioned_row({caption: np.asarray(seen[name]) for caption, name in zip(LENSES, sensors, strict=True)})
    Image.fromarray(row).quantize(128).save(Path(__file__).parents[1] / "docs/images/lenses.png", optimize=True)
