"""Loads a module of kernels from Warp's cache, which never checks or replaces an entry by itself."""

import contextlib
import hashlib
import shutil
from pathlib import Path
from typing import Any

import warp as wp

from scenecc._files import write_atomically
from scenecc._progress import announced

_CHECKSUM = ".sha256"


@announced("compiling a kernel of the ray tracer with Warp")
def load_module(module: Any, device: Any, block_dim: int) -> None:
    """`module` is a kernel's `module`. A launch with another `block_dim` would compile it again."""
    folder = Path(wp.config.kernel_cache_dir or "", module.get_module_identifier(block_dim))
    if _is_damaged(folder):
        shutil.rmtree(folder, ignore_errors=True)
    try:
        module.load(device, block_dim)
    except Exception:  # Warp raises no narrower class for a file that it cannot load
        shutil.rmtree(folder, ignore_errors=True)
        module.load(device, block_dim)
    with contextlib.suppress(OSError):
        for path in list(folder.glob("wp_*")):
            checksum_file = path.with_name(path.name + _CHECKSUM)
            if path.suffix != _CHECKSUM and not checksum_file.exists():
                write_atomically(checksum_file, _checksum(path))


def _is_damaged(folder: Path) -> bool:
    try:
        return any(path.read_bytes() != _checksum(path.with_suffix("")) for path in folder.glob(f"*{_CHECKSUM}"))
    except OSError:
        return True


def _checksum(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).hexdigest().encode()
