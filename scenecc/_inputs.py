"""Tells a listener, if there is one, of the files that a build depends on.

Call these before a file is read, and also for one that is not there.
"""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Protocol

Search = Callable[[], Sequence[Path]]
"""Gives the files that match something now."""

_MJCF_REFERENCE = re.compile(rb"""<(?:include|model)\b[^>]*?\bfile\s*=\s*(["'])(.*?)\1""")


class Listener(Protocol):
    def watch(self, path: Path) -> None: ...

    def watch_search(self, name: str, search: Search) -> None: ...


_listener = ContextVar[Listener | None]("listener", default=None)


@contextlib.contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def note_file(path: Path) -> None:
    if listener := _listener.get():
        listener.watch(path)


def note_search(name: str, search: Search) -> None:
    if listener := _listener.get():
        listener.watch_search(name, search)


def note_mjcf(path: Path) -> None:
    """The file, with those that it includes or attaches, which MuJoCo opens without saying so."""
    if _listener.get() is None:
        return
    pending = [path]
    seen = set()
    while pending:
        file = pending.pop()
        note_file(file)
        with contextlib.suppress(OSError, ValueError, RuntimeError):  # MuJoCo reports what cannot be read
            if file.resolve() in seen or not file.is_file():
                continue
            seen.add(file.resolve())
            for _, name in _MJCF_REFERENCE.findall(file.read_bytes()):
                # MuJoCo looks beside the outermost file, and beside the one that names it.
                pending += [folder / name.decode() for folder in {path.parent, file.parent}]
