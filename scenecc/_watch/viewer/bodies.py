"""The scene's bodies in the 3D view, with the episode's background, shapes, colors and textures."""

import copy
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, replace

import mujoco
import numpy as np
import viser

from scenecc._link.compiled import Compiled
from scenecc._runtime.sensors import raycast
from scenecc._trace.materials import drawn_texture, episode_rgba, episode_size, is_chosen
from scenecc._watch.viewer.export import GlbExporter


@dataclass
class _Node:
    """The geoms of one body that are shown together. It is sent to the browser when it first shows."""

    name: str
    entity: str
    body: int
    geoms: list[int]
    handle: viser.GlbHandle | None = None
    sent_signature: bytes = b""


class Bodies:
    def __init__(self, scene: viser.SceneApi, compiled: Compiled, root: str = "") -> None:
        self._scene = scene
        self._render_scene = raycast.render_scene(compiled)
        self._resized = copy.copy(compiled.model) if self._render_scene.size_addresses else compiled.model
        self._exporter = GlbExporter(replace(self._render_scene, model=self._resized))
        index = compiled.index
        groups = defaultdict(list)
        for geom in np.flatnonzero(index.visible).tolist():
            entity = index.geom_entities[geom]
            body = int(index.model.geom_bodyid[geom])
            groups[entity, body, self._render_scene.geom_choice.get(geom)].append(geom)
        self._nodes = [
            _Node(name=f"{root}/body{number}", entity=entity, body=body, geoms=geoms)
            for number, ((entity, body, _), geoms) in enumerate(groups.items())
        ]
        self.entities = sorted({node.entity for node in self._nodes})

    def draw(self, data: mujoco.MjData, hidden: Container[str]) -> None:
        for node in self._nodes:
            if node.entity not in hidden and is_chosen(self._render_scene, node.geoms[0], data.userdata):
                handle = self._up_to_date(node, data.userdata)
                handle.position = data.xpos[node.body].copy()
                handle.wxyz = data.xquat[node.body].copy()
                handle.visible = True
            elif node.handle is not None:
                node.handle.visible = False

    def _up_to_date(self, node: _Node, userdata: np.ndarray) -> viser.GlbHandle:
        """Sends the node again if a randomized color, texture or size has changed."""
        randomized = [geom for geom in node.geoms if geom in self._render_scene.color_addresses]
        signature = b"".join(episode_rgba(self._render_scene, geom, userdata).tobytes() for geom in randomized)
        textured = [geom for geom in node.geoms if geom in self._render_scene.texture_choices]
        drawn = {geom: drawn_texture(self._render_scene, geom, userdata) for geom in textured}
        signature += repr(drawn).encode()
        for geom in node.geoms:
            if geom in self._render_scene.size_addresses:
                self._resized.geom_size[geom] = episode_size(self._render_scene, geom, userdata)
                signature += self._resized.geom_size[geom].tobytes()
        if node.handle is None or signature != node.sent_signature:
            colors = {geom: episode_rgba(self._render_scene, geom, userdata) for geom in node.geoms}
            glb = self._exporter.export(colors, drawn)
            node.handle = self._scene.add_glb(node.name, glb, cast_shadow=False, receive_shadow=False)
            node.sent_signature = signature
        return node.handle
