"""Conversions to the display colors that MuJoCo shows unchanged."""

import numpy as np
from numpy.typing import ArrayLike

from scenecc._build.meshes.mesh import Rgba


def display_from_linear(linear: ArrayLike) -> np.ndarray:
    """The sRGB transfer function."""
    values = np.clip(np.nan_to_num(np.asarray(linear, float)), 0, 1)
    return np.where(values <= 0.0031308, 12.92 * values, 1.055 * values ** (1 / 2.4) - 0.055)


def as_bytes(colors: np.ndarray) -> np.ndarray:
    return np.rint(np.clip(np.nan_to_num(colors), 0, 1) * 255).astype(np.uint8)


def guess_bytes(colors: np.ndarray) -> np.ndarray:
    """For formats whose colors run to 1 or to 255, depending on the exporter."""
    return as_bytes(colors / 255 if np.nanmax(colors, initial=0) > 1.5 else colors)


def as_rgba(rgb: ArrayLike, alpha: float) -> Rgba:
    red, green, blue, alpha = np.clip(np.nan_to_num(np.append(rgb, alpha)), 0, 1).round(6).tolist()
    return red, green, blue, alpha


def fold_emission(diffuse: ArrayLike, emissive: ArrayLike) -> tuple[np.ndarray, float]:
    """MuJoCo's emission is a share of the one color. Returns the nearest color and share."""
    color = np.maximum(diffuse, emissive)
    return color, round(float(np.clip(np.max(emissive) / max(color.max(), 1e-9), 0, 1)), 6)
