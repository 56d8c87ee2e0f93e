"""Saves a user's model so that loading it gives that very model."""

from collections.abc import Mapping

import mujoco
import numpy as np

from scenecc._build.assets import Assets

_ABOUT_FILES = ("paths", "pathadr")  # files have other names in a bundle


def binary_of(model: mujoco.MjModel) -> bytes:
    buffer = np.zeros(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, buffer=buffer)
    return buffer.tobytes()


def save_as_binary(model: mujoco.MjModel, assets: Assets) -> tuple[str, str]:
    """Returns the text that stands in for the MJCF, which MuJoCo refuses, and the name of the MJB file."""
    name = assets.add(binary_of(model), "mjb")
    return f"<!-- The model is {name}, which MuJoCo {mujoco.__version__} opens. -->\n", name


def faithful_xml(spec: mujoco.MjSpec, model: mujoco.MjModel, files: Mapping[str, bytes]) -> str | None:
    """The spec's MJCF, or None if MuJoCo cannot write one that compiles to `model` again."""
    try:
        xml = spec.to_xml()
        again = mujoco.MjSpec.from_string(xml, assets=dict(files)).compile()
    except (ValueError, mujoco.FatalError):
        return None
    return str(xml) if _same_arrays(model, again) else None


def _same_arrays(first: mujoco.MjModel, second: mujoco.MjModel) -> bool:
    for name in dir(first):
        array = getattr(first, name)
        if not isinstance(array, np.ndarray) or name.startswith("_") or name.endswith(_ABOUT_FILES):
            continue
        other = getattr(second, name)
        if array.shape != other.shape:
            return False
        if not np.array_equal(array, other) and not np.allclose(array, other, rtol=1e-6, atol=1e-9, equal_nan=True):
            return False
    return True
