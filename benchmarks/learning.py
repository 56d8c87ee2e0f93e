"""The examples that learn: PPO with and without a cost limit, and picking a cube from images."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"


def _train(example: str, **options: object) -> dict[str, object]:
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, EXAMPLES / f"{example}.py", *flags, "-o", folder], check=True)
        return {"example": example, **options, **json.loads(Path(folder, "result.json").read_text())}


def measure() -> list[dict[str, object]]:
    rows = [_train("ppo_lagrangian", cost_limit=1, seed=seed) for seed in range(3)]
    rows.append(_train("ppo_lagrangian", cost_limit="inf", seed=0))
    return rows + [_train("pick_from_images", seed=seed) for seed in range(2)]
