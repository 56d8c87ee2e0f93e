"""What a reset costs: its time against the number of hazards, its compilation, and its waits for an accelerator's host.

    SCENECC_BASELINE=CHECKOUT python benchmarks/placement.py

Each measurement runs in a new process with an empty cache, and with physics="mujoco". Resets are timed in CPU seconds
on one core. The waits are counted on the CPU, with the program that an accelerator would get.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from turns import ROOT, baseline

GHOSTS = Path("scenes/guard_point_8ghosts.yaml")  # of the checkout that is measured
OBJECTS = 40


def hazards(count: int) -> dict[str, Any]:
    """Two square meters for each, and nothing else that would hide their cost."""
    place = {"extent": [(2 * count) ** 0.5] * 2, "keepout": 0.25}
    return {"scenecc": 1, "entities": {"hazards": {"kind": "hazard", "count": count, "radius": 0.2, "place": place}}}


def objects(*, named: bool) -> dict[str, Any]:
    """Named ones differ in shape, size, keepout and region."""

    def one(number: int) -> dict[str, Any]:
        size = 0.05 + number / 1000
        shapes = [
            {"kind": "box", "size": [size] * 3},
            {"kind": "sphere", "radius": size / 2},
            {"kind": "capsule", "radius": size / 3, "height": size},
        ]
        place = {"extent": [2 + size, 2], "center": [size, 0], "keepout": size, "yaw_deg": {"uniform": [0, 360]}}
        return {"kind": "object", "shape": shapes[number % len(shapes)], "place": place}

    placed = {f"o{number}": one(number) for number in range(OBJECTS)} if named else {"o": one(0) | {"count": OBJECTS}}
    return {"scenecc": 1, "entities": {"floor": {"kind": "floor"}, **placed}}


def reset_times() -> dict[str, float]:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    import jax

    import scenecc

    worlds = 128
    sources = {f"{count} hazards": hazards(count) for count in (8, 80, 20, 200)} | {"8Ghosts": GHOSTS}
    envs = {name: scenecc.build(source).vector_env(worlds, physics="mujoco") for name, source in sources.items()}
    key = jax.random.key(0)
    least = dict.fromkeys(envs, float("inf"))
    for _ in range(6):  # the first round compiles
        for name, env in envs.items():
            start = time.process_time()
            jax.block_until_ready(env.reset(key))
            least[name] = min(least[name], time.process_time() - start)
    figures = {f"reset of {name}, µs a world": 1e6 * seconds / worlds for name, seconds in least.items()}
    return figures | {f"{10 * n} hazards over {n}": least[f"{10 * n} hazards"] / least[f"{n} hazards"] for n in (8, 20)}


def compile_time(*, named: bool) -> dict[str, float]:
    import jax
    import numpy as np

    from scenecc import build

    start, cpu_start = time.perf_counter(), time.process_time()
    env = build(objects(named=named)).env(physics="mujoco")
    jax.block_until_ready(env.step(env.reset(jax.random.key(0)), np.zeros(0)))
    case = f"{OBJECTS} {'named objects' if named else 'objects under one count'}, build to first step"
    return {f"{case}, s": time.perf_counter() - start, f"{case}, CPU s": time.process_time() - cpu_start}


def host_waits() -> dict[str, float]:
    """The turns of `while_loop`s, when all 4,096 worlds of 8Ghosts end their episodes."""
    import jax
    import numpy as np

    import scenecc
    from scenecc._runtime import batching

    turns = []
    while_loop = jax.lax.while_loop

    def counted(condition: Any, body: Any, start: Any) -> Any:
        def turn(state: Any) -> Any:
            jax.debug.callback(lambda: turns.append(1))
            return body(state)

        return while_loop(condition, turn, start)

    envs = scenecc.build(GHOSTS).vector_env(4096, physics="mujoco")
    engine = envs._engine
    blank = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), jax.eval_shape(envs.reset, jax.random.key(0)))
    keys = np.asarray(jax.random.bits(jax.random.key(0), (envs.num_envs, 2), np.uint32))
    state = blank.replace(final_obs=None, _episode=blank._episode._replace(key=keys))
    batching.on_cpu = lambda: False
    jax.lax.while_loop = counted
    jax.block_until_ready(jax.jit(jax.vmap(engine.reset_if))(np.ones(envs.num_envs, bool), state))
    jax.effects_barrier()
    return {"loop turns to reset 4,096 worlds of 8Ghosts, as on an accelerator": len(turns)}


CASES = {
    "resets": reset_times,
    "named": lambda: compile_time(named=True),
    "counted": lambda: compile_time(named=False),
    "waits": host_waits,
}


def in_new_process(case: str, checkout: Path) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as cache:
        settings = {"PYTHONPATH": str(checkout), "SCENECC_CACHE_DIR": cache, "JAX_COMPILATION_CACHE_DIR": cache}
        command = [sys.executable, str(Path(__file__).resolve()), "--worker", case]
        environment = os.environ | settings | {"JAX_PLATFORMS": "cpu"}
        return json.loads(subprocess.check_output(command, cwd=checkout, env=environment))


def measure(cases: Any = CASES) -> list[dict[str, Any]]:
    against = baseline()
    rows = []
    for case in cases:
        theirs = in_new_process(case, against) if against and case != "waits" else {}  # which reads private names
        for name, value in in_new_process(case, ROOT).items():
            rows.append({"case": name, "value": value} | ({"baseline": theirs[name]} if theirs else {}))
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--worker", choices=CASES, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        print(json.dumps(CASES[options.worker]()))
    else:
        print(*measure(options.cases), sep="\n")
