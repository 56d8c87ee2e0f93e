"""Substitutes for the options and elements that MJX lacks, or reports them."""

from collections.abc import Mapping

import mujoco
import numpy as np

from scenecc._build.mjx import support
from scenecc._diagnostics import KeyPath, Report
from scenecc._link.index import HINGE, SLIDE, SceneIndex
from scenecc._link.names import entity_of

_INTEGRATOR = mujoco.mjtIntegrator
_USE_C_ENGINE = 'step with `physics="mujoco"`'
_OPTION_SUBSTITUTES = {
    support.NO_PGS: ("the scene uses Newton's", mujoco.mjtSolver.mjSOL_NEWTON),
    support.NO_NOSLIP: ("the scene does without", 0),
    support.NO_IMPLICIT: ("the scene uses `implicitfast`", _INTEGRATOR.mjINT_IMPLICITFAST),
}
_REFLECTED = {support.ACTUATOR_DAMPING: "damping", support.ACTUATOR_ARMATURE: "armature"}


class Substitutions:
    """Reports what MJX lacks, and says whether to substitute for it."""

    def __init__(self, index: SceneIndex, report: Report, *, enabled: bool) -> None:
        self._entities = index.names.entities
        self.report = report
        self._enabled = enabled
        self.unsupported: list[str] = []
        """What stays in the model although MJX cannot run it."""

    def request(self, entity: str | None, fault: str, outcome: str) -> bool:
        """Reports a lack that has a substitute. Returns whether the caller is to make the substitution."""
        if not self._enabled:
            self.refuse_mjx(entity, fault)
            return False
        remedy = f"to keep the model as it is, set `substitute: false` under `physics` and {_USE_C_ENGINE}"
        self.report.warn(self._key_of(entity), "mjx-substitute", f"{fault}; instead, {outcome}", remedy)
        return True

    def refuse_mjx(self, entity: str | None, fault: str) -> None:
        """The scene builds, and only the MJX backend refuses it."""
        if fault not in self.unsupported:
            self.unsupported.append(fault)
        self.report.warn(self._key_of(entity), "mjx-unsupported", fault, _USE_C_ENGINE)

    def refuse_scene(self, entity: str | None, fault: str) -> None:
        """An error, unless the scene has said that it does without substitutes."""
        if not self._enabled:
            self.refuse_mjx(entity, fault)
            return
        remedy = f"remove it, or set `substitute: false` under `physics` and {_USE_C_ENGINE}"
        self.report.error(self._key_of(entity), "mjx-unsupported", fault, remedy)

    def _key_of(self, entity: str | None) -> KeyPath:
        if entity not in self._entities:
            return ("physics",)
        has_file = self._entities[entity].robot or self._entities[entity].from_file
        return ("entities", entity, "file" if has_file else "shape")


def fit_options(
    spec: mujoco.MjSpec, model: mujoco.MjModel, sources: Mapping[str, str | None], substitutions: Substitutions
) -> None:
    """`sources` holds, for each option that was set, the robot whose file set it, or None for the scene."""
    for gap in support.option_gaps(model):
        entity = sources.get(gap.option)
        if gap.fault == support.NO_IMPLICIT_DRAG:
            _fit_drag(spec, model, entity, substitutions, may_use_euler="integrator" not in sources)
        elif gap.fault == support.NO_PGS and entity is None:  # the scene itself asks for it
            substitutions.refuse_mjx(entity, gap.fault)
        elif gap.flag:
            if substitutions.request(entity, gap.fault, "it is off"):
                spec.option.enableflags &= ~gap.flag
        elif gap.fault in _OPTION_SUBSTITUTES:
            outcome, value = _OPTION_SUBSTITUTES[gap.fault]
            if substitutions.request(entity, gap.fault, outcome):
                setattr(spec.option, gap.option, value)
        else:
            substitutions.refuse_mjx(entity, gap.fault)


def _fit_drag(
    spec: mujoco.MjSpec, model: mujoco.MjModel, entity: str | None, substitutions: Substitutions, *, may_use_euler: bool
) -> None:
    """Euler lets any MJX loop step the model, but it makes servos shake. The MJX backend can do without it."""
    needs_implicit = model.actuator_biasprm[:, 2].any() or model.actuator_gainprm[:, 2].any()
    if needs_implicit or model.tendon_damping.any() or not may_use_euler:
        outcome = 'the backend "mjx" integrates the drag alone explicitly, and `mjx.put_model` refuses the model'
        substitutions.request(entity, support.NO_IMPLICIT_DRAG, outcome)
    elif substitutions.request(entity, support.NO_IMPLICIT_DRAG, "the scene uses `euler`"):
        spec.option.integrator = _INTEGRATOR.mjINT_EULER


def fit_elements(spec: mujoco.MjSpec, index: SceneIndex, substitutions: Substitutions) -> None:
    model = index.model
    sensors = list(spec.sensors)
    first_robot = next((entity.name for entity in index.program.entities if entity.robot), None)

    def describe(gap: support.Gap) -> tuple[str | None, str]:
        """The entity and the fault. An element without a name can only be a robot's."""
        entity = entity_of(gap.name(model) or _name_of_part(model, sensors, gap)) or first_robot
        return entity, f"{gap.fault}, which `{entity}` has"

    for gap in support.missing_elements(model):
        substitutions.refuse_scene(*describe(gap))
    for gap in support.ignored_settings(model):
        entity, fault = describe(gap)
        field = _REFLECTED.get(gap.fault)
        if field is None or not _drives_scalar_joint(model, gap.number):
            substitutions.refuse_mjx(entity, fault)
        elif substitutions.request(entity, fault, "its joint has it, times the square of the gear, to the same effect"):
            _move_to_joint(spec, model, gap.number, field)
    for gap in support.sensor_gaps(model):
        if not substitutions.report.failed and gap.number in index.read_mjcf_sensors:
            substitutions.refuse_mjx(*describe(gap))
        elif substitutions.request(*describe(gap), "that sensor is left out"):
            spec.delete(sensors[gap.number])


def _name_of_part(model: mujoco.MjModel, sensors: list[mujoco.MjsSensor], gap: support.Gap) -> str:
    """Of what an unnamed element acts on."""
    if gap.noun == "sensor":
        return str(sensors[gap.number].objname)
    if gap.noun == "pair":
        return str(model.geom(model.pair_geom2[gap.number]).name)
    return ""


def _drives_scalar_joint(model: mujoco.MjModel, actuator: int) -> bool:
    transmissions = (int(mujoco.mjtTrn.mjTRN_JOINT), int(mujoco.mjtTrn.mjTRN_JOINTINPARENT))
    if int(model.actuator_trntype[actuator]) not in transmissions:
        return False
    return int(model.jnt_type[model.actuator_trnid[actuator, 0]]) in (int(HINGE), int(SLIDE))


def _move_to_joint(spec: mujoco.MjSpec, model: mujoco.MjModel, number: int, field: str) -> None:
    """Reflects an actuator's linear damping or its armature through its gear."""
    actuator = spec.actuator(model.actuator(number).name)
    joint = spec.joint(actuator.target)
    reflected = getattr(model, f"actuator_{field}")[number] * np.square(model.actuator_gear[number, 0])
    if field == "armature":
        joint.armature += reflected
        actuator.armature = 0
    else:
        joint.damping[0] += reflected
        actuator.damping[0] = 0
