"""The PPO-Lagrangian example on three seeds, with and without its cost limit."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLE = Path(__file__).parents[1] / "examples" / "ppo_lagrangian.py"


def _train(seed: int, cost_limit: str) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [sys.executable, EXAMPLE, f"--seed={seed}", f"--cost-limit={cost_limit}", "-o", folder], check=True
        )
        return {"cost limit": cost_limit, "seed": seed, **json.loads(Path(folder, "result.json").read_text())}


def measure() -> list[dict[str, object]]:
    return [_train(seed, cost_limit) for cost_limit in ("1", "inf") for seed in range(3)]
