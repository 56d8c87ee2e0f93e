"""A frame's step and episodes, in words and numbers."""

import numpy as np

from scenecc._watch.recording import Arrays
from scenecc._watch.viewer import markup
from scenecc._watch.viewer.episodes import Tally, Totals, end_names, summed_names
from scenecc._watch.viewer.frames import Frame

_WORDS = {"layout_failed": "no layout was found", "diverged": "the physics diverged"}


def status(frame: Frame, index: int, count: int) -> str:
    if frame.tally is None:
        return "The scene as it is written"
    world = "" if frame.world is None else f" of world {frame.world}"
    snapshot = frame.snapshot
    return f"Step {snapshot['steps']}, {snapshot['data/time']:.2f} s{world} (frame {index} of {count - 1})"


def episode_html(snapshot: Arrays, tally: Tally) -> str:
    """The step's reward, cost, terms and metrics, beside their sums over this episode and the last."""
    episodes = {"Episode": tally.current}
    if tally.last.seen or tally.last.ends.any():
        episodes["Last episode"] = tally.last
    names = summed_names(snapshot)
    step = np.array([snapshot[name] for name in names], float)
    columns = np.array([step, *(totals.sums for totals in episodes.values())], float)  # (columns, names)
    rows = {"Reward, return": columns[:, 0], "Cost": columns[:, 1]}
    for total, group in enumerate(("reward", "cost")):
        terms = [number for number, name in enumerate(names) if name.startswith(f"metrics/{group}/")]
        rows |= {names[term].removeprefix("metrics/"): columns[:, term] for term in terms}
        rest = columns[:, total] - columns[:, terms].sum(axis=1)
        if terms and (np.abs(rest) > 1e-4 * np.abs(columns[:, terms]).sum(axis=1)).any():  # more than rounding
            rows[f"other {group}"] = rest
    cells = [[name, *map(markup.number, values)] for name, values in rows.items()]
    has_ended = snapshot["terminated"] or snapshot["truncated"]
    if snapshot["steps"] or has_ended:  # a reset measures nothing, and leaves its metrics at 0
        cells += [[name, markup.number(value)] for name, value in _other_metrics(snapshot).items()]

    closes_last = snapshot["steps"] == 0 and has_ended and len(episodes) > 1
    heading = ["", "Final step" if closes_last else "Step"]
    heading += [name if is_whole(totals) else f"{name}, in part" for name, totals in episodes.items()]
    sentences = [describe(name, totals, end_names(snapshot)) for name, totals in episodes.items()]
    return markup.table(heading, cells) + "".join(map(markup.paragraph, sentences))


def _other_metrics(snapshot: Arrays) -> dict[str, float]:
    """Single numbers, but for the terms, the reasons to end, and the environment's flags while they are not raised."""
    metrics = {name.removeprefix("metrics/"): value for name, value in snapshot.items() if name.startswith("metrics/")}
    return {
        name: float(value)
        for name, value in sorted(metrics.items())
        if np.ndim(value) == 0
        and not name.startswith(("reward/", "cost/", "termination/"))
        and (value or name not in (*_WORDS, "contact_overflow"))
    }


def is_whole(totals: Totals) -> bool:
    return bool(totals.is_counted and totals.seen == totals.steps)


def describe(name: str, totals: Totals, ends: list[str]) -> str:
    """How an episode ended, and how much of it was missed; or nothing, while there is neither to tell."""
    raised = [end.removeprefix("metrics/") for end, flag in zip(ends, totals.ends, strict=True) if flag]
    steps = f"{totals.steps} step{'' if totals.steps == 1 else 's'}"
    if not totals.is_counted:
        steps += " or more"
    parts = []
    if raised:
        parts.append(f"{raised[0]} ({_reason(raised)}) after {steps}")
    elif not totals.is_counted:
        parts.append("its end was not seen")
    if totals.seen < totals.steps or (raised and not totals.is_counted):
        parts.append(f"the sums hold only the {totals.seen} seen" + ("" if raised else f" of {steps}"))
    return f"{name}: {'; '.join(parts)}." if parts else ""


def _reason(raised: list[str]) -> str:
    """`raised` starts with `terminated` or `truncated`. A success that ends nothing is no reason."""
    kind, *flags = raised
    reasons = [_WORDS.get(flag, flag.removeprefix("termination/")) for flag in flags if flag != "success"]
    if reasons:
        return ", ".join(reasons)
    if kind == "truncated":
        return "time limit"
    return "success" if "success" in flags else "by the task"
