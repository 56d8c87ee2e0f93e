"""Peak memory and start-up time of a new process that observes panda_apartment.yaml.

Run `SCENECC_TEST_DATA=FOLDER python benchmarks/memory.py`. It needs Linux or macOS.
"""

import json
import subprocess
import sys
import time
from typing import Any


def _observe(worlds: int) -> None:
    import jax
    from rendering_scenes import batched, source

    import scenecc
    from scenecc._watch.hardware import peak_host_bytes

    scene = scenecc.build(source("panda_apartment"))
    jax.block_until_ready(scene.observer()(batched(scene.mj_model(), worlds)))
    print(json.dumps({"finished": time.time(), "peak": peak_host_bytes()}))


def _in_new_process(worlds: int) -> tuple[float, int]:
    start = time.time()
    report = json.loads(subprocess.check_output([sys.executable, __file__, str(worlds)]).splitlines()[-1])
    return report["finished"] - start, report["peak"]


def measure() -> list[dict[str, Any]]:
    """The first process also warms the caches for the second."""
    _, peak = _in_new_process(4096)
    seconds, _ = _in_new_process(1)
    return [
        {"case": "peak memory, 4,096 worlds, both 64 x 64 RGB-D cameras", "value": peak / 2**30, "unit": "GiB"},
        {"case": "from process start to first observation, warm caches", "value": seconds, "unit": "s"},
    ]


if __name__ == "__main__":
    if sys.argv[1:]:
        _observe(int(sys.argv[1]))
    else:
        for row in measure():
            print(f"{row['case']:56} {row['value']:6.2f} {row['unit']}")
