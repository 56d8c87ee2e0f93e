"""Where compiled kernels, XLA programs, convex parts and the boxes and paths of rooms are kept between runs.

Each entry ends in the hash of its content. Machine code with one wrong bit would otherwise load, and crash.
"""

import contextlib
import hashlib
import os
from pathlib import Path

import platformdirs

from scenecc._files import write_atomically

_HASH_SIZE = hashlib.sha256().digest_size


def cache_dir(name: str) -> Path:
    """Returns a folder inside `SCENECC_CACHE_DIR`, or the user's cache folder. It may not exist yet."""
    return Path(os.environ.get("SCENECC_CACHE_DIR") or platformdirs.user_cache_dir("scenecc")) / name


def with_checksum(content: bytes) -> bytes:
    return content + hashlib.sha256(content).digest()


def verified(entry: bytes) -> bytes | None:
    """The content that `with_checksum` was given, or None if the entry is damaged."""
    content = entry[:-_HASH_SIZE]
    return content if hashlib.sha256(content).digest() == entry[-_HASH_SIZE:] else None


def read_entry(path: Path) -> bytes | None:
    """None if it is absent or damaged."""
    try:
        return verified(path.read_bytes())
    except OSError:
        return None


def write_entry(path: Path, content: bytes) -> None:
    with contextlib.suppress(OSError):  # a cache that cannot be written costs time, and changes no result
        write_atomically(path, with_checksum(content))
