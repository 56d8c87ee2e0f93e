"""Keeps a robot, or anything else that moves, in the middle of the view."""

from typing import Any

import mujoco
import numpy as np
import viser

from scenecc._link.index import SceneIndex

_NOTHING = "(nothing)"


def trackable_bodies(index: SceneIndex) -> dict[str, int]:
    """The root of whatever can move, by name, with robots first."""
    model = index.model
    roots = {}
    for entity in sorted(index.program.entities, key=lambda entity: not entity.robot):
        for instance, root in enumerate(entity.roots):
            roots[f"{entity.name}/{instance}" if entity.counted else entity.name] = index.body_ids[root]
    of_entities = set(roots.values())
    roots |= {
        name: body
        for name, body in index.body_ids.items()
        if body and model.body_parentid[body] == 0 and body not in of_entities  # in a model of the user's own
    }
    moves = (model.body_dofnum > 0) | (model.body_mocapid >= 0)
    for body in range(model.nbody - 1, 0, -1):
        moves[model.body_parentid[body]] |= moves[body]
    return {name: body for name, body in roots.items() if moves[body]}


class Tracking:
    """The scene slides under the cameras, so it moves in the same frame as the robot, and the user can still orbit."""

    def __init__(self, server: viser.ViserServer) -> None:
        self._server = server
        hint = "Keeps it in the middle of the view."
        self._choice: Any = server.gui.add_dropdown("Track", [_NOTHING], hint=hint)
        self._bodies: dict[str, int] = {}
        self._followed: tuple[str, bytes] | None = None
        self._offset = np.zeros(3)

    @property
    def choice(self) -> str:
        return str(self._choice.value)

    def set_scene(self, index: SceneIndex) -> None:
        self._bodies = trackable_bodies(index)
        self._choice.options = [_NOTHING, *self._bodies]
        self._choice.visible = bool(self._bodies)

    def offset(self, model: mujoco.MjModel, data: mujoco.MjData) -> np.ndarray:
        """Where the world's origin (3,) is to be drawn. When the choice has changed, this turns the cameras to it."""
        name = self.choice
        cameras: list[Any] = [client.camera for client in self._server.get_clients().values()]
        if name not in self._bodies:
            if self._followed:
                for camera in cameras:
                    camera.position = camera.position - self._offset
            self._followed = None
            return np.zeros(3)
        middle = self._server.initial_camera.look_at  # where a page that opens later looks too
        if self._followed != (name, middle.tobytes()):
            self._followed = name, middle.tobytes()
            for camera in cameras:
                camera.position = camera.position + middle - camera.look_at  # viser moves `look_at` along
        mujoco.mj_comPos(model, data)
        self._offset = middle - data.subtree_com[self._bodies[name]]
        return self._offset
