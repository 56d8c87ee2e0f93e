"""One stage of one case. It has a process to itself, so that a crash or a hang costs no other.

It reads a request as JSON from its argument, and writes its answer to the file that the request names.
"""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from agreement import compare
from cases import CASES
from workloads import Stepping, Tracing, calls_per_second

import scenecc  # noqa: F401  (sets XLA's flags before JAX starts)


def answer(request: dict[str, Any]) -> dict[str, Any]:
    case = CASES[request["case"]]
    folder = Path(request["folder"])
    worlds = request["worlds"]
    is_reference = request["side"] == "reference"
    tracer = "numba" if is_reference or not case.casts_rays else "warp"
    workload: Stepping | Tracing
    if case.physics:
        workload = Stepping(case, worlds, tracer, "mujoco" if is_reference else case.physics)
    else:
        workload = Tracing(case, worlds, tracer, folder / "states.pickle")

    if request["stage"] == "speed":
        return {"rate": worlds * calls_per_second(workload.run, request["seconds"])}
    results: dict[str, Any] = workload.results()
    expected = folder / "expected.npz"
    if is_reference:
        np.savez(expected, **results)
        return {}
    if not expected.exists():
        return {}
    agrees, words = compare(results, np.load(expected))
    return {"agrees": agrees, "agreement": words}


def main() -> None:
    request = json.loads(sys.argv[1])
    if request["kernels"] and request["side"] == "device":
        import launcher

        launcher.install(Path(request["kernels"]))
    Path(request["answer"]).write_text(json.dumps(answer(request)))


if __name__ == "__main__":
    main()
