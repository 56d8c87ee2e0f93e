"""A hash of the code that programs are traced from."""

import functools
import hashlib
import importlib.metadata
import importlib.util
import sys
import time
from pathlib import Path

_PACKAGE = Path(__file__).parent
_LIBRARIES = ("jax", "jaxlib", "mujoco", "mujoco-mjx", "numpy", "scipy", "trimesh")


@functools.cache
def note_import() -> float:
    """The time at which scenecc was imported."""
    return time.time()


def digest() -> str | None:
    """None once a file has changed under this process, which may then be running either version of it."""
    try:
        content_hash = _content_hash()
        changes = [change for stat in map(Path.stat, _files()) for change in (stat.st_mtime, stat.st_ctime)]
    except (OSError, importlib.metadata.PackageNotFoundError):
        return None
    now = time.time()
    return None if any(note_import() <= change <= now for change in changes) else content_hash


@functools.cache
def _files() -> list[Path]:
    """scenecc's, and MJX's, since people edit that in place."""
    mjx = importlib.util.find_spec("mujoco.mjx")
    folders = [_PACKAGE]
    if mjx and mjx.origin:
        folders.append(Path(mjx.origin).with_name("_src"))
    return [Path(__file__), *(path for folder in folders for path in sorted(folder.rglob("*.py")))]  # never empty


@functools.cache
def _content_hash() -> str:
    versions = sys.version, *map(importlib.metadata.version, _LIBRARIES)
    contents = [hashlib.sha256(path.read_bytes()).digest() for path in _files()]
    return hashlib.sha256(repr((versions, contents)).encode()).hexdigest()
