"""Reads a scene and its bases, in the order in which they apply."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scenecc import _limits
from scenecc._builtin_scenes import FOLDER, builtin_name, builtin_names, shipped_scenes
from scenecc._diagnostics import (
    Diagnostic,
    KeyPath,
    PlacedFaultError,
    Report,
    SceneError,
    Source,
    file_error,
    nearest,
    suggest,
)
from scenecc._inputs import note_file
from scenecc._lang.document import check_version
from scenecc._lang.fields import PATH
from scenecc._lang.own_model import is_bare_model
from scenecc._lang.parsing import MistakeError, shown
from scenecc._lang.reader import read_file, read_mapping
from scenecc._suites.catalog import RECIPES


@dataclass(frozen=True, eq=False)
class Layer:
    """A file, a mapping or an override."""

    data: Any
    report: Report
    """Has its source, and what was found while reading it."""
    folder: Path
    path: Path | None = None

    @property
    def name(self) -> str:
        return self.report.source.path or "the scene"


def file_layer(path: Path) -> Layer:
    """`path` may be `builtin:NAME`."""
    name = builtin_name(path)
    if name in RECIPES:
        return _recipe_layer(name)
    if name is not None:
        if name not in shipped_scenes():
            raise file_error(path, "unknown-scene", *_no_such_builtin(name))
        path = shipped_scenes()[name]
    note_file(path)
    data, report = read_file(path)
    return Layer(data, report, path.absolute().parent, path)


def _recipe_layer(name: str) -> Layer:
    recipe = RECIPES[name]
    folder = FOLDER / "suites"
    data, _ = read_mapping({"scenecc": 1, "extends": [folder / part for part in recipe.parts], **recipe.changes})
    label = f"builtin:{name}"
    return Layer(data, Report(Source(label, has_lines=False)), folder, Path(label))


def with_bases(root: Layer) -> list[Layer]:
    """Each after its own bases, and `root` last. Raises SceneError if one cannot be read."""
    reader = _BaseReader(root)
    reader.visit(root, chain=[root])
    if reader.is_incomplete:
        found = [diagnostic for layer in reader.opened.values() for diagnostic in layer.report.diagnostics]
        raise SceneError([*found, *reader.unreadable])
    return reader.layers


def _count_values(data: Any) -> int:
    items = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    return 1 + sum(map(_count_values, items))


def check_totals(layers: list[Layer], layer: Layer, at: KeyPath) -> None:
    """Raises SceneError, for the place `at` in `layer`, if together they are beyond the limits of one file."""
    size = sum(len(line.encode(errors="replace")) + 1 for each in layers for line in each.report.source.lines)
    totals = {
        "bytes": (size, _limits.FILE_BYTES),
        "values": (sum(_count_values(each.data) for each in layers), _limits.NODES),
    }
    for unit, (total, limit) in totals.items():
        if total > limit:
            message = f"with its bases and overrides, the scene is beyond the limit of {limit:,} {unit}"
            layer.report.error(at, "limit", message, "use `count` for many equal entities")
            raise SceneError(layer.report.diagnostics)


class _BaseReader:
    """A base that several files share applies once, so that it does not undo what the first of them changed."""

    def __init__(self, root: Layer) -> None:
        self.layers: list[Layer] = []
        self.opened = {root.path and os.path.realpath(root.path): root}
        self.mentions = 0
        self.unreadable: list[Diagnostic] = []
        self.is_incomplete = False

    def visit(self, layer: Layer, chain: list[Layer]) -> None:
        """`chain` runs from the root to `layer`."""
        first = len(self.layers)
        if "scenecc" in layer.data and layer.data["scenecc"] is not None:
            check_version(layer.data["scenecc"], layer.report)
        for at, written in _entries(layer.data.get("extends")):
            self.count_mention(layer, at)
            with layer.report.catching(at):
                path = self.locate(written, layer, at)
                known = self.opened.get(os.path.realpath(path))
                if known is None:
                    self.open(path, chain, at)
                elif known in chain:
                    cycle = " -> ".join(f"`{each.path}`" for each in (*chain[chain.index(known) :], known))
                    raise PlacedFaultError(at, "extends-cycle", f"the bases form a cycle: {cycle}", "remove this one")
                elif known in self.layers[first:]:  # this very list asks for it to win over the earlier ones
                    self.layers.append(known)
                continue
            self.is_incomplete = True
        self.layers.append(layer)

    def count_mention(self, layer: Layer, at: KeyPath) -> None:
        self.mentions += 1
        if self.mentions > _limits.BASES:
            message = f"the scene's files name more than the limit of {_limits.BASES} bases"
            layer.report.error(at, "limit", message, "join some of them, as `scenecc merge` does")
            raise SceneError(layer.report.diagnostics)

    def open(self, path: Path, chain: list[Layer], at: KeyPath) -> None:
        try:
            base = file_layer(path)
        except SceneError as error:
            self.unreadable += [found for found in error.diagnostics if found not in self.unreadable]
            self.is_incomplete = True
            return
        if not isinstance(base.data, dict):
            message = f"a base is a mapping, and `{path}` holds {shown(base.data)}"
            raise PlacedFaultError(at, "wrong-type", message, "name a scene file, or a part of one")
        self.opened[os.path.realpath(path)] = base
        check_totals(list(self.opened.values()), chain[-1], at)
        self.visit(base, [*chain, base])

    def locate(self, written: Any, layer: Layer, at: KeyPath) -> Path:
        try:
            text: str = PATH.parse(written)
        except MistakeError as mistake:
            remedy = "name a scene file or `builtin:NAME`, or list several; write a path with forward slashes"
            raise PlacedFaultError(at, mistake.problem.code, mistake.problem.message, remedy) from None
        if (name := builtin_name(text)) is not None:
            return _builtin(name, at)
        if is_bare_model(text):
            raise PlacedFaultError(at, "wrong-type", f"`{text}` is a model, not a scene file", f"write `model: {text}`")
        folder = layer.path.parent if layer.path else Path()
        path = folder / os.path.expanduser(text.replace("\\", "/"))  # noqa: PTH111 (Path's raises on an unknown user)
        if os.path.realpath(shorter := os.path.normpath(path)) == os.path.realpath(path):
            path = Path(shorter)
        if not os.path.isfile(path):  # noqa: PTH113 (Path's raises on overlong names)
            note_file(path)
            raise PlacedFaultError(at, "missing-file", f"there is no file `{path}`", _missing_remedy(path, layer))
        return path


def _entries(extends: Any) -> list[tuple[KeyPath, Any]]:
    if isinstance(extends, list):
        return [(("extends", index), entry) for index, entry in enumerate(extends)]
    return [] if extends is None else [(("extends",), extends)]


def _builtin(name: str, at: KeyPath) -> Path:
    if name not in builtin_names():
        raise PlacedFaultError(at, "unknown-scene", *_no_such_builtin(name))
    return shipped_scenes().get(name, Path(f"builtin:{name}"))


def _no_such_builtin(name: str) -> tuple[str, str]:
    """The message and the remedy."""
    meant = nearest(name, builtin_names())
    return f"no shipped scene is `{name}`", f"did you mean `builtin:{meant}`?" if meant else "`scenecc list` names them"


def _missing_remedy(path: Path, layer: Layer) -> str:
    if os.path.isdir(path):  # noqa: PTH112
        return "name a scene's YAML file; a folder or a bundle cannot be extended"
    siblings = []
    if os.path.isdir(path.parent):  # noqa: PTH112
        siblings = [found.name for found in sorted(path.parent.glob("*.y*ml")) if found != layer.path]
    if path.stem in builtin_names() and path.stem not in (Path(name).stem for name in siblings):
        return f"did you mean `builtin:{path.stem}`?"
    return suggest(path.name, siblings) if siblings else f"a relative path starts from `{layer.folder}`"
