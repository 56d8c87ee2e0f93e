"""One world, as Playground's wrappers and scripts expect it."""

import copy
import functools
import tempfile
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import jax
import mujoco
import numpy as np

from scenecc._adapters.playground.derived import StaticScene
from scenecc._adapters.playground.randomization import RandomizedEnv
from scenecc._adapters.playground.rendering import posed, refuse_unsupported
from scenecc._adapters.playground.state import PlaygroundState, from_playground, to_playground
from scenecc._adapters.playground.training import TrainingWrapper, restore_device_put_replicated
from scenecc._devices import default_device
from scenecc._extras import require
from scenecc._forks import refuse_if_forked
from scenecc._runtime.data import ExternalData
from scenecc._runtime.env import Env
from scenecc._runtime.rendering import make_renderer
from scenecc._runtime.state import State


class PlaygroundEnv:
    """One world. As in Playground, `done` is termination alone, and one observation is a bare array."""

    def __init__(self, env: Env) -> None:
        self._env = env
        self._compiled = env._compiled
        self._scene = StaticScene(env._compiled.fingerprint, env._compiled)
        self._renderer = functools.cache(functools.partial(make_renderer, env._compiled))
        self._randomized = RandomizedEnv(env)
        self._mjx_model: Any = None
        """Playground's domain randomization puts a world's model here, while it calls `reset` or `step`."""
        restore_device_put_replicated()

    def reset(self, rng: jax.Array) -> PlaygroundState:
        if self._mjx_model is not None:
            return to_playground(self._scene, self._randomized.reset(rng, self._mjx_model))
        return to_playground(self._scene, self._env.reset(rng))

    def step(self, state: PlaygroundState, action: jax.Array) -> PlaygroundState:
        before = from_playground(state)
        stepped = to_playground(self._scene, self._env_of(before).step(before, action))
        # Wrappers keep their own entries in these.
        return stepped.replace(metrics=state.metrics | stepped.metrics, info=state.info | stepped.info)

    def set_command(self, state: PlaygroundState, name: str, value: Any) -> PlaygroundState:
        """Gives a `command` sensor this value until the episode ends. The returned state's observations show it."""
        before = from_playground(state)
        commanded = to_playground(self._scene, self._env_of(before).set_command(before, name, value))
        return state.replace(data=commanded.data, obs=commanded.obs)

    def _env_of(self, state: State) -> Env:
        return self._randomized.env if isinstance(state.data, ExternalData) else self._env

    def render(
        self,
        trajectory: Sequence[PlaygroundState] | PlaygroundState,
        height: int = 240,
        width: int = 320,
        camera: str | None = None,
        scene_option: mujoco.MjvOption | None = None,
        modify_scene_fns: Sequence[Callable[[mujoco.MjvScene], None]] | None = None,
    ) -> list[np.ndarray] | np.ndarray:
        """An image for each state, or one for a lone state. What only OpenGL could draw is refused by name."""
        refuse_if_forked()
        refuse_unsupported(scene_option, modify_scene_fns)
        renderer = self._renderer(camera, width, height)

        def image(state: Any) -> np.ndarray:
            return np.array(renderer(posed(self._env._engine.initial, state.data)))

        return image(trajectory) if isinstance(trajectory, PlaygroundState) else [image(each) for each in trajectory]

    def register(self, name: str) -> None:
        """Makes Playground's registry, and so its training scripts, load this environment by that name."""
        require("mujoco_playground", extra="playground")
        from scenecc._adapters.playground.registry import register

        register(self, name)

    @staticmethod
    def wrap_for_brax_training(
        env: "PlaygroundEnv", episode_length: int, action_repeat: int = 1, randomization_fn: object = None
    ) -> TrainingWrapper:
        """Pass this as Brax's `wrap_env_fn`. It samples a fresh layout for each episode, and only when one ends."""
        if randomization_fn is not None:
            raise ValueError(
                "this wrapper takes no `randomization_fn`; randomize the scene in its YAML, "
                "or use mujoco_playground.wrapper.wrap_for_brax_training"
            )
        return TrainingWrapper(env, episode_length, action_repeat)

    @property
    def observation_size(self) -> int | tuple[int, ...] | dict[str, tuple[int, ...]]:
        shapes = {name: spec.shape for name, spec in self._env.observation_spec.items()}
        if len(shapes) != 1:
            return shapes
        (shape,) = shapes.values()
        return shape[0] if len(shape) == 1 else shape

    @property
    def action_size(self) -> int:
        return self._env.action_spec.shape[0]

    @property
    def dt(self) -> float:
        return self._env.dt

    @property
    def physics(self) -> str:
        return self._env.physics

    @property
    def sim_dt(self) -> float:
        return float(self._compiled.model.opt.timestep)

    @property
    def n_substeps(self) -> int:
        return self._compiled.program.substeps

    @cached_property
    def mj_model(self) -> mujoco.MjModel:
        """A copy: changing it does not change the environment."""
        return copy.copy(self._compiled.model)

    @cached_property
    def mjx_model(self) -> Any:
        from mujoco import mjx

        return mjx.put_model(self._compiled.model, default_device())

    @property
    def model_assets(self) -> dict[str, bytes]:
        return dict(self._compiled.assets)

    @cached_property
    def xml_path(self) -> str:
        """A temporary copy of the MJCF and its assets, which lasts as long as this environment."""
        self._folder = tempfile.TemporaryDirectory(prefix="scenecc-")
        for name, content in {**self._compiled.assets, "scene.xml": self._compiled.xml.encode()}.items():
            path = Path(self._folder.name, name)
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)
        return str(Path(self._folder.name, "scene.xml"))

    @property
    def unwrapped(self) -> "PlaygroundEnv":
        return self
