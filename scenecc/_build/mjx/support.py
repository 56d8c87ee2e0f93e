"""Finds what MJX cannot run in a compiled model, without importing it.

`tests/physics/test_mjx_features.py` holds these tables to what MJX does, by running each feature on both engines.
"""

from collections.abc import Callable, Container, Iterator
from typing import NamedTuple

import mujoco
import numpy as np

from scenecc._link.pairs import collision_pairs

_GEOM = mujoco.mjtGeom
_INTEGRATOR = mujoco.mjtIntegrator
_DISABLE = mujoco.mjtDisableBit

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
ROUND = (int(_GEOM.mjGEOM_CYLINDER), int(_GEOM.mjGEOM_ELLIPSOID))
FACETED = (int(_GEOM.mjGEOM_BOX), int(_GEOM.mjGEOM_MESH), int(_GEOM.mjGEOM_HFIELD))
"""MJX has no collider for a round geom against a faceted one."""
WITHOUT_MARGIN = (int(_GEOM.mjGEOM_MESH), int(_GEOM.mjGEOM_HFIELD))

ACTUATOR_DAMPING = "MJX ignores `damping` on an actuator"
ACTUATOR_ARMATURE = "MJX ignores `armature` on an actuator"
NO_PGS = "MJX has no PGS solver"
NO_NOSLIP = "MJX has no noslip solver"
NO_IMPLICIT = "MJX has no `implicit` integrator"
NO_IMPLICIT_DRAG = "MJX has no fluid drag under `implicitfast`"

_NET_FORCE = 3  # a contact sensor's `reduce`
_DISTANCE_ONLY = 1  # a rangefinder's `data`


class Gap(NamedTuple):
    """An element that MJX cannot run."""

    fault: str
    noun: str
    """As MJCF calls the element."""
    number: int

    def name(self, model: mujoco.MjModel) -> str:
        """Empty if it has none."""
        return mujoco.mj_id2name(model, mujoco.mju_str2Type(self.noun), self.number) or ""


class OptionGap(NamedTuple):
    """An option that MJX cannot follow."""

    fault: str
    option: str
    """The field of `MjOption`."""
    flag: int = 0


def unsupported_by_mjx(model: mujoco.MjModel, *, sensors: Container[int] | None = None) -> tuple[str, ...]:
    """Why the MJX backend cannot simulate the model as it is written, with one example of each fault.

    A backend keeps only the MJCF sensors that the scene reads, and `sensors` lists those. Unset, all count.
    """
    reasons = {gap.fault: gap.fault for gap in option_gaps(model)}
    for gap in (*missing_elements(model), *ignored_settings(model), *_contact_gaps(model), *sensor_gaps(model)):
        if gap.fault not in reasons and (gap.noun != "sensor" or sensors is None or gap.number in sensors):
            label = f"`{gap.name(model)}`" if gap.name(model) else gap.number
            reasons[gap.fault] = f"{gap.fault} ({gap.noun} {label})"
    return tuple(reasons.values())


def has_fluid(model: mujoco.MjModel) -> bool:
    return bool(model.opt.density > 0 or model.opt.viscosity > 0 or model.opt.wind.any())


def option_gaps(model: mujoco.MjModel) -> Iterator[OptionGap]:
    option = model.opt
    integrator = _INTEGRATOR(option.integrator)
    if option.solver == mujoco.mjtSolver.mjSOL_PGS:
        yield OptionGap(NO_PGS, "solver")
    if option.noslip_iterations:
        yield OptionGap(NO_NOSLIP, "noslip_iterations")
    if integrator == _INTEGRATOR.mjINT_IMPLICIT:
        yield OptionGap(NO_IMPLICIT, "integrator")
    if integrator == _INTEGRATOR.mjINT_DISCRETE:
        yield OptionGap("MJX has no `discrete` integrator", "integrator")
    if has_fluid(model) and integrator in (_INTEGRATOR.mjINT_IMPLICIT, _INTEGRATOR.mjINT_IMPLICITFAST):
        fluid = next(name for name in ("density", "viscosity", "wind") if np.any(getattr(option, name)))
        yield OptionGap(NO_IMPLICIT_DRAG, fluid)
    for name, bit in mujoco.mjtEnableBit.__members__.items():
        if name.startswith("mjENBL_") and name != "mjENBL_INVDISCRETE" and option.enableflags & int(bit):
            yield OptionGap(f"MJX lacks the flag `{name.removeprefix('mjENBL_').lower()}`", "enableflags", int(bit))


