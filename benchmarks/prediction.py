"""`scenecc inspect`'s predicted peak memory, against the peak of `scenecc run` in a new process.

Run `python benchmarks/prediction.py [WORD]`, on Linux; a word keeps only the cases that hold it. With
SCENECC_TEST_DATA set, the scenes with large rooms are measured too. MJX makes it take several minutes.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SCENES = Path(__file__).parents[1] / "scenes"
_UNITS = {"MiB": 2**20, "GiB": 2**30}
_STACKED = """
scenecc: 1
entities: {ground: {kind: floor}, robot: {kind: robot, file: "builtin:point"}}
sensors:
  eye: {kind: camera, parent: robot, pos: [0, 0, 0.5], width: 84, height: 84, stack: 4, delay: 1, noise: {rgb: 3}}
"""


def _cases(folder: Path) -> Iterator[tuple[Path, str, int]]:
    (stacked := folder / "stacked_noisy_camera.yaml").write_text(_STACKED)
    yield SCENES / "tabletop.yaml", "mujoco", 16
    yield SCENES / "tabletop.yaml", "mujoco", 2048
    yield SCENES / "pick_cube.yaml", "mujoco", 4096
    yield SCENES / "wipe.yaml", "mujoco", 4096
    yield stacked, "mujoco", 2048
    yield SCENES / "guard_point_8hazards.yaml", "mujoco", 65536
    yield SCENES / "guard_point_8ghosts.yaml", "mjx", 512
    yield SCENES / "safety_point_goal1.yaml", "mjx", 1024
    yield SCENES / "pick_cube.yaml", "mjx", 64
    yield SCENES / "tabletop.yaml", "mjx", 1024
    if data := os.environ.get("SCENECC_TEST_DATA"):
        yield Path(data, "scenes/panda_apartment.yaml"), "mujoco", 4096
        yield Path(data, "scenes/rover_hotel.yaml"), "mujoco", 1024


def _peak(*arguments: object) -> float:
    """The first size that a command prints after `peak memory`, with XLA's cache off so that it compiles."""
    command = [sys.executable, "-m", "scenecc", *map(str, arguments)]
    environment = os.environ | {"JAX_PLATFORMS": "cpu", "JAX_ENABLE_COMPILATION_CACHE": "false"}
    text = subprocess.check_output(command, env=environment, text=True)
    number, unit = re.findall(r"[Pp]eak memory.*?([\d.]+) ([MG]iB)", text.replace(",", ""))[0]
    return float(number) * _UNITS[unit]


def _rows(word: str) -> Iterator[dict[str, Any]]:
    _peak("run", SCENES / "tabletop.yaml", "--physics", "mujoco", "--steps", 1, "--no-split")  # compiles the tracer
    with tempfile.TemporaryDirectory() as folder:
        for path, physics, worlds in _cases(Path(folder)):
            if word in (case := f"{path.stem}, {physics}, {worlds:,} worlds"):
                batch = path, "--envs", worlds, "--physics", physics
                predicted = _peak("inspect", *batch)
                measured = _peak("run", *batch, "--steps", 4, "--no-split")
                error = 100 * (predicted / measured - 1)
                sizes = {"predicted": predicted, "measured": measured}
                yield {"case": f"error of predicted memory: {case}", "value": error, "unit": "%", **sizes}


def measure() -> list[dict[str, Any]]:
    """`value` is the prediction's error; `predicted` and `measured` are bytes."""
    return list(_rows(""))


if __name__ == "__main__":
    for row in _rows("".join(sys.argv[1:2])):
        sizes = f"{row['predicted'] / 2**30:5.2f} GiB predicted, {row['measured'] / 2**30:5.2f} measured"
        print(f"{row['case']:72} {sizes} {row['value']:+4.0f}%", flush=True)
