"""How each of a recording's rows but the first stands to the one before. Results are shaped (steps - 1, worlds)."""

from collections.abc import Mapping

import numpy as np


def keeps_key(arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    keys = arrays["key"]
    return (keys[1:] == keys[:-1]).all(axis=-1)


def advances(arrays: Mapping[str, np.ndarray]) -> np.ndarray:
    """Whether it is the next step of the same episode."""
    return keeps_key(arrays) & (np.diff(arrays["steps"], axis=0) == 1)
