"""Puts a dataset in its place as a whole, or not at all."""

import contextlib
import shutil
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from scenecc._diagnostics import file_error


@contextlib.contextmanager
def drafted(path: Path, is_replaceable: Callable[[Path], bool], *, overwrite: bool) -> Iterator[Path]:
    """Yields a path at which to make a file or a folder, and moves that to `path` if the block ends well."""
    try:
        target = path.resolve()
        _check_free(path, target, is_replaceable, overwrite)
        target.parent.mkdir(parents=True, exist_ok=True)
        # Not hidden, so that what a killed export leaves can be found.
        folder = Path(tempfile.mkdtemp(prefix="scenecc-incomplete-", dir=target.parent))
        try:
            yield folder / "new"
            _check_free(path, target, is_replaceable, overwrite)  # hours may have passed
            _replace(target, folder / "new", folder / "old")
        finally:
            shutil.rmtree(folder, ignore_errors=True)
    except OSError as error:
        message = f"cannot write `{path}`: {error.strerror or error}"
        raise file_error(path, "cannot-write", message, "make room, or choose another path") from None


def _check_free(path: Path, target: Path, is_replaceable: Callable[[Path], bool], overwrite: bool) -> None:
    if Path.cwd().is_relative_to(target):
        raise file_error(path, "output-exists", f"`{path}` holds the current folder", "name a new one inside it")
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    if not is_replaceable(target):
        message = f"`{path}` exists, and holds something that no export wrote"
        raise file_error(path, "foreign-file", message, "choose another path, or move it away")
    if not overwrite:
        remedy = "choose another path; `--overwrite`, or `overwrite=True` in Python, replaces it"
        raise file_error(path, "output-exists", f"`{path}` exists", remedy)


def _replace(target: Path, new: Path, old: Path) -> None:
    try:
        if target.is_dir():  # no system replaces a folder that holds anything
            target.rename(old)
        new.replace(target)
    finally:
        if old.exists() and not target.exists():
            old.rename(target)
