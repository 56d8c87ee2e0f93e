"""Predicts the peak memory of `state = envs.step(state, actions)` from a scene's sizes alone.

The constants are fitted to processes measured on Linux; benchmarks/prediction.py checks them.
"""

import dataclasses
import math
import sys
from collections.abc import Callable
from dataclasses import dataclass

import mujoco

from scenecc._ir.program import Channel, RayCaster
from scenecc._link.compiled import Compiled
from scenecc._link.index import SceneIndex
from scenecc._link.kinds import KindTable
from scenecc._link.mjx_batch import cpu_chunk_size
from scenecc._link.pairs import collision_pairs
from scenecc._link.rooms import mjx_limits
from scenecc._link.sensors import SENSORS
from scenecc._link.specs import ArraySpec, channel_spec, observation_spec
from scenecc._link.terms import kind_of, terms_of
from scenecc._link.terrain import mjx_pairs
from scenecc._memory import tracer
from scenecc._memory.depth import depth_bytes

_MIB = 2**20
_LIBRARIES = 300 * _MIB
_COMPILING = 105 * _MIB
_COMPILING_MJX = 215 * _MIB
_COMPILING_MJX_CONTACTS = 285 * _MIB
_COMPILING_FORCES = 1.5  # times as much, for the second solve that gives accelerations and contacts
_MODEL_COPIES = 4.5  # the files, the model, and what the allocator keeps after building them
_OBSERVATION_COPIES = 4.4  # `obs` and `final_obs` of the old state and the new, and a little scratch
_HISTORY_COPIES = 2.4
_NOISE = 14  # scratch for each number's random sample
_DROPOUT = 10
_STATE_COPIES = 10
_WORLD = 600


@dataclass(frozen=True)
class Footprint:
    """Bytes on the host, or on one device."""

    fixed: int
    compiling: int = 0
    per_world: int = 0
    workspace: int = 0
    """For each of the worlds that are stepped at once."""
    chunk_size: int = 0
    """How many worlds are stepped at once, at most."""

    def batch(self, worlds: int) -> int:
        return self.per_world * worlds + self.workspace * min(worlds, self.chunk_size)

    def peak(self, worlds: int) -> int:
        return self.fixed + self.compiling + self.batch(worlds)


@dataclass(frozen=True)
class _BackendCost:
    compiles_physics: bool
    cpu_chunk_size: Callable[[mujoco.MjModel], int] | None
    """How many worlds have a solver's workspace at once on a CPU. None if JAX holds no workspace on any device."""


_BACKENDS = KindTable(
    "physics",
    {
        "mjx": _BackendCost(compiles_physics=True, cpu_chunk_size=cpu_chunk_size),
        "mujoco": _BackendCost(compiles_physics=False, cpu_chunk_size=None),
        "warp": _BackendCost(compiles_physics=True, cpu_chunk_size=lambda model: sys.maxsize),
    },
)


def on_cpu(compiled: Compiled, physics: str) -> Footprint:
    """Everything, when JAX runs on the CPU."""
    footprint = dataclasses.replace(host_overhead(compiled, physics), per_world=_world_bytes(compiled.index))
    chunk_size = _BACKENDS[physics].cpu_chunk_size
    if chunk_size is None:
        return footprint
    model = compiled.model
    return dataclasses.replace(footprint, workspace=_workspace_bytes(compiled.index), chunk_size=chunk_size(model))


def on_accelerator(compiled: Compiled, physics: str, *, warp_tracer: bool) -> Footprint:
    """The part in JAX's share of the device."""
    per_world = _world_bytes(compiled.index)
    if _BACKENDS[physics].cpu_chunk_size is not None:
        per_world += _workspace_bytes(compiled.index)
    if warp_tracer:
        per_world += tracer.warp_scratch_bytes(compiled.index)
    return Footprint(fixed=0, per_world=per_world)


def outside_jax(compiled: Compiled) -> Footprint:
    """What the Warp tracer allocates on each device by itself."""
    return Footprint(fixed=tracer.table_bytes(compiled.index) + tracer.layer_bytes(compiled.index))


