"""The room inside a body's bins."""

from typing import NamedTuple

import numpy as np

from scenecc._link.index import SceneIndex
from scenecc._rotations import Pose, Z


class Interior(NamedTuple):
    center: Pose
    """In the body's frame."""
    half_extents: np.ndarray
    """(3,)."""


def interiors(index: SceneIndex, body: int) -> list[Interior]:
    """Found by the names of a bin's boxes, which one whose size is drawn for each episode does not have."""
    model = index.model
    found = []
    for name, bottom in index.geom_ids.items():
        wall = index.geom_ids.get(f"{name.removesuffix('.bottom')}.wall0")
        if wall is None or not name.endswith(".bottom") or model.geom_bodyid[bottom] != body:
            continue
        if not model.geom_contype[bottom] | model.geom_conaffinity[bottom]:
            continue
        x, y, half_wall = model.geom_size[bottom]
        half_depth = model.geom_size[wall, 2]
        pose = Pose(model.geom_pos[bottom], model.geom_quat[bottom])
        center = pose._replace(pos=pose.apply(Z * (half_wall + half_depth)))
        found.append(Interior(center, np.array([x - 2 * half_wall, y - 2 * half_wall, half_depth])))
    return found
