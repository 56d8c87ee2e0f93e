"""Notices when a file that was read has changed."""

import stat
from pathlib import Path

from scenecc._inputs import Search

_Stamp = tuple[int, ...] | None


def _stamp(path: Path) -> _Stamp:
    """Changes when the file is saved or replaced, even by one that keeps an older time."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


class Watcher:
    """Files, which may be missing, and searches such as globs."""

    def __init__(self) -> None:
        self._stamps: dict[Path, _Stamp] = {}
        self._searches: dict[str, Search] = {}
        self._matches: dict[str, list[Path]] = {}

    def watch(self, path: Path) -> None:
        """Call it before the file is read, so that a save during the build is noticed."""
        if path not in self._stamps:
            self._stamps[path] = _stamp(path)

    def watch_search(self, name: str, search: Search) -> None:
        if name not in self._searches:
            self._searches[name] = search
            self._matches[name] = list(search())
            for path in self._matches[name]:
                self.watch(path)

    def inherit(self, earlier: "Watcher") -> None:
        """Also watches what that one did."""
        self._stamps = earlier._stamps | self._stamps
        self._searches = earlier._searches | self._searches
        self._matches = earlier._matches | self._matches

    def saw_change(self) -> bool:
        """Since the last call, or since the file was first watched."""
        before = self._stamps, self._matches
        self._stamps = {path: _stamp(path) for path in self._stamps}
        self._matches = {name: list(search()) for name, search in self._searches.items()}
        return (self._stamps, self._matches) != before
