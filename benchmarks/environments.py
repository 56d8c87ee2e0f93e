"""Environment steps a second, with observations, autoreset and one whole episode's share of resets.

Safety-Gymnasium is timed as in `one_world.py`.
"""

import time
from pathlib import Path
from typing import Any

import jax
import numpy as np
import yaml
from one_world import original
from turns import median_rates

import scenecc

SCENES = Path(__file__).parents[1] / "scenes"


def steps_per_second(name: str, physics: str, worlds: int, steps: int | None = None) -> float:
    """Random actions from a Python loop. Unless `steps` is given, every world ends an episode in the timed stretch."""
    path = SCENES / f"{name}.yaml"
    scene = scenecc.build(path)
    steps = steps or yaml.safe_load(path.read_text())["episode"]["steps"]
    envs = scene.vector_env(worlds, physics=physics)
    actions = np.random.default_rng(0).uniform(-1, 1, (steps, worlds, *scene.action_spec.shape)).astype(np.float32)
    state = envs.reset(jax.random.key(0))
    jax.block_until_ready(envs.step(state, actions[0]))
    start = time.perf_counter()
    for action in actions:
        state = envs.step(state, action)
    jax.block_until_ready(state)
    return worlds * steps / (time.perf_counter() - start)


def _row(name: str, physics: str, worlds: int, steps: int | None = None) -> dict[str, Any]:
    case = f"{name}, {worlds:,} worlds, {physics}" + (f", first {steps} steps" if steps else "")
    return {"case": case, "value": steps_per_second(name, physics, worlds, steps), "unit": "steps/s"}


def _against_safety_gymnasium() -> dict[str, Any]:
    row = _row("safety_point_goal1", "mujoco", 1024)
    if peer := original("SafetyPointGoal1"):
        # Its resets are so slow that leaving them out is the harder comparison.
        (stepping,) = median_rates(peer, rounds=5)
        row |= {"peer": "Safety-Gymnasium, no resets", "peer_value": stepping, "ratio": row["value"] / stepping}
    return row


def measure() -> list[dict[str, Any]]:
    on_gpu = jax.default_backend() == "gpu"
    return [
        _row("guard_point_8ghosts", "mjx", 1024),
        _row("guard_point_8ghosts", "mujoco", 1024),
        _row("guard_point_8ghosts", "warp", 1024, None if on_gpu else 10),
        _against_safety_gymnasium(),
        _row("safety_point_goal1", "mjx", 1024, None if on_gpu else 10),
        _row("wipe", "mujoco", 256),
        _row("pick_cube", "mujoco", 256),
    ]


if __name__ == "__main__":
    for each in measure():
        against = f"  {each['ratio']:.1f} x {each['peer']} ({each['peer_value']:,.0f})" if "peer" in each else ""
        print(f"{each['case']:60} {each['value']:10,.1f} {each['unit']}{against}")
