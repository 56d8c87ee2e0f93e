"""A robot that has been read and normalized, with the state that it starts in."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import mujoco
import numpy as np

from scenecc._build.assets import Assets
from scenecc._build.robots.compiler_settings import aligned_joints, apply_compiler_settings, set_angle_unit
from scenecc._build.robots.files import BUILTIN, locate, mujoco_refusal, read_spec
from scenecc._build.robots.initial_state import initial_state
from scenecc._build.robots.names import name_unnamed_elements
from scenecc._build.robots.properties import AppliedProperties, apply_properties
from scenecc._build.robots.world import pin_to_origin
from scenecc._diagnostics import Report
from scenecc._faults import FaultError
from scenecc._ir.program import RandomJoint
from scenecc._ir.world import EntitySpec, Import
from scenecc._link.actuators import servos
from scenecc._link.index import FREE, HINGE, SLIDE, joints_of
from scenecc._rotations import Pose

RootKind = Literal["free", "mocap", "planar", "fixed"]
"""What holds the pose of a root body."""


@dataclass(frozen=True)
class Robot:
    spec: mujoco.MjSpec
    model: mujoco.MjModel
    """The file compiled alone, with its keyframes."""
    initial: mujoco.MjData
    random_joints: tuple[RandomJoint, ...]
    damping_ratios: frozenset[str]
    """The actuators that give their damping as a `dampratio`."""
    properties: AppliedProperties

    @property
    def roots(self) -> list[int]:
        """The children of the file's world: those with joints first, and then those with the most bodies."""
        body_counts = np.bincount(self.model.body_rootid)
        dof_counts = np.bincount(self.model.body_rootid[self.model.dof_bodyid], minlength=len(body_counts))
        roots = [body for body in range(1, len(body_counts)) if body_counts[body]]
        return sorted(roots, key=lambda root: (dof_counts[root] == 0, -body_counts[root]))

    @property
    def root_kinds(self) -> set[RootKind]:
        """Those of its roots, and `fixed` if the file puts anything but a floor directly in its world."""
        model = self.model
        kinds = {self.root_kind(root) for root in self.roots}
        world_geoms = (model.geom_bodyid == 0) & (model.geom_type != mujoco.mjtGeom.mjGEOM_PLANE)
        if world_geoms.any() or 0 in model.site_bodyid:
            kinds.add("fixed")
        return kinds

    def root_kind(self, root: int) -> RootKind:
        joints = list(joints_of(self.model, root))
        if self.model.body_mocapid[root] >= 0:
            return "mocap"
        if FREE in self.model.jnt_type[joints]:
            return "free"
        return "planar" if _is_planar(self.model, root, joints) else "fixed"

    def body_pose(self, body: int) -> Pose:
        """In the file's world, in the initial state."""
        return Pose(self.initial.xpos[body].copy(), self.initial.xquat[body].copy())


def _is_planar(model: mujoco.MjModel, root: int, joints: list[int]) -> bool:
    """Whether the joints are an unconstrained x, y and yaw."""
    if list(model.jnt_type[joints]) != [SLIDE, SLIDE, HINGE]:
        return False
    is_level = np.allclose(model.jnt_axis[joints], np.eye(3)) and np.allclose(model.body_quat[root, 1:3], 0)
    turns_about_origin = not model.jnt_pos[joints[2], :2].any()
    # Limits, springs and servos would tie it to where its file has it.
    has_servo = np.isin(model.actuator_trnid[servos(model), 0], joints).any()
    is_tied = model.jnt_limited[joints].any() or model.jnt_stiffness[joints].any() or has_servo
    return is_level and turns_about_origin and not is_tied


def load_robot(entity: EntitySpec, source: Import, folder: Path, assets: Assets, report: Report) -> Robot:
    spec = read_spec(entity, source, folder, assets, report)
    if source.angle:
        set_angle_unit(spec, entity, source, locate(source.file, folder))
    return robot_from_spec(spec, entity, source, folder, report)


def robot_from_spec(spec: mujoco.MjSpec, entity: EntitySpec, source: Import, folder: Path, report: Report) -> Robot:
    properties = AppliedProperties()
    try:
        model = _compile_alone(spec)
        _check_usable(model, source.file)
        apply_compiler_settings(spec, model)
        if source.properties:
            model, properties = apply_properties(spec, model, entity.name, source.properties, report)
    except (ValueError, mujoco.FatalError) as error:
        raise mujoco_refusal(locate(source.file, folder), error) from None
    for key in list(spec.keys):
        spec.delete(key)
    for light in spec.lights:  # the scene has its own lighting
        light.active = False
    keyframe = source.keyframe or BUILTIN.get(source.file)
    initial, random_joints = initial_state(entity, source, keyframe, model, report)
    damping_ratios = frozenset(actuator.name for actuator in spec.actuators if actuator.biasprm[2] > 0)
    return Robot(spec, model, initial, random_joints, damping_ratios, properties)


def _compile_alone(spec: mujoco.MjSpec) -> mujoco.MjModel:
    # Frames and visuals stay, whatever the file asks. But only a body without children is aligned with its free
    # joint, so there fusing changes what `qpos` means.
    if spec.compiler.fusestatic and aligned_joints(spec):
        spec.fuse_static()
    spec.compiler.fusestatic = False
    spec.compiler.discardvisual = False
    pin_to_origin(spec)
    name_unnamed_elements(spec)
    return spec.compile()


def _check_usable(model: mujoco.MjModel, file: str) -> None:
    if model.nbody == 1 and not model.ngeom:
        raise FaultError(
            "bad-robot", f"`{file}` has no bodies", "name a file with bodies, such as one that includes it"
        )
    if not model.nu == model.nactuator == len(model.actuator_lengthrange):
        message = f"`{file}` has actuators with several controls, which scenecc cannot drive"
        raise FaultError("unsupported", message, "replace them by actuators with one control each")
