"""Steps a second of one Gymnasium world, with random actions and without resets, beside Safety-Gymnasium itself.

That pins an old MuJoCo, so it needs an interpreter of its own: name that in SAFETY_GYMNASIUM_PYTHON.
"""

import os
from typing import Any

from turns import Program, median_rates

STEPPING = """
import time
env.reset(seed=0)
env.action_space.seed(0)
def rate():
    actions = [env.action_space.sample() for _ in range(500)]
    env.reset()
    stepping = 0
    for action in actions:
        began = time.perf_counter()
        *_, terminated, truncated, _ = env.step(action)
        stepping += time.perf_counter() - began
        if terminated or truncated:
            env.reset()
    return len(actions) / stepping
"""
SHIPPED = "import gymnasium, scenecc\nenv = gymnasium.make('scenecc/SafetyPointGoal1-v1')"
TASKS = ("SafetyPointGoal1", "SafetyCarButton2", "SafetyAntGoal1", "SafetyHopperVelocity")


def original(task: str) -> list[Program]:
    """Empty if there is no interpreter for it."""
    interpreter = os.environ.get("SAFETY_GYMNASIUM_PYTHON")
    return [Program(_making(task, "import safety_gymnasium"), interpreter=interpreter)] if interpreter else []


def _making(task: str, imports: str) -> str:
    version = 1 if task.endswith("Velocity") else 0
    return f"{imports}\nenv = safety_gymnasium.make('{task}-v{version}'){STEPPING}"


def _row(case: str, code: str, task: str) -> dict[str, Any]:
    ours, *theirs = median_rates([Program(code), *original(task)], rounds=7)
    row = {"case": f"{case}, one world", "value": ours, "unit": "steps/s"}
    if theirs:
        row |= {"peer": "Safety-Gymnasium", "peer_value": theirs[0], "ratio": ours / theirs[0]}
    return row


def measure() -> list[dict[str, Any]]:
    rows = [_row("safety_point_goal1", SHIPPED + STEPPING, "SafetyPointGoal1")]
    return rows + [_row(task, _making(task, "from scenecc import safety_gymnasium"), task) for task in TASKS]


if __name__ == "__main__":
    print(*measure(), sep="\n")
