"""From an original id to an environment."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from scenecc._diagnostics import nearest
from scenecc._extras import require
from scenecc._suites import guard_names, safety_gymnasium_names, velocity_names

if TYPE_CHECKING:
    from gymnasium.envs.registration import EnvSpec

    from scenecc._adapters.safety_gymnasium import SafetyEnv, SafetyVectorEnv
    from scenecc._scene import Physics, Scene, Tracer


def _original_ids() -> dict[str, tuple[str, dict[str, Any]]]:
    """The task that each stands for, and its changes to that."""
    ids: dict[str, tuple[str, dict[str, Any]]] = {name: (name, {}) for name in guard_names.RECIPES}
    ids |= {f"{name}-v0": (name, {}) for name in safety_gymnasium_names.RECIPES}
    for name, settings in velocity_names.V0_SETTINGS.items():
        ids[f"{name}-v0"] = name, {"python_task": {"settings": settings}}
        ids[f"{name}-v1"] = name, {}
    return ids


def _scene(env_id: str, max_episode_steps: int | None, overrides: Mapping[str, Any] | None) -> Scene:
    require("gymnasium", extra="gym")
    import gymnasium

    from scenecc._scene import build

    ids = _original_ids()
    if env_id not in ids:
        meant = nearest(env_id, ids)
        remedy = "`scenecc list` names all that it has" + (f", and the nearest is `{meant}`" if meant else "")
        raise gymnasium.error.NameNotFound(f"scenecc has no task with the original id `{env_id}`; {remedy}")
    name, of_version = ids[env_id]
    length = {} if max_episode_steps is None else {"episode.steps": max_episode_steps}
    return build({"scenecc": 1, "extends": f"builtin:{name}", **of_version}, overrides={**(overrides or {}), **length})


def _spec(env_id: str) -> EnvSpec:
    from gymnasium.envs.registration import EnvSpec

    return EnvSpec(env_id)


def make(
    id: str,
    max_episode_steps: int | None = None,
    autoreset: bool | None = False,
    *,
    disable_env_checker: bool | None = None,
    render_mode: str | None = None,
    width: int | None = None,
    height: int | None = None,
    camera_name: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    physics: Physics | None = None,
    tracer: Tracer = "auto",
) -> SafetyEnv:
    """One world, whose `step` returns the observation, reward, cost, terminated, truncated and info.

    `id` is the original's, such as `SafetyCarButton2-v0` or `Chase_Drone_8Hazards`. There is no checker to disable.
    """
    scene = _scene(id, max_episode_steps, overrides)
    from scenecc._adapters.safety_gymnasium import SafetyEnv

    inner = scene._env(task=None, physics=scene._backend(physics, one_world=True), tracer=tracer)
    view = {"camera": camera_name, "width": width, "height": height}
    env = SafetyEnv(inner, render_mode, view, autoreset=bool(autoreset))
    env.spec = _spec(id)
    return env


def make_vector(
    env_id: str,
    num_envs: int = 1,
    asynchronous: bool = True,
    *,
    disable_env_checker: bool | None = None,
    max_episode_steps: int | None = None,
    render_mode: str | None = None,
    width: int | None = None,
    height: int | None = None,
    camera_name: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    physics: Physics | None = None,
    tracer: Tracer = "auto",
) -> SafetyVectorEnv:
    """`num_envs` worlds that reset by themselves. They are one batch in this process, whatever `asynchronous` is."""
    scene = _scene(env_id, max_episode_steps, overrides)
    from scenecc._adapters.safety_gymnasium import SafetyVectorEnv

    view = {"camera": camera_name, "width": width, "height": height}
    envs = SafetyVectorEnv(scene.vector_env(num_envs, physics=physics, tracer=tracer), render_mode, view)
    envs.spec = _spec(env_id)
    return envs
