"""Builds every MJCF file under some folders as a `robot` on a floor, and counts the outcomes.

    python tools/sweep_robots.py FOLDER... [--substitute | --as-model]

Only files that MuJoCo loads by themselves are tried. The exit status is 1 if one differs or ends in a traceback.
"""

import argparse
import collections
import functools
import multiprocessing
import sys
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

import mujoco
import numpy as np

import scenecc

OUTCOMES = ("not a model", "builds", "refused by name", "differs", "traceback")
Build = Callable[[Path], scenecc.Scene]


def as_robot(path: Path, substitute: bool) -> scenecc.Scene:
    entities = {"ground": {"kind": "floor"}, "r": {"kind": "robot", "file": str(path)}}
    return scenecc.build({"scenecc": 1, "physics": {"substitute": substitute}, "entities": entities, "actions": []})


def outcome_of(path: Path, build: Build) -> tuple[str, str]:
    """One of OUTCOMES, and its reason."""
    mujoco.set_mju_user_warning(lambda message: None)
    try:
        alone = mujoco.MjModel.from_xml_path(str(path))
    except (ValueError, mujoco.FatalError):
        return "not a model", ""
    try:
        scene = build(path)
    except scenecc.SceneError as error:
        first = next(found for found in error.diagnostics if found.severity == "error")
        return "refused by name", f"{first.code}: {first.message}; {first.help}"
    except Exception:
        return "traceback", traceback.format_exc(limit=-2)
    differences = [warning.message for warning in scene.warnings if warning.code == "robot-differs"]
    # A check that shares no code with the build's own.
    inertia = scene.mj_model().dof_M0
    if inertia.shape != alone.dof_M0.shape or not np.allclose(inertia, alone.dof_M0, rtol=1e-5, atol=1e-12):
        differences.append("the diagonal of the mass matrix differs")
    return (
        ("differs", "; ".join(differences)) if differences else ("builds", "as MJB" if scene._compiled.binary else "")
    )


def outcomes(paths: list[Path], build: Build) -> Iterator[tuple[Path, str, str]]:
    """Builds in another process, so that a crash is counted too."""
    waiting = collections.deque(paths)
    while waiting:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            while waiting:
                path = waiting.popleft()
                try:
                    yield path, *pool.submit(outcome_of, path, build).result()
                except BrokenProcessPool:
                    yield path, "traceback", "the process ended"
                    break


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--substitute", action="store_true", help="also substitute for what MJX lacks")
    parser.add_argument("--as-model", action="store_true", help="build each file as the whole scene instead")
    arguments = parser.parse_args()
    build = scenecc.build if arguments.as_model else functools.partial(as_robot, substitute=arguments.substitute)
    failed = False
    for folder in arguments.folders:
        counts: collections.Counter[str] = collections.Counter()
        for path, outcome, reason in outcomes(sorted(folder.resolve().rglob("*.xml")), build):
            counts[outcome] += 1
            if reason:
                print(f"{outcome}: {path}\n  {reason}", flush=True)
        loaded = counts.total() - counts["not a model"]
        tallies = ", ".join(f"{outcome} {counts[outcome]}" for outcome in OUTCOMES[1:])
        print(f"{folder}: loads in MuJoCo {loaded}, {tallies}", flush=True)
        failed |= bool(counts["differs"] or counts["traceback"])
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
