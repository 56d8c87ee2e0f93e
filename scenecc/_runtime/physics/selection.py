"""Which backend steps a scene: the one that is asked for, or for `auto` the fastest that can.

The order on a CPU follows docs/performance.md. That on a GPU follows MuJoCo's own advice, and has not been measured.
"""

import importlib.metadata
import importlib.util

import jax

from scenecc._devices import default_platform
from scenecc._faults import Problem
from scenecc._forks import jax_runs_here
from scenecc._link.compiled import Compiled
from scenecc._link.force_sensors import beyond_mjx
from scenecc._link.mjx_batch import is_tiny
from scenecc._link.pairs import collision_pairs
from scenecc._runtime.physics import check_name, make_backend


def select_backend(compiled: Compiled, physics: str | None, *, one_world: bool = False) -> str:
    """`physics` wins over the scene's `physics.engine`. `one_world` means that it can never be batched."""
    if physics is None:
        physics = compiled.program.engine or "mjx"
    check_name(physics)
    if physics != "auto":
        return physics
    # An accelerator does nothing for one world, and to ask for it would keep the process from forking.
    platform = "cpu" if one_world else _known_platform() or default_platform()
    ranking = fastest_first(compiled, platform)
    # If none can run it, the C engine says why.
    return next((name for name in ranking if _can_run(name, compiled)), "mujoco")


def fastest_first(compiled: Compiled, platform: str) -> tuple[str, ...]:
    if is_tiny(compiled.model):
        return "mjx", "mujoco"
    if platform == "cpu":
        return "mujoco", "mjx"
    if platform == "cuda":
        return "warp", "mjx", "mujoco"
    return "mjx", "mujoco"


def slow_default(compiled: Compiled, physics: str | None) -> Problem | None:
    """The warning for a scene that gets MJX without having asked, where the C engine would be many times faster."""
    if physics is not None or compiled.program.engine is not None or _known_platform() != "cpu":
        return None
    if not len(collision_pairs(compiled.model)) or not all(_can_run(name, compiled) for name in ("mjx", "mujoco")):
        return None
    message = "on a CPU the default engine, MJX, steps a scene with contacts many times slower than MuJoCo's C engine"
    remedy = "set `engine: auto` under `physics`; or `engine: mjx`, to keep MJX without this warning"
    return Problem("slow-engine", message, remedy)


def _can_run(name: str, compiled: Compiled) -> bool:
    if name == "mjx":  # without making the backend, which would import MJX
        return not beyond_mjx(compiled.index)
    try:
        backend = make_backend(name, compiled)
        backend.refuse_hidden_state()
        if compiled.binary:
            backend.prepare_compiled()
    except (ValueError, ModuleNotFoundError):
        return False
    return True


def _known_platform() -> str | None:
    """None if only starting JAX would tell, after which the process could not fork."""
    if jax_runs_here():
        return default_platform()
    if jax.config.jax_platforms == "cpu":  # type: ignore[attr-defined]
        return "cpu"
    has_plugin = any(map(importlib.util.find_spec, ("jax_plugins", "libtpu")))
    return None if has_plugin or importlib.metadata.entry_points(group="jax_plugins") else "cpu"
