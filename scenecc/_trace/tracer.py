"""The tracer's entry point."""

import dataclasses
import hashlib
from collections.abc import Callable, Sequence
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._ffi.xla import device_function, native_function
from scenecc._ir.userdata import COLOR_SIZE, LIGHT_SIZE, SENSOR_SIZE, SENSOR_SIZE_WITH_CENTER
from scenecc._trace.assets import assets_for
from scenecc._trace.cpu import CpuTracer
from scenecc._trace.kernels.layout import INPUTS
from scenecc._trace.plan import Plan, input_shapes, plan_view
from scenecc._trace.selection import wants_warp
from scenecc._trace.sensors import CHANNEL_TYPES, image_shape
from scenecc._trace.spec import Channel, RenderScene, View
from scenecc._trace.values import ModelValues

Tracer = Callable[..., tuple[dict[Channel, jax.Array], ...]]


def make_tracer(
    scene: RenderScene, views: Sequence[View], *, tracer: Literal["auto", "numba", "warp"] = "auto"
) -> Tracer:
    """A JAX function from one world's `qpos`, `mocap_pos`, `mocap_quat` and `userdata` to each view's channels.

    It also takes, as keywords, that world's array for each name in `scene.varying`.
    """
    uses_warp = wants_warp(tracer)
    _check_addresses(scene, views)
    channels = [tuple(dict.fromkeys(view.channels)) for view in views]
    traced = [
        dataclasses.replace(view, channels=names, visible=np.asarray(view.visible, bool))
        for view, names in zip(views, channels, strict=True)
        if names
    ]
    if not traced:
        return lambda *state, **arrays: tuple({} for _ in channels)

    assets = assets_for(scene, traced)
    plans = [plan_view(scene, view, assets) for view in traced]
    outputs = [_output_type(view, name) for view in traced for name in view.channels]
    make_function = _warp_function if uses_warp else _numba_function
    call = make_function(_content_key(scene, traced), plans, outputs)
    shapes = input_shapes(scene.model)

    def trace(*state: Any, **arrays: Any) -> tuple[dict[Channel, jax.Array], ...]:
        inputs = [jnp.asarray(array, jnp.float32) for array in state]
        for name, array, shape in zip(INPUTS, inputs, shapes, strict=True):
            if array.shape != shape:
                raise ValueError(f"{name} has shape {array.shape}, but one world of this scene has {shape}")
        values = ModelValues(
            scene.model, {name: arrays[name] for name in scene.varying}, inputs[INPUTS.index("userdata")]
        )
        tables = [table.words(values) for plan in plans for table in plan.world_tables.values()]
        results = iter(call(*inputs, *tables))
        return tuple({name: next(results) for name in names} for names in channels)

    return trace


def _output_type(view: View, channel: Channel) -> jax.ShapeDtypeStruct:
    ray_shape, dtype = CHANNEL_TYPES[channel]
    return jax.ShapeDtypeStruct(image_shape(view) + ray_shape, dtype)


def _numba_function(key: str, plans: Sequence[Plan], outputs: Sequence[jax.ShapeDtypeStruct]) -> Callable[..., Any]:
    return native_function(key, CpuTracer(plans), outputs)


def _warp_function(key: str, plans: Sequence[Plan], outputs: Sequence[jax.ShapeDtypeStruct]) -> Callable[..., Any]:
    from scenecc._trace.gpu.launch import WarpTracer

    launcher = WarpTracer(plans)
    return device_function(key, launcher, [*outputs, *launcher.scratch])


def _check_addresses(scene: RenderScene, views: Sequence[View]) -> None:
    """The kernels trust these."""
    spans = [
        *((address, 1) for address, _ in scene.geom_choice.values()),
        *((address, 3) for address in scene.size_addresses.values()),
        *((address, COLOR_SIZE) for address in scene.color_addresses.values()),
        *((address, LIGHT_SIZE) for address in scene.light_addresses.values()),
        *(
            (view.address, SENSOR_SIZE_WITH_CENTER if view.random_center else SENSOR_SIZE)
            for view in views
            if view.address is not None
        ),
    ]
    for address, length in spans:
        if not 0 <= address <= scene.model.nuserdata - length:
            raise ValueError(f"userdata[{address}:{address + length}] is outside the model's {scene.model.nuserdata}")


def _content_key(scene: RenderScene, views: Sequence[View]) -> str:
    digest = hashlib.sha256(scene.fingerprint.encode())

    def add(value: Any) -> None:
        if dataclasses.is_dataclass(value):
            for field in dataclasses.fields(value):
                add(getattr(value, field.name))
        elif isinstance(value, np.ndarray):
            digest.update(f"{value.dtype}{value.shape}".encode() + value.tobytes())
        elif isinstance(value, tuple):
            digest.update(b"(")
            for item in value:
                add(item)
        else:
            digest.update(f"{value!r},".encode())

    add((tuple(views), sorted(scene.varying)))
    return f"trace/{digest.hexdigest()}"
