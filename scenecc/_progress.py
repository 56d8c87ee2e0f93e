"""Tells a person at a terminal what a long wait is for."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator

_PATIENCE = 2.0  # seconds


def is_wanted() -> bool:
    stream = getattr(sys.stderr, "rich_proxied_file", sys.stderr)  # a command's spinner stands in for the terminal
    if os.environ.get("SCENECC_PROGRESS") == "0":
        return False
    try:
        return stream.isatty()
    except (AttributeError, ValueError):  # there is none, or it is closed
        return False


@contextlib.contextmanager
def announced(activity: str) -> Iterator[None]:
    """Prints one line, such as `scenecc: compiling the step...`, if the block is still running after a while."""
    if not is_wanted():
        yield
        return
    timer = threading.Timer(_PATIENCE, _say, [activity])
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()


def _say(activity: str) -> None:
    sys.stderr.write(f"scenecc: {activity}...\n")
    sys.stderr.flush()
