"""The wheels that the check needs on a Linux machine that has only JAX and Numba, and what those bring."""

import importlib.metadata
import platform
import re
import subprocess
import sys
import tomllib
from pathlib import Path

_ROOT = Path(__file__).parents[2]
_PRESENT = {"jax", "llvmlite", "numba", "numpy", "scipy"}
# The check opens no window, downloads nothing and reads no compressed mesh. `mujoco` is `mujoco-core` and its viewers.
_LEFT_OUT = {"dracopy", "glfw", "mujoco", "mujoco-mjx", "pooch"}
_NEEDED_BY_MJX = ("absl-py", "etils[epath]")
_NEWEST_GLIBC = 28  # JAX's own wheels need 2.27


def gather_wheels(folder: Path, python: str) -> None:
    """For that Python, on this machine's kind of processor. MuJoCo is the release that is installed here."""
    project = tomllib.loads((_ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    missing = [each for each in project["dependencies"] if _name(each) not in _PRESENT | _LEFT_OUT]
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, _NEWEST_GLIBC + 1))]
    download = ["download", "--dest", str(folder), "--only-binary=:all:", "--python-version", python]
    download += [f"--platform={tag}_{platform.machine()}" for tag in tags]
    _pip(*download, *missing, *_NEEDED_BY_MJX, _pinned("mujoco-core"))
    _pip(*download, "--no-deps", _pinned("mujoco-mjx"))
    _pip("wheel", "--wheel-dir", str(folder), "--no-deps", str(_ROOT))
    for wheel in folder.iterdir():
        if wheel.name.partition("-")[0] in _PRESENT:  # it would hide the one that the machine's JAX and Numba suit
            wheel.unlink()


def _name(requirement: str) -> str:
    return re.split(r"[^\w.-]", requirement)[0]


def _pinned(name: str) -> str:
    return f"{name}=={importlib.metadata.version(name)}"


def _pip(*arguments: str) -> None:
    if subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments]).returncode:
        sys.exit(f"error: `pip {arguments[0]}` failed, as it says above, so no kit was made")
