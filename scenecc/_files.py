"""Writing files so that neither an interruption nor another process ever leaves half of one."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_LOCK = ".scenecc.lock"


def write_atomically(path: Path, content: bytes, draft: Path | None = None) -> None:
    with replacing(path, draft) as file:
        file.write(content)


@contextlib.contextmanager
def replacing(path: Path, draft: Path | None = None) -> Iterator[BinaryIO]:
    """A file that takes the path once it is whole. Creates any missing folders.

    The content goes first to `draft`, or else to a new name beside `path`. Raises OSError, and then leaves an earlier
    file as it was.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft or path.with_name(f".scenecc-{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with contextlib.suppress(OSError):  # it must not hide why the write failed
            draft.unlink()


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Waits until no other process or thread has this existing folder, and keeps it. Raises OSError.

    The system releases the lock of a process that dies.
    """
    from filelock import FileLock  # slow to import, and few programs write

    with FileLock(folder / _LOCK):
        try:
            yield
        finally:
            # Removed while it is held: a waiter that then locks the removed file notices, and makes a new one.
            with contextlib.suppress(OSError):
                (folder / _LOCK).unlink()
