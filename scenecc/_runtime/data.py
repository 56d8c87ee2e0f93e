"""The simulator's state, and nothing derived from it."""

import dataclasses
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc._link.elements import initial_mj_data


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Data:
    """The fields of `mujoco.MjData` that a step depends on, for `scene.mj_model()`."""

    time: jax.Array
    qpos: jax.Array
    qvel: jax.Array
    act: jax.Array
    ctrl: jax.Array
    mocap_pos: jax.Array
    mocap_quat: jax.Array
    userdata: jax.Array
    qacc_warmstart: jax.Array

    def replace(self, **changes: Any) -> "Data":
        return dataclasses.replace(self, **changes)


FIELDS = tuple(field.name for field in dataclasses.fields(Data))
APPLIED = ("qfrc_applied", "xfrc_applied", "eq_active")
"""The rest of MuJoCo's state that accelerations depend on. An environment sets only a task's forces."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ForcedData(Data):
    """Under a Python task that applies forces. The last step's stay, for sensors and their replays to feel."""

    xfrc_applied: jax.Array
    """(nbody, 6)"""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ExternalData(Data):
    """The state of a simulation that a user runs, with what an environment's lacks."""

    applied: dict[str, jax.Array]
    model_arrays: dict[str, jax.Array]
    """Fields of the model that this world has its own values for."""


def applied_of(data: Data) -> dict[str, jax.Array]:
    if isinstance(data, ForcedData):
        return {"xfrc_applied": data.xfrc_applied}
    return data.applied if isinstance(data, ExternalData) else {}


def forced(model: mujoco.MjModel, data: Data) -> ForcedData:
    """The same data, with room for forces."""
    return data if isinstance(data, ForcedData) else ForcedData(**vars(data), xfrc_applied=jnp.zeros((model.nbody, 6)))


def from_fields(fields: Mapping[str, Any]) -> Data:
    """The inverse of `vars`."""
    return ForcedData(**fields) if "xfrc_applied" in fields else Data(**fields)


def model_arrays_of(data: Data, among: Collection[str]) -> dict[str, jax.Array]:
    arrays = data.model_arrays if isinstance(data, ExternalData) else {}
    return {name: array for name, array in arrays.items() if name in among}


def as_floats(data: Data) -> Data:
    """JAX arrays of JAX's default precision, whatever a caller put there."""
    return jax.tree.map(lambda array: jnp.asarray(array, jnp.result_type(float)), data)


def copied_from(source: Any) -> Data:
    """From anything with MuJoCo's field names. An MjData is copied, since it may change while JAX still reads it."""
    if isinstance(source, mujoco.MjData):
        return Data(*(np.array(getattr(source, name), jnp.result_type(float)) for name in FIELDS))  # type: ignore[arg-type]
    return Data(*(getattr(source, name) for name in FIELDS))


def applied_in(source: Any) -> dict[str, Any]:
    """Like `copied_from`, for those of `APPLIED` that the source has."""
    if isinstance(source, Data):  # its pushes and thrust are read from `userdata`
        return applied_of(source)
    if isinstance(source, mujoco.MjData):
        return {name: getattr(source, name).copy() for name in APPLIED}
    return {name: getattr(source, name) for name in APPLIED if hasattr(source, name)}


def initial_data(model: mujoco.MjModel) -> Data:
    return copied_from(initial_mj_data(model))


def batch_shape(model: mujoco.MjModel, data: Data) -> tuple[int, ...]:
    """The leading axes. Refuses data made for another model, which MJX would take in silence."""
    batch = np.shape(data.qpos)[:-1]
    sizes = {"qpos": model.nq, "qvel": model.nv, "ctrl": model.nu, "userdata": model.nuserdata, "act": model.na}
    shapes = {name: (size,) for name, size in sizes.items()}
    for name, shape in (shapes | {"mocap_pos": (model.nmocap, 3), "mocap_quat": (model.nmocap, 4)}).items():
        if (found := np.shape(getattr(data, name))) != batch + shape:
            raise ValueError(
                f"data.{name} has shape {found} where this scene needs {batch + shape}; "
                "make the data from this scene's mj_model(), and batch all of its fields alike"
            )
    return batch


def is_finite(data: Data) -> jax.Array:
    """False also for values so large that MuJoCo itself calls them diverged."""
    return (jnp.abs(jnp.concatenate([data.qpos, data.qvel, data.act, data.ctrl])) < mujoco.mjMAXVAL).all()
