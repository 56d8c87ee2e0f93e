"""The names of a model's elements, and its initial state."""

from collections.abc import Sequence
from typing import Any

import mujoco

INITIAL_KEY = "initial"
_COUNTS = {
    "body": "nbody",
    "site": "nsite",
    "joint": "njnt",
    "geom": "ngeom",
    "actuator": "nactuator",
    "camera": "ncam",
    "sensor": "nsensor",
}


def element_ids(model: mujoco.MjModel, noun: str) -> dict[str, int]:
    """From name to id, in the model's order. `noun` is MuJoCo's accessor, such as `body`."""
    kind = mujoco.mju_str2Type(noun)
    names = [mujoco.mj_id2name(model, kind, number) or "" for number in range(getattr(model, _COUNTS[noun]))]
    return {name: number for number, name in enumerate(with_numbers(names, noun))}


def with_numbers(names: Sequence[str], noun: str) -> list[str]:
    """An element without a name goes by its kind and its id, such as `body3`."""
    taken = set(names)
    return [name or unused_name(f"{noun}{number}", taken) for number, name in enumerate(names)]


def unused_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name


def name_unnamed(elements: Sequence[Any], noun: str) -> None:
    """Gives a spec's elements the names that `element_ids` has for them. They must be in the model's order."""
    for element, name in zip(elements, with_numbers([each.name for each in elements], noun), strict=True):
        element.name = name


def initial_mj_data(model: mujoco.MjModel) -> mujoco.MjData:
    """At the `initial` keyframe. A user's own model may have none, and then starts as MuJoCo starts it."""
    data = mujoco.MjData(model)
    key = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_KEY, INITIAL_KEY)
    if key >= 0:
        mujoco.mj_resetDataKeyframe(model, data, key)
    return data
