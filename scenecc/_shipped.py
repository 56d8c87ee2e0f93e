"""The scenes that come with scenecc, and their Gymnasium ids."""

import importlib.util
from pathlib import Path
from typing import Any

_PACKAGE = Path(__file__).parent
# A wheel holds them inside the package, and a checkout beside it.
FOLDER = _PACKAGE / "_scenes" if (_PACKAGE / "_scenes").is_dir() else _PACKAGE.parent / "scenes"


def shipped_scenes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.yaml"))}


def register_with_gymnasium() -> None:
    """`guard_point_8ghosts` becomes `scenecc/GuardPoint8Ghosts-v1`."""
    if importlib.util.find_spec("gymnasium") is None:
        return
    import gymnasium

    for name in shipped_scenes():
        identifier = f"scenecc/{name.title().replace('_', '')}-v1"
        if identifier not in gymnasium.registry:
            makers = f"{__name__}:make_env", f"{__name__}:make_vector_env"
            gymnasium.register(identifier, makers[0], vector_entry_point=makers[1], kwargs={"scene": name})


def make_env(scene: str, **options: Any) -> Any:
    return importlib.import_module("scenecc").build(shipped_scenes()[scene]).gym_env(**options)


def make_vector_env(num_envs: int, scene: str, **options: Any) -> Any:
    return importlib.import_module("scenecc").build(shipped_scenes()[scene]).gym_vector_env(num_envs, **options)
