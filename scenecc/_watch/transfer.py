"""Carries snapshots over to a scene with the same dynamics, and other sensors, textures, lights or backgrounds.

What both scenes keep in a state is copied. The rest is drawn from the episode's key, or follows from earlier rows.
"""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._ir.program import Probe, Program
from scenecc._link.actions import action_names
from scenecc._link.compiled import Compiled
from scenecc._link.elements import initial_mj_data
from scenecc._link.index import SceneIndex
from scenecc._link.signals import commands_of
from scenecc._runtime import snapshots
from scenecc._runtime.air_time import next_air_time
from scenecc._runtime.data import as_floats, from_fields, initial_data
from scenecc._runtime.derived import derive_on_demand
from scenecc._runtime.events import EVENTS
from scenecc._runtime.events.commands import DrawCommands
from scenecc._runtime.jax_setup import configure_jax
from scenecc._runtime.placement.placer import Placer
from scenecc._watch.dynamics import ADDRESSES, nodes, scenery, short_hash
from scenecc._watch.rows import advances

Arrays = dict[str, np.ndarray]
_DRAWN = ("userdata", "mocap_pos", "mocap_quat")


def state_keys(index: SceneIndex) -> dict[str, Any]:
    """Names each part of a state that scenery and sensors can move. A name changes with the part's definition."""
    model = index.model
    definitions = list(_block_definitions(index.program))
    edges = sorted({model.nuserdata, *(address for address, _ in definitions)})
    sizes = dict(zip(edges, np.diff(edges).tolist(), strict=False))
    blocks = [(address, sizes.get(address, 0), definition) for address, definition in definitions]
    blocks.append((0, edges[0], "a user's model's own"))

    bodies = list(index.body_ids)
    initial = initial_mj_data(model)
    mocap = [bodies[body] for body in np.flatnonzero(model.body_mocapid >= 0)]
    for name in scenery(index).intersection(mocap):
        number = mocap.index(name)
        mocap[number] = short_hash([index.placements[name], initial.mocap_pos[number], initial.mocap_quat[number]])
    userdata = {short_hash([definition, size]): [address, size] for address, size, definition in blocks}
    return {"userdata": userdata, "mocap": mocap, "bodies": bodies}


def _block_definitions(program: Program) -> Iterator[tuple[int, Any]]:
    parts: list[tuple[Any, Any]] = [(dataclasses.replace(program, sensors=()), None)]
    parts += [(sensor, [sensor.name, sensor.mount]) for sensor in program.sensors]
    for part, context in parts:
        for node in nodes(part):
            for field in ADDRESSES:
                if (address := getattr(node, field, None)) is not None:
                    yield address, [field, context, None if isinstance(node, Program) else node]


