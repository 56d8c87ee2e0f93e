"""A robot that has been read and tidied, with the state that it starts in."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from scenecc._build.assets import Assets
from scenecc._build.robots.files import BUILTIN, read_spec, refused
from scenecc._build.robots.start import starting_state
from scenecc._diagnostics import Report
from scenecc._faults import FaultError
from scenecc._ir.program import RandomJoint
from scenecc._ir.world import Import, EntitySpec
from scenecc._link.actuators import servos
from scenecc._link.index import FREE, HINGE, SLIDE, joints_of
from scenecc._rotations import Pose


@dataclass(frozen=True)
class Robot:
    spec: mujoco.MjSpec
    model: mujoco.MjModel
    """The robot alone, with its keyframes."""
    start: mujoco.MjData
    varied_joints: tuple[RandomJoint, ...]

    @property
    def tops(self) -> list[int]:
        """The children of the file's world, the one with the largest tree first."""
        sizes = np.bincount(self.model.body_rootid)
        dofs = np.bincount(self.model.body_rootid[self.model.dof_bodyid], minlength=len(sizes))
        return sorted((body for body in range(1, len(sizes)) if sizes[body]), key=lambda b: (not dofs[b], -sizes[b]))

    @property
    def holders(self) -> set[str]:
        """Those of its top bodies, and `fixed` if the file puts anything but a floor directly in its world."""
        model = self.model
        scenery = (
            (model.geom_bodyid == 0) & (model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE)
        ).any() or 0 in model.site_bodyid
        return {self.holder(top) for top in self.tops} | ({"fixed"} if scenery else set())

    def holder(self, body: int) -> str:
        """What holds a top body's pose: `free`, `mocap`, `planar` or `fixed`."""
        model = self.model
        joints = list(joints_of(model, body))
        if model.body_mocapid[body] >= 0:
            return "mocap"
        if FREE in model.jnt_type[joints]:
            return "free"
        planar = (
            list(model.jnt_type[joints]) == [SLIDE, SLIDE, HINGE]
            and np.allclose(model.jnt_axis[joints], np.eye(3))
            and np.allclose(model.body_quat[body, 1:3], 0)
            and not model.jnt_pos[joints[2], :2].any()
            # Limits, springs and servos would tie it to where its file has it.
            and not (model.jnt_limited[joints].any() or model.jnt_stiffness[joints].any())
            and not np.isin(model.actuator_trnid[servos(model), 0], joints).any()
        )
        return "planar" if planar else "fixed"

    def pose(self, body: int) -> Pose:
        return Pose(self.start.xpos[body].copy(), self.start.xquat[body].copy())


def load_robot(thing: EntitySpec, source: Import, folder: Path, assets: Assets, report: Report) -> Robot:
    spec = read_spec(thing, source, folder, assets, report)
    # Frames and visuals stay, whatever the file asks.
    spec.compiler.fusestatic = spec.compiler.discardvisual = False
    _pin_to_own_origin(spec)
    _name_everything(spec)
    try:
        model = spec.compile()
    except (ValueError, mujoco.FatalError) as error:
        raise refused(source.file, error) from None
    if model.nbody == 1 and not model.ngeom:
        raise FaultError("bad-robot", f"`{source.file}` has no bodies", "name the file that includes this one")
    if model.nu != model.nactuator:
        message = f"`{source.file}` has actuators with several controls, which scenecc cannot drive"
        raise FaultError("unsupported", message, "replace them by actuators with one control each")
    _fix_inertias(spec, model)
    for element in (*spec.keys, *spec.lights):
        spec.delete(element)
    start, varied = starting_state(thing, source, source.keyframe or BUILTIN.get(source.file), model, report)
    return Robot(spec, model, start, varied)


def _pin_to_own_origin(spec: mujoco.MjSpec) -> None:
    """Gives the file's world a body for its equalities to hold on to, since the scene's world is somewhere else."""
    kinds = (mujoco.mjtEq.mjEQ_CONNECT, mujoco.mjtEq.mjEQ_WELD)
    between_bodies = [
        each for each in spec.equalities if each.type in kinds and each.objtype == mujoco.mjtObj.mjOBJ_BODY
    ]
    ends = [(each, end) for each in between_bodies for end in ("name1", "name2") if getattr(each, end) in ("", "world")]
    if not ends:
        return
    # Beside free bodies it is a mocap body, so that a reset can move it with them.
    loose = any(joint.type == mujoco.mjtJoint.mjJNT_FREE for joint in spec.joints)
    origin = spec.worldbody.add_body(name=_unused("origin", {body.name for body in spec.bodies}), mocap=loose)
    for equality, end in ends:
        setattr(equality, end, origin.name)


def _unused(name: str, taken: set[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name


def _name_everything(spec: mujoco.MjSpec) -> None:
    """Names are how parts are found again, and how they are known to be this robot's."""
    for actuator in spec.actuators:
        if not actuator.name and actuator.target and all(other.name != actuator.target for other in spec.actuators):
            actuator.name = actuator.target
    for noun in ("bodies", "geoms", "joints", "sites", "actuators", "keys"):
        _number(getattr(spec, noun), "body" if noun == "bodies" else noun[:-1])


def _number(elements: Iterable[Any], noun: str) -> None:
    elements = list(elements)
    taken = {element.name for element in elements}
    for index, element in enumerate(elements):
        if not element.name:
            element.name = _unused(f"{noun}{index}", taken)


def _fix_inertias(spec: mujoco.MjSpec, model: mujoco.MjModel) -> None:
    """Writes out the masses that the file's own compiler settings gave, since the scene has other settings."""
    for body in spec.bodies[1:]:
        if body.compiler.inertiafromgeom == mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_TRUE:
            body.compiler.inertiafromgeom = mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_AUTO
        compiled = model.body(body.name)
        body.mass, body.inertia = compiled.mass[0], compiled.inertia
        body.ipos, body.iquat = compiled.ipos, compiled.iquat
        body.fullinertia = [np.nan, 0, 0, 0, 0, 0]
        body.ialt.type = mujoco.mjtOrientation.mjORIENTATION_QUAT
        body.explicitinertial = True
