"""Whether a device's arrays are the CPU's, but for rounding."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Tolerance:
    within: float
    share: float
    """Of rays or worlds. Rounding can move a ray across an edge, or a contact into another substep."""
    per_ray: bool = False
    """Otherwise a world agrees only if all of its numbers do."""


TOLERANCES = {
    "rgb": Tolerance(2, 0.995, per_ray=True),
    "depth": Tolerance(1e-3, 0.999, per_ray=True),
    "distance": Tolerance(1e-3, 0.999, per_ray=True),
    "segmentation": Tolerance(0, 0.999, per_ray=True),
    "qpos": Tolerance(1e-3, 0.99),
    "reward": Tolerance(1e-3, 0.99),
    "position": Tolerance(1e-3, 0.99),
    "closeness": Tolerance(1e-3, 0.99),
    "direction": Tolerance(1e-3, 0.99),
}
UNCOMPARED = {"imu"}
"""The point robot's servo chatters, so within one step its IMU tells float32 from float64 on a CPU too."""


def compare(found: Mapping[str, np.ndarray], expected: Mapping[str, np.ndarray]) -> tuple[bool, str]:
    """Whether all the arrays agree, and how well each does. Their first axis is of worlds."""
    results = [_compare(name, found[name], array) for name, array in expected.items() if name not in UNCOMPARED]
    return all(agrees for agrees, _ in results), "; ".join(words for _, words in results)


def _compare(name: str, found: np.ndarray, expected: np.ndarray) -> tuple[bool, str]:
    if found.shape != expected.shape:
        return False, f"{name} has shape {found.shape}, not {expected.shape}"
    tolerance = TOLERANCES[name]
    errors = np.abs(found.astype(np.float64) - expected)
    if not np.isfinite(errors).all():
        return False, f"{name} is not finite"
    if name == "rgb":
        errors = errors.max(axis=-1)
    elif not tolerance.per_ray:
        errors = errors.reshape(len(errors), -1).max(axis=1)
    share = float(np.mean(errors <= tolerance.within))
    words = f"{name} {share:.2%} within {tolerance.within:g}"
    if share < tolerance.share:
        return False, f"{words} (needs {tolerance.share:.1%}; median {np.median(errors):.2g}, worst {errors.max():.2g})"
    return True, words
