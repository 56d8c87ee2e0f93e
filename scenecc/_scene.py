"""The compiled scene, and the functions that make one."""

from __future__ import annotations

import copy
import os
import sys
import traceback
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import mujoco

from scenecc._build.bundle import read_bundle, write_bundle
from scenecc._build.stage import compile_world
from scenecc._diagnostics import Diagnostic, SceneError
from scenecc._extras import require
from scenecc._forks import refuse_if_forked
from scenecc._lang.composition.overrides import Override, from_mapping
from scenecc._lang.lowering import SceneSource, read_scene
from scenecc._link.actions import action_names
from scenecc._link.compiled import Compiled
from scenecc._link.specs import FLOAT, ArraySpec, observation_specs
from scenecc._suites.catalog import make_python_task

if TYPE_CHECKING:
    import gymnasium
    import jax
    import numpy as np

    from scenecc._adapters.playground import PlaygroundEnv
    from scenecc._adapters.rsl_rl import RslRlEnv
    from scenecc._adapters.sb3 import Sb3Env
    from scenecc._runtime.env import Env, VectorEnv
    from scenecc._runtime.observer import Observer
    from scenecc._runtime.tasks.protocol import Task
    from scenecc._watch.recorder import Recorder
    from scenecc._watch.viewer.live import LiveViewer

Physics = Literal["mjx", "mujoco", "warp", "auto"]
Tracer = Literal["auto", "numba", "warp"]


