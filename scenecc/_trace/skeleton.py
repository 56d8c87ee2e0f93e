"""The bodies, joints and lights that one view depends on."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import mujoco
import numpy as np

from scenecc._trace import poses
from scenecc._trace.kernels import layout
from scenecc._trace.spec import RenderScene
from scenecc._trace.tables import table

_Mode = mujoco.mjtCamLight
_Kind = mujoco.mjtLightType
_NO_ANCHOR = (-1, -1)
_UNLIT_AMBIENT = 0.3  # what MuJoCo adds where there is no light at all


def moving_bodies(model: mujoco.MjModel) -> np.ndarray:
    """bool (nbody,)."""
    moves = (model.body_jntnum > 0) | (model.body_mocapid >= 0)
    for body in range(1, model.nbody):
        moves[body] |= moves[model.body_parentid[body]]
    return moves


@dataclass(frozen=True)
class Skeleton:
    """Some bodies and all their ancestors, renumbered in the model's order."""

    model: mujoco.MjModel
    bodies: np.ndarray

    @classmethod
    def reaching(cls, model: mujoco.MjModel, bodies: Iterable[int]) -> "Skeleton":
        needed = np.zeros(model.nbody, bool)
        needed[[0, *bodies]] = True
        for body in range(model.nbody - 1, 0, -1):
            needed[model.body_parentid[body]] |= needed[body]
        return cls(model, np.flatnonzero(needed))

    def number(self, body: int) -> int:
        return int(np.searchsorted(self.bodies, body))

    def fields(self) -> dict[str, Any]:
        model = self.model
        bodies = [
            {
                "parent": self.number(model.body_parentid[body]),
                "mocap": model.body_mocapid[body],
                "first_joint": model.body_jntadr[body],
                "end_joint": model.body_jntadr[body] + model.body_jntnum[body],
                "rest": poses.frame(model.body_pos[body], model.body_quat[body]),
                "mass": model.body_mass[body],
                "center_of_mass": model.body_ipos[body],
            }
            for body in self.bodies
        ]
        joints = [
            {"kind": kind, "address": address, "zero": model.qpos0[address], "anchor": anchor, "axis": axis}
            for kind, address, anchor, axis in zip(
                model.jnt_type, model.jnt_qposadr, model.jnt_pos, model.jnt_axis, strict=True
            )
        ]
        return {"bodies": table(layout.Body, bodies), "body_count": len(bodies), "joints": table(layout.Joint, joints)}


def active_lights(model: mujoco.MjModel) -> list[int]:
    return np.flatnonzero(model.light_active.astype(bool) & (model.light_type != _Kind.mjLIGHT_IMAGE)).tolist()


def _subtree(model: mujoco.MjModel, body: int) -> range:
    end = body + 1
    while end < model.nbody and model.body_parentid[end] >= body:  # bodies are numbered depth first
        end += 1
    return range(body, end)


def _anchors(model: mujoco.MjModel, light: int) -> tuple[range | None, range | None]:
    """What a light follows and what it aims at: the bodies of a center of mass, or an empty range at one body."""
    mode = _Mode(model.light_mode[light])
    body = model.light_bodyid[light]
    target = model.light_targetbodyid[light]
    if mode == _Mode.mjCAMLIGHT_TRACK:
        return range(body, body), None
    if mode == _Mode.mjCAMLIGHT_TRACKCOM:
        return _subtree(model, body), None
    if mode == _Mode.mjCAMLIGHT_FIXED or target < 0:
        return None, None
    if mode == _Mode.mjCAMLIGHT_TARGETBODY:
        return None, range(target, target)
    if mode == _Mode.mjCAMLIGHT_TARGETBODYCOM:
        return None, _subtree(model, target)
    raise NotImplementedError(f"the tracer has no light with the mode {mode.name}")


def bodies_of_light(model: mujoco.MjModel, light: int) -> list[int]:
    """Every body whose pose affects a light."""
    anchors = [anchor for anchor in _anchors(model, light) if anchor is not None]
    return [model.light_bodyid[light], *(body for anchor in anchors for body in (anchor.start, *anchor))]


def _light_row(scene: RenderScene, skeleton: Skeleton, light: int) -> dict[str, Any]:
    model = scene.model
    follows, aims_at = _anchors(model, light)
    position = model.light_pos[light]
    direction = model.light_dir[light]
    if follows is not None:
        follows_center_of_mass = len(follows) > 0
        position = model.light_poscom0[light] if follows_center_of_mass else model.light_pos0[light]
        direction = model.light_dir0[light]

    def renumbered(anchor: range | None) -> tuple[int, int]:
        if anchor is None:
            return _NO_ANCHOR
        return skeleton.number(anchor.start), skeleton.number(anchor.start) + len(anchor)

    is_spot = model.light_type[light] == _Kind.mjLIGHT_SPOT
    return {
        "body": skeleton.number(model.light_bodyid[light]),
        "position": position,
        "direction": direction,
        "follows": renumbered(follows),
        "aims_at": renumbered(aims_at),
        "address": scene.light_addresses.get(light, -1),
        "directional": model.light_type[light] == _Kind.mjLIGHT_DIRECTIONAL,
        "casts_shadow": model.light_castshadow[light],
        "ambient": model.light_ambient[light],
        "diffuse": model.light_diffuse[light],
        "specular": model.light_specular[light],
        "attenuation": model.light_attenuation[light],
        "cutoff_cosine": np.cos(np.radians(model.light_cutoff[light])) if is_spot else -1.0,
        "exponent": model.light_exponent[light],
    }


def light_fields(scene: RenderScene, skeleton: Skeleton, lights: list[int]) -> dict[str, Any]:
    rows = [_light_row(scene, skeleton, light) for light in lights]
    headlight = scene.model.vis.headlight
    if headlight.active:
        colors = {"ambient": headlight.ambient, "diffuse": headlight.diffuse, "specular": headlight.specular}
        unattached = {"body": -1, "follows": _NO_ANCHOR, "aims_at": _NO_ANCHOR, "address": -1}
        rows.append({"direction": (1, 0, 0), "directional": True, **colors, **unattached})
    ambient = np.full(3, 0.0 if rows else _UNLIT_AMBIENT).tolist()
    return {"lights": table(layout.Light, rows), "light_count": len(rows), "ambient": ambient}
