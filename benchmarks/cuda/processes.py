"""Runs a script of this folder in another process, for no longer than it is allowed."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

_LOG_LINES = 15


class Failure(Exception):
    """Its message is one line. `log` is the end of what the process printed."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log


class OutOfTime(Failure):
    pass


def ask(script: str, request: Mapping[str, Any], *, on_cpu: bool, deadline: float) -> dict[str, Any]:
    """`deadline` is on the clock of `time.monotonic`."""
    seconds = deadline - time.monotonic()
    if seconds <= 0:
        raise OutOfTime("no time was left to start")
    # Several processes share the GPU, and Warp and CuPy allocate beside XLA.
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "PYTHONFAULTHANDLER": "1"}
    if on_cpu:
        environment |= {"JAX_PLATFORMS": "cpu", "CUDA_VISIBLE_DEVICES": ""}
    with tempfile.TemporaryDirectory() as folder:
        answer, log = Path(folder, "answer.json"), Path(folder, "log")
        command = [
            sys.executable,
            str(Path(__file__).with_name(script)),
            json.dumps({**request, "answer": str(answer)}),
        ]
        try:
            with log.open("wb") as output:
                process = subprocess.run(command, stdout=output, stderr=output, env=environment, timeout=seconds)
        except subprocess.TimeoutExpired:
            raise OutOfTime(f"stopped after {seconds:.0f} s", _tail(log)) from None
        if process.returncode < 0:
            raise Failure(f"the process died: {signal.strsignal(-process.returncode)}", _crash(log))
        if process.returncode:
            raise Failure(_exception(log) or f"exit status {process.returncode}", _tail(log))
        return dict(json.loads(answer.read_text()))


def _lines(log: Path) -> list[str]:
    return [line for line in log.read_text(errors="replace").splitlines() if line.strip(" ^~")]


def _tail(log: Path) -> str:
    return "\n".join(_lines(log)[-_LOG_LINES:])


def _crash(log: Path) -> str:
    """Python prints the crashed thread's innermost frames first, after the native library's last words."""
    lines = _lines(log)
    for number, line in enumerate(lines):
        if line.startswith("Fatal Python error"):
            return "\n".join(lines[max(number - 5, 0) :][:_LOG_LINES])
    return _tail(log)


def _exception(log: Path) -> str | None:
    """The last one, which is the innermost where XLA has wrapped a handler's traceback in its own error."""
    named = [line for line in _lines(log) if line.partition(": ")[0].endswith(("Error", "Exception"))]
    return named[-1] if named else None
