"""Makes a folder that runs the check on an offline Linux machine that has JAX, Numba and CuPy, but no Warp.

    python benchmarks/cuda/make_kit.py build/kit

Run it in a clone that is installed with the `cuda` extra; it needs no GPU. Copy the folder to the machine, and there
run `sh kit/run.sh`, which takes the check's arguments.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from cases import CASES
from wheels import gather_wheels

_HERE = Path(__file__).parent
_MAKERS = ("make_kit.py", "compile_kernels.py", "wheels.py")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="a new or empty folder")
    parser.add_argument(
        "--python", choices=("3.11", "3.12", "3.13"), default="3.12", help="the machine's (default: %(default)s)"
    )
    parser.add_argument(
        "--architectures",
        type=int,
        nargs="+",
        default=[80, 86, 89, 90],
        metavar="SM",
        help="compute capabilities, with 90 for 9.0 (default: 80 86 89 90)",
    )
    options = parser.parse_args()
    folder = options.folder.resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        parser.error(f"{options.folder} exists; remove it, or name another folder")

    os.environ["JAX_PLATFORMS"] = "cpu"
    try:
        import warp
    except ModuleNotFoundError:
        parser.error('Warp compiles the kernels: install it with `pip install ".[cuda]"`')
    from compile_kernels import compile_kernels

    supported = warp.get_cuda_supported_archs()
    if unknown := set(options.architectures) - set(supported):
        parser.error(f"Warp cannot compile for {min(unknown)}; choose from {', '.join(map(str, supported))}")

    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as temporary:  # a kit is whole or absent
        kit = Path(temporary, "kit")
        shutil.copytree(_HERE, kit / "check", ignore=shutil.ignore_patterns("__pycache__", *_MAKERS))
        (kit / "check/run.sh").rename(kit / "run.sh")
        gather_wheels(kit / "wheels", options.python)
        compile_kernels(CASES.values(), sorted(set(options.architectures)), kit / "kernels")
        kit.replace(folder)
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    print(f"Wrote {options.folder}, of {size / 2**20:.1f} MiB. Copy it to the machine, and there `sh run.sh` in it.")


if __name__ == "__main__":
    main()
