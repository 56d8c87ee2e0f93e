"""Finds the files that a URDF names, ROS packages included."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from scenecc._build.meshes.paths import find_file, resolve_path
from scenecc._faults import FaultError
from scenecc._text import decode

_IN_PACKAGE = re.compile(r"(?:(?:package|model)://+([^/]+)|(?:file://)?\$\(find ([^)]+)\))/+(.*)")


class Locator:
    def __init__(self, urdf: Path, packages: Mapping[str, Path], mesh_folder: str | None) -> None:
        self._urdf = Path(os.path.normpath(urdf.absolute()))
        self._packages = packages
        self._mesh_folder = mesh_folder

    def locate(self, text: str) -> Path:
        text = text.replace("\\", "/")
        match = _IN_PACKAGE.fullmatch(text)
        if match is None:
            # Paths are often written from the package's top, one above the `urdf` folder.
            folder = self._urdf.parent
            found = self._in_mesh_folder(text) or find_file(text, folder) or find_file(text, folder.parent)
            return found or resolve_path(text, folder)
        package, rest = match[1] or match[2], match[3]
        if package in self._packages:
            return resolve_path(rest, self._packages[package])
        named = [folder for folder in self._named_folders(package) if os.path.isdir(folder)]  # noqa: PTH112
        # A downloaded package's folder is often renamed, so the URDF's own surroundings come last.
        for folder in [*named, *([] if named else self._urdf.parents[:2])]:
            if found := find_file(rest, folder):
                return found
        if found := self._in_mesh_folder(rest):
            return found
        if named:
            return resolve_path(rest, named[0])
        raise FaultError(
            "missing-package",
            f"`{self._urdf.name}` needs `{text}`, and the package `{package}` was not found",
            f"add `packages: {{{package}: PATH}}` to the robot, where PATH is the folder that holds `{rest}`",
        )

    def _in_mesh_folder(self, text: str) -> Path | None:
        if self._mesh_folder is None:
            return None
        folder = self._urdf.parent / self._mesh_folder
        return find_file(text, folder) or find_file(text.rpartition("/")[2], folder)

    def _named_folders(self, package: str) -> Iterator[Path]:
        for folder in self._urdf.parents:
            if folder.name == package or _package_name(folder) == package:
                yield folder
            yield folder / package
        for folder in _search_path("ROS_PACKAGE_PATH"):
            if folder.name == package:
                yield folder
            yield folder / package
            manifests = (found for depth in range(3) for found in sorted(folder.glob("*/" * depth + "package.xml")))
            yield from (found.parent for found in manifests if _package_name(found.parent) == package)
        for prefix in _search_path("AMENT_PREFIX_PATH"):
            yield prefix / "share" / package


def _search_path(variable: str) -> list[Path]:
    return [Path(entry) for entry in os.environ.get(variable, "").split(os.pathsep) if entry]


def _package_name(folder: Path) -> str | None:
    try:
        match = re.search(r"<name>\s*(\S+?)\s*</name>", decode((folder / "package.xml").read_bytes()).text)
    except OSError:
        return None
    return match[1] if match else None
