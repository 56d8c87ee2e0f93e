"""Writes docs/images/depth_models.png: one view through an ideal camera and through each depth model."""

from pathlib import Path

import jax
import mujoco
import numpy as np
import yaml

import scenecc
from scenecc._images import captioned_row, encode_image, to_image

ENTITIES = """
ground: {kind: floor}
wall: {kind: object, shape: {kind: box, size: [0.1, 9, 3]}, pos: [3.4, 0, 1.5], fixed: true}
ball: {kind: object, shape: {kind: sphere, radius: 0.3}, pos: [1.3, 0.4, 0.3], fixed: true}
post: {kind: object, shape: {kind: cylinder, radius: 0.08, height: 0.8}, pos: [0.7, -0.25, 0.4], fixed: true}
too_near: {kind: object, shape: {kind: sphere, radius: 0.02}, pos: [0.15, -0.1, 0.45], fixed: true}
"""
MODELS = {
    "ideal": None,
    "stereo": {"kind": "stereo", "baseline": 0.05, "min_range": 0.17},
    "tof": {"kind": "tof", "min_range": 0.5},
}


def main() -> None:
    camera = {"kind": "camera", "pos": [0, 0, 0.5], "width": 280, "height": 240}
    sensors = {name: camera | {"depth_model": model} for name, model in MODELS.items()}
    observations = {name: f"{name}.depth" for name in MODELS}
    entities = yaml.safe_load(ENTITIES)
    scene = scenecc.build({"scenecc": 1, "entities": entities, "sensors": sensors, "observations": observations})
    readings = scene.observer(physics="mujoco")(mujoco.MjData(scene.mj_model()), jax.random.key(0))
    depths = np.hstack([readings[name] for name in MODELS])  # colored together, so that they share a scale
    colors = to_image(scene._compiled.index.sensors["ideal"], "depth", depths)
    row = captioned_row(dict(zip(MODELS, np.hsplit(colors, len(MODELS)), strict=True)))
    (Path(__file__).parents[1] / "docs/images/depth_models.png").write_bytes(encode_image(row, "PNG", optimize=True))


if __name__ == "__main__":
    main()
