"""The values that stand for a random one, where each must be compiled."""

import itertools
import math
from statistics import NormalDist

import numpy as np

from scenecc import _limits
from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir.values import Distribution, Value

STEPS = 5
_QUANTILES = np.array([NormalDist().inv_cdf((step + 0.5) / STEPS) for step in range(STEPS)])


def steps_of(value: Value) -> list[tuple[float, ...]]:
    """Equally likely values: every option of a choice, and `STEPS` for each number of a range or a normal."""
    return [sum(parts, ()) for parts in itertools.product(*map(_steps, value.parts))]


def _steps(distribution: Distribution) -> list[tuple[float, ...]]:
    if distribution.kind in ("fixed", "choice"):
        return list(distribution.rows)
    columns = [
        np.linspace(first, second, STEPS) if distribution.kind == "uniform" else first + second * _QUANTILES
        for first, second in zip(*distribution.rows, strict=True)
    ]
    return list(itertools.product(*(dict.fromkeys(column.round(12).tolist()) for column in columns)))


def check_signs(value: Value) -> None:
    """A length or a scale that can pass through 0 would give a flat shape."""
    steps = np.array(steps_of(value))
    is_listed = np.array([part.kind == "choice" for part in value.parts for _ in part.rows[0]])
    if ((steps.min(axis=0) * steps.max(axis=0) <= 0) & ~is_listed).any():
        remedy = "narrow the range, or lower the standard deviation"
        raise PlacedFaultError(value.at, "out-of-range", f"`{value.at[-1]}` can come out as 0", remedy)


def check_combinations(counts: list[int], at: KeyPath) -> None:
    if (total := math.prod(counts)) > _limits.CANDIDATES:
        message = f"its random values make {total:,} shapes, beyond the limit of {_limits.CANDIDATES:,}"
        raise PlacedFaultError(at, "limit", message, "make fewer of them random, or list fewer with `choice`")
