"""Times programs in turns, each in a process of its own, so that a change in the machine's speed meets them alike."""

import contextlib
import os
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
_SERVE = """
import sys
for _ in sys.stdin:
    print("rate", rate(), flush=True)
"""


class Program(NamedTuple):
    code: str
    """It defines `rate()`, which measures once."""
    checkout: Path = ROOT
    """Where `scenecc` is imported from."""
    interpreter: str = sys.executable


def baseline() -> Path | None:
    """The checkout to compare with."""
    folder = os.environ.get("SCENECC_BASELINE")
    return Path(folder).resolve() if folder else None


def every_rate(programs: Sequence[Program], rounds: int) -> list[list[float]]:
    """For each program, its rate in each round."""
    with contextlib.ExitStack() as stack:
        processes = [stack.enter_context(_start(program)) for program in programs]
        measured = [[_rate(process) for process in processes] for _ in range(rounds)]
    return [list(rates) for rates in zip(*measured, strict=True)]


def median_rates(programs: Sequence[Program], rounds: int) -> list[float]:
    """One more round comes first, for compiling, and does not count."""
    return [statistics.median(rates[1:]) for rates in every_rate(programs, rounds + 1)]


def _start(program: Program) -> subprocess.Popen[str]:
    command = [program.interpreter, "-c", program.code + _SERVE]
    return subprocess.Popen(command, cwd=program.checkout, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def _rate(process: subprocess.Popen[str]) -> float:
    print(file=process.stdin, flush=True)
    for line in process.stdout or ():
        if line.startswith("rate "):
            return float(line.split()[1])
    raise RuntimeError("a timed program ended early; its error is above")
