"""Announces XLA's compilations of scenecc's programs, also when a user's own `jit` holds them."""

import contextlib
import functools
import threading
from typing import Any

import jax

from scenecc._diagnostics import printable
from scenecc._progress import announced

_COMPILATION = "/jax/core/compile/backend_compile_duration"


class _Thread(threading.local):
    def __init__(self) -> None:
        self.is_expected = False
        self.announcement = contextlib.ExitStack()


_thread = _Thread()


def expect_compilation() -> None:
    """This thread is tracing a program of scenecc's, so the compilation that follows the trace holds it."""
    _listen()
    _thread.is_expected = True


@functools.cache
def _listen() -> None:
    jax.monitoring.register_scalar_listener(_on_start)
    jax.monitoring.register_event_duration_secs_listener(_on_end)


def _on_start(event: str, value: float, **details: Any) -> None:
    if event == _COMPILATION and _thread.is_expected:
        name = printable(str(details.get("fun_name", "a program")))
        _thread.announcement.enter_context(announced(f"compiling {name} with XLA"))


def _on_end(event: str, duration_secs: float, **details: Any) -> None:
    if event == _COMPILATION:
        _thread.announcement.close()
        _thread.is_expected = False
