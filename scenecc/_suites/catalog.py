"""Every suite's tasks, and the closed table of Python tasks that scenes may name."""

import copy
import importlib
from typing import TYPE_CHECKING, Any

from scenecc._suites import guard_names, safety_gymnasium_names, velocity_names

if TYPE_CHECKING:
    from scenecc._link.compiled import Compiled

RECIPES = safety_gymnasium_names.RECIPES | velocity_names.RECIPES | guard_names.RECIPES
PYTHON_TASKS = safety_gymnasium_names.PYTHON_TASKS | velocity_names.PYTHON_TASKS | guard_names.PYTHON_TASKS


def make_python_task(compiled: "Compiled") -> Any:
    """The scene's `python_task`, or None if it names none."""
    named = compiled.program.python_task
    if named is None:
        return None
    module, _, name = PYTHON_TASKS[named.name].factory.partition(":")
    factory = getattr(importlib.import_module(f"{__package__}.{module}"), name)
    return factory(copy.copy(compiled.model), **dict(named.settings))
