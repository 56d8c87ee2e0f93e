"""Which of a recording's episodes go into a dataset, and why the others do not."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from scenecc._datasets.episodes import Episode, find_episodes, skips_steps
from scenecc._diagnostics import Diagnostic, file_error
from scenecc._faults import Problem
from scenecc._ir.program import Program
from scenecc._watch.recording import Arrays, Recording

Success = Literal["once", "at_end"]
SUCCESS = "metrics/success"

_EVERY_STATE = "record the state that `reset` gives, and then that of every step"
_PARTIAL = "`--partial`, or `partial=True` in Python, keeps parts of episodes"
_REMEDIES = {
    "diverged": "lower `physics.timestep`, and check masses, gains and starting overlaps",
    "with a failed layout": "enlarge an `extent`, or lower a `keepout` or `count`",
    "without a start": f"{_EVERY_STATE}; {_PARTIAL}",
    "unfinished": f"record for longer; {_PARTIAL}",
    "unsuccessful": "record a policy that succeeds, or export the failures too",
}


class Selection(NamedTuple):
    episodes: list[Episode]
    warnings: list[Diagnostic]
    unsuccessful: int
    """How many were left out for that alone. It was asked for, so it is no warning."""


def select(program: Program, recording: Recording, path: Path, *, success: Success | None, partial: bool) -> Selection:
    """Raises SceneError if nothing is left."""
    arrays = recording.snapshots
    _check_usable(arrays, path, success)
    episodes = []
    left_out: Counter[str] = Counter()
    for episode in find_episodes(program, recording):
        if reason := _reason_against(episode, arrays, success, partial):
            left_out[reason] += 1
        else:
            episodes.append(episode)

    unsuccessful = left_out["unsuccessful"]
    if episodes:
        del left_out["unsuccessful"]
    problems = list(_problems(arrays, left_out))
    if not episodes:
        causes = "; ".join(problem.message for problem in problems) or "no row is followed by its next step"
        remedy = "; ".join(problem.help for problem in problems) or _EVERY_STATE
        raise file_error(path, "no-episodes", f"there is no episode to export: {causes}", _without_repeats(remedy))
    if arrays["action"].size and not arrays["action"].any():
        remedy = "record the states that `step` gives; those restored from a recording of 0.1.0 have no actions"
        problems.append(Problem("zero-actions", "every recorded action is 0", remedy))
    warnings = [Diagnostic(severity="warning", path=str(path), **dataclasses.asdict(each)) for each in problems]
    return Selection(episodes, warnings, unsuccessful)


def _problems(arrays: Arrays, left_out: Counter[str]) -> Iterator[Problem]:
    if (skips := skips_steps(arrays)).any():
        message = f"the recording skips or repeats steps, first at row {skips.argmax() + 1:,}, which splits episodes"
        yield Problem("skipped-steps", message, _EVERY_STATE)
    if reasons := [reason for reason in _REMEDIES if left_out[reason]]:
        counts = ", ".join(f"{left_out[reason]:,} {reason}" for reason in reasons)
        remedy = "; ".join(_REMEDIES[reason] for reason in reasons)
        yield Problem("episodes-left-out", f"episodes left out: {counts}", _without_repeats(remedy))


def _without_repeats(clauses: str) -> str:
    return "; ".join(dict.fromkeys(clauses.split("; ")))


def _check_usable(arrays: Arrays, path: Path, success: Success | None) -> None:
    if "action" not in arrays:
        message = "the recording holds no actions, since scenecc 0.1.0 did not keep them"
        raise file_error(path, "no-actions", message, "record it again with this release")
    if success and not has_success(arrays):
        message = "the recording has no `success` metric of one number, so successful episodes cannot be told apart"
        remedy = "export them all, or record with a `task`; a Python task puts `success` in its `metrics`"
        raise file_error(path, "no-success", message, remedy)


def has_success(arrays: Arrays) -> bool:
    return SUCCESS in arrays and arrays[SUCCESS].ndim == 2


def _reason_against(episode: Episode, arrays: Arrays, success: Success | None, partial: bool) -> str | None:
    """A key of `_REMEDIES`."""
    if episode.states(arrays["layout_failed"]).any():  # first, since what overlaps may well diverge
        return "with a failed layout"
    if episode.outcomes(arrays["metrics/diverged"]).any():
        return "diverged"
    if not (partial or episode.has_start):
        return "without a start"
    if not (partial or episode.has_end):
        return "unfinished"
    if success:
        steps = slice(-1, None) if success == "at_end" else slice(None)
        if not episode.outcomes(arrays[SUCCESS])[steps].any():
            return "unsuccessful"
    return None
