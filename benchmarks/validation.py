"""How long `scenecc validate` takes, from process start to exit, for scenes without meshes."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

SCENES = Path(__file__).parents[1] / "scenes"


def _seconds(path: Path) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "scenecc", "validate", path], check=True, capture_output=True)
    return time.perf_counter() - start


def measure() -> list[dict[str, object]]:
    """Medians of seven runs."""
    times = {
        name: [_seconds(SCENES / f"{name}.yaml") for _ in range(7)]
        for name in ("guard_point_8ghosts", "safety_point_goal1")
    }
    return [{"case": f"validate {name}", "value": statistics.median(each), "unit": "s"} for name, each in times.items()]
