"""The boxes that the episode's rooms collide as, in the 3D view."""

from collections.abc import Container

import mujoco
import numpy as np
import trimesh
import viser

from scenecc._link.index import SceneIndex
from scenecc._link.rooms import body_boxes
from scenecc._rotations import Pose

_COLOR = (240, 140, 40)


class Colliders:
    def __init__(self, scene: viser.SceneApi, index: SceneIndex, root: str = "") -> None:
        self._root = root
        self._scene = scene
        self._index = index
        self._handles: dict[int, viser.MeshHandle] = {}
        """By body. Each is sent to the browser when it first shows."""
        self.entities = [room.entity for room in index.program.rooms]

    def draw(self, data: mujoco.MjData, hidden: Container[str]) -> None:
        shown = {
            self._index.body_ids[room.bodies[0 if room.address is None else round(data.userdata[room.address])]]
            for room in self._index.program.rooms
            if room.entity not in hidden
        }
        for body in shown - self._handles.keys():
            vertices, faces = boxes_mesh(self._index.model, body)
            self._handles[body] = self._scene.add_mesh_simple(
                f"{self._root}/colliders{body}", vertices, faces, color=_COLOR, flat_shading=True, cast_shadow=False
            )
        for body, handle in self._handles.items():
            handle.position = data.xpos[body].copy()
            handle.wxyz = data.xquat[body].copy()
            handle.visible = body in shown


def boxes_mesh(model: mujoco.MjModel, body: int) -> tuple[np.ndarray, np.ndarray]:
    """The vertices (V, 3), in the body's frame, and the faces (F, 3) of a room's colliders."""
    boxes = body_boxes(model, body)
    cube = trimesh.creation.box(extents=(2, 2, 2))
    poses = Pose(model.geom_pos[boxes, None], model.geom_quat[boxes, None])
    vertices = poses.apply(model.geom_size[boxes, None] * np.asarray(cube.vertices))
    faces = np.asarray(cube.faces) + len(cube.vertices) * np.arange(len(boxes))[:, None, None]
    return vertices.reshape(-1, 3), faces.reshape(-1, 3)