def missing_elements(model: mujoco.MjModel) -> Iterator[Gap]:
    """The kinds of element that MJX has no code for, sensors aside."""
    for field in SUPPORTED:
        if field != "sensor_type":
            yield from _missing_types(model, field)
    for flex in range(model.nflex):
        yield Gap("MJX has no flexes", "flex", flex)
    for geom in _colliding(model, model.geom_type == _GEOM.mjGEOM_SDF).nonzero()[0]:
        yield Gap("MJX cannot collide SDF geoms", "geom", int(geom))
    for plugin in range(model.nplugin):
        yield Gap("MJX runs no engine plugins", "plugin", plugin)
    for noun in ("actuator", "sensor"):
        for number in np.flatnonzero(getattr(model, f"{noun}_history")[:, 0]):
            yield Gap("MJX has no delays in actuators or sensors", noun, int(number))


def sensor_gaps(model: mujoco.MjModel) -> Iterator[Gap]:
    yield from _missing_types(model, "sensor_type")
    for sensor, kind in enumerate(model.sensor_type.tolist()):
        if kind == mujoco.mjtSensor.mjSENS_CONTACT and _lacks_contact_sensor(model, sensor):
            yield Gap("MJX lacks this kind of `contact` sensor", "sensor", sensor)
        if kind == mujoco.mjtSensor.mjSENS_RANGEFINDER and _lacks_rangefinder(model, sensor):
            yield Gap("MJX lacks this kind of `rangefinder` sensor", "sensor", sensor)


def _missing_types(model: mujoco.MjModel, field: str) -> Iterator[Gap]:
    enum, supported = SUPPORTED[field]
    noun = "equality" if field == "eq_type" else field.split("_")[0]
    for number, value in enumerate(getattr(model, field)):
        kind = enum(value).name.split("_", 1)[1]
        if kind not in supported.split():
            yield Gap(f"MJX lacks this kind of `{kind.lower()}` {noun}", noun, number)


def _lacks_contact_sensor(model: mujoco.MjModel, sensor: int) -> bool:
    matched = {int(model.sensor_objtype[sensor]), int(model.sensor_reftype[sensor])}
    by_geom = matched <= {int(mujoco.mjtObj.mjOBJ_GEOM), int(mujoco.mjtObj.mjOBJ_UNKNOWN)}
    return not by_geom or model.sensor_intprm[sensor, 1] == _NET_FORCE


def _lacks_rangefinder(model: mujoco.MjModel, sensor: int) -> bool:
    on_site = int(model.sensor_objtype[sensor]) == int(mujoco.mjtObj.mjOBJ_SITE)
    # MJX's rays look up a material even where there is none.
    return not on_site or model.sensor_intprm[sensor, 0] != _DISTANCE_ONLY or not model.nmat


def _colliding(model: mujoco.MjModel, values: np.ndarray) -> np.ndarray:
    """`values` (ngeom, ...), with zeros for the geoms that touch nothing."""
    kept = np.zeros_like(values)
    if values.any():
        geoms = np.unique(collision_pairs(model))
        kept[geoms] = values[geoms]
    return kept


def _in_disabled_group(model: mujoco.MjModel) -> np.ndarray:
    return np.isin(model.actuator_group, [group for group in range(31) if model.opt.disableactuator >> group & 1])


def _damped_despite_flag(model: mujoco.MjModel) -> np.ndarray:
    """MJX's Euler step adds damping to the inertia even where the `damper` flag is off."""
    flags = model.opt.disableflags
    applies = model.opt.integrator == _INTEGRATOR.mjINT_EULER and not flags & _DISABLE.mjDSBL_EULERDAMP
    return model.dof_damping[model.jnt_dofadr] * bool(applies and flags & _DISABLE.mjDSBL_DAMPER)


def _capstan_with_pulley_or_curve(model: mujoco.MjModel) -> np.ndarray:
    """A mask (ntendon,) of the tendons whose capstan friction is combined with something that MJX refuses."""
    refused = model.tendon_stiffnesspoly.any(axis=1) | model.tendon_dampingpoly.any(axis=1)
    wrap_tendon = np.repeat(np.arange(model.ntendon), model.tendon_num)
    refused[wrap_tendon[model.wrap_type == mujoco.mjtWrap.mjWRAP_PULLEY]] = True
    refused[wrap_tendon[(model.wrap_type == mujoco.mjtWrap.mjWRAP_SPOOL) & (model.wrap_capstan > 0)]] = True
    return np.asarray(refused & (model.tendon_capnum > 0))


