"""Runs a case on JAX's default device: for arrays to compare, and for a rate."""

import itertools
import pickle
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import mujoco
import numpy as np
from cases import Case

_COMPARED_STEPS = 3  # few, since contacts amplify rounding
_COMPARED_IMAGES = 32


class Tracing:
    """Observes worlds that all differ. The first process to run makes their states, and the others read those."""

    def __init__(self, case: Case, worlds: int, tracer: str, states: Path) -> None:
        scene = case.build()
        if not states.exists():
            states.write_bytes(pickle.dumps(_scattered(scene, worlds, tracer)))
        self._data = jax.device_put(pickle.loads(states.read_bytes()))
        self._observe = scene.observer(physics="mujoco", tracer=tracer)

    def run(self) -> Any:
        return self._observe(self._data)

    def results(self) -> dict[str, np.ndarray]:
        return {name: _sampled(array) for name, array in self.run().items()}


class Stepping:
    """Steps a batch from a reset, with random actions and autoreset."""

    def __init__(self, case: Case, worlds: int, tracer: str, physics: str) -> None:
        scene = case.build()
        self._casts_rays = case.casts_rays
        self._envs = scene.vector_env(worlds, physics=physics, tracer=tracer)
        actions = np.random.default_rng(0).uniform(-1, 1, (16, worlds, *scene.action_spec.shape))
        self._actions = itertools.cycle([jax.device_put(action) for action in actions.astype(np.float32)])
        self._state = self._envs.reset(jax.random.key(0))

    def run(self) -> Any:
        self._state = self._envs.step(self._state, next(self._actions))
        return self._state

    def results(self) -> dict[str, np.ndarray]:
        """Observations are the first step's, since a world that drifts would spoil too many rays."""
        keep = _sampled if self._casts_rays else np.asarray
        observed = {name: keep(array) for name, array in self.run().obs.items()}
        for _ in range(_COMPARED_STEPS - 1):
            state = self.run()
        return {"qpos": np.asarray(state.data.qpos), "reward": np.asarray(state.reward), **observed}


def calls_per_second(run: Callable[[], Any], seconds: float) -> float:
    """Calls are queued without waiting for each, as a training loop does, in ever longer rounds."""
    for _ in range(2):
        jax.block_until_ready(run())
    calls = 1
    while True:
        start = time.perf_counter()
        for _ in range(calls):
            result = run()
        jax.block_until_ready(result)
        elapsed = time.perf_counter() - start
        if elapsed >= seconds:
            return calls / elapsed
        calls *= 2


def _scattered(scene: Any, worlds: int, tracer: str) -> Any:
    """Reset worlds with every joint moved a little, since a scene without random values starts them all alike."""
    data = jax.device_get(scene.vector_env(worlds, physics="mujoco", tracer=tracer).reset(jax.random.key(0)).data)
    model = scene.mj_model()
    qpos = data.qpos.astype(np.float64)
    for row, velocity in zip(qpos, np.random.default_rng(0).normal(size=(worlds, model.nv)), strict=True):
        mujoco.mj_integratePos(model, row, velocity, 0.05)
    return data.replace(qpos=qpos.astype(np.float32))


def _sampled(images: jax.Array) -> np.ndarray:
    """Worlds from the first to the last."""
    chosen = np.linspace(0, len(images) - 1, min(len(images), _COMPARED_IMAGES))
    return np.asarray(images)[chosen.astype(int)]
