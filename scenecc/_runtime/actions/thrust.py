"""Forces on bodies. `userdata` holds them over a step, in the world's axes, so that sensors and replays feel them."""

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._link.actions import ActuatorGroup, actuator_group
from scenecc._link.index import Frame, SceneIndex
from scenecc._runtime.actions.command import Command
from scenecc._runtime.data import Data
from scenecc._runtime.kinematics import Kinematics


def controls(command: Command) -> jax.Array:
    """It drives no actuator."""
    return jnp.zeros(0)


def with_thrust(command: Command) -> Data:
    """Each body's force is (its share of the weight + scale * action) along its own axis."""
    model, driven, data = command.index.model, command.driven, command.data
    group = driven.group
    newtons = (group.scale or 0) * command.action
    if group.hover:
        roots = model.body_rootid[list(driven.bodies)]
        sharing = np.bincount(model.body_rootid[_hovering_bodies(command.index)])[roots]
        newtons += model.body_subtreemass[roots] * rot.norm(model.opt.gravity) / sharing
    quats = Kinematics(model, data).poses([Frame(body) for body in driven.bodies]).quat
    forces = newtons[:, None] * rot.rotate(quats, np.array(group.axis))
    return data.replace(userdata=data.userdata.at[_places(driven)].set(forces))


def with_held_thrust(index: SceneIndex, data: Data, applied: dict[str, jax.Array]) -> dict[str, jax.Array]:
    """`applied`, with this step's thrust added to its `xfrc_applied` (nbody, 6)."""
    for group in index.program.actions:
        if group.force_address is not None:
            driven = actuator_group(index, group)
            wrenches = applied.get("xfrc_applied", jnp.zeros((index.model.nbody, 6)))
            wrenches = wrenches.at[np.array(driven.bodies), :3].add(data.userdata[_places(driven)])
            applied = applied | {"xfrc_applied": wrenches}
    return applied


def _hovering_bodies(index: SceneIndex) -> list[int]:
    """Of every group, since two groups on one robot must not each carry all of it."""
    return [body for group in index.program.actions if group.hover for body in actuator_group(index, group).bodies]


def _places(driven: ActuatorGroup) -> np.ndarray:
    """Indices into `userdata`, shaped (bodies, 3)."""
    assert driven.group.force_address is not None
    return driven.group.force_address + np.arange(3 * len(driven.bodies)).reshape(-1, 3)
