"""How a model that a user hands to an observer differs from the scene's."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
import mujoco
import numpy as np

from scenecc._ffi.xla import native_function
from scenecc._link.index import SceneIndex
from scenecc._link.model_fields import FIXED, FOLLOWED, NAMES, SIZES, Use, camera_names, field_of
from scenecc._runtime.batching import batched_cond

_FOLLOWED = frozenset().union(*FOLLOWED.values())
_REMEDY = "build the scene from a model with those values, or leave them as the scene's model has them"


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class ModelChanges:
    arrays: dict[str, Any] = field(default_factory=dict)
    """Those that differ, and those that may because they are traced. Each has MjModel's shape, after any batch axes."""
    differing: tuple[str, ...] = field(default=(), metadata={"static": True})
    """The fields that are known to differ."""


class ModelComparer:
    def __init__(self, index: SceneIndex) -> None:
        self._index = index
        self._verified: dict[str, Any] = {}
        """Arrays of MJX that were found equal to the scene's. They never change, and some are large."""

    def changes(self, model: Any) -> ModelChanges:
        if not all(hasattr(model, name) for name in (*SIZES, "ncam", "body_pos")):
            raise TypeError(f"`model` must be an mjx.Model or a mujoco.MjModel, and is {type(model).__name__}")
        own_model = self._index.model
        cameras = self._matching_cameras(model)
        _check_sizes(model, {name: getattr(own_model, name) for name in SIZES} | {"ncam": len(cameras)})
        arrays = {}
        differing = []
        for name in NAMES:
            own = np.asarray(field_of(own_model, name))
            given = field_of(model, name)
            if given is None or not own.size or self._verified.get(name) is given:
                continue
            value = _conformed(name, given, own, cameras)
            if not isinstance(value, jax.core.Tracer):
                if _is_comparable(name, value, own) and _is_same(value, own):
                    if not isinstance(model, mujoco.MjModel) and name not in _FOLLOWED:
                        self._verified[name] = given
                    continue
                differing.append(name)
            if name in _FOLLOWED or isinstance(value, jax.core.Tracer):
                arrays[name] = value.copy() if isinstance(value, np.ndarray) else value  # an MjModel may change
        return ModelChanges(arrays, tuple(differing))

    def _matching_cameras(self, model: Any) -> np.ndarray:
        """The scene's id of each of the model's cameras. A user's model lacks those that the scene added."""
        own_model = self._index.model
        if model.ncam == own_model.ncam:
            return np.arange(model.ncam)
        lacking = self._index.sensors.keys() - camera_names(model)
        return np.flatnonzero([name not in lacking for name in camera_names(own_model)])


def _check_sizes(model: Any, sizes: Mapping[str, int]) -> None:
    found = {name: getattr(model, name) for name in sizes}
    if wrong := [f"{name} is {found[name]}, not {size}" for name, size in sizes.items() if found[name] != size]:
        raise ValueError(f"`model` has other sizes than the scene's ({'; '.join(wrong)}); start from its mj_model()")


def _conformed(name: str, given: Any, own: np.ndarray, cameras: np.ndarray) -> Any:
    """With `own`'s shape after its batch axes. A field that cannot be followed may be left with another."""
    value = given if isinstance(given, jax.Array) else np.asarray(given)
    if name == "cam_mat0" and value.shape[-2:] == (3, 3):
        value = value.reshape(*value.shape[:-2], 9)
    shape = (len(cameras), *own.shape[1:]) if name.startswith("cam_") else own.shape
    batch = value.shape[: max(value.ndim - own.ndim, 0)]
    if value.shape != batch + shape:
        if name in _FOLLOWED or isinstance(value, jax.core.Tracer):
            raise ValueError(f"model.{name} has shape {value.shape}, which should be {shape} after any batch axes")
        return value
    if shape == own.shape:
        return value
    order = np.arange(len(own)) + len(cameras)
    order[cameras] = np.arange(len(cameras))
    xp = jnp if isinstance(value, jax.core.Tracer) else np
    return xp.concatenate([value, xp.broadcast_to(own, batch + own.shape)], axis=len(batch)).take(order, len(batch))


def _is_comparable(name: str, value: Any, own: np.ndarray) -> bool:
    """A batch of what can be followed is not worth reading: it is large, and was made to differ."""
    if name in _FOLLOWED:
        return value.shape == own.shape
    return value.shape[value.ndim - own.ndim :] == own.shape


def _is_same(value: Any, own: np.ndarray) -> bool:
    value = np.asarray(value)
    return bool((value == own).all() or _is_close(value, own).all())


def _is_close(value: Any, own: np.ndarray) -> Any:
    """MJX holds in float32 what MuJoCo holds in float64."""
    if own.dtype.kind != "f":
        return value == own
    return abs(value - own) <= 1e-6 * abs(own) + 1e-12


def refuse_unfollowed(
    model: mujoco.MjModel, changes: ModelChanges, uses: Collection[Use], observations: Mapping[str, jax.Array]
) -> dict[str, jax.Array]:
    """Passes one world's observations on, unless they depend on a field that differs and was not followed.

    Traced values are not known until the program runs, so the check of those is a part of it.
    """
    fixed = frozenset().union(*(FIXED[use] for use in uses))
    if names := [name for name in changes.differing if name in fixed]:
        raise _refusal(names)
    names = [name for name in changes.arrays if name in fixed]
    if not names:
        return dict(observations)
    differs = ~jnp.stack([_is_close(changes.arrays[name], np.asarray(field_of(model, name))).all() for name in names])

    def refuse(inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> None:
        raise _refusal([name for column, name in enumerate(names) if inputs[0][:, column].any()])

    call = native_function(f"refuse/{names}", refuse, [jax.ShapeDtypeStruct((), bool)])
    (refused,) = batched_cond(differs.any(), call, [jnp.array(False)], differs)
    # It never returns, but XLA would drop a call whose result nothing reads.
    return {name: jnp.where(refused, jnp.zeros_like(value), value) for name, value in observations.items()}


def _refusal(names: Sequence[str]) -> ValueError:
    listed = ", ".join(f"model.{name}" for name in names)
    return ValueError(f"an observer cannot follow a change to {listed}; {_REMEDY}")