_SETTINGS: tuple[tuple[str, str, Callable[[mujoco.MjModel], np.ndarray]], ...] = (
    (ACTUATOR_DAMPING, "actuator", lambda m: m.actuator_damping),
    (ACTUATOR_ARMATURE, "actuator", lambda m: m.actuator_armature),
    ("MJX ignores polynomial `damping`", "actuator", lambda m: m.actuator_dampingpoly),
    ("MJX ignores polynomial `damping`", "joint", lambda m: m.dof_dampingpoly[m.jnt_dofadr]),
    ("MJX ignores polynomial `damping`", "tendon", lambda m: m.tendon_dampingpoly),
    ("MJX ignores polynomial `stiffness`", "joint", lambda m: m.jnt_stiffnesspoly),
    ("MJX ignores polynomial `stiffness`", "tendon", lambda m: m.tendon_stiffnesspoly),
    ("MJX has no `springyield`", "joint", lambda m: m.jnt_plasticadr >= 0),
    ("MJX has no `springyield`", "tendon", lambda m: m.tendon_plasticadr >= 0),
    ("MJX ignores `actearly`", "actuator", lambda m: m.actuator_actearly * (m.actuator_actnum > 0)),
    ("MJX ignores `actuatorgroupdisable`", "actuator", _in_disabled_group),
    ('MJX ignores `fluidshape="ellipsoid"`', "geom", lambda m: m.geom_fluid[:, 0] * has_fluid(m)),
    ("MJX ignores `surfacevel`", "geom", lambda m: _colliding(m, m.geom_surfacevel)),
    ("MJX ignores `adhesion`", "geom", lambda m: _colliding(m, m.geom_adhesion)),
    ("MJX ignores `adhesion`", "pair", lambda m: m.pair_adhesion),
    ("MJX's Euler integrator ignores the flag `damper`", "joint", _damped_despite_flag),
    (
        "MJX has `capstan` friction only without pulleys, spools and polynomials",
        "tendon",
        _capstan_with_pulley_or_curve,
    ),
)
"""A fault, a kind of element, and values (elements, ...) that are not zero where an element has the fault."""


def ignored_settings(model: mujoco.MjModel) -> Iterator[Gap]:
    """Attributes that MJX passes over, most of them in silence, on elements that it otherwise runs."""
    for fault, noun, values in _SETTINGS:
        for number in np.unique(np.nonzero(values(model))[0]):
            yield Gap(fault, noun, int(number))


def lacks_collider(model: mujoco.MjModel, pairs: np.ndarray) -> np.ndarray:
    """A mask (n,) of the pairs (n, 2) of a round and a faceted geom."""
    types = model.geom_type[pairs]
    return np.asarray((np.isin(types, ROUND) & np.isin(types[:, ::-1], FACETED)).any(axis=1))


def box_margins(model: mujoco.MjModel, pairs: np.ndarray) -> Iterator[Gap]:
    """The margins in those of `collision_pairs` that have a box. MJX finds such a contact only once it overlaps."""
    types = model.geom_type[pairs]
    has_box = (types == _GEOM.mjGEOM_BOX).any(axis=1) & ~np.isin(types, WITHOUT_MARGIN).any(axis=1)
    yield from _margins(model, pairs, has_box, "MJX ignores contact margins against boxes")


def _margins(model: mujoco.MjModel, pairs: np.ndarray, marked: np.ndarray, fault: str) -> Iterator[Gap]:
    """`marked` (n,) is a mask of `pairs`, which start with the explicit ones."""
    if not len(pairs):
        return
    for pair in np.flatnonzero(marked[: model.npair] & (model.pair_margin != 0)):
        yield Gap(fault, "pair", int(pair))
    for geom in np.unique(pairs[model.npair :][marked[model.npair :]]):
        if model.geom_margin[geom]:
            yield Gap(fault, "geom", int(geom))


def frictionless_geoms(model: mujoco.MjModel, pairs: np.ndarray) -> np.ndarray:
    """The geoms that make some of the pairs (n, 2), which come from contact bits, frictionless."""
    # A contact has the largest `condim` among its geoms of the highest priority.
    priority = model.geom_priority[pairs]
    decides = priority == priority.max(axis=1, keepdims=True)
    frictionless = (model.geom_condim[pairs] * decides).max(axis=1) == 1
    return np.unique(pairs[frictionless][decides[frictionless]])


def _contact_gaps(model: mujoco.MjModel) -> Iterator[Gap]:
    pairs = collision_pairs(model)
    if not len(pairs):
        return
    types = model.geom_type[pairs]
    bit_pairs = pairs[model.npair :]
    round_geoms = pairs[lacks_collider(model, pairs)[:, None] & np.isin(types, ROUND)]
    height_fields = pairs[(types == _GEOM.mjGEOM_HFIELD).all(axis=1)]
    has_mesh = np.asarray(np.isin(types, WITHOUT_MARGIN).any(axis=1))
    yield from _margins(model, pairs, has_mesh, "MJX has no contact margins against meshes")
    yield from box_margins(model, pairs)
    found = [
        ("MJX cannot collide cylinders and ellipsoids with boxes, meshes or height fields", "geom", round_geoms),
        ("MJX cannot collide two height fields", "geom", height_fields),
    ]
    if model.opt.cone == mujoco.mjtCone.mjCONE_ELLIPTIC:
        needs_friction = "MJX has no frictionless contacts with elliptic cones"
        found.append((needs_friction, "geom", frictionless_geoms(model, bit_pairs)))
        found.append((needs_friction, "pair", np.flatnonzero(model.pair_dim == 1)))
    for fault, noun, numbers in found:
        for number in np.unique(numbers):
            yield Gap(fault, noun, int(number))
