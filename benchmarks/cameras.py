"""Frames a second of the apartment's cameras, with and without AVX-512, beside MuJoCo Warp and another checkout.

    SCENECC_TEST_DATA=FOLDER SCENECC_BASELINE=CHECKOUT python benchmarks/cameras.py

MuJoCo Warp has the room as one mesh, and keeps every instruction that the processor has.
"""

import math
import statistics
from pathlib import Path
from typing import Any

from turns import ROOT, Program, baseline, every_rate

ROUNDS = 15
CASES = (("side", 64, False), ("wrist", 64, False), ("wrist", 224, False), ("side", 64, True), ("wrist", 64, True))
"""The camera, its width and height, and whether it sees shadows. MuJoCo Warp takes the first two."""

# Numba takes the processor's features from here when it is first imported.
WITHOUT_AVX512 = """
import os, llvmlite.binding
features = llvmlite.binding.get_host_cpu_features()
features.update({name: False for name in features if name.startswith(("avx512", "avx10", "evex512"))})
os.environ["NUMBA_CPU_FEATURES"] = features.flatten()
"""
SCENECC = """
import jax
def renderer(camera, side, shadows):
    description = source("panda_apartment")
    description["sensors"][camera] |= {"width": side, "height": side, "shadows": shadows}
    scene = observing(description, camera, RGBD)
    observe, data = scene.observer(), batched(scene.mj_model())
    return lambda: jax.block_until_ready(observe(data))
"""
MUJOCO_WARP = """
def renderer(camera, side, shadows):
    from rendering_peers import mujoco_warp_renderer
    if side == 64 and not shadows:
        return mujoco_warp_renderer(with_room_merged(observing(source("panda_apartment"), camera, RGBD)), camera)
"""
CASE_AFTER_CASE = f"""
import itertools, sys
sys.path.append({str(Path(__file__).resolve().parent)!r})
from rendering_scenes import POSES, RGBD, batched, frames_per_second, observing, source, with_room_merged
renderers = itertools.cycle(renderer(*case) for case in {CASES})
def rate():
    render = next(renderers)
    return frames_per_second(render, POSES) if render else float("nan")
"""


def _ratio(ours: list[float], theirs: list[float]) -> float:
    return statistics.median(mine / other for mine, other in zip(ours, theirs, strict=True))


def measure() -> list[dict[str, Any]]:
    checkouts = [ROOT, *filter(None, [baseline()])]
    settings = {"": "", ", no AVX-512": WITHOUT_AVX512}
    programs = {
        (setting, number): Program(code + SCENECC + CASE_AFTER_CASE, checkout)
        for setting, code in settings.items()
        for number, checkout in enumerate(checkouts)
    }
    *measured, peer = every_rate(
        [*programs.values(), Program(MUJOCO_WARP + CASE_AFTER_CASE)], (ROUNDS + 1) * len(CASES)
    )
    rates = dict(zip(programs, measured, strict=True))
    rows = []
    for setting in settings:
        for number, (camera, side, shadows) in enumerate(CASES):
            rounds = slice(number + len(CASES), None, len(CASES))  # the first is for compiling
            ours = rates[setting, 0][rounds]
            case = f"{camera}, {side} x {side}{', shadows' if shadows else ''}{setting}"
            row = {"case": case, "value": statistics.median(ours), "unit": "frames/s"}
            if len(checkouts) > 1:
                theirs = rates[setting, 1][rounds]
                row |= {"baseline": statistics.median(theirs), "times_baseline": _ratio(ours, theirs)}
            if not math.isnan(peer[number]):
                theirs = peer[rounds]
                row |= {"peer": "MuJoCo Warp", "peer_value": statistics.median(theirs), "ratio": _ratio(ours, theirs)}
            rows.append(row)
    return rows


if __name__ == "__main__":
    for row in measure():
        print({name: round(value, 2) if isinstance(value, float) else value for name, value in row.items()})
