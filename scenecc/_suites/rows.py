"""What a suite says of its tasks, in `SUITE_names.py`. Those files import neither JAX nor MuJoCo."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from scenecc._ir.python_task import Setting


@dataclass(frozen=True)
class Recipe:
    """A scene that is put together from shared parts."""

    parts: tuple[str, ...]
    """Files under `scenes/suites/`, such as `guard/robots/point.yaml`. They merge as those of `extends` do."""
    changes: Mapping[str, Any] = field(default_factory=dict)
    """Nested as a scene is, and merged last."""


@dataclass(frozen=True)
class PythonTaskKind:
    """A task that a scene may name as its `python_task`."""

    factory: str
    """`MODULE:NAME` in this package. It is called with a copy of the scene's MjModel, and each setting by keyword."""
    settings: Mapping[str, Setting] = field(default_factory=dict)
    """The defaults, whose types are the settings' types. A tuple holds names, unless its first item is a number."""
    choices: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The words that a setting may be, if it is no free name."""
    frames: tuple[str, ...] = ()
    """The entities and bodies that it reads by name."""
    frame_settings: tuple[str, ...] = ()
    """The settings that name more of them."""
