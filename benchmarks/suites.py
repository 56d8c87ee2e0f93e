"""Steps a second of each robot of the safe-RL suites, beside bare `mujoco.batch.Batch` and the original.

It prints the table of docs/suites.md. scenecc's time includes an episode's share of one reset. Each bare step starts
from the environment's own state and controls, so both solve the same contacts.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import numpy as np
from mujoco.batch import Batch

import scenecc
from scenecc._suites.catalog import RECIPES

WORLDS, SETTLING_STEPS, STEPS = 256, 10, 10
# The originals' steps per CPU second, in one process, with random actions and no resets.
SAFETY_GYMNASIUM = {
    "Point": (1220, 290), "Car": (920, 260), "Racecar": (450, 170), "Ant": (460, 190), "Doggo": (570, 220),
}  # fmt: skip
GUARD = {
    "Point": (1380, 140), "Swimmer": (990, 130), "Ant": (660, 120), "Walker": (790, 120), "Humanoid": (490, 110),
    "Hopper": (980, 130), "Arm3": (240, 70), "Arm6": (190, 70), "Drone": (760, 95),
}  # fmt: skip
ORIGINALS = {
    pattern.format(robot): speed
    for robots, patterns in (
        (SAFETY_GYMNASIUM, ("Safety{}Goal1", "Safety{}Button2")),
        (GUARD, ("Goal_{}_8Hazards", "Goal_{}_8Ghosts")),
    )
    for robot, speeds in robots.items()
    for pattern, speed in zip(patterns, speeds, strict=True)
}
TIMED = [*ORIGINALS, *(name for name in RECIPES if name.endswith("Velocity"))]


def seconds(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    start = time.perf_counter()
    result = jax.block_until_ready(function(*arguments))
    return result, time.perf_counter() - start


class Case:
    def __init__(self, name: str, worlds: int, physics: str) -> None:
        self.name = name
        self.scene = scenecc.build(f"builtin:{name}")
        self.envs = self.scene.vector_env(worlds, physics=physics)
        shape = (SETTLING_STEPS + STEPS, worlds, *self.scene.action_spec.shape)
        self.actions = np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)

    def first_step(self) -> Any:
        return jax.block_until_ready(self.envs.step(self.envs.reset(jax.random.key(0)), self.actions[0]))

    def time(self) -> dict[str, Any]:
        model, worlds = self.scene.mj_model(), self.envs.num_envs
        batch, substeps = Batch(model, worlds), round(self.envs.dt / model.opt.timestep)
        state, resetting = seconds(self.envs.reset, jax.random.key(1))
        for action in self.actions[:SETTLING_STEPS]:
            state = self.envs.step(state, action)
        own, bare = [], []
        for action in self.actions[SETTLING_STEPS:]:
            for field in ("qpos", "qvel", "qacc_warmstart", "mocap_pos", "mocap_quat"):
                batch.bind(field)[...] = getattr(state.data, field)
            state, stepping = seconds(self.envs.step, state, action)
            own.append(stepping)
            batch.ctrl = state.data.ctrl
            bare.append(seconds(batch.step, None, substeps)[1])
        episode_steps = self.scene._compiled.program.episode_steps
        speed = worlds / (statistics.median(own) + resetting / episode_steps)
        row = {"Task": self.name, "Backend": self.envs.physics, "Steps a second": speed}
        row["Bare `Batch`"] = worlds / statistics.median(bare)
        if original := ORIGINALS.get(self.name):
            row |= {"Original": original, "Ratio": speed / original, "Bare ratio": row["Bare `Batch`"] / original}
        return row


def measure(names: Iterable[str] = TIMED, worlds: int = WORLDS, physics: str = "auto") -> list[dict[str, Any]]:
    cases = [Case(name, worlds, physics) for name in names]
    with ThreadPoolExecutor(2) as pool:  # one is traced while XLA compiles another
        list(pool.map(Case.first_step, cases))
    return [case.time() for case in cases]


def table(rows: list[dict[str, Any]]) -> str:
    def cell(value: Any) -> str:
        return value if isinstance(value, str) else f"{value:,.{1 if value < 20 else 0}f}"

    columns = list(dict.fromkeys(name for row in rows for name in row))
    lines = [f"| {' | '.join(cell(row.get(name, '')) for name in columns)} |" for row in rows]
    return "\n".join([f"| {' | '.join(columns)} |", "|---|---|" + "---:|" * (len(columns) - 2), *lines])


def faults(name: str, physics: str) -> list[str]:
    """What goes wrong when a few worlds of the task are reset and stepped."""
    case = Case(name, 4, physics)
    state = case.first_step()
    found = [flag for flag in ("diverged", "layout_failed", "contact_overflow") if state.metrics[flag].any()]
    if state.obs["state"].shape[1:] != case.scene.observation_spec["state"].shape:
        found.append("an observation of the wrong size")
    if not all(np.isfinite(values).all() for values in (state.obs["state"], state.reward, state.cost)):
        found.append("numbers that are not finite")
    return found


def check(names: Iterable[str], physics: str) -> int:
    """Returns how many tasks fail."""
    failures = 0
    for name in names:
        found = faults(name, physics)
        print(f"{name:28}{', '.join(found) or 'ok'}", flush=True)
        failures += bool(found)
        jax.clear_caches()  # so many programs would fill the memory
    return failures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="TASK", help="only these, as `scenecc list` names them")
    parser.add_argument("--worlds", type=int, default=WORLDS)
    parser.add_argument("--physics", default="auto", choices=("auto", "mujoco", "mjx", "warp"))
    parser.add_argument("--check", action="store_true", help="reset and step every task, and time nothing")
    options = parser.parse_args()
    if unknown := set(options.names) - set(RECIPES):
        parser.error(f"there is no task {min(unknown)}")
    if options.check:
        sys.exit(check(options.names or RECIPES, options.physics) > 0)
    print(table(measure(options.names or TIMED, options.worlds, options.physics)))


if __name__ == "__main__":
    main()
