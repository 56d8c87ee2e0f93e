"""Every suite's tasks, and the closed table of Python tasks that scenes may name."""

import copy
import importlib
from typing import TYPE_CHECKING, Any

from scenecc._suites import guard_names, safety_gymnasium_names

if TYPE_CHECKING:
    from scenecc._link.compiled import Compiled

SUITES = {"Safety-Gymnasium": safety_gymnasium_names.RECIPES, "GUARD": guard_names.RECIPES}
RECIPES = {name: recipe for recipes in SUITES.values() for name, recipe in recipes.items()}
PYTHON_TASKS = safety_gymnasium_names.PYTHON_TASKS | guard_names.PYTHON_TASKS


def make_python_task(compiled: "Compiled") -> Any:
    """The scene's `python_task`, or None if it names none."""
    named = compiled.program.python_task
    if named is None:
        return None
    module, _, name = PYTHON_TASKS[named.name].factory.partition(":")
    factory = getattr(importlib.import_module(f"{__package__}.{module}"), name)
    return factory(copy.copy(compiled.model), **dict(named.settings))
