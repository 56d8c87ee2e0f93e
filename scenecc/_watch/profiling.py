"""Runs a batch with random actions, and times it and its parts."""

import functools
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from scenecc._link.compiled import Compiled
from scenecc._runtime.engine import Engine
from scenecc._runtime.env import VectorEnv
from scenecc._runtime.state import State

FLAGS = ("diverged", "layout_failed", "contact_overflow")
_PERSISTENCE = 0.9  # of an action from one step to the next; independent samples would only shake a robot
_SECONDS_PER_PART = 0.2


@dataclass(frozen=True)
class Profile:
    compile_seconds: float
    step_seconds: float
    """For one step of the whole batch, resets included."""
    episodes: int
    flagged: dict[str, np.ndarray]
    """For each of FLAGS, the worlds that ever raised it."""
    last_state: State
    last_action: np.ndarray


def random_actions(envs: VectorEnv, seed: int) -> Iterator[np.ndarray]:
    """Smooth noise without end, each float32 (worlds, actions) within [-1, 1]."""
    random = np.random.default_rng(seed)
    shape = envs.num_envs, len(envs._engine.controller.names)
    action = np.zeros(shape)
    while True:
        action = np.clip(_PERSISTENCE * action + random.uniform(-0.4, 0.4, shape), -1, 1)
        yield action.astype(np.float32)


def profile_batch(envs: VectorEnv, steps: int, seed: int, on_step: Callable[[int, State], object]) -> Profile:
    """`on_step` is given the first state and each later one, outside the timed part."""
    start = time.perf_counter()
    state = envs.reset(jax.random.key(seed))
    actions = random_actions(envs, seed)
    action = next(actions)
    step = envs._step.compile(jax.block_until_ready(state), action)
    compile_seconds = time.perf_counter() - start
    jax.block_until_ready(step(state, action))  # the first call also starts threads and makes buffers

    total_seconds = 0.0
    episodes = 0
    flags = {name: np.array(state.metrics[name]) for name in FLAGS}
    on_step(0, state)
    for done in range(1, steps + 1):
        action = next(actions)
        start = time.perf_counter()
        state = jax.block_until_ready(step(state, action))
        total_seconds += time.perf_counter() - start
        ended = np.asarray(state.terminated) | np.asarray(state.truncated)
        episodes += int(ended.sum())
        for name, raised in flags.items():
            raised |= np.asarray(state.metrics[name])
        on_step(done, state)
    return Profile(
        compile_seconds=compile_seconds,
        step_seconds=total_seconds / steps,
        episodes=episodes,
        flagged={name: np.flatnonzero(raised) for name, raised in flags.items()},
        last_state=state,
        last_action=action,
    )


def time_parts(engine: Engine, state: State, action: np.ndarray) -> Iterator[tuple[str, float]]:
    """Seconds for the physics and for each observed sensor, each compiled and run alone on this batch."""
    yield "physics", _median_seconds(engine.simulate, state, action)
    for name in dict.fromkeys(sensor for sensor, _ in engine.sensors.observed):

        def sensor(state: State, name: str = name) -> Any:
            channels = [channel for channel in engine.sensors.observed if channel[0] == name]
            return engine.sensors.read(engine.derive(state.data), channels, state._episode.key)

        yield f"sensor {name}", _median_seconds(sensor, state)


def _median_seconds(function: Callable[..., Any], *arguments: Any) -> float:
    batched = jax.jit(jax.vmap(function))
    times: list[float] = []
    jax.block_until_ready(batched(*arguments))
    while len(times) < 2 or sum(times) < _SECONDS_PER_PART:
        start = time.perf_counter()
        jax.block_until_ready(batched(*arguments))
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def sample_episode(compiled: Compiled, seed: int) -> Iterator[dict[str, np.ndarray]]:
    """Snapshots of one world under random actions, from its reset on. It starts as world 0 of a batch would."""
    envs = _one_world(compiled)
    state = envs.reset(jax.random.key(seed))
    for action in random_actions(envs, seed):
        yield {name: np.asarray(value)[0] for name, value in envs.snapshot(state).items()}
        state = envs.step(state, action)


@functools.lru_cache(maxsize=1)
def _one_world(compiled: Compiled) -> VectorEnv:
    return VectorEnv(Engine(compiled, None, "mujoco", "auto"), 1, None)
