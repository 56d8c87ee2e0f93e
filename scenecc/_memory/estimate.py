"""Predicts the peak memory of `state = envs.step(state, actions)` from a scene's sizes alone.

The constants are fitted to processes measured on Linux; benchmarks/prediction.py checks them.
"""

import math
from dataclasses import dataclass

import mujoco
import numpy as np

from scenecc._ir.program import RayCaster
from scenecc._link.compiled import Compiled
from scenecc._link.index import SceneIndex
from scenecc._link.pairs import collision_pairs
from scenecc._link.specs import ArraySpec, channel_spec, observation_spec

_MIB = 2**20
_LIBRARIES = 300 * _MIB
_COMPILING = 105 * _MIB
_COMPILING_MJX = 215 * _MIB
_COMPILING_MJX_CONTACTS = 285 * _MIB
_COMPILING_FORCES = 1.5  # times as much, for the second solve that gives accelerations and contacts
_MODEL_COPIES = 4.5  # the files, the model, and what the allocator keeps after building them
_TRIANGLE = 150
_TEXTURE_COPIES = 2
_OBSERVATION_COPIES = 4.4  # `obs` and `final_obs` of the old state and the new, and a little scratch
_HISTORY_COPIES = 2.4
_NOISE, _DROPOUT = 14, 10  # scratch for each number's random draw
_STATE_COPIES = 10
_WORLD = 600
_MOST_STEPPED_AT_ONCE = 256  # by MJX on a CPU


@dataclass(frozen=True)
class Need:
    """Bytes in one place."""

    fixed: int
    compiling: int
    world: int
    workspace: int = 0
    """For each of the worlds that are stepped at once."""
    at_once: int = 0

    def batch(self, worlds: int) -> int:
        return self.world * worlds + self.workspace * min(worlds, self.at_once)

    def peak(self, worlds: int) -> int:
        return self.fixed + self.compiling + self.batch(worlds)


def on_cpu(compiled: Compiled, physics: str) -> Need:
    """When JAX runs on the CPU."""
    index, host = compiled.index, beside_accelerator(compiled, physics)
    if physics == "mujoco":
        return Need(host.fixed, host.compiling, _world(index))
    at_once = _MOST_STEPPED_AT_ONCE if physics == "mjx" else 2**62
    return Need(host.fixed, host.compiling, _world(index), _workspace(index.model), at_once)


def on_accelerator(compiled: Compiled, physics: str) -> Need:
    index = compiled.index
    return Need(_tracer_tables(index), 0, _world(index) + (0 if physics == "mujoco" else _workspace(index.model)))


def beside_accelerator(compiled: Compiled, physics: str) -> Need:
    """The host's part, when the worlds are elsewhere."""
    model, compiling = compiled.model, _COMPILING
    if physics != "mujoco" and model.nv:
        step = _COMPILING_MJX + _COMPILING_MJX_CONTACTS * bool(len(collision_pairs(model)))
        compiling += int(step * (_COMPILING_FORCES if _reads_forces(compiled.index) else 1))
    scene = _MODEL_COPIES * model.nbuffer + sum(map(len, compiled.assets.values())) + _tracer_tables(compiled.index)
    return Need(_LIBRARIES + int(scene), compiling, 0)


def seen_triangles(index: SceneIndex) -> int:
    """Copies of one mesh count once."""
    model = index.model
    meshes = model.geom_dataid[index.visible & (model.geom_type == mujoco.mjtGeom.mjGEOM_MESH)]
    return int(model.mesh_facenum[np.unique(meshes)].sum()) + 2 * model.nhfielddata


def in_units(size: float) -> str:
    power = min(max(int(size).bit_length() - 1, 0) // 10, 4)
    value = size / 1024**power
    decimals = 0 if power == 0 or value >= 100 else 1 if value >= 10 else 2
    return f"{value:,.{decimals}f} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def bytes_of(spec: ArraySpec) -> int:
    return math.prod(spec.shape) * spec.dtype.itemsize


def _observed(index: SceneIndex) -> set[tuple[str, str]]:
    return {channel for observation in index.program.observations for channel in observation.channels}


def _reads_forces(index: SceneIndex) -> bool:
    program = index.program
    return (
        any(channel in ("acceleration", "touching", "force") for _, channel in _observed(index))
        or any(cost.kind == "contact" for _, cost in program.costs)
        or bool(program.task and program.task.fingers)
    )


def _tracer_tables(index: SceneIndex) -> int:
    if not any(isinstance(index.sensors[sensor].probe, RayCaster) for sensor, _ in _observed(index)):
        return 0
    return _TRIANGLE * seen_triangles(index) + _TEXTURE_COPIES * index.model.ntexdata


def _world(index: SceneIndex) -> int:
    model, history, noise, longest = index.model, 0, 0, 0
    for channel in _observed(index):
        sensor, spec = index.sensors[channel[0]], channel_spec(index, channel)
        numbers = math.prod(spec.shape) // (sensor.stack or 1)
        history += numbers * spec.dtype.itemsize * (sensor.history + 1) if sensor.history else 0
        drops = isinstance(sensor.probe, RayCaster) and sensor.probe.dropout > 0 and channel[1] in ("depth", "distance")
        noise += numbers * (_NOISE * (channel[1] in dict(sensor.noise)) + _DROPOUT * drops)
        longest = max(longest, sensor.history)
    state = 4 * (model.nq + 2 * model.nv + model.na + model.nu + 7 * model.nmocap + model.nuserdata)
    observations = sum(bytes_of(observation_spec(index, each)) for each in index.program.observations)
    copies = _OBSERVATION_COPIES * observations + _HISTORY_COPIES * (history + longest * state) + _STATE_COPIES * state
    return int(_WORLD + copies + noise)


def _workspace(model: mujoco.MjModel) -> int:
    """MJX keeps up to four contacts of four rows for every pair of geoms, in dense matrices."""
    rows = 16 * len(collision_pairs(model)) + model.njnt + 6 * model.neq
    return 4 * (rows * (3 * model.nv + 20) + 6 * model.nv**2)