class Scene:
    """A compiled scene, from `scenecc.build` or `scenecc.load`. It is immutable, and can be pickled."""

    __slots__ = ("_compiled", "_warnings")

    def __init__(self, _compiled: Compiled, _warnings: tuple[Diagnostic, ...] = (), /) -> None:
        self._compiled = _compiled
        self._warnings = _warnings

    def __repr__(self) -> str:
        entities = ", ".join(entity.name for entity in self._compiled.program.entities)
        return f"<Scene {self.fingerprint[:12]}: {entities}>"

    @property
    def fingerprint(self) -> str:
        """A hash of the model, its assets and the program. Comments, key order and file locations do not enter it."""
        return self._compiled.fingerprint

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        """The warnings given while building. A loaded bundle has none."""
        return self._warnings

    @property
    def segments(self) -> tuple[str, ...]:
        """What `segmentation` values index, such as `table`, `hazards/3` and `panda/hand`."""
        return self._compiled.index.segments

    @property
    def observation_spec(self) -> Mapping[str, ArraySpec]:
        """The shape and dtype of each observation, for one world."""
        specs = observation_specs(self._compiled.index)
        if task := make_python_task(self._compiled):
            from scenecc._runtime.tasks.contract import own_observations

            specs |= own_observations(task, specs.keys())
        return specs

    @property
    def action_spec(self) -> ArraySpec:
        """The shape and dtype of one world's action, with the name of each number. Actions run from -1 to 1."""
        names = action_names(self._compiled.index)
        names += tuple(getattr(make_python_task(self._compiled), "own_actions", ()))
        return ArraySpec((len(names),), FLOAT, names)

    def mj_model(self) -> mujoco.MjModel:
        """A fresh model, equal to the one that the bundle's `scene.xml` gives. Its first keyframe is `initial`."""
        return copy.copy(self._compiled.model)

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Writes the bundle. An earlier one there is replaced as a whole; any other file is left alone."""
        write_bundle(self._compiled, Path(folder).expanduser())

    def observer(self, *, physics: Physics | None = None, tracer: Tracer = "auto") -> Observer:
        """A jitted, pure function from a simulator's data, and a key if there is to be noise, to observations.

        `physics` matters only to accelerations and contacts.
        """
        from scenecc._runtime.observer import Observer

        return Observer(self._compiled, physics, tracer)

    def env(self, *, task: Task | None = None, physics: Physics | None = None, tracer: Tracer = "auto") -> Env:
        """An environment of one world, in pure JAX.

        A Python `task` replaces the scene's own, and `physics` its `physics.engine`.
        """
        refuse_if_forked()
        return self._env(task=task, physics=self._backend(physics), tracer=tracer)

    def _backend(self, physics: Physics | None, *, one_world: bool = False) -> str:
        from scenecc._runtime.physics.selection import select_backend, slow_default

        if problem := slow_default(self._compiled, physics):
            warnings.warn(f"{problem.message}; {problem.help}", stacklevel=_user_stack_level())
        return select_backend(self._compiled, physics, one_world=one_world)

    def _env(self, *, task: Task | None, physics: str, tracer: Tracer) -> Env:
        from scenecc._runtime.engine import Engine
        from scenecc._runtime.env import Env

        return Env(Engine(self._compiled, task, physics, tracer))

    def vector_env(
        self,
        n: int,
        *,
        task: Task | None = None,
        physics: Physics | None = None,
        tracer: Tracer = "auto",
        sharding: jax.sharding.NamedSharding | None = None,
    ) -> VectorEnv:
        """An environment of `n` worlds that reset by themselves, optionally spread over devices by `sharding`.

        Raises MemoryError, before anything is compiled, if the batch cannot fit.
        """
        from scenecc._memory.check import check_fits
        from scenecc._runtime.engine import Engine
        from scenecc._runtime.env import VectorEnv

        refuse_if_forked()
        envs = VectorEnv(Engine(self._compiled, task, self._backend(physics), tracer), n, sharding)
        check_fits(self._compiled, envs.num_envs, envs.physics, envs._sharding, tracer)
        return envs

    def playground_env(
        self, *, task: Task | None = None, physics: Physics | None = None, tracer: Tracer = "auto"
    ) -> PlaygroundEnv:
        """One world with MuJoCo Playground's interface. Give Brax its `wrap_for_brax_training` as `wrap_env_fn`."""
        from scenecc._adapters.playground import PlaygroundEnv

        return PlaygroundEnv(self.env(task=task, physics=physics, tracer=tracer))

    def gym_env(
        self,
        *,
        task: Task | None = None,
        physics: Physics | None = None,
        tracer: Tracer = "auto",
        render_mode: Literal["rgb_array"] | None = None,
    ) -> gymnasium.Env[Any, Any]:
        """A Gymnasium environment, with the cost in `info["cost"]`. It needs the `gym` extra."""
        require("gymnasium", extra="gym")
        from scenecc._adapters.gym import GymEnv

        backend = self._backend(physics, one_world=True)
        # After a fork it is `reset` that refuses, since AsyncVectorEnv passes on no error from making an environment.
        return GymEnv(self._env(task=task, physics=backend, tracer=tracer), render_mode)

    def gym_vector_env(
        self,
        n: int,
        *,
        task: Task | None = None,
        physics: Physics | None = None,
        tracer: Tracer = "auto",
        render_mode: Literal["rgb_array"] | None = None,
        autoreset_mode: gymnasium.vector.AutoresetMode | Literal["NextStep", "SameStep"] = "NextStep",
    ) -> gymnasium.vector.VectorEnv[Any, Any, Any]:
        """A Gymnasium vector environment of `n` worlds.

        It resets a world in the step after its episode ends or, with `autoreset_mode="SameStep"`, in that step.
        """
        require("gymnasium", extra="gym")
        from scenecc._adapters.gym import GymVectorEnv

        return GymVectorEnv(self.vector_env(n, task=task, physics=physics, tracer=tracer), render_mode, autoreset_mode)

    def sb3_env(
        self,
        n: int,
        *,
        task: Task | None = None,
        physics: Physics | None = None,
        tracer: Tracer = "auto",
        render_mode: Literal["rgb_array"] | None = None,
    ) -> Sb3Env:
        """Stable-Baselines3's `VecEnv` of `n` worlds, with images channels first. It needs the `sb3` extra."""
        require("stable_baselines3", extra="sb3")
        from scenecc._adapters.sb3 import Sb3Env

        return Sb3Env(self.vector_env(n, task=task, physics=physics, tracer=tracer), render_mode)

    def rsl_rl_env(
        self,
        n: int,
        *,
        task: Task | None = None,
        physics: Physics | None = None,
        tracer: Tracer = "auto",
        seed: int | None = None,
    ) -> RslRlEnv:
        """rsl_rl's `VecEnv` of `n` worlds, already reset. It needs the `rsl-rl` extra.

        Unset, `seed` is drawn from PyTorch's generator, and so follows `torch.manual_seed`.
        """
        require("rsl_rl", extra="rsl-rl")
        from scenecc._adapters.rsl_rl import RslRlEnv

        return RslRlEnv(self.vector_env(n, task=task, physics=physics, tracer=tracer), seed)

    def recorder(self, path: str | os.PathLike[str], *, worlds: Iterable[int] | None = None) -> Recorder:
        """A context manager that records the states given to its `add` and `extend`: all worlds, or those listed."""
        from scenecc._watch.recorder import Recorder

        return Recorder(self._compiled, Path(path).expanduser(), worlds)

    def read_recording(self, path: str | os.PathLike[str]) -> dict[str, np.ndarray]:
        """A recording's snapshots, with the leading axes (steps, worlds). Index them, and pass them to `restore`.

        Raises SceneError if the file is damaged, or is not a recording of this scene.
        """
        from scenecc._watch.recording import read_recording

        recording = read_recording(self._compiled, Path(path).expanduser())
        for warning in recording.warnings:
            warnings.warn(f"{warning.message}; {warning.help}", stacklevel=2)
        return recording.snapshots

    def export_recording(
        self,
        recording: str | os.PathLike[str],
        output: str | os.PathLike[str],
        *,
        successful: bool = False,
        successful_at_end: bool = False,
        partial: bool = False,
        instruction: str | None = None,
        video: bool = False,
        overwrite: bool = False,
        task: Task | None = None,
        physics: Physics | None = None,
        tracer: Tracer = "auto",
    ) -> int:
        """Writes a folder for LeRobot, or a .hdf5 or .h5 file for robomimic. Returns the number of episodes in it.

        The options are those of `scenecc export`, and `task` is the Python task that was recorded, if there was one.
        It needs the `export` extra. Raises SceneError if no episode can be exported, or `output` is taken.
        """
        from scenecc._datasets.export import Export, export

        job = Export(
            recording=Path(recording).expanduser(),
            output=Path(output).expanduser(),
            successful=successful,
            successful_at_end=successful_at_end,
            partial=partial,
            instruction=instruction,
            video=video,
            overwrite=overwrite,
            task=task,
            physics=physics,
            tracer=tracer,
        )
        found: list[Diagnostic] = []
        summary = export(self._compiled, job, found.append, lambda step: None)
        for warning in found:
            warnings.warn(f"{warning.message}; {warning.help}", stacklevel=2)
        return summary.episodes

    def viewer(self, *, world: int = 0, host: str = "127.0.0.1", port: int | None = None) -> LiveViewer:
        """A context manager that serves a page at its `url`, and displays one world of each state given to its `show`.

        Unset, `port` is the first free one from 8080. It needs the `view` extra.
        """
        require("viser", extra="view")
        from scenecc._watch.viewer.live import LiveViewer

        return LiveViewer(self._compiled, world, host, port)


