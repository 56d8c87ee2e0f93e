"""Measures every figure in docs/performance.md, prints its tables and draws its chart.

    pip install ".[benchmarks]"
    SCENECC_TEST_DATA=FOLDER python benchmarks/run_all.py

Name some suites to run only those. Each runs in a process of its own, so that none warms or crowds another.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from matplotlib.figure import Figure

HERE = Path(__file__).parent
SUITES = (
    "rendering",
    "cameras",
    "lenses",
    "gpu_registers",
    "gpu_culling",
    "environments",
    "one_world",
    "regressions",
    "startup",
    "placement",
    "locomotion",
    "memory",
    "recording",
    "scans",
    "rooms",
    "colliders",
    "libraries",
    "prediction",
    "validation",
    "learning",
)
WORKER = "import json, pathlib, sys, {0}; pathlib.Path(sys.argv[1]).write_text(json.dumps({0}.measure()))"


def cell(value):
    if not isinstance(value, float):
        return f"{value:,}" if isinstance(value, int) else str(value)
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.4g}"


def table(rows):
    columns = list(dict.fromkeys(name for row in rows for name in row))
    lines = [columns, ["---"] * len(columns), *([cell(row.get(name, "")) for name in columns] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def draw_chart(rows, path):
    rows = [row for row in rows if "agreement" in row or str(row.get("peer")).startswith("Safety")][::-1]
    figure = Figure(figsize=(8, 0.55 * len(rows) + 0.8), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(
        [f"{row['case']}\nagainst {row['peer']}" for row in rows], [row["ratio"] for row in rows], color="#e8833a"
    )
    axes.bar_label(bars, [f" {row['ratio']:.1f}x" for row in rows])
    axes.axvline(1, color="black", linewidth=1)
    ratios = [row["ratio"] for row in rows]
    axes.set(xscale="log", xlim=(min(*ratios, 1) / 2, 2 * max(ratios)), xlabel="Times as fast, in the same run")
    axes.spines[["top", "right"]].set_visible(False)
    axes.tick_params(axis="y", labelsize=8)
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--output", "-o", type=Path, default=Path("build/benchmarks"))
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"there is no suite {min(unknown)}")
    options.output.mkdir(parents=True, exist_ok=True)
    results = {suite: options.output.resolve() / f"{suite}.json" for suite in SUITES}
    for suite in options.suites or SUITES:
        subprocess.run([sys.executable, "-c", WORKER.format(suite), results[suite]], cwd=HERE, check=True)
        print(f"\n## {suite}\n\n{table(json.loads(results[suite].read_text()))}", flush=True)
    compared = []
    for suite in ("rendering", "environments", "one_world"):
        if results[suite].exists():
            compared += [row for row in json.loads(results[suite].read_text()) if "peer" in row]
    if compared:
        draw_chart(compared, options.output / "speed.png")
        print(f"\nWrote {options.output / 'speed.png'}")


if __name__ == "__main__":
    main()
