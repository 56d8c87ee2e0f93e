"""One world's observations and actions, as Gymnasium's spaces. One observation is a Box, and several are a Dict."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from scenecc._ir.program import Observation
from scenecc._link.index import SceneIndex
from scenecc._link.specs import ArraySpec, observation_bounds
from scenecc._runtime.env import Env, VectorEnv

_RENDER_MODES = ["rgb_array"]


def _box(index: SceneIndex, observation: Observation) -> spaces.Box:
    low, high = observation_bounds(index, observation)
    return spaces.Box(low, high, dtype=low.dtype.type)


def _unbounded_box(spec: ArraySpec) -> spaces.Box:
    if spec.dtype.kind == "f":
        return spaces.Box(-np.inf, np.inf, spec.shape, spec.dtype.type)
    return spaces.Box(np.iinfo(spec.dtype).min, np.iinfo(spec.dtype).max, spec.shape, spec.dtype.type)


def observation_boxes(env: Env | VectorEnv) -> dict[str, spaces.Box]:
    index = env._compiled.index
    boxes = {each.name: _box(index, each) for each in index.program.observations}
    boxes |= {name: _unbounded_box(spec) for name, spec in env._engine.own_observations.items()}
    if not boxes:
        raise ValueError("a Gymnasium environment needs an observation; add a sensor to the scene")
    return boxes


def observation_space(boxes: Mapping[str, spaces.Box]) -> spaces.Space[Any]:
    return next(iter(boxes.values())) if len(boxes) == 1 else spaces.Dict(dict(boxes))


def as_observation(arrays: dict[str, np.ndarray]) -> Any:
    """A member of that space."""
    return next(iter(arrays.values())) if len(arrays) == 1 else arrays


def action_space(env: Env | VectorEnv) -> spaces.Box:
    return spaces.Box(-1, 1, env.action_spec.shape, np.float32)


def render_metadata(env: Env | VectorEnv, render_mode: str | None) -> dict[str, Any]:
    if render_mode not in (None, *_RENDER_MODES):
        raise ValueError(f"render_mode must be 'rgb_array' or None, not {render_mode!r}")
    return {"render_modes": _RENDER_MODES, "render_fps": max(1, round(1 / env.dt))}
