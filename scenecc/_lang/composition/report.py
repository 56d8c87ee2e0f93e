"""Points each diagnostic about a merged scene into the layer that holds the mistake."""

import dataclasses
import re
from typing import Literal

from scenecc._diagnostics import KeyPath, Report, Span
from scenecc._faults import Problem
from scenecc._lang.composition.layers import Layer
from scenecc._lang.composition.merge import Node

# What the parsers of values say of `null`.
_REFUSALS = ("wrong-type", "not-a-number", "unknown-value")


class MergedReport(Report):
    def __init__(self, tree: Node, layers: list[Layer], root: Layer) -> None:
        super().__init__(root.report.source)
        self._tree = tree
        self._layers = layers
        self._root = root
        for layer in layers:
            self.include(layer.report.diagnostics)

    def add(
        self, severity: Literal["error", "warning"], at: KeyPath | Span, problem: Problem, *, on_key: bool = False
    ) -> None:
        assert not isinstance(at, Span), "only the reader reports spans, and it has a report for each file"
        layer, at, problem = self._blame(at, problem, is_error=severity == "error")
        self.add_in(layer.report.source, severity, at, problem, on_key=on_key)

    def _blame(self, at: KeyPath, problem: Problem, *, is_error: bool) -> tuple[Layer, KeyPath, Problem]:
        if not at:
            return self._root, at, problem
        parent = node = self._tree
        for step in at:
            child = node.child(step)
            if child is None:  # a default is at fault
                return node.removed.get(str(step), node.last if is_error else node.first), at, problem
            parent, node = node, child
        named = re.findall(r"`(\w+)`", problem.message)

        if problem.code == "missing-key":
            for name in named:
                if name in node.removed and not node.child(name):
                    return node.removed[name], (*at, name), dataclasses.replace(problem, help="do not remove it")
            return node.first, at, problem
        if problem.code == "conflicting-keys" and isinstance(parent.value, dict):
            rivals = {name: parent.value[name].last for name in (at[-1], *named) if name in parent.value}
            if len(set(rivals.values())) > 1:
                older, *_, newer = sorted(rivals, key=lambda name: self._layers.index(rivals[name]))
                remedy = f"{problem.help}; set `{older}` to null to remove what `{rivals[older].name}` gives"
                return rivals[newer], (*at[:-1], newer), dataclasses.replace(problem, help=remedy)
        if node.value is None and isinstance(at[-1], str) and problem.code in _REFUSALS:
            message = f"`null` has nothing to remove, since no base sets `{at[-1]}` here"
            problem = Problem("unused-key", message, "remove this")
        # A base is most often valid alone, so an error about a whole mapping is the doing of the last change.
        return node.last if is_error else node.first, at, problem
