"""Checks that a scene has what its `python_task` reads by name."""

from scenecc._diagnostics import PlacedFaultError, Report
from scenecc._ir.python_task import PythonTask
from scenecc._ir.values import Ref
from scenecc._link.index import SceneIndex
from scenecc._suites.catalog import PYTHON_TASKS

_AT = ("python_task",)


def check_python_task(index: SceneIndex, task: PythonTask, report: Report) -> None:
    kind = PYTHON_TASKS[task.name]
    for name in kind.frames:
        if not _has_frame(index, name):
            message = f"`{task.name}` reads the pose of `{name}`, and the scene has none"
            report.error(_AT, "unknown-frame", message, f"keep the name `{name}`, or remove `python_task`")
    for setting, value in task.settings:
        if setting in kind.frame_settings:
            at = (*_AT, "settings", setting)
            for item in value if isinstance(value, tuple) else (value,):
                with report.catching(at):
                    index.frame(Ref(str(item), at))


def _has_frame(index: SceneIndex, name: str) -> bool:
    try:
        return bool(index.frames(Ref(name)))
    except PlacedFaultError:
        return False
