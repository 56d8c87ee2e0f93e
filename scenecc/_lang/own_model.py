"""`model`: a MuJoCo model that is the world, and the short form in which it is the whole scene."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

from scenecc._lang.fields import PATH
from scenecc._lang.parsing import Parsed

_SUFFIXES = (".xml", ".mjcf", ".mjb", ".urdf")  # the last, so that it is told where a URDF goes


def is_mujoco_object(value: object) -> bool:
    """Without importing MuJoCo, which whoever holds one has done."""
    mujoco = sys.modules.get("mujoco")
    return mujoco is not None and isinstance(value, mujoco.MjSpec | mujoco.MjModel)


def is_bare_model(source: object) -> bool:
    if isinstance(source, str | os.PathLike):
        return Path(source).suffix.lower() in _SUFFIXES
    return is_mujoco_object(source)


def refuse_other_sources(source: object) -> None:
    """Names what people hold in place of a model that scenecc can take."""
    if isinstance(source, str) and source.lstrip().startswith("<"):
        raise TypeError("this is MJCF text, not a path; pass mujoco.MjSpec.from_string(text)")
    if not isinstance(source, str | os.PathLike) and not is_mujoco_object(source):
        found = f"{type(source).__module__}.{type(source).__name__}"
        raise TypeError(f"expected a path, a mapping, a mujoco.MjSpec or a mujoco.MjModel, and got {found}")


def bare_model_scene(model: object) -> dict[str, Any]:
    """Its one sensor is a template, which the build stage repeats for each of the model's cameras."""
    return {"scenecc": 1, "model": model, "sensors": {"camera": {"kind": "camera"}}}


ModelSource = Annotated[Any, Parsed(lambda value: value if is_mujoco_object(value) else PATH.parse(value), PATH.schema)]
