"""A lidar pattern that never repeats: a Fibonacci lattice, turned by an irrational angle from frame to frame."""

import math

import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.depth import Spiral

_GOLDEN_TURN = (3 - math.sqrt(5)) / 2
_TURNS_PER_SECOND = 10 * _GOLDEN_TURN  # the golden angle in each frame of a 10 Hz lidar
_SECTORS = 64


def spiral_rays(spiral: Spiral, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """The origin (3,), and the directions (count, 3) at time 0, each with an equal share of the band's area."""
    numbers = np.arange(spiral.count)
    low, high = np.sin(np.radians(spiral.band_deg))
    heights = low + (high - low) * (numbers + 0.5) / spiral.count
    turns = numbers * _GOLDEN_TURN % 1
    level = np.sqrt(1 - heights**2)
    directions = np.stack([level * np.cos(math.tau * turns), level * np.sin(math.tau * turns), heights], axis=-1)
    by_sector = np.argsort(np.floor(turns * _SECTORS), kind="stable")  # neighbors are traced together, in packets
    return np.zeros(3), directions[by_sector][:: stride**2]


def spiral_angle(time: rot.Array) -> rot.Array:
    """How far the rays have turned about the sensor's +z, in radians."""
    return math.tau * (time * _TURNS_PER_SECOND % 1)
