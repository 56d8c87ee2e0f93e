"""Finds what MJX cannot run, without importing it. A test holds these lists to MJX's own."""

from collections.abc import Mapping

import mujoco
import numpy as np

from scenecc._diagnostics import KeyPath, Report
from scenecc._link.names import entity_of
from scenecc._link.pairs import collision_pairs
from scenecc._link.index import SceneIndex

SUPPORTED = {
    "actuator_trntype": (mujoco.mjtTrn, "JOINT JOINTINPARENT SITE TENDON"),
    "actuator_dyntype": (mujoco.mjtDyn, "NONE INTEGRATOR FILTER FILTEREXACT MUSCLE"),
    "actuator_gaintype": (mujoco.mjtGain, "FIXED AFFINE MUSCLE"),
    "actuator_biastype": (mujoco.mjtBias, "NONE AFFINE MUSCLE"),
    "eq_type": (mujoco.mjtEq, "CONNECT WELD JOINT TENDON"),
    "tendon_type": (mujoco.mjtTendon, "FIXED SPATIAL"),
    "sensor_type": (
        mujoco.mjtSensor,
        "MAGNETOMETER CAMPROJECTION RANGEFINDER JOINTPOS TENDONPOS ACTUATORPOS BALLQUAT FRAMEPOS FRAMEXAXIS FRAMEYAXIS "
        "FRAMEZAXIS FRAMEQUAT SUBTREECOM CLOCK VELOCIMETER GYRO JOINTVEL TENDONVEL ACTUATORVEL BALLANGVEL FRAMELINVEL "
        "FRAMEANGVEL SUBTREELINVEL SUBTREEANGMOM TOUCH CONTACT ACCELEROMETER FORCE TORQUE ACTUATORFRC JOINTACTFRC "
        "TENDONACTFRC FRAMELINACC FRAMEANGACC TACTILE",
    ),
}
_ENABLE = mujoco.mjtEnableBit
_NOUNS = {"eq": "equality"}


class Findings:
    """Reports what MJX lacks, and says whether to substitute for it."""

    def __init__(self, index: SceneIndex, report: Report, substitute: bool) -> None:
        self.index, self.report, self.substitute = index, report, substitute
        self.remaining: dict[str, None] = {}

    def _at(self, entity: str | None) -> KeyPath:
        if entity not in self.index.names.entities:
            return ("physics",)
        return "entities", entity, "file" if self.index.names.entities[entity].robot else "shape"

    def substitutes(self, entity: str | None, fault: str, outcome: str) -> bool:
        if not self.substitute:
            self.lacks(entity, fault)
            return False
        remedy = 'to keep the model as it is, set `substitute: false` under `physics` and step with `physics="mujoco"`'
        self.report.warn(self._at(entity), "mjx-substitute", f"{fault}; instead, {outcome}", remedy)
        return True

    def lacks(self, entity: str | None, fault: str) -> None:
        self.remaining[fault] = None
        if self.substitute:
            remedy = 'remove it, or set `substitute: false` under `physics` and step with `physics="mujoco"`'
            self.report.error(self._at(entity), "mjx-unsupported", fault, remedy)
        else:
            self.report.warn(self._at(entity), "mjx-unsupported", fault, 'step with `physics="mujoco"`')


def fit_options(spec: mujoco.MjSpec, inherited: Mapping[str, str], findings: Findings) -> None:
    option = spec.option
    if option.solver == mujoco.mjtSolver.mjSOL_PGS:  # noqa: SIM102
        if findings.substitutes(inherited.get("solver"), "MJX has no PGS solver", "the scene uses Newton's"):
            option.solver = mujoco.mjtSolver.mjSOL_NEWTON
    if option.noslip_iterations and findings.substitutes(
        inherited.get("noslip_iterations"), "MJX has no noslip solver", "the scene does without"
    ):
        option.noslip_iterations = 0
    if option.integrator == mujoco.mjtIntegrator.mjINT_IMPLICIT and findings.substitutes(
        inherited.get("integrator"), "MJX has no `implicit` integrator", "the scene uses `implicitfast`"
    ):
        option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    fluid = next((inherited[name] for name in ("density", "viscosity", "wind") if name in inherited), None)
    if fluid and option.integrator == mujoco.mjtIntegrator.mjINT_IMPLICITFAST:  # noqa: SIM102
        if findings.substitutes(fluid, "MJX has no fluid drag under `implicitfast`", "the scene uses `euler`"):
            option.integrator = mujoco.mjtIntegrator.mjINT_EULER
    for name, bit in _ENABLE.__members__.items():
        if name.startswith("mjENBL_") and option.enableflags & int(bit) and bit != _ENABLE.mjENBL_INVDISCRETE:
            fault = f"MJX lacks the flag `{name.removeprefix('mjENBL_').lower()}`"
            if findings.substitutes(inherited.get("enableflags"), fault, "it is off"):
                option.enableflags &= ~int(bit)


def fit_elements(spec: mujoco.MjSpec, index: SceneIndex, findings: Findings) -> None:
    model, sensors = index.model, list(spec.sensors)
    robots = [entity.name for entity in index.program.entities if entity.robot]

    def owner(name: str) -> str | None:
        return entity_of(name) or next(iter(robots), None)

    for field, (enum, supported) in SUPPORTED.items():
        noun = field.split("_")[0]
        for number, value in enumerate(getattr(model, field)):
            kind = enum(value).name.split("_", 1)[1]
            if kind in supported.split() and not (kind == "CONTACT" and _contact_sensor_lacks(model, number)):
                continue
            sensor = sensors[number] if noun == "sensor" else None
            entity = owner(sensor.name or sensor.objname if sensor else getattr(model, noun)(number).name)
            fault = f"MJX lacks this kind of `{kind.lower()}` {_NOUNS.get(noun, noun)}, which `{entity}` has"
            if sensor is None:
                findings.lacks(entity, fault)
            elif findings.substitutes(entity, fault, "that sensor is left out"):
                spec.delete(sensor)
    for flex in spec.flexes:
        findings.lacks(owner(flex.name), f"MJX has no flexes, and `{owner(flex.name)}` has one")
    for geom in np.unique(collision_pairs(model)):
        if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_SDF:
            entity = owner(model.geom(geom).name)
            findings.lacks(entity, f"MJX cannot collide SDF geoms, and `{entity}` has one")
    if model.nplugin:
        findings.lacks(owner(""), "MJX runs no engine plugins, and a robot uses one")
    if model.nhistory:
        findings.lacks(owner(""), "MJX has no delays in actuators or sensors, and a robot uses one")


def _contact_sensor_lacks(model: mujoco.MjModel, sensor: int) -> bool:
    matched = {int(model.sensor_objtype[sensor]), int(model.sensor_reftype[sensor])}
    by_geom = matched <= {int(mujoco.mjtObj.mjOBJ_GEOM), int(mujoco.mjtObj.mjOBJ_UNKNOWN)}
    return not by_geom or model.sensor_intprm[sensor, 1] == 3
