"""`--set` and `overrides=`: each is a layer that holds one value, at a dotted key."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from scenecc import _limits
from scenecc._diagnostics import Diagnostic, Report, SceneError, Source, file_error
from scenecc._lang.composition.layers import Layer
from scenecc._lang.reader import read_mapping, read_value, tidy


@dataclass(frozen=True)
class Override:
    steps: tuple[str, ...]
    layer: Layer
    """Its data is the value alone."""


def from_mapping(overrides: Mapping[str, Any] | None) -> list[Override]:
    if overrides is None:
        return []
    if not isinstance(overrides, Mapping) or not all(isinstance(key, str) for key in overrides):
        raise TypeError('`overrides` maps dotted keys to values, as {"sensors.side.width": 128} does')
    return [_override(key, value, f'overrides["{key}"]') for key, value in overrides.items()]


def from_arguments(arguments: Sequence[str]) -> list[Override]:
    """Each is `KEY=VALUE`, whose value is YAML."""
    overrides = []
    for argument in arguments:
        key, _, text = argument.partition("=")
        label = f"--set {argument}"
        try:
            value, warnings = read_value(text)
        except SceneError as error:
            raise SceneError(_placed(found, label) for found in error.diagnostics) from None
        override = _override(key, value, label)
        override.layer.report.include(_placed(found, label) for found in warnings)
        overrides.append(override)
    return overrides


def in_order(overrides: Sequence[Override]) -> list[Override]:
    """A mapping comes before its keys, and its `kind` before the others, so that no override wipes out another."""
    return sorted(overrides, key=lambda override: (len(override.steps), override.steps[-1] != "kind"))


def _override(key: str, value: Any, label: str) -> Override:
    steps = tuple(map(tidy, key.split(".")))
    if not all(steps) or len(steps) >= _limits.NESTING:
        raise file_error(label, "bad-override", f"`{key}` is no key", "join names with dots, as in sensors.side.width")
    if steps[0] == "extends":
        raise file_error(label, "bad-override", "overrides apply after the bases", "write `extends` in the scene")
    try:
        data, _ = read_mapping(value, depth=len(steps) + 1)
    except SceneError as error:
        raise SceneError(_placed(found, label) for found in error.diagnostics) from None
    return Override(steps, Layer(data, Report(Source(label, has_lines=False)), Path.cwd()))


def _placed(diagnostic: Diagnostic, label: str) -> Diagnostic:
    return replace(diagnostic, path=label, line=None, column=None, _excerpt="")
