"""Sums up each world's cost and metrics over its episode, for a learner's log."""

from collections.abc import Mapping

import numpy as np

from scenecc._ir.program import Program
from scenecc._runtime.terms.runner import blank_metrics


class EpisodeMetrics:
    """The cost and the terms are summed, a flag says whether it was ever set, and any other metric is its last."""

    def __init__(self, program: Program) -> None:
        self._summed = {"cost", *blank_metrics(program)}
        self._running: dict[str, np.ndarray] = {}

    def add(self, values: Mapping[str, np.ndarray], ended: np.ndarray) -> dict[str, np.ndarray]:
        """Takes one step's values, with a row for each world. Returns those of the episodes so far, as floats."""
        totals = {}
        for name, value in values.items():
            before = self._running.get(name, 0.0)
            total = value.astype(float)
            if value.dtype == bool:
                total = np.maximum(before, total)
            elif name in self._summed:
                total += before
            totals[name] = total
            self._running[name] = total.copy()
            self._running[name][ended] = 0
        return totals