class Transfer:
    def __init__(self, compiled: Compiled, recorded: Mapping[str, Any]) -> None:
        """`recorded` is what `state_keys` gave for the recording's scene."""
        self.compiled = compiled
        self.index = compiled.index
        own = state_keys(self.index)
        userdata = np.full(compiled.model.nuserdata, -1)
        for key in own["userdata"].keys() & recorded["userdata"].keys():
            (address, size), (source, _) = own["userdata"][key], recorded["userdata"][key]
            userdata[address : address + size] = source + np.arange(size)
        mocap = _positions(own["mocap"], recorded["mocap"])
        bodies = _positions(own["bodies"], recorded["bodies"])
        self._sources = {"userdata": userdata, "mocap_pos": mocap, "mocap_quat": mocap, "xfrc_applied": bodies}
        """For each row of these fields, the recording's row, or -1 if it is new."""

        program = self.index.program
        self.needs_actions = bool(action_names(self.index)) and self._is_new(program.action_address)
        self._counts_commands = any(each.every and self._is_new(each.address) for each in commands_of(program).values())
        self._air_sensors = {
            sensor.probe.air_time_address: sensor
            for sensor in program.sensors
            if isinstance(sensor.probe, Probe) and self._is_new(sensor.probe.air_time_address)
        }

    def __call__(self, arrays: Arrays, past_length: int) -> tuple[Arrays, np.ndarray]:
        """Also returns, shaped (steps, worlds), which rows needed an earlier step that the recording lacks."""
        configure_jax()
        steps = arrays["steps"]
        unbroken = _unbroken_rows(arrays)
        present, past = snapshots.under("data", arrays), snapshots.under("past", arrays)
        data = self._merged(present, self._drawn(arrays["key"], steps), leading=2)
        if self.needs_actions:
            size = len(action_names(self.index))
            last = np.where(steps[..., None] > 0, arrays["action"][..., :size], 0)
            data["userdata"][..., self.index.program.action_address :][..., :size] = last
        lacking = self._count_air_times(data, steps, unbroken)

        result = {name: array for name, array in arrays.items() if not name.startswith(("data/", "past/"))}
        result |= {f"data/{name}": array for name, array in data.items()}
        if past_length:
            past = past or {name: array[:, :, None] for name, array in present.items()}
            states, lacking = self._past_states(data, past, steps, unbroken, lacking, past_length)
            result |= {f"past/{name}": array for name, array in states.items()}
        return result, lacking

    def _is_new(self, address: int | None) -> bool:
        return address is not None and bool(self._sources["userdata"][address] < 0)

    def _merged(self, recorded: Arrays, new: Arrays, leading: int) -> Arrays:
        """`recorded` in this scene's layout. What it lacks comes from `new`, or is 0."""
        merged = dict(recorded)
        for name in self._sources.keys() & recorded.keys():
            sources, old = self._sources[name], recorded[name]
            merged[name] = np.zeros((*old.shape[:leading], len(sources), *old.shape[leading + 1 :]), old.dtype)
            merged[name][...] = new.get(name, 0)
            shared = np.flatnonzero(sources >= 0)
            np.moveaxis(merged[name], leading, 0)[shared] = np.moveaxis(old, leading, 0)[sources[shared]]
        return merged

    def _drawn(self, keys: np.ndarray, steps: np.ndarray) -> Arrays:
        """What a reset with each row's key gives the fields that have something new."""
        fields = [name for name in _DRAWN if (self._sources[name] < 0).any()]
        if not fields:
            return {}
        initial = initial_data(self.compiled.model)
        events = [event(self.index) for event in EVENTS]

        def reset(key: jax.Array) -> dict[str, jax.Array]:
            data = as_floats(initial)
            for event in events:
                data = event.reset(data, key)
            if "mocap_pos" in fields:
                data, _ = Placer(self.index, derive_on_demand(self.compiled, "mujoco")).place(data, key, {})
            return {name: getattr(data, name) for name in fields}

        def commanded(userdata: jax.Array, key: jax.Array, steps: jax.Array) -> jax.Array:
            return DrawCommands(self.index).after_steps(initial.replace(userdata=userdata), key, steps).userdata

        episodes, of_row = np.unique(keys.reshape(-1, 2), axis=0, return_inverse=True)
        drawn = {
            name: array[0, of_row.reshape(steps.shape)] for name, array in _each_row(reset, episodes[None]).items()
        }
        if self._counts_commands:
            drawn["userdata"] = _each_row(commanded, drawn["userdata"], keys, steps)
        return drawn

    def _count_air_times(self, data: Arrays, steps: np.ndarray, unbroken: np.ndarray) -> np.ndarray:
        """Writes the new ones into `data`. Returns the rows in which one was already running when the rows began."""
        lacking = np.zeros(steps.shape, bool)
        if not self._air_sensors:
            return lacking
        derive = derive_on_demand(self.compiled, "mujoco")

        def increments(fields: Arrays) -> jax.Array:
            after = derive(as_floats(from_fields(fields)))
            return jnp.concatenate([next_air_time(after, each, jnp.zeros(1)) for each in self._air_sensors.values()])

        times = np.where(steps[..., None] > 0, _each_row(increments, data), 0)
        unknown = (times > 0) & (steps[..., None] > 1)
        for row in range(1, len(times)):
            goes_on = (times[row] > 0) & (unbroken[row, :, None] > 0)
            times[row] += np.where(goes_on, times[row - 1], 0)
            unknown[row] = np.where(goes_on, unknown[row - 1], unknown[row])
        data["userdata"][..., np.array(list(self._air_sensors))] = times
        return np.asarray(unknown.any(axis=-1))

    def _past_states(
        self, data: Arrays, past: Arrays, steps: np.ndarray, unbroken: np.ndarray, inexact: np.ndarray, length: int
    ) -> tuple[Arrays, np.ndarray]:
        """From a row's own past states, and beyond them from earlier rows'. The oldest stands in for any others."""
        rows, worlds = np.indices(steps.shape)[..., None]
        kept = past["time"].shape[2] - 1
        age = np.minimum(np.arange(length)[::-1], steps[..., None])  # (steps, worlds, length)
        rows_back = np.clip(age - kept, 0, unbroken[..., None])
        slot = kept - (age - rows_back)
        recorded = {name: array[rows - rows_back, worlds, np.maximum(slot, 0)] for name, array in past.items()}
        nearest = rows - np.minimum(age, unbroken[..., None])
        states = self._merged(recorded, {name: data[name][nearest, worlds] for name in _DRAWN}, leading=3)
        lacking = (slot < 0) | inexact[nearest, worlds]
        if self.needs_actions or self._counts_commands or self._air_sensors:
            lacking |= age > unbroken[..., None]
        return states, lacking.any(axis=-1)


def _positions(names: list[str], among: list[str]) -> np.ndarray:
    positions = {name: number for number, name in enumerate(among)}
    return np.array([positions.get(name, -1) for name in names], int)


def _unbroken_rows(arrays: Arrays) -> np.ndarray:
    """(steps, worlds): how many of the rows just before each are its episode's preceding steps."""
    follows = np.zeros(arrays["steps"].shape, bool)
    follows[1:] = advances(arrays)
    rows = np.arange(len(follows))[:, None]
    return np.asarray(rows - np.maximum.accumulate(np.where(follows, 0, rows), axis=0))


def _each_row(function: Callable[..., Any], *arguments: Any) -> Any:
    """Maps a function of one world over the leading axes (steps, worlds), a row at a time."""
    steps, worlds = jax.tree.leaves(arguments)[0].shape[:2]
    flat = jax.tree.map(lambda array: array.reshape(steps * worlds, *array.shape[2:]), arguments)
    results = jax.jit(lambda rows: jax.lax.map(lambda row: function(*row), rows))(flat)
    return jax.tree.map(lambda array: np.asarray(array).reshape(steps, worlds, *array.shape[1:]), results)
