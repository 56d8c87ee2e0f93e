"""The memory and the time that recording takes, in a new process for each length.

Run `python benchmarks/recording.py`. It needs Linux or macOS, and 1 GiB of disk.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

WORLDS = 256
LENGTHS = (500, 5000)


def _record(steps: int) -> None:
    import scenecc  # isort: skip  (before JAX starts)
    import jax
    import numpy as np

    from scenecc._watch.hardware import peak_host_bytes

    scene = scenecc.build(Path(__file__).parents[1] / "scenes/safety_point_goal1.yaml")
    envs = scene.vector_env(WORLDS, physics="mujoco")
    state = envs.step(envs.reset(jax.random.key(0)), np.ones((WORLDS, *scene.action_spec.shape)))
    size = sum(array.nbytes for array in jax.block_until_ready(envs.snapshot(state)).values())
    before = peak_host_bytes() or 0
    with tempfile.TemporaryDirectory() as folder, scene.recorder(Path(folder, "run.npz")) as recorder:
        start = time.process_time()
        for _ in range(steps):
            recorder.add(state)
        added = time.process_time()
        recorder.close()
    row = {
        "steps": steps,
        "snapshots, MiB": steps * size / 2**20,
        "added to peak memory, MiB": ((peak_host_bytes() or 0) - before) / 2**20,
        "add, CPU ms": 1000 * (added - start) / steps,
        "close, CPU s": time.process_time() - added,
    }
    print(json.dumps(row))


def measure() -> list[dict[str, Any]]:
    outputs = [subprocess.check_output([sys.executable, __file__, str(steps)]) for steps in LENGTHS]
    return [json.loads(output.splitlines()[-1]) for output in outputs]


if __name__ == "__main__":
    if sys.argv[1:]:
        _record(int(sys.argv[1]))
    else:
        print(*measure(), sep="\n")
