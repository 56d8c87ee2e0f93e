"""A shipped Python task that a scene names."""

from dataclasses import dataclass

Setting = bool | int | float | str | tuple[float, ...] | tuple[str, ...]


@dataclass(frozen=True)
class PythonTask:
    name: str
    settings: tuple[tuple[str, Setting], ...] = ()
    """All that the task has, sorted by name."""
