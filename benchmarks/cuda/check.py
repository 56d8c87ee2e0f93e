"""Checks a CUDA machine against the CPU tracer and MuJoCo's C engine, times it, and prints a report for a bug.

    python benchmarks/cuda/check.py

The exit status is 0 if every check that could run agrees; 1 if one disagrees, fails or runs out of time; and 2 if
none could run, as on a machine without a CUDA device. Progress goes to stderr.
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import machine
import report
from cases import CASES, Case
from processes import Failure, ask
from schedule import Outcome, Schedule

_REHEARSAL_WORLDS = 8
_PROBE_SECONDS = 90
_NO_DEVICE = "**JAX has no CUDA device, so nothing was checked.** `--rehearse` runs the checks on the CPU."


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=f"only these of: {', '.join(CASES)}")
    parser.add_argument("--rehearse", action="store_true", help="run the GPU's code on the CPU, with a few worlds")
    parser.add_argument("--minutes", type=float, default=8, help="stop after so long (default: %(default)s)")
    parser.add_argument("--worlds", type=int, help="the size of every batch, in place of each check's own")
    parser.add_argument("--kernels", type=Path, metavar="FOLDER", help="trace with a kit's kernels, without Warp")
    options = parser.parse_args()
    if unknown := set(options.checks) - set(CASES):
        parser.error(f"there is no check {min(unknown)}; choose from {', '.join(CASES)}")
    if not 0 < options.minutes <= 24 * 60:
        parser.error("--minutes must be more than 0, and at most a day")
    if options.worlds is not None and options.worlds < 1:
        parser.error("--worlds must be at least 1")
    if options.kernels and not (options.kernels / "kernels.json").is_file():
        parser.error("--kernels must be the `kernels` folder of a kit, which make_kit.py makes")
    return options


def obstacle(case: Case, found: Mapping[str, Any], *, has_kernels: bool) -> str | None:
    """Why a case cannot run here, if it cannot."""
    if case.physics == "warp":
        return found["no_warp"]
    if case.casts_rays:
        return found["no_kernels" if has_kernels else "no_warp"]
    return None


def main() -> int:
    options = parse_options()
    start = time.monotonic()
    deadline = start + 60 * options.minutes
    rehearsal = options.rehearse
    facts = machine.describe()
    try:
        request = {"kernels": options.kernels and str(options.kernels)}
        found = ask("probe.py", request, on_cpu=rehearsal, deadline=min(start + _PROBE_SECONDS, deadline))
    except Failure as failure:
        reason = report.explained("starting scenecc and JAX", failure)
        print(report.heading(facts, rehearsal=rehearsal), "**Nothing was checked.**", reason, sep="\n\n")
        return 2

    facts["JAX runs on"] = found["jax"]
    if options.kernels:
        facts["Tracer"] = "the kit's kernels, compiled ahead by Warp and launched without it"
    print(report.heading(facts, rehearsal=rehearsal), end="\n\n", flush=True)
    if not found["on_cuda"] and not rehearsal:
        print(_NO_DEVICE, *([f"However, {found['advice']}."] if found["advice"] else []), sep="\n\n")
        return 2

    worlds = options.worlds or (_REHEARSAL_WORLDS if rehearsal else None)
    outcomes = [
        Outcome(case, worlds or case.worlds, obstacle(case, found, has_kernels=bool(options.kernels)))
        for case in CASES.values()
        if case.name in (options.checks or CASES)
    ]
    with tempfile.TemporaryDirectory() as folder:
        Schedule(Path(folder), deadline, rehearsal, options.kernels).run(outcomes)
    print(report.results(outcomes, rehearsal=rehearsal), f"It took {time.monotonic() - start:.0f} s.", sep="\n\n")
    verdicts = {outcome.verdict for outcome in outcomes} - {"not run"}
    if not verdicts:
        return 2
    return 0 if verdicts == {"agrees"} else 1


if __name__ == "__main__":
    sys.exit(main())
