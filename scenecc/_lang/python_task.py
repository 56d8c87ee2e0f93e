"""`python_task`."""

from typing import Any

from pydantic import model_validator

from scenecc._diagnostics import KeyPath, PlacedFaultError, suggest
from scenecc._ir import python_task as ir
from scenecc._lang.fields import FLAG, NAME, NUMBER, Name, listed, number
from scenecc._lang.model import Model, key
from scenecc._lang.parsing import MistakeError, Parsed, shown
from scenecc._suites.catalog import PYTHON_TASKS


class PythonTask(Model):
    """One of the Python tasks that come with scenecc, which hold what only a benchmark suite needs."""

    name: Name = key("Which one. It is no import path: a task of your own is a factory's `task=`.")
    settings: dict[str, Any] = key("The task's own settings, by name.", {})

    @model_validator(mode="before")
    @classmethod
    def _name_alone(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data

    def lower(self, at: KeyPath) -> ir.PythonTask:
        if self.name not in PYTHON_TASKS:
            remedy = f"give a task of your own as `task=` in Python; otherwise, {suggest(self.name, PYTHON_TASKS)}"
            raise PlacedFaultError((*at, "name"), "unknown-value", f"no shipped task is `{self.name}`", remedy)
        kind = PYTHON_TASKS[self.name]
        settings = dict(kind.settings)
        for name, value in self.settings.items():
            place = (*at, "settings", name)
            if name not in settings:
                remedy = suggest(name, settings) if settings else "remove `settings`"
                raise PlacedFaultError(place, "unknown-key", f"`{self.name}` has no setting `{name}`", remedy)
            try:
                settings[name] = parsed = _parser(settings[name]).parse(value)
            except MistakeError as mistake:
                problem = mistake.problem
                raise PlacedFaultError(place, problem.code, problem.message, problem.help) from None
            if name in kind.choices and parsed not in kind.choices[name]:
                remedy = suggest(str(parsed), kind.choices[name])
                raise PlacedFaultError(place, "unknown-value", f"{shown(value)} is not allowed here", remedy)
        return ir.PythonTask(self.name, tuple(sorted(settings.items())))


def _parser(default: ir.Setting) -> Parsed:
    if isinstance(default, tuple):
        return listed(NAME if not default or isinstance(default[0], str) else NUMBER, least=0)
    return {bool: FLAG, int: number(whole=True), float: NUMBER, str: NAME}[type(default)]
