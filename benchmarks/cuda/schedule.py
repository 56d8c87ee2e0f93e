"""Runs the cases before a deadline: several at once to compile and compare, and then one at a time for speed."""

import os
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cases import Case
from processes import Failure, OutOfTime, ask

_COMPARING_SHARE = 0.7  # of the time; the rest is kept for speeds
_CORES_PER_CASE = 2
_FEWEST_AT_ONCE = 2  # so that one that hangs does not hold up the rest
_MOST_AT_ONCE = 5


@dataclass
class Outcome:
    case: Case
    worlds: int
    skipped: str | None = None
    agrees: bool | None = None
    agreement: str = ""
    ran: list[str] = field(default_factory=list)
    """The sides, `reference` and `device`, that gave their results."""
    rates: dict[str, float] = field(default_factory=dict)
    failures: dict[str, Failure] = field(default_factory=dict)

    @property
    def verdict(self) -> str:
        if self.skipped:
            return "not run"
        if self.agrees is False:
            return "DISAGREES"
        if not all(isinstance(failure, OutOfTime) for failure in self.failures.values()):
            return "FAILED"
        return "UNFINISHED" if self.failures else "agrees"


@dataclass(frozen=True)
class Schedule:
    folder: Path
    deadline: float
    rehearsal: bool
    kernels: Path | None

    def run(self, outcomes: Sequence[Outcome]) -> None:
        """Fills them in."""
        runnable = [outcome for outcome in outcomes if not outcome.skipped]
        start = time.monotonic()
        compared_by = start + _COMPARING_SHARE * (self.deadline - start)
        at_once = min(max((os.cpu_count() or 1) // _CORES_PER_CASE, _FEWEST_AT_ONCE), _MOST_AT_ONCE)
        with ThreadPoolExecutor(at_once) as pool:
            list(pool.map(lambda outcome: self._compare(outcome, compared_by), runnable))
        # The device's speeds come first, since they are what the report is for.
        timings = [(outcome, side) for side in ("device", "reference") for outcome in runnable if side in outcome.ran]
        for outcome, side in timings:
            now = time.monotonic()
            halfway = now + (self.deadline - now) / 2  # so that one that hangs leaves time for the others
            is_last = (outcome, side) == timings[-1]
            if answer := self._ask(outcome, side, "speed", self.deadline if is_last else halfway):
                outcome.rates[side] = answer["rate"]

    def _compare(self, outcome: Outcome, deadline: float) -> None:
        (self.folder / outcome.case.name).mkdir()
        for side in ("reference", "device"):
            answer = self._ask(outcome, side, "results", deadline)
            if answer is not None:
                outcome.ran.append(side)
                outcome.agrees = answer.get("agrees")
                outcome.agreement = answer.get("agreement", "")

    def _ask(self, outcome: Outcome, side: str, stage: str, deadline: float) -> dict[str, Any] | None:
        label = f"the {side}'s {stage}"
        sys.stderr.write(f"{outcome.case.name}: {label}\n")
        request = {
            "case": outcome.case.name,
            "side": side,
            "stage": stage,
            "worlds": outcome.worlds,
            "seconds": 0.1 if self.rehearsal else 1.0,
            "folder": str(self.folder / outcome.case.name),
            "kernels": self.kernels and str(self.kernels),
        }
        try:
            return ask("worker.py", request, on_cpu=self.rehearsal or side == "reference", deadline=deadline)
        except Failure as failure:
            outcome.failures[label] = failure
            return None
