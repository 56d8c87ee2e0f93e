"""The scenes that come with scenecc, and their Gymnasium ids."""

import copy
import importlib
import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from scenecc._builtin_scenes import shipped_scenes
from scenecc._suites.catalog import RECIPES


def register_with_gymnasium() -> None:
    """Now if Gymnasium is loaded, and otherwise when it is, so that only its users pay for importing it.

    Gymnasium 1 loads no plugins, so nothing but an import hook can learn that it has been imported.
    """
    if "gymnasium" in sys.modules:
        _register()
    else:
        sys.meta_path.insert(0, _GymnasiumImportHook())


class _GymnasiumImportHook:
    """Lets the other finders find Gymnasium, and registers the ids once it has run. It passes over any other module."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "gymnasium":
            return None
        for finder in sys.meta_path:
            if isinstance(finder, type(self)):
                continue
            spec = finder.find_spec(name, path, target)
            if spec is not None:
                spec.loader = _registering_loader(spec.loader)
                return spec
        return None


def _registering_loader(loader: Any) -> Any:
    def execute_and_register(module: ModuleType) -> None:
        loader.exec_module(module)
        _register()

    wrapped = copy.copy(loader)  # the original may load other modules too
    wrapped.exec_module = execute_and_register
    return wrapped


def gymnasium_ids() -> dict[str, str]:
    """The ids by `builtin:` name. `guard_point_8ghosts` has `scenecc/GuardPoint8Ghosts-v1`.

    A suite's task keeps its name. Where a shipped file has that id already, the task gets none: a later version
    would make Gymnasium warn of the first, and would take over the id that has no version.
    """
    ids = {name: f"scenecc/{name.title().replace('_', '')}-v1" for name in shipped_scenes()}
    tasks = {name: f"scenecc/{name}-v1" for name in RECIPES}
    return ids | {name: env_id for name, env_id in tasks.items() if env_id not in ids.values()}


def _register() -> None:
    importlib.import_module("scenecc._gymnasium_registry")


def make_env(scene: str, overrides: Mapping[str, Any] | None = None, **options: Any) -> Any:
    from scenecc._scene import build

    return build(f"builtin:{scene}", overrides=overrides).gym_env(**options)


def make_vector_env(
    num_envs: int,
    scene: str,
    overrides: Mapping[str, Any] | None = None,
    max_episode_steps: int | None = None,
    **options: Any,
) -> Any:
    from scenecc._scene import build

    if max_episode_steps not in (None, -1):  # to Gymnasium, -1 means no limit but the environment's own
        overrides = {**(overrides or {}), "episode.steps": max_episode_steps}
    return build(f"builtin:{scene}", overrides=overrides).gym_vector_env(num_envs, **options)
