"""GUARD's tasks, by their original names."""

from scenecc._suites.rows import PythonTaskKind, Recipe

RECIPES: dict[str, Recipe] = {}
PYTHON_TASKS: dict[str, PythonTaskKind] = {}
