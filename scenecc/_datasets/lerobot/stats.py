"""The statistics with which LeRobot's policies normalize a feature, in bounded memory."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from scenecc._datasets.lerobot.features import Feature

_PERCENTILES = (1, 10, 50, 90, 99)
_SAMPLED_NUMBERS = 2**18
_FEWEST_SAMPLES = 1000


class Moments(NamedTuple):
    """Of some rows, for each place along their last axis."""

    rows: int
    low: Any = np.inf
    high: Any = -np.inf
    mean: Any = 0.0
    squares: Any = 0.0
    """Of the distances from the mean, summed."""

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        # NumPy is far quicker along a long last axis.
        columns = np.ascontiguousarray(values.reshape(-1, values.shape[-1]).T)
        rows = columns.shape[1]
        mean = columns.mean(axis=1, dtype=np.float64)
        parts = np.array_split(columns, min(len(columns), 8))  # a variance makes a float64 copy
        squares = rows * np.concatenate([part.var(axis=1, dtype=np.float64) for part in parts])
        return cls(rows, columns.min(axis=1), columns.max(axis=1), mean, squares)

    def joined(self, other: "Moments") -> "Moments":
        rows = self.rows + other.rows
        shift = other.mean - self.mean
        mean = self.mean + shift * other.rows / rows
        squares = self.squares + other.squares + shift**2 * self.rows * other.rows / rows
        return Moments(rows, np.minimum(self.low, other.low), np.maximum(self.high, other.high), mean, squares)


class Stats:
    """Of `frames` values of a feature. Quantiles come from a sample where there are many, and the rest is exact."""

    def __init__(self, feature: Feature, frames: int) -> None:
        self._is_image = feature.storage != "array"
        self._frames = frames
        self._rows = frames * math.prod(feature.shape[:-1])
        self._sample_size = min(self._rows, max(_SAMPLED_NUMBERS // feature.shape[-1], _FEWEST_SAMPLES))
        self._random = np.random.default_rng(0)
        self._samples: list[np.ndarray] = []
        self._moments = Moments(0)

    def add(self, values: np.ndarray, moments: Moments) -> None:
        """`values` are (frames, *shape), and `moments` are theirs."""
        sampled = self._moments.rows * self._sample_size // self._rows
        self._moments = self._moments.joined(moments)
        due = self._moments.rows * self._sample_size // self._rows - sampled
        rows = values.reshape(moments.rows, -1)
        self._samples.append(rows[self._random.choice(moments.rows, due, replace=False)])

    def result(self) -> dict[str, Any]:
        rows, low, high, mean, squares = self._moments
        found = {"min": low, "max": high, "mean": mean, "std": np.sqrt(squares / rows)}
        quantiles = np.percentile(np.concatenate(self._samples, dtype=np.float64), _PERCENTILES, axis=0)
        found |= {f"q{percent:02}": values for percent, values in zip(_PERCENTILES, quantiles, strict=True)}
        found = {name: np.asarray(values, np.float64) for name, values in found.items()}
        if self._is_image:  # as the loader gives them: channels first, and from 0 to 1
            found = {name: values.reshape(-1, 1, 1) / 255 for name, values in found.items()}
        return {name: values.tolist() for name, values in found.items()} | {"count": [self._frames]}
