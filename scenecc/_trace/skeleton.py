"""The bodies and joints that one view depends on, and those that a camera or a light tracks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import mujoco
import numpy as np

from scenecc._trace import poses
from scenecc._trace.kernels import layout
from scenecc._trace.tables import Columns
from scenecc._trace.values import ModelTable, ModelValues

_Mode = mujoco.mjtCamLight
NO_ANCHOR = (-1, -1)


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

    def numbers(self, bodies: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.bodies, bodies)

    def number(self, body: int) -> int:
        return int(np.searchsorted(self.bodies, body))

    def anchors(self, anchors: Sequence[range | None]) -> np.ndarray:
        """(n, 2): each as a `layout.Anchor`."""
        rows = [
            NO_ANCHOR if anchor is None else (self.number(anchor.start), self.number(anchor.start) + len(anchor))
            for anchor in anchors
        ]
        return np.array(rows, int).reshape(-1, 2)

    def tables(self) -> dict[str, ModelTable]:
        return {
            "bodies": ModelTable(layout.Body, len(self.bodies), self._body_columns),
            "joints": ModelTable(layout.Joint, self.model.njnt, self._joint_columns),
        }

    def _body_columns(self, values: ModelValues) -> Columns:
        model = self.model
        bodies = self.bodies
        return {
            "parent": self.numbers(model.body_parentid[bodies]),
            "mocap": model.body_mocapid[bodies],
            "first_joint": model.body_jntadr[bodies],
            "end_joint": model.body_jntadr[bodies] + model.body_jntnum[bodies],
            "rest": poses.frame(values["body_pos"][bodies], values["body_quat"][bodies]),
            "mass": values["body_mass"][bodies],
            "center_of_mass": values["body_ipos"][bodies],
        }

    def _joint_columns(self, values: ModelValues) -> Columns:
        model = self.model
        return {
            "kind": model.jnt_type,
            "address": model.jnt_qposadr,
            "zero": values["qpos0"][model.jnt_qposadr],
            "anchor": values["jnt_pos"],
            "axis": values["jnt_axis"],
        }


class Tracking(NamedTuple):
    """Each is the bodies of a center of mass, an empty range at one body, or None."""

    follows: range | None
    aims_at: range | None

    @property
    def bodies(self) -> list[int]:
        return [body for anchor in self if anchor is not None for body in (anchor.start, *anchor)]


def tracking(model: mujoco.MjModel, mode: int, body: int, target: int) -> Tracking:
    """Of a camera or a light on `body`."""
    known = _Mode(mode)
    if known == _Mode.mjCAMLIGHT_TRACK:
        return Tracking(range(body, body), None)
    if known == _Mode.mjCAMLIGHT_TRACKCOM:
        return Tracking(_subtree(model, body), None)
    if known == _Mode.mjCAMLIGHT_FIXED or target < 0:
        return Tracking(None, None)
    if known == _Mode.mjCAMLIGHT_TARGETBODY:
        return Tracking(None, range(target, target))
    if known == _Mode.mjCAMLIGHT_TARGETBODYCOM:
        return Tracking(None, _subtree(model, target))
    raise NotImplementedError(f"the tracer has no tracking mode {known.name}")


def _subtree(model: mujoco.MjModel, body: int) -> range:
    end = body + 1
    while end < model.nbody and model.body_parentid[end] >= body:  # bodies are numbered depth first
        end += 1
    return range(body, end)
