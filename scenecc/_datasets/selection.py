"""Which of a recording's episodes go into a dataset, and why the others do not."""

from collections import Counter
from pathlib import Path
from typing import Literal, NamedTuple

from scenecc._datasets.episodes import Episode, find_episodes, skips_steps
from scenecc._diagnostics import Diagnostic, file_error
from scenecc._ir.program import Program
from scenecc._watch.recording import Arrays, Recording

Success = Literal["once", "at_end"]
SUCCESS = "metrics/success"

_EVERY_STATE = "record the state that `reset` gives, and then that of every step"
_PARTIAL = "`--partial`, or `partial=True` in Python, keeps them"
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

    problems = [
        ("episodes-left-out", f"episodes left out: {left_out[reason]:,} {reason}", remedy)
        for reason, remedy in _REMEDIES.items()
        if left_out[reason] and (reason != "unsuccessful" or not episodes)
    ]
    if (skips := skips_steps(arrays)).any():
        message = (
            f"the recording skips or repeats steps, first at row {skips.argmax() + 1:,}, which cuts episodes short"
        )
        problems.insert(0, ("skipped-steps", message, _EVERY_STATE))
    if not episodes:
        causes = "; ".join(message for _, message, _ in problems) or "no row is followed by its next step"
        remedies = "; ".join(remedy for _, _, remedy in problems) or _EVERY_STATE
        raise file_error(path, "no-episodes", f"there is no episode to export: {causes}", _without_repeats(remedies))
    warnings = [
        Diagnostic(severity="warning", code=code, message=message, help=remedy, path=str(path))
        for code, message, remedy in problems
    ]
    return Selection(episodes, warnings, left_out["unsuccessful"])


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
