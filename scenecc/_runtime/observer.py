"""The observation function."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._diagnostics import suggest
from scenecc._forks import refuse_if_forked
from scenecc._ir.signals import CommandGenerator
from scenecc._link.compiled import Compiled
from scenecc._link.model_fields import FOLLOWED, Use, field_of
from scenecc._link.sensors import SENSORS
from scenecc._link.signals import signal_blocks
from scenecc._link.specs import reading_shape
from scenecc._runtime import streams
from scenecc._runtime.actions.last import with_last_action
from scenecc._runtime.commands import checked_value, with_command
from scenecc._runtime.data import FIELDS, Data, ExternalData, applied_in, as_floats, batch_shape, copied_from
from scenecc._runtime.derived import DerivedState, backend_on_demand, derive_on_demand
from scenecc._runtime.jax_setup import configure_jax
from scenecc._runtime.model_changes import ModelChanges, ModelComparer, refuse_unfollowed
from scenecc._runtime.programs.program import Programs
from scenecc._runtime.sensors.assembly import assemble
from scenecc._runtime.sensors.pipeline import SensorPipeline

_Arrays = dict[str, jax.Array]
_Values = Mapping[str, Any] | None


class Observer:
    """Call it with `mjx.Data`, `mujoco.MjData` or a State's `data`, and with a key for sensor noise.

    `model` is an `mjx.Model` or `mujoco.MjModel` of the scene's sizes, whose values replace the scene's. `values` gives
    `action` and `command` sensors their values, by name.
    """

    def __init__(self, compiled: Compiled, physics: str | None, tracer: str) -> None:
        refuse_if_forked()
        configure_jax()
        self._model = compiled.model
        backend = backend_on_demand(compiled, physics)
        self._derive = functools.partial(DerivedState, compiled.index, backend)
        self._derive_whole = derive_on_demand(compiled, physics, lean=False)
        self._comparer = ModelComparer(compiled.index)
        self._sensors = SensorPipeline(compiled, tracer)
        sensors = compiled.index.sensors
        self._noisy = compiled.program.channels_observed(clean=False)
        self._clean = compiled.program.channels_observed(clean=True)
        past = [channel for channel in self._noisy if sensors[channel[0]].history]
        past += [channel for channel in self._clean if (sensors[channel[0]].stack or 1) > 1]
        if delayed := sorted(set(map(".".join, past))):
            raise ValueError(
                f"{', '.join(delayed)} need earlier steps for `delay` or `stack`, and an observer has no history; "
                "use scene.env() or scene.vector_env()"
            )
        self._casts_rays = any(SENSORS[sensors[name].kind].traced for name, _ in self._sensors.observed)
        programs = Programs(compiled, ("observer", physics, tracer), backend=backend, sensors=lambda: self._sensors)
        self._jitted = programs.jit(self._observe, "observe")
        self._jitted_with_model = Programs(compiled, None).jit(self._observe, "observe")

    def __call__(
        self, data: Any, key: jax.Array | None = None, *, model: Any = None, values: _Values = None
    ) -> dict[str, jax.Array]:
        refuse_if_forked()
        if hasattr(key, "nq"):
            raise TypeError("the second argument is a random key; pass a model as observe(data, model=model)")
        jitted = self._jitted if model is None else self._jitted_with_model
        return jitted(*self._arguments(data, model), key, self._checked_values(data, values or {}))

    def lower(
        self, data: Any, key: jax.Array | None = None, *, model: Any = None, values: _Values = None
    ) -> jax.stages.Lowered:
        """As on any jitted function, for a look at the program."""
        jitted = self._jitted if model is None else self._jitted_with_model
        return jitted.lower(*self._arguments(data, model), key, self._checked_values(data, values or {}))

    def _arguments(self, data: Any, model: Any) -> tuple[Data, _Arrays, ModelChanges | None]:
        if not all(hasattr(data, name) for name in FIELDS):
            raise TypeError(f"expected mjx.Data, mujoco.MjData or a State's `data`, and got {type(data).__name__}")
        changes = None if model is None else self._comparer.changes(model)
        return self._with_room(copied_from(data)), applied_in(data), changes

    def _with_room(self, data: Data) -> Data:
        """The data of a user's own model lacks the room that commands, actions and noise levels have added to it."""
        program = self._sensors.index.program
        *batch, found = np.shape(data.userdata)
        if not program.model or found != min(signal_blocks(program), default=None):
            return data
        widths = [(0, 0)] * len(batch) + [(0, self._model.nuserdata - found)]
        return data.replace(userdata=jnp.pad(data.userdata, widths))

    def _checked_values(self, data: Any, values: Mapping[str, Any]) -> _Arrays:
        index = self._sensors.index
        known = [name for name, sensor in index.sensors.items() if sensor.kind in ("action", "command")]
        if unknown := [name for name in values if name not in known]:
            remedy = suggest(str(unknown[0]), known) if known else "leave `values` out"
            raise ValueError(f"there is no `action` or `command` sensor `{unknown[0]}`; {remedy}")
        if not isinstance(data, Data):
            self._require_values(values)
        checked = {}
        for name, value in values.items():
            (size,) = reading_shape(index, (name, "value"))
            checked[name] = checked_value(name, value, size, np.shape(data.qpos)[:-1])
        return checked

    def _require_values(self, values: Mapping[str, Any]) -> None:
        """Only an environment's state keeps the last action and the commands that it drew."""
        sensors = self._sensors.index.sensors
        has_action = any(sensors[name].kind == "action" for name in values)
        for name, _ in self._sensors.observed:
            probe = sensors[name].probe
            lacks_command = isinstance(probe, CommandGenerator) and probe.random and name not in values
            if lacks_command or (probe.kind == "action" and not has_action):
                raise ValueError(
                    f"`{name}` reads what only an environment's state keeps; "
                    f"pass it as observe(data, values={{{name!r}: {probe.kind}}})"
                )

    def _with_values(self, data: Data, values: _Arrays) -> Data:
        index = self._sensors.index
        for name, value in values.items():
            probe = index.sensors[name].probe
            if isinstance(probe, CommandGenerator):
                data = with_command(probe, as_floats(data), value)
            else:
                data = with_last_action(index, as_floats(data), value)
        return data

    def _observe(
        self, data: Data, applied: _Arrays, changes: ModelChanges | None, key: jax.Array | None, values: _Arrays
    ) -> _Arrays:
        changes = changes or ModelChanges()
        data_batch = batch_shape(self._model, data)
        data = self._with_values(data, values)
        batches = (
            jax.tree.map(lambda _: _Batch(data_batch), data),
            {name: self._applied_batch(name, value) for name, value in applied.items()},
            {
                name: _Batch.before(value, np.ndim(field_of(self._model, name)))
                for name, value in changes.arrays.items()
            },
        )
        batch = _common_batch(data_batch, *batches[1:])
        if key is not None:
            key = streams.own_key(key)
            if batch:
                key = jax.random.bits(streams.typed(key), (*batch, 2), key.dtype)
        inputs = jax.tree.map(lambda own, value: own.broadcast(value, batch), batches, (data, applied, changes.arrays))
        axes = jax.tree.map(lambda own: 0 if own.shape else None, batches)
        observe: Callable[..., _Arrays] = functools.partial(self._observe_one, changes.differing)
        for _ in batch:
            observe = jax.vmap(observe, (*axes, 0))
        return observe(*inputs, key)

    def _applied_batch(self, name: str, value: jax.Array) -> "_Batch":
        model = self._model
        shape = {"qfrc_applied": (model.nv,), "xfrc_applied": (model.nbody, 6), "eq_active": (model.neq,)}[name]
        if value.shape[-len(shape) :] != shape:
            raise ValueError(
                f"data.{name} has shape {value.shape}, which should be {shape} after any batch axes; "
                "make the data from this scene's mj_model()"
            )
        return _Batch.before(value, len(shape))

    def _observe_one(
        self, differing: tuple[str, ...], data: Data, applied: _Arrays, arrays: _Arrays, key: jax.Array | None
    ) -> _Arrays:
        derive = self._derive if FOLLOWED["dynamics"].isdisjoint(arrays) else self._derive_whole
        state = derive(ExternalData(**vars(as_floats(data)), applied=applied, model_arrays=arrays))
        noisy, clean = self._sensors.read_both(state, self._noisy, self._clean, key)
        for readings in (noisy, clean):
            for channel in readings:
                if self._sensors.index.sensors[channel[0]].stack:  # a stack of one
                    readings[channel] = readings[channel][None]
        used: dict[Use, bool] = {"poses": True, "rays": self._casts_rays, "dynamics": state.has_dynamics}
        uses = [use for use, is_used in used.items() if is_used]
        obs = assemble(self._sensors.index, noisy, clean)
        return refuse_unfollowed(self._model, ModelChanges(arrays, differing), uses, obs)


class _Batch:
    """The leading axes of one input. One that has none is shared by all worlds, and is not copied for each."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape

    @classmethod
    def before(cls, value: jax.Array, own_axes: int) -> "_Batch":
        return cls(value.shape[: value.ndim - own_axes])

    def broadcast(self, value: jax.Array, batch: tuple[int, ...]) -> jax.Array:
        return jnp.broadcast_to(value, batch + value.shape[len(self.shape) :]) if self.shape else value


def _common_batch(data: tuple[int, ...], applied: dict[str, _Batch], model: dict[str, _Batch]) -> tuple[int, ...]:
    shapes = {"data.qpos": data}
    for owner, batches in (("data", applied), ("model", model)):
        shapes |= {f"{owner}.{name}": batch.shape for name, batch in batches.items() if batch.shape not in ((), data)}
    try:
        return np.broadcast_shapes(*shapes.values())
    except ValueError:
        listed = ", ".join(f"{name} has {shape}" for name, shape in shapes.items())
        raise ValueError(f"the batch axes do not agree: {listed}; give each the same ones, or none") from None
