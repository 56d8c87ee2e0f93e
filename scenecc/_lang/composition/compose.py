"""From a scene's first layer and its overrides to the plain values of one file."""

from collections.abc import Sequence
from typing import Any

from scenecc._diagnostics import Report, nearest, quoted
from scenecc._lang.composition.layers import Layer, check_totals, with_bases
from scenecc._lang.composition.merge import Node, merged, overridden
from scenecc._lang.composition.overrides import Override, in_order
from scenecc._lang.composition.report import MergedReport


def compose(root: Layer, overrides: Sequence[Override], *, anchors_all: bool = False) -> tuple[Any, Report]:
    """With `anchors_all`, the root's own paths become absolute too. Raises SceneError if a layer cannot be read."""
    if not isinstance(root.data, dict) or not ("extends" in root.data or overrides or anchors_all):
        return root.data, root.report
    layers = with_bases(root)
    tree = Node({}, root, root)
    for layer in layers:
        tree = merged(tree, _sections(layer), layer, depth=0)
    for override in in_order(overrides):
        layers.append(override.layer)
        with override.layer.report.catching(()):
            tree = overridden(tree, override.steps, override.layer)
    if overrides:
        check_totals(list(dict.fromkeys(layers)), layers[-1], ())
    report = MergedReport(tree, layers, root)
    _drop_misspelled_names(tree, report, [override.layer for override in overrides])
    return tree.plain(None if anchors_all else root.folder), report


def _sections(layer: Layer) -> dict[str, Any]:
    """A section with nothing under it changes nothing. Only a written `null` removes one."""
    spans = layer.report.source.values
    empty = {name for name, item in layer.data.items() if item is None and (name,) in spans and not spans[name,].length}
    return {name: item for name, item in layer.data.items() if name != "extends" and name not in empty}


def _drop_misspelled_names(tree: Node, report: Report, overrides: list[Layer]) -> None:
    """A change to `sensors.sdie` would otherwise be reported as a new sensor that lacks its `kind`."""
    for section, items in tree.value.items():
        if not isinstance(items.value, dict) or items.child("kind"):
            continue
        for name, item in list(items.value.items()):
            if item.value is not None and (not isinstance(item.value, dict) or item.child("kind")):
                continue
            earlier = [other for other, node in items.value.items() if node.first != item.first and node.child("kind")]
            is_overridden = item.value is not None and item.first in overrides
            meant = nearest(name, earlier)
            if meant or (earlier and is_overridden):
                message = f"`{section}` has no `{name}` to change"
                hint = f"did you mean `{meant}`?" if meant else f"it has {quoted(earlier)}."
                remedy = f"{hint} A new one needs a `kind`"
                report.error((section, name), "unknown-key", message, remedy, on_key=True)
                del items.value[name]
