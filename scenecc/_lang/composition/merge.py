"""Merges layers, remembering which of them wrote each value."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._lang.composition.layers import Layer
from scenecc._lang.parsing import RANDOM_TAGS
from scenecc._lang.paths import anchored


@dataclass
class Node:
    value: Any
    """A scalar, a list of nodes, or a mapping from names to nodes."""
    first: Layer
    """The layer that brought it."""
    last: Layer
    """The last one that changed anything in it."""
    removed: dict[str, Layer] = field(default_factory=dict)
    """The keys that `null` took from a mapping."""

    @classmethod
    def of(cls, data: Any, layer: Layer) -> "Node":
        if isinstance(data, dict):
            data = {name: cls.of(item, layer) for name, item in data.items()}
        elif isinstance(data, list):
            data = [cls.of(item, layer) for item in data]
        return cls(data, layer, layer)

    def child(self, step: str | int) -> "Node | None":
        if isinstance(self.value, list):
            return self.value[step] if step in range(len(self.value)) else None  # type: ignore[index]
        return self.value.get(step) if isinstance(self.value, dict) else None

    def plain(self, folder: Path | None) -> Any:
        """Text that was written in any other folder than this one knows where."""
        if isinstance(self.value, dict):
            return {name: item.plain(folder) for name, item in self.value.items()}
        if isinstance(self.value, list):
            return [item.plain(folder) for item in self.value]
        return self.value if self.first.folder == folder else anchored(self.value, self.first.folder)


def merged(base: Node, data: Any, layer: Layer, depth: int) -> Node:
    """Changes `base` in place, or returns what replaces it. `depth` is 0 for the whole scene, and 1 for a section."""
    if not _merges(base, data, depth):
        return Node.of(data, layer)
    base.last = layer
    for name, item in data.items():
        if item is None and (name in base.value or name in base.removed):
            base.value.pop(name, None)
            base.removed[name] = layer
        elif name in base.value:
            base.value[name] = merged(base.value[name], item, layer, depth + 1)
        else:  # a `null` that removes nothing stays, for the key's own check to judge
            base.value[name] = Node.of(item, layer)
    return base


def overridden(base: Node, steps: tuple[str, ...], layer: Layer, at: KeyPath = ()) -> Node:
    """Sets the layer's value at `steps` below `base`, which is at `at`. A number among them enters a list."""
    if not steps:
        return merged(base, layer.data, layer, len(at))
    if isinstance(base.value, list) and steps[0].lower() not in RANDOM_TAGS:
        index = _index(base.value, steps[0], at)
        base.value[index] = overridden(base.value[index], steps[1:], layer, (*at, index))
        base.last = layer
        return base
    for length in range(len(steps), 0, -1):  # the name of a joint or an observation may hold dots
        name = ".".join(steps[:length])
        child = base.child(name)
        if child and length < len(steps):
            base.value[name] = overridden(child, steps[length:], layer, (*at, name))
            base.last = layer
            return base
        if child:
            steps = (name,)
            break
    data = layer.data
    for step in reversed(steps):
        data = {step: data}
    return merged(base, data, layer, len(at))


def _index(items: list[Node], step: str, at: KeyPath) -> int:
    if step not in map(str, range(len(items))):
        key = ".".join(map(str, at))
        message = f"`{key}` is a list of {len(items)}, and has no item `{step}`"
        raise PlacedFaultError(at, "bad-override", message, f"count its items from 0, or set all of `{key}`")
    return int(step)


def _merges(base: Node, data: Any, depth: int) -> bool:
    if not (isinstance(base.value, dict) and isinstance(data, dict)):
        return False
    old = {name: item.value for name, item in base.value.items()}
    if depth > 1 and (_is_random(old) or _is_random(data)):  # in a section, `normal` is somebody's name
        return False
    kinds = {each["kind"].strip().lower() for each in (old, data) if isinstance(each.get("kind"), str)}
    is_named_kind = depth == 1 and all("." in kind for kind in kinds)  # an observation that is called `kind`
    return len(kinds) < 2 or is_named_kind


def _is_random(mapping: dict[str, Any]) -> bool:
    """The list tells it from `noise: {normal: 0.1}`, which names a channel."""
    return len(mapping) == 1 and all(
        name.lower() in RANDOM_TAGS and isinstance(rows, list) for name, rows in mapping.items()
    )
