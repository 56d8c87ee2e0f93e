"""Seconds from starting Python to the first step, with empty caches and then with warm ones.

Name another checkout in SCENECC_BASELINE to time it in turn with this one. Each builds its own copy of a shipped scene.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from turns import ROOT, baseline

CASES = (("guard_point_8ghosts", "mjx"), ("pick_cube", "mujoco"))
WARM_RUNS = 3
FIRST_STEP = """
import sys, scenecc, jax, numpy
scene = scenecc.build(sys.argv[1])
env = scene.env(physics=sys.argv[2])
jax.block_until_ready(env.step(env.reset(jax.random.key(0)), numpy.zeros(scene.action_spec.shape)))
"""
IMPORTS = "import mujoco, jax"
DONE = "\nimport time; print(time.time())"


def seconds(code: str, checkout: Path, cache: str, *arguments: str) -> float:
    environment = os.environ | {"PYTHONPATH": str(checkout), "SCENECC_CACHE_DIR": cache}
    for name in ("JAX_COMPILATION_CACHE_DIR", "PYTHONDONTWRITEBYTECODE"):
        environment.pop(name, None)
    start = time.time()
    output = subprocess.check_output([sys.executable, "-c", code + DONE, *arguments], cwd=checkout, env=environment)
    return float(output.split()[-1]) - start


def _case(name: str, physics: str, checkouts: list[Path]) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as caches:

        def run_each() -> list[float]:
            arguments = f"scenes/{name}.yaml", physics
            return [
                seconds(FIRST_STEP, each, f"{caches}/{number}", *arguments) for number, each in enumerate(checkouts)
            ]

        cold = run_each()
        warm = [min(times) for times in zip(*(run_each() for _ in range(WARM_RUNS)), strict=True)]
    rows = []
    for which, (own, *other) in (("cold", cold), ("warm", warm)):
        row = {"case": f"{name}, {physics}, {which}", "value": own, "unit": "s"}
        rows.append(row | {"baseline": other[0], "ratio": other[0] / own} if other else row)
    return rows


def measure() -> list[dict[str, Any]]:
    checkouts = [ROOT, *filter(None, [baseline()])]
    rows = [row for name, physics in CASES for row in _case(name, physics, checkouts)]
    imports = min(seconds(IMPORTS, ROOT, "") for _ in range(WARM_RUNS))
    return [*rows, {"case": "importing MuJoCo and JAX alone", "value": imports, "unit": "s"}]


if __name__ == "__main__":
    for each in measure():
        against = f"  {each['ratio']:.1f} x the baseline ({each['baseline']:.1f} s)" if "ratio" in each else ""
        print(f"{each['case']:40} {each['value']:6.1f} s{against}")
