"""Draws an episode's colours, lights, lenses, masses and starting joints."""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc import _rotations as rot
from scenecc._ir.program import Camera, RayCaster
from scenecc._link.actuators import control_limits, holding
from scenecc._link.index import SceneIndex
from scenecc._runtime.data import Data
from scenecc._runtime.streams import sampler

# A normal's tails are cut off where a value would lose its meaning.
_BOUNDS = {"color": (0.0, 1.0), "mass": (1e-7, None), "friction": (1e-4, None)}


def vary(index: SceneIndex, data: Data, key: jax.Array) -> Data:
    userdata = data.userdata
    for address, offsets in (*_values(index, key), *_lights(index, key), *_lenses(index, key)):
        userdata = userdata.at[address].set(offsets.astype(userdata.dtype))
    return _joints(index, data.replace(userdata=userdata), key)


def _values(index: SceneIndex, key: jax.Array) -> Iterator[tuple[Any, jax.Array]]:
    fields: dict[Any, list[Any]] = {}
    for variation in index.program.variations:
        fields.setdefault((variation.kind, variation.value), []).append(variation)
    for (kind, value), instances in fields.items():
        width = 3 if kind == "color" else 1
        drawn = jax.vmap(lambda instance, value=value: sampler(key, instance)(value))(
            np.array([v.instance for v in instances])
        )
        offsets = (jnp.clip(drawn, *_BOUNDS.get(kind, (None, None))) - value.nominal[None])[:, :width]
        yield np.array([v.address for v in instances])[:, None] + np.arange(width), offsets


def _lights(index: SceneIndex, key: jax.Array) -> Iterator[tuple[Any, jax.Array]]:
    sample = sampler(key)
    for light in index.program.lights:
        moved = light.mount.pose().inverse() @ light.mount.pose(sample)
        color = jnp.clip(sample(light.color), 0, 1) - light.color.nominal
        yield (
            light.address + np.arange(9),
            jnp.concatenate([moved.pos, rot.rotate(moved.quat, -rot.Z) + rot.Z, color[:3]]),
        )


def _lenses(index: SceneIndex, key: jax.Array) -> Iterator[tuple[Any, jax.Array]]:
    sample = sampler(key)
    for sensor in index.program.sensors:
        if isinstance(caster := sensor.probe, RayCaster) and caster.address is not None:
            written, drawn, focal = sensor.mount.pose(), sensor.mount.pose(sample), jnp.zeros(1)
            if isinstance(lens := caster.pattern, Camera) and lens.fov_y_deg and lens.fov_y_deg.random:
                focal = (
                    lens.height / 2 / jnp.tan(jnp.radians(jnp.clip(sample(lens.fov_y_deg), 0.01, 179)) / 2) - lens.fy
                )
            yield (
                caster.address + np.arange(9),
                jnp.concatenate([drawn.pos - written.pos, drawn.quat - written.quat, focal, focal]),
            )


def _joints(index: SceneIndex, data: Data, key: jax.Array) -> Data:
    model, varied = index.model, index.program.joints
    if not varied:
        return data
    joints = np.array([index.joint_ids[each.joint] for each in varied])
    where, sample = model.jnt_qposadr[joints], sampler(key)
    drawn = jnp.concatenate([each.offset + each.scale * sample(each.value) for each in varied])
    drawn = jnp.where(model.jnt_limited[joints], jnp.clip(drawn, *model.jnt_range[joints].T), drawn)
    ctrl = data.ctrl + _holding_slopes(model, where) @ (drawn - data.qpos[where])
    return data.replace(qpos=data.qpos.at[where].set(drawn), ctrl=jnp.clip(ctrl, *control_limits(model)))


def _holding_slopes(model: mujoco.MjModel, where: np.ndarray) -> np.ndarray:
    """How each servo's holding control changes with each joint. It is linear for joints and fixed tendons."""
    data, step = mujoco.MjData(model), 1e-4
    data.qpos = start = model.key("initial").qpos
    held, columns = holding(model, data), []
    for address in where:
        data.qpos = start + step * (np.arange(model.nq) == address)
        columns.append((holding(model, data) - held) / step)
    return np.stack(columns, axis=-1)
