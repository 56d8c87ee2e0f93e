"""Finds what MJX cannot run, without importing it. A test holds these lists to MJX's own."""

from collections.abc import Iterator, Mapping

import mujoco
import numpy as np

from scenecc._diagnostics import KeyPath, Report
from scenecc._link.index import SceneIndex
from scenecc._link.names import entity_of
from scenecc._link.pairs import collision_pairs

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
_NOUNS = {"eq": "equality"}
_NET_FORCE = 3  # a contact sensor's `reduce`


class Substitutions:
    """Reports what MJX lacks, and says whether to substitute for it."""

    def __init__(self, index: SceneIndex, report: Report, *, enabled: bool) -> None:
        self._entities = index.names.entities
        self._report = report
        self._enabled = enabled
        self.unsupported: list[str] = []
        """What stays in the model although MJX cannot run it."""

    def request(self, entity: str | None, fault: str, outcome: str) -> bool:
        """Reports a lack that has a substitute. Returns whether the caller is to make the substitution."""
        if not self._enabled:
            self.report_unsupported(entity, fault)
            return False
        remedy = 'to keep the model as it is, set `substitute: false` under `physics` and step with `physics="mujoco"`'
        self._report.warn(self._key_of(entity), "mjx-substitute", f"{fault}; instead, {outcome}", remedy)
        return True

    def report_unsupported(self, entity: str | None, fault: str) -> None:
        if fault not in self.unsupported:
            self.unsupported.append(fault)
        if self._enabled:
            remedy = 'remove it, or set `substitute: false` under `physics` and step with `physics="mujoco"`'
            self._report.error(self._key_of(entity), "mjx-unsupported", fault, remedy)
        else:
            self._report.warn(self._key_of(entity), "mjx-unsupported", fault, 'step with `physics="mujoco"`')

    def _key_of(self, entity: str | None) -> KeyPath:
        if entity not in self._entities:
            return ("physics",)
        return ("entities", entity, "file" if self._entities[entity].robot else "shape")


def fit_options(spec: mujoco.MjSpec, sources: Mapping[str, str], substitutions: Substitutions) -> None:
    """`sources` holds, for each option that a robot's file set, that robot."""
    option = spec.option
    integrators = mujoco.mjtIntegrator

    def substitute(name: str, fault: str, outcome: str, **changes: object) -> None:
        if substitutions.request(sources.get(name), fault, outcome):
            for field, value in changes.items():
                setattr(option, field, value)

    if option.solver == mujoco.mjtSolver.mjSOL_PGS:
        substitute("solver", "MJX has no PGS solver", "the scene uses Newton's", solver=mujoco.mjtSolver.mjSOL_NEWTON)
    if option.noslip_iterations:
        substitute("noslip_iterations", "MJX has no noslip solver", "the scene does without", noslip_iterations=0)
    if option.integrator == integrators.mjINT_IMPLICIT:
        fault = "MJX has no `implicit` integrator"
        substitute("integrator", fault, "the scene uses `implicitfast`", integrator=integrators.mjINT_IMPLICITFAST)
    fluid_options = [name for name in ("density", "viscosity", "wind") if name in sources]
    if fluid_options and option.integrator == integrators.mjINT_IMPLICITFAST:
        fault = "MJX has no fluid drag under `implicitfast`"
        substitute(fluid_options[0], fault, "the scene uses `euler`", integrator=integrators.mjINT_EULER)
    for name, bit in mujoco.mjtEnableBit.__members__.items():
        if name.startswith("mjENBL_") and name != "mjENBL_INVDISCRETE" and option.enableflags & int(bit):
            fault = f"MJX lacks the flag `{name.removeprefix('mjENBL_').lower()}`"
            substitute("enableflags", fault, "it is off", enableflags=option.enableflags & ~int(bit))


def fit_elements(spec: mujoco.MjSpec, index: SceneIndex, substitutions: Substitutions) -> None:
    """Leaves out the MJCF sensors that MJX lacks. For the other elements there is no substitute."""
    model = index.model
    sensors = list(spec.sensors)
    first_robot = next((entity.name for entity in index.program.entities if entity.robot), None)

    def owner(name: str) -> str | None:
        """An element without a name can only be a robot's."""
        return entity_of(name) or first_robot

    for noun, number, kind in _unsupported_elements(model):
        if noun == "sensor":
            entity = owner(sensors[number].name or sensors[number].objname)
        else:
            entity = owner(getattr(model, noun)(number).name)
        fault = f"MJX lacks this kind of `{kind.lower()}` {_NOUNS.get(noun, noun)}, which `{entity}` has"
        if noun != "sensor":
            substitutions.report_unsupported(entity, fault)
        elif substitutions.request(entity, fault, "that sensor is left out"):
            spec.delete(sensors[number])
    for flex in spec.flexes:
        entity = owner(flex.name)
        substitutions.report_unsupported(entity, f"MJX has no flexes, and `{entity}` has one")
    for geom in np.unique(collision_pairs(model)):
        if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_SDF:
            entity = owner(model.geom(geom).name)
            substitutions.report_unsupported(entity, f"MJX cannot collide SDF geoms, and `{entity}` has one")
    if model.nplugin:
        substitutions.report_unsupported(first_robot, "MJX runs no engine plugins, and a robot uses one")
    if model.nhistory:
        substitutions.report_unsupported(first_robot, "MJX has no delays in actuators or sensors, and a robot uses one")


def _unsupported_elements(model: mujoco.MjModel) -> Iterator[tuple[str, int, str]]:
    """Yields MuJoCo's noun for each element, its id and its type, such as `("sensor", 2, "E_KINETIC")`."""
    for field, (enum, supported) in SUPPORTED.items():
        noun = field.split("_")[0]
        for number, value in enumerate(getattr(model, field)):
            kind = enum(value).name.split("_", 1)[1]
            if kind not in supported.split() or (kind == "CONTACT" and _lacks_contact_sensor(model, number)):
                yield noun, number, kind


def _lacks_contact_sensor(model: mujoco.MjModel, sensor: int) -> bool:
    matched = {int(model.sensor_objtype[sensor]), int(model.sensor_reftype[sensor])}
    by_geom = matched <= {int(mujoco.mjtObj.mjOBJ_GEOM), int(mujoco.mjtObj.mjOBJ_UNKNOWN)}
    return not by_geom or model.sensor_intprm[sensor, 1] == _NET_FORCE
