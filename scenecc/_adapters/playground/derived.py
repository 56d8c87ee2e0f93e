"""The fields of `mjx.Data` that a state does not hold, computed when they are read."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._link.compiled import Compiled
from scenecc._link.index import Frame, SceneIndex
from scenecc._runtime.actions.thrust import with_held_thrust
from scenecc._runtime.batching import over_batch
from scenecc._runtime.data import Data, applied_of, batch_shape
from scenecc._runtime.kinematics import Kinematics
from scenecc._runtime.pushes import with_pushes


@dataclass(frozen=True)
class StaticScene:
    """Part of a pytree's structure, so it is equal for every build of one scene."""

    fingerprint: str
    compiled: Compiled = field(compare=False, repr=False)


def _bodies(index: SceneIndex, data: Data) -> rot.Pose:
    return Kinematics(index.model, data).poses([Frame(body) for body in range(index.model.nbody)])


def _sites(index: SceneIndex, data: Data) -> rot.Pose:
    model_array = Kinematics(index.model, data).model_array
    return _bodies(index, data).pick(index.model.site_bodyid) @ rot.Pose(
        model_array("site_pos"), model_array("site_quat")
    )


def _matrices(quat: rot.Array) -> jax.Array:
    """(n, 4) -> (n, 3, 3)."""
    return jnp.stack([rot.rotate(quat, axis) for axis in np.eye(3)], axis=-1)


def _wrenches(index: SceneIndex, data: Data) -> jax.Array:
    applied = with_held_thrust(index, data, with_pushes(index, data, applied_of(data)))
    return applied.get("xfrc_applied", jnp.zeros((index.model.nbody, 6)))


DERIVED: dict[str, Callable[[SceneIndex, Data], rot.Array]] = {
    "xpos": lambda index, data: _bodies(index, data).pos,
    "xquat": lambda index, data: _bodies(index, data).quat,
    "xmat": lambda index, data: _matrices(_bodies(index, data).quat),
    "site_xpos": lambda index, data: _sites(index, data).pos,
    "site_xmat": lambda index, data: _matrices(_sites(index, data).quat),
    "xfrc_applied": _wrenches,
}


@functools.partial(jax.jit, static_argnums=(0, 1))
def derive(scene: StaticScene, name: str, data: Data) -> rot.Array:
    """With the data's batch axes, and then MJX's shape."""
    index = scene.compiled.index
    return over_batch(functools.partial(DERIVED[name], index), batch_shape(index.model, data))(data)
