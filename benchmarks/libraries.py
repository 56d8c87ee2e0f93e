"""What it costs to draw objects from a library: five drawn from 100 meshes, against five fixed ones.

Run `python benchmarks/libraries.py`. Both scenes step with physics="mujoco" and a 64 x 64 camera. They take turns, and
are timed in CPU seconds, so other work on the machine disturbs them alike.
"""

import tempfile
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np
import trimesh

import scenecc

MESHES = 100
OBJECTS = 5
TARGET = 1.25
ROUNDS = 30
STEPS = {1: 100, 64: 4}
"""In a round, for each number of worlds."""


def write_meshes(folder: Path) -> None:
    """Stones of one size and one number of vertices, so that any five cost about as much as any other five."""
    rng = np.random.default_rng(0)
    for number in range(MESHES):
        directions = rng.normal(size=(40, 3))
        points = directions / np.linalg.norm(directions, axis=1, keepdims=True) * rng.uniform(0.025, 0.04, 3)
        trimesh.convex.convex_hull(points).export(folder / f"{number:03}.obj")


def build(objects: dict[str, dict[str, Any]]) -> scenecc.Scene:
    place = {"extent": [0.4, 0.4], "yaw_deg": {"uniform": [0, 360]}}
    entities = {name: {"kind": "object", "place": place, **keys} for name, keys in objects.items()}
    camera = {"kind": "camera", "pos": [0.5, 0, 0.45], "look_at": [0, 0, 0], "width": 64, "height": 64}
    sections = {"entities": {"floor": {"kind": "floor"}, **entities}, "sensors": {"camera": camera}}
    return scenecc.build({"scenecc": 1, "episode": {"steps": 100_000}, **sections})


def median_seconds(scenes: list[scenecc.Scene], worlds: int) -> np.ndarray:
    """Of one step of each scene."""
    envs = [scene.vector_env(worlds, physics="mujoco") for scene in scenes]
    action = np.zeros((worlds, 0), np.float32)
    seconds = np.zeros((ROUNDS + 1, len(envs)))
    for turn, number in np.ndindex(seconds.shape):
        state = jax.block_until_ready(envs[number].reset(jax.random.key(turn)))
        start = time.process_time()
        for _ in range(STEPS[worlds]):
            state = envs[number].step(state, action)
        jax.block_until_ready(state)
        seconds[turn, number] = time.process_time() - start
    return np.median(seconds[1:], axis=0) / STEPS[worlds]  # the first round compiles


def measure() -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        write_meshes(Path(folder))
        fixed = build({f"o{n}": {"shape": {"kind": "mesh", "file": f"{folder}/{n:03}.obj"}} for n in range(OBJECTS)})
        drawn = build({"o": {"shape": {"kind": "mesh", "file": f"{folder}/*.obj"}, "count": OBJECTS}})
    rows = []
    for worlds in STEPS:
        fixed_ms, drawn_ms = (1000 * median_seconds([fixed, drawn], worlds)).tolist()
        times = {"fixed_ms": fixed_ms, "drawn_ms": drawn_ms}
        rows.append({"worlds": worlds, **times, "ratio": drawn_ms / fixed_ms, "target": TARGET})
    return rows


if __name__ == "__main__":
    print(*measure(), sep="\n")