def _user_stack_level() -> int:
    """For the caller's `warnings.warn`: the nearest frame outside this file, since factories call one another."""
    frames = [frame for frame, _ in traceback.walk_stack(sys._getframe(1))]
    return next((level for level, frame in enumerate(frames, 1) if frame.f_globals is not globals()), 1)


def build_reporting(
    source: SceneSource,
    overrides: Sequence[Override],
    progress: Callable[[str], object] = lambda step: None,
) -> Scene:
    """As `build`, and calls `progress` with the name of each step as it starts."""
    world, report = read_scene(source, overrides)
    return Scene(compile_world(world, report, progress), report.diagnostics)


def build(source: SceneSource, *, overrides: Mapping[str, Any] | None = None) -> Scene:
    """Compiles a scene file, a shipped `builtin:NAME`, or a mapping whose paths are relative to the current folder.

    An MJCF file, an MjSpec or an MjModel is short for a scene that observes `NAME_rgb` and `NAME_depth` of its cameras.
    `overrides`, such as `{"sensors.side.width": 128}`, apply after the scene and all that it extends.

    Raises SceneError, whose `diagnostics` hold all of the scene's mistakes.
    """
    return build_reporting(source, from_mapping(overrides))


def diagnose(source: SceneSource, overrides: Sequence[Override], *, schema_only: bool) -> tuple[Diagnostic, ...]:
    try:
        if schema_only:
            return read_scene(source, overrides)[1].diagnostics
        return build_reporting(source, overrides).warnings
    except SceneError as error:
        return error.diagnostics


def validate(
    source: SceneSource, *, schema_only: bool = False, overrides: Mapping[str, Any] | None = None
) -> tuple[Diagnostic, ...]:
    """Every error and warning that `build` would give. With `schema_only`, no mesh or robot file is opened."""
    try:
        return diagnose(source, from_mapping(overrides), schema_only=schema_only)
    except SceneError as error:  # in an override
        return error.diagnostics


def load(folder: str | os.PathLike[str]) -> Scene:
    """Opens a bundle. It needs neither the scene file nor the original assets.

    Raises SceneError if the bundle is damaged or edited, or holds anything that this release does not know.
    """
    return Scene(read_bundle(Path(folder).expanduser()))
