"""A declarative scene and sensor compiler for MuJoCo."""

import importlib
import importlib.metadata
from typing import TYPE_CHECKING

from scenecc import _xla_flags
from scenecc._diagnostics import Diagnostic, SceneError

if TYPE_CHECKING:
    from scenecc._scene import Scene, build, load, validate

__all__ = ["Diagnostic", "Scene", "SceneError", "build", "load", "validate"]
__version__ = importlib.metadata.version("scenecc")

_HOMES = dict.fromkeys(("Scene", "build", "load", "validate"), "_scene")

_xla_flags.apply()


def __getattr__(name: str) -> object:
    """Loads MuJoCo and JAX only for those who use them."""
    if name not in _HOMES:
        raise AttributeError(f"module 'scenecc' has no attribute {name!r}")
    return getattr(importlib.import_module(f"scenecc.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
