"""The scene's bodies in the 3D view, with the episode's background and colours."""

import dataclasses
from collections.abc import Container
from dataclasses import dataclass

import mujoco
import numpy as np
import viser

from scenecc._link.compiled import Compiled
from scenecc._link.names import entity_of
from scenecc._runtime.sensors import raycast
from scenecc._watch.viewer.glb import Piece, encode_glb
from scenecc._watch.viewer.pieces import Cutter


@dataclass
class _Node:
    """The geoms of one body that are shown together. It is sent to the browser when it first shows."""

    entity: str
    body: int
    choice: tuple[int, int] | None
    geoms: list[int]
    handle: viser.GlbHandle | None = None
    tints: bytes = b""


class Bodies:
    def __init__(self, scene: viser.SceneApi, compiled: Compiled) -> None:
        self._scene, self._stage = scene, raycast._stage(compiled)
        self._cutter, index = Cutter(self._stage), compiled.index
        groups: dict[tuple[str, int, tuple[int, int] | None], list[int]] = {}
        for geom in np.flatnonzero(index.visible).tolist():
            owner = entity_of(index.geom_segments[geom]), int(index.model.geom_bodyid[geom])
            groups.setdefault((*owner, self._stage.geom_choice.get(geom)), []).append(geom)
        self._nodes = [_Node(*group, geoms) for group, geoms in groups.items()]
        self.entities = sorted({node.entity for node in self._nodes})

    def draw(self, data: mujoco.MjData, hidden: Container[str]) -> None:
        for index, node in enumerate(self._nodes):
            shows = node.entity not in hidden and (not node.choice or data.userdata[node.choice[0]] == node.choice[1])
            if shows:
                addresses = {g: self._stage.geom_color_at[g] for g in node.geoms if g in self._stage.geom_color_at}
                tints = {geom: data.userdata[address : address + 3] for geom, address in addresses.items()}
                signature = b"".join(tint.tobytes() for tint in tints.values())
                if node.handle is None or signature != node.tints:
                    glb = encode_glb(self._tinted(geom, tints.get(geom)) for geom in node.geoms)
                    node.handle = self._scene.add_glb(f"/scene/{index}", glb, cast_shadow=False, receive_shadow=False)
                    node.tints = signature
                node.handle.position, node.handle.wxyz = data.xpos[node.body].copy(), data.xquat[node.body].copy()
            if node.handle is not None:
                node.handle.visible = bool(shows)

    def _tinted(self, geom: int, tint: np.ndarray | None) -> Piece:
        piece = self._cutter.piece(geom)
        return piece if tint is None else dataclasses.replace(piece, rgba=piece.rgba + np.append(tint, 0))
