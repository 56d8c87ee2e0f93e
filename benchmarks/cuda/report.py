"""The report, as Markdown that names no user, folder or host."""

import contextlib
import getpass
import platform
import re
import sys
import tempfile
import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from processes import Failure, OutOfTime
from schedule import Outcome

_REHEARSAL = "**A rehearsal on the CPU. Nothing ran on a GPU, and these speeds say nothing about one.**"
_LONGEST_LINE = 300


def heading(facts: Mapping[str, str], *, rehearsal: bool) -> str:
    title = f"## scenecc's CUDA check: REHEARSAL\n\n{_REHEARSAL}" if rehearsal else "## scenecc's CUDA check"
    lines = [f"- {name}: {anonymous(fact) if name == 'Settings' else fact}" for name, fact in facts.items()]
    return "\n".join([title, "", *lines])


def results(outcomes: Sequence[Outcome], *, rehearsal: bool) -> str:
    columns = ["Check", "Scene", "Worlds", "Result", "Rehearsed on the CPU" if rehearsal else "GPU", "CPU reference"]
    rows = [columns, ["---"] * len(columns), *map(_row, outcomes)]
    counts = Counter(outcome.verdict for outcome in outcomes)
    parts = [
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        "The reference is the Numba tracer and MuJoCo's C engine.",
        *map(_details, outcomes),
        "; ".join(f"{verdict}: {count}" for verdict, count in counts.items()) + f", of {len(outcomes)} checks.",
    ]
    if any(isinstance(failure, OutOfTime) for outcome in outcomes for failure in outcome.failures.values()):
        parts.append("Time ran out. What was compiled is cached, so run this again, or allow more `--minutes`.")
    return "\n\n".join(parts)


def explained(label: str, failure: Failure) -> str:
    """An indented block, in which no output can be taken for markup."""
    lines = anonymous(f"{label}: {failure}\n{failure.log}").strip().splitlines()
    return textwrap.indent("\n".join(line[:_LONGEST_LINE] for line in lines), "    ")


def anonymous(text: str) -> str:
    """Paths are cut down to what lies inside a package, or else to a file's name."""
    # A pattern cannot tell where a path with spaces ends, so the likely ones go first.
    folders = {Path.home(), Path.cwd(), Path(sys.prefix), Path(tempfile.gettempdir()), Path(__file__).parents[1]}
    for folder in sorted((str(folder) for folder in folders if folder.name), key=len, reverse=True):
        text = re.sub(rf"(?<![\w.]){re.escape(folder)}(?![\w.-])", "/...", text)
    text = re.sub(r"""(?<=["'])/[^"'\n]+(?=["'])|(?<![\w.])/[^\s"':,)]+""", lambda path: _shortened(path[0]), text)
    names = {platform.node(): "HOST", platform.node().partition(".")[0]: "HOST"}
    with contextlib.suppress(KeyError, OSError):  # a container's user may have no name
        names[getpass.getuser()] = "USER"
    for name, stand_in in names.items():
        if name:
            text = re.sub(rf"\b{re.escape(name)}\b", stand_in, text)
    return text


def _shortened(path: str) -> str:
    inside = re.fullmatch(r".*/(?:site-packages/(.*)|(scenecc/_.*))", path)
    return f".../{inside[1] or inside[2] if inside else Path(path).name}"


def _row(outcome: Outcome) -> list[str]:
    case = outcome.case
    rates = [outcome.rates.get(side) for side in ("device", "reference")]
    speeds = [f"{rate:,.0f} {case.unit}" if rate else "" for rate in rates]
    return [case.name, f"`{case.scene}`: {case.description}", f"{outcome.worlds:,}", outcome.verdict, *speeds]


def _details(outcome: Outcome) -> str:
    summary = f"not run: {anonymous(outcome.skipped)}" if outcome.skipped else outcome.agreement or "not compared"
    failures = [explained(label, failure) for label, failure in outcome.failures.items()]
    return "\n\n".join([f"**{outcome.case.name}**: {summary}", *failures])
