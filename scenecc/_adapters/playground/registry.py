"""Puts an environment in Playground's registry, where its scripts look for one."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ml_collections import ConfigDict

# Of Playground's three suites, only this one has PPO settings for any name, and loads without cloning Menagerie.
from mujoco_playground import dm_control_suite, registry

if TYPE_CHECKING:
    from scenecc._adapters.playground.env import PlaygroundEnv


def register(env: "PlaygroundEnv", name: str) -> None:
    if name in registry.ALL_ENVS:
        raise ValueError(f"Playground has its own environment named {name!r}; choose another name")
    settings = {
        "ctrl_dt": env.dt,
        "sim_dt": env.sim_dt,
        "episode_length": env._compiled.program.episode_steps,
        "action_repeat": 1,
        "vision": False,
        "impl": "warp" if env.physics == "warp" else "jax",
    }

    def load(config: ConfigDict, config_overrides: Mapping[str, Any] | None = None) -> "PlaygroundEnv":
        asked = config.to_dict() | dict(config_overrides or {})
        if changed := [f"{key}={value!r}" for key, value in asked.items() if (key, value) not in settings.items()]:
            raise ValueError(
                f"{name} is already built, with {settings}, and cannot take {', '.join(changed)}; "
                "leave that out, or change the scene or its `physics` before you register it"
            )
        return env

    dm_control_suite.register_environment(name, load, lambda: ConfigDict(settings))
