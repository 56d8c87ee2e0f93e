"""The scenes that come with scenecc, and their Gymnasium ids."""

import copy
import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

_PACKAGE = Path(__file__).parent
# A wheel holds them inside the package, and a checkout beside it.
FOLDER = _PACKAGE / "_scenes" if (_PACKAGE / "_scenes").is_dir() else _PACKAGE.parent / "scenes"


def shipped_scenes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.yaml"))}


def register_with_gymnasium() -> None:
    """Now if Gymnasium is loaded, and otherwise when it is, so that only its users pay for importing it."""
    if "gymnasium" in sys.modules:
        _register(sys.modules["gymnasium"])
    else:
        sys.meta_path.insert(0, _AfterGymnasium())


class _AfterGymnasium:
    """An import hook that finds nothing of its own."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "gymnasium":
            return None
        others = (
            finder.find_spec(name, path, target) for finder in sys.meta_path if not isinstance(finder, type(self))
        )
        spec: Any = next(filter(None, others), None)
        if spec is not None:
            execute = spec.loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                _register(module)

            spec.loader = copy.copy(spec.loader)
            spec.loader.exec_module = execute_and_register
        return spec


def _register(gymnasium: ModuleType) -> None:
    """`guard_point_8ghosts` becomes `scenecc/GuardPoint8Ghosts-v1`."""
    for name in shipped_scenes():
        identifier = f"scenecc/{name.title().replace('_', '')}-v1"
        if identifier not in gymnasium.registry:
            makers = f"{__name__}:make_env", f"{__name__}:make_vector_env"
            gymnasium.register(identifier, makers[0], vector_entry_point=makers[1], kwargs={"scene": name})


def make_env(scene: str, **options: Any) -> Any:
    return importlib.import_module("scenecc").build(shipped_scenes()[scene]).gym_env(**options)


def make_vector_env(num_envs: int, scene: str, **options: Any) -> Any:
    return importlib.import_module("scenecc").build(shipped_scenes()[scene]).gym_vector_env(num_envs, **options)
