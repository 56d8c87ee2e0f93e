"""What mesh colliders cost under MJX: one world of Menagerie's full Panda beside a table, with cold caches.

Run `SCENECC_TEST_DATA=FOLDER python benchmarks/colliders.py`. It needs Linux or macOS, and 5 GiB.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import jax
import numpy as np
from rendering_scenes import source

import scenecc
from scenecc._watch.hardware import peak_host_bytes

STEPS = 3


def _step(self_collision: bool) -> None:
    (arm,) = [entity for entity in source("panda_apartment")["entities"].values() if entity["kind"] == "robot"]
    file = str(Path(arm["file"]).with_name("panda.xml"))
    entities = {
        "ground": {"kind": "floor"},
        "table": {"kind": "table", "pos": [0.6, 0, 0], "size": [0.5, 0.6, 0.3]},
        "arm": {"kind": "robot", "file": file, "keyframe": "home", "self_collision": self_collision},
    }
    scene = scenecc.build({"scenecc": 1, "entities": entities})
    env = scene.env()
    action = np.full(scene.action_spec.shape, 0.3, np.float32)
    state = jax.block_until_ready(env.reset(jax.random.key(0)))
    seconds = []
    for _ in range(1 + STEPS):
        start = time.perf_counter()
        state = jax.block_until_ready(env.step(state, action))
        seconds.append(time.perf_counter() - start)
    row = {
        "first_step_seconds": seconds[0],
        "step_seconds": np.median(seconds[1:]),
        "peak_gib": peak_host_bytes() / 2**30,
    }
    print(json.dumps({"self_collision": str(self_collision).lower(), **row}))


def measure() -> list[dict[str, Any]]:
    """Each case has a process of its own. The first step includes compiling."""
    cold = os.environ | {"JAX_ENABLE_COMPILATION_CACHE": "false"}
    outputs = (subprocess.check_output([sys.executable, __file__, case], env=cold) for case in ("true", "false"))
    return [json.loads(output.splitlines()[-1]) for output in outputs]


if __name__ == "__main__":
    if sys.argv[1:]:
        _step(json.loads(sys.argv[1]))
    else:
        print(*measure(), sep="\n")
