"""Changes to the dynamics and colors that a robot's file gives its parts."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from scenecc._diagnostics import KeyPath
from scenecc._ir.values import Ref, Value
from scenecc._rotations import Array

Operation = Literal["set", "scale", "add"]


def inertia_matrix(numbers: np.ndarray) -> np.ndarray:
    """(3, 3), from [xx, yy, zz, xy, xz, yz]."""
    return np.asarray(numbers[[[0, 3, 4], [3, 1, 5], [4, 5, 2]],])


@dataclass(frozen=True)
class Change:
    operation: Operation
    value: Value
    instance: int = 0
    """Gives each part a sample of its own."""

    def apply(self, before: Array, amount: Array) -> Array:
        """`amount` is a sample of `value`."""
        if self.operation == "scale":
            return before * amount
        if self.operation == "add":
            return before + amount
        return amount


@dataclass(frozen=True)
class PropertyGroup:
    """One entry of a robot's `properties`."""

    targets: tuple[Ref, ...]
    changes: tuple[tuple[str, Change], ...]
    """Each with its key."""
    at: KeyPath
