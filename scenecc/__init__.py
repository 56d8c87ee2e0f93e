"""A declarative scene and sensor compiler for MuJoCo."""

import importlib as _importlib
import typing as _typing

from scenecc import _forks, _shipped, _sources, _xla_flags
from scenecc._diagnostics import Diagnostic, SceneError

if _typing.TYPE_CHECKING:
    from scenecc._link.specs import ArraySpec
    from scenecc._runtime.state import State
    from scenecc._runtime.tasks.protocol import Context, Task, TaskResult
    from scenecc._scene import Scene, build, load, validate

__all__ = [
    "ArraySpec",
    "Context",
    "Diagnostic",
    "Scene",
    "SceneError",
    "State",
    "Task",
    "TaskResult",
    "build",
    "load",
    "validate",
]
__version__ = "0.2.0"

_LAZY_MODULES = {
    "ArraySpec": "scenecc._link.specs",
    "Context": "scenecc._runtime.tasks.protocol",
    "Scene": "scenecc._scene",
    "State": "scenecc._runtime.state",
    "Task": "scenecc._runtime.tasks.protocol",
    "TaskResult": "scenecc._runtime.tasks.protocol",
    "build": "scenecc._scene",
    "load": "scenecc._scene",
    "validate": "scenecc._scene",
}

_sources.note_import()
_xla_flags.apply()
_forks.watch()
_shipped.register_with_gymnasium()


def __getattr__(name: str) -> object:
    """Loads MuJoCo and JAX only for those who use them."""
    if name not in _LAZY_MODULES:
        raise AttributeError(f"module 'scenecc' has no attribute {name!r}")
    module = _importlib.import_module(_LAZY_MODULES[name])
    return getattr(module, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
