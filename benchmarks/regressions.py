"""Steps a second of the scenes that another checkout ships, there and here. Name its folder in SCENECC_BASELINE.

A round is one whole episode from its reset, with random actions from a Python loop, so that every world is reset.
"""

from pathlib import Path
from typing import Any

from turns import Program, baseline, median_rates

EPISODE = """
import time, jax, numpy, scenecc
scene = scenecc.build({path!r})
envs = scene.vector_env({worlds}, physics={physics!r})
actions = numpy.random.default_rng(0).uniform(-1, 1, ({steps}, {worlds}, *scene.action_spec.shape)).astype("float32")
first = envs.reset(jax.random.key(0))
def rate():
    state, began = first, time.perf_counter()
    for action in actions:
        state = envs.step(state, action)
    jax.block_until_ready(state)
    return {worlds} * {steps} / (time.perf_counter() - began)
"""
CASES = (
    ("guard_point_8hazards", "mjx", 256, 1000),
    ("guard_point_8ghosts", "mjx", 256, 1000),
    ("guard_point_8ghosts", "mujoco", 128, 1000),
    ("safety_point_goal1", "mujoco", 64, 1000),
    ("tabletop", "mujoco", 8, 1000),
    ("wipe", "mujoco", 64, 300),
    ("pick_cube", "mujoco", 256, 50),
)
"""The scene, the backend, the worlds and the steps."""


def _row(checkout: Path, name: str, physics: str, worlds: int, steps: int) -> dict[str, Any]:
    code = EPISODE.format(path=str(checkout / "scenes" / f"{name}.yaml"), worlds=worlds, physics=physics, steps=steps)
    here, there = median_rates([Program(code), Program(code, checkout)], rounds=5)
    case = f"{name}, {worlds} worlds, {physics}"
    return {"case": case, "value": here, "unit": "steps/s", "baseline": there, "ratio": here / there}


def measure() -> list[dict[str, Any]]:
    checkout = baseline()
    return [_row(checkout, *case) for case in CASES] if checkout else []


if __name__ == "__main__":
    print(*measure(), sep="\n")
