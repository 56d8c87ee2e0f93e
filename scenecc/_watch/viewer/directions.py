"""A proximity sensor's bins and a compass's arrow, as line segments (n, 2, 3) in the sensor's frame."""

import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.program import Proximity

_EMPTY_BIN = 0.03  # of a full spoke, so that it can be seen to be there
_ARROW_HEAD = 0.15


def bin_spokes(probe: Proximity, closeness: np.ndarray, inner: float, length: float, within: float) -> np.ndarray:
    """A spoke for each bin, from the radius `inner`, and `length` long at a closeness of 1.

    It lies at the fraction `within` of its bin's azimuths, which keeps apart those of several sensors.
    """
    bands = probe.elevation_bins or 1
    if probe.first_axis == "azimuth":
        closeness = closeness.T
    azimuth = 2 * np.pi * (np.arange(probe.bins) + within) / probe.bins
    elevation = np.pi * ((np.arange(bands)[:, None] + 0.5) / bands - 0.5)
    x, y, z = np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)
    directions = np.stack(np.broadcast_arrays(x, y, z), axis=-1).reshape(-1, 3)
    outer = inner + length * np.maximum(closeness.reshape(-1, 1), _EMPTY_BIN)
    return np.stack([inner * directions, outer * directions], axis=1)


def arrow(direction: np.ndarray, length: float) -> np.ndarray:
    """`direction` is (3,), or (2,) in the xy plane. The first segment is the shaft."""
    tip = length * np.pad(direction, (0, 3 - len(direction)))
    side = np.cross(tip, rot.Z if np.abs(tip[:2]).sum() > abs(tip[2]) else rot.Y)
    barbs = [(1 - _ARROW_HEAD) * tip + sign * _ARROW_HEAD / 2 * side for sign in (1, -1)]
    return np.array([(np.zeros(3), tip), *((tip, barb) for barb in barbs)])
