"""Which room an episode has, and where that is."""

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._ir.program import Room, Surface
from scenecc._ir.terrain import Terrain
from scenecc._link.index import SceneIndex
from scenecc._link.rooms import PARKED
from scenecc._rotations import Pose
from scenecc._runtime.data import Data
from scenecc._runtime.kinematics import Kinematics


def locate(index: SceneIndex, data: Data, place: Room | Surface | Terrain) -> tuple[jax.Array, Pose]:
    """The episode's option, and the entity's pose in the world."""
    option = jnp.zeros(()) if place.address is None else jnp.round(data.userdata[place.address])
    return option.astype(jnp.int32), Kinematics(index.model, data).pose(index.roots(place.entity)[0])


def park_rooms(index: SceneIndex, data: Data) -> Data:
    """Brings the colliders of each chosen room to it, and moves the others away."""
    for room in index.program.rooms:
        if room.address is None:
            continue
        option, pose = locate(index, data, room)
        mocap = index.model.body_mocapid[[index.body_ids[body] for body in room.bodies]]
        is_parked = np.arange(len(mocap)) != option
        data = data.replace(
            mocap_pos=data.mocap_pos.at[mocap].set(pose.pos[None] + jnp.where(is_parked[:, None], PARKED[None], 0)),
            mocap_quat=data.mocap_quat.at[mocap].set(jnp.tile(pose.quat, (len(mocap), 1))),
        )
    return data
