"""Numbers that may be sampled anew at each reset, and poses made of them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from scenecc import _rotations as rot
from scenecc._diagnostics import KeyPath

Vec3 = tuple[float, float, float]
Quat = tuple[float, float, float, float]


@dataclass(frozen=True)
class Distribution:
    """Rows of equal width: one value, (low, high), (mean, std), or the options of a choice."""

    kind: Literal["fixed", "uniform", "normal", "choice"]
    rows: tuple[tuple[float, ...], ...]

    @property
    def nominal(self) -> np.ndarray:
        return np.mean(self.rows, axis=0) if self.kind == "uniform" else np.array(self.rows[0])


@dataclass(frozen=True)
class Value:
    """A vector joined from samples of distributions. Its place in the scene names its random stream."""

    parts: tuple[Distribution, ...]
    at: KeyPath = ()

    @classmethod
    def fixed(cls, numbers: Sequence[float] | np.ndarray, at: KeyPath = ()) -> "Value":
        return cls((Distribution("fixed", (tuple(map(float, numbers)),)),), at)

    @property
    def random(self) -> bool:
        return any(part.kind != "fixed" for part in self.parts)

    @property
    def nominal(self) -> np.ndarray:
        """What the MJCF holds: the middle of a range, the mean, or the first choice."""
        return np.concatenate([part.nominal for part in self.parts])

    @property
    def extremes(self) -> tuple[float, float]:
        """The least and greatest numbers written, counting only the mean of a normal."""
        numbers: list[float] = []
        for part in self.parts:
            rows = part.rows[:1] if part.kind == "normal" else part.rows
            numbers += [number for row in rows for number in row]
        return min(numbers), max(numbers)


Sampler = Callable[[Value], rot.Array]


def nominal(value: Value) -> np.ndarray:
    return value.nominal


@dataclass(frozen=True)
class Ref:
    """A name as the user wrote it, and where."""

    name: str
    at: KeyPath = ()


@dataclass(frozen=True)
class Mount:
    """A pose in a parent frame. `look_at` or `euler_deg` gives a rotation, which `quat` then follows."""

    parent: Ref
    pos: Value
    quat: Quat = (1.0, 0.0, 0.0, 0.0)
    euler_deg: Value | None = None
    look_at: Value | Ref | None = None
    """The build stage turns a frame's name into its point."""
    up: Vec3 | None = None

    @property
    def random(self) -> bool:
        return any(isinstance(part, Value) and part.random for part in (self.pos, self.euler_deg, self.look_at))

    def pose(self, sample: Sampler = nominal) -> rot.Pose:
        pos = sample(self.pos)
        quat = np.array(self.quat)
        if isinstance(self.look_at, Value):
            quat = rot.multiply(rot.looking_along(sample(self.look_at) - pos, np.array(self.up or rot.Z)), quat)
        elif self.euler_deg is not None:
            quat = rot.multiply(rot.from_euler(sample(self.euler_deg) * (math.pi / 180)), quat)
        return rot.Pose(pos, quat)