def host_overhead(compiled: Compiled, physics: str) -> Footprint:
    """What the host holds wherever the worlds are."""
    model = compiled.model
    compiling = _COMPILING
    if _BACKENDS[physics].compiles_physics and model.nv:
        compiling += _physics_compilation_bytes(compiled.index)
    assets = sum(map(len, compiled.assets.values()))
    scene = int(_MODEL_COPIES * model.nbuffer) + assets + tracer.table_bytes(compiled.index)
    return Footprint(fixed=_LIBRARIES + scene, compiling=compiling)


def format_bytes(size: float) -> str:
    """Three significant digits and a unit, such as `1.50 GiB`."""
    power = min(max(int(size).bit_length() - 1, 0) // 10, 4)
    value = size / 1024**power
    unit = ("B", "KiB", "MiB", "GiB", "TiB")[power]
    if power == 0 or value >= 100:
        return f"{value:,.0f} {unit}"
    decimals = 1 if value >= 10 else 2
    return f"{value:.{decimals}f} {unit}"


def bytes_of(spec: ArraySpec) -> int:
    return math.prod(spec.shape) * spec.dtype.itemsize


def _physics_compilation_bytes(index: SceneIndex) -> int:
    size = _COMPILING_MJX
    if len(collision_pairs(index.model)):
        size += _COMPILING_MJX_CONTACTS
    if _reads_forces(index):
        size = int(size * _COMPILING_FORCES)
    return size


def _reads_forces(index: SceneIndex) -> bool:
    program = index.program
    return (
        any(SENSORS[index.sensors[name].kind].contacts for name, _ in program.observed_channels)
        or any(channel in ("acceleration", "force", "torque") for _, channel in program.observed_channels)
        or any(kind_of(term).contacts for term in terms_of(program))
        or any(cost.kind == "contact" for _, cost in program.costs)
        or bool(program.task and program.task.fingers)
    )


def _world_bytes(index: SceneIndex) -> int:
    model = index.model
    channels = index.program.observed_channels
    state = 4 * (model.nq + 2 * model.nv + model.na + model.nu + 7 * model.nmocap + model.nuserdata)
    observations = sum(bytes_of(observation_spec(index, each)) for each in index.program.observations)
    past_states = max((index.sensors[name].history for name, _ in channels), default=0)
    history = past_states * state + sum(_history_bytes(index, channel) for channel in channels)
    stacks = [channel for channel in index.program.channels_observed(clean=True) if index.sensors[channel[0]].stack]
    history += sum(bytes_of(channel_spec(index, channel)) for channel in stacks)
    noise = sum(_noise_bytes(index, channel) for channel in channels)
    copies = _OBSERVATION_COPIES * observations + _HISTORY_COPIES * history + _STATE_COPIES * state
    return int(_WORLD + copies + noise + depth_bytes(index))


def _history_bytes(index: SceneIndex, channel: Channel) -> int:
    """The readings that are kept for a delay or a stack."""
    sensor = index.sensors[channel[0]]
    if not sensor.history:
        return 0
    reading = bytes_of(channel_spec(index, channel)) // (sensor.stack or 1)
    return reading * (sensor.history + 1)


def _noise_bytes(index: SceneIndex, channel: Channel) -> int:
    sensor_name, channel_name = channel
    sensor = index.sensors[sensor_name]
    numbers = math.prod(channel_spec(index, channel).shape) // (sensor.stack or 1)
    per_number = 0
    if channel_name in dict(sensor.noise):
        per_number += _NOISE
    if terms := sensor.noise_terms_of(channel_name):
        per_number += _NOISE * (bool(terms.std) + bool(terms.half_width))
    has_dropout = isinstance(sensor.probe, RayCaster) and sensor.probe.dropout > 0
    if has_dropout and SENSORS[sensor.kind].channels[channel_name].drops_out:
        per_number += _DROPOUT
    return numbers * per_number


def _workspace_bytes(index: SceneIndex) -> int:
    """MJX keeps up to four contacts of four rows for every pair of geoms, in dense matrices."""
    model = index.model
    pairs = len(mjx_pairs(index))
    if index.program.rooms:
        pairs = min(pairs, sum(mjx_limits(index)))
    rows = 16 * pairs + model.njnt + 6 * model.neq
    return 4 * (rows * (3 * model.nv + 20) + 6 * model.nv**2)
