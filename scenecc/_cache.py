"""Where kernels, lowered and compiled programs, convex parts and the boxes and paths of rooms are kept between runs.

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


def mark_used(path: Path) -> None:
    with contextlib.suppress(OSError):
        os.utime(path)


def trim(folder: Path, most_bytes: int) -> None:
    """Removes the entries that were written or marked longest ago, but never the latest."""
    entries = []
    with contextlib.suppress(OSError):
        for path in folder.iterdir():
            with contextlib.suppress(OSError):  # another process may be trimming too
                stat = path.stat()
                entries.append((stat.st_mtime, stat.st_size, path))
    excess = sum(size for _, size, _ in entries) - most_bytes
    for _, size, path in sorted(entries)[:-1]:
        if excess <= 0:
            return
        with contextlib.suppress(OSError):
            path.unlink()
        excess -= size
