"""What the ray tracer can do with the arguments of Playground's `render`."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import mujoco
import numpy as np

from scenecc._runtime.data import Data

_POSING = ("qpos", "mocap_pos", "mocap_quat", "userdata")
_GROUPS = ("sitegroup", "jointgroup", "tendongroup", "actuatorgroup", "flexgroup", "skingroup")
_ALWAYS_DRAWN = (mujoco.mjtVisFlag.mjVIS_TEXTURE.value, mujoco.mjtVisFlag.mjVIS_STATIC.value)


def refuse_unsupported(
    scene_option: mujoco.MjvOption | None, modify_scene_fns: Sequence[Callable[..., None] | None] | None
) -> None:
    asked = [] if scene_option is None else [f"scene_option.{name}" for name in _unsupported_options(scene_option)]
    if modify_scene_fns is not None and any(function is not None for function in modify_scene_fns):
        asked.append("modify_scene_fns")
    if asked:
        raise ValueError(
            f"`render` traces rays, and cannot follow {', '.join(asked)}; leave that out, or draw with OpenGL "
            "through mujoco_playground.render_array(env.mj_model, trajectory, ...)"
        )


def _unsupported_options(option: mujoco.MjvOption) -> Iterator[str]:
    """Turning off a decoration is fine, since the tracer draws none."""
    default = mujoco.MjvOption()
    for flag in np.flatnonzero(option.flags != default.flags):
        if option.flags[flag] or flag in _ALWAYS_DRAWN:
            yield f"flags[{mujoco.mjtVisFlag(flag).name}]"
    for group in np.flatnonzero(option.geomgroup != default.geomgroup):
        yield f"geomgroup[{group}]"
    for name in _GROUPS:
        for group in np.flatnonzero(getattr(option, name) > getattr(default, name)):
            yield f"{name}[{group}]"
    yield from (name for name in ("label", "frame") if getattr(option, name) != getattr(default, name))


def posed(initial: Data, data: Any) -> Data:
    """`initial`, with the fields of `data` that an image depends on. Thin data may lack the rest."""
    fields = {name: getattr(data, name) for name in _POSING if getattr(initial, name).size}
    if lacking := [f'"data.{name}"' for name, array in fields.items() if array is None]:
        raise ValueError(f"an image of this scene needs {', '.join(lacking)}; copy that into the thin state too")
    return initial.replace(**fields)
