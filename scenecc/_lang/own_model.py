"""`model`: a MuJoCo model that is the world, and the short form in which it is the whole scene."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

from scenecc._lang.fields import PATH
from scenecc._lang.parsing import Parsed

_SUFFIXES = (".xml", ".mjcf", ".mjb")


def is_mujoco_object(value: object) -> bool:
    """Without importing MuJoCo, which whoever holds one has done."""
    mujoco = sys.modules.get("mujoco")
    return mujoco is not None and isinstance(value, mujoco.MjSpec | mujoco.MjModel)


def is_bare_model(source: object) -> bool:
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() in _SUFFIXES
    return is_mujoco_object(source)


def bare_model_scene(model: object) -> dict[str, Any]:
    """Its one sensor is a template, which the build stage repeats for each of the model's cameras."""
    return {"scenecc": 1, "model": model, "sensors": {"camera": {"kind": "camera"}}}


ModelSource = Annotated[Any, Parsed(lambda value: value if is_mujoco_object(value) else PATH.parse(value), PATH.schema)]
