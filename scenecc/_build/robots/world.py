"""References to `world` in a robot's file. That world goes where the robot is put, so it is not the scene's."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import mujoco

from scenecc._link.elements import unused_name

_BODY_TYPES = (int(mujoco.mjtObj.mjOBJ_BODY), int(mujoco.mjtObj.mjOBJ_XBODY))
_BODY_EQUALITIES = (int(mujoco.mjtEq.mjEQ_CONNECT), int(mujoco.mjtEq.mjEQ_WELD))
_SUBTREE_SENSORS = (
    int(mujoco.mjtSensor.mjSENS_SUBTREECOM),
    int(mujoco.mjtSensor.mjSENS_SUBTREELINVEL),
    int(mujoco.mjtSensor.mjSENS_SUBTREEANGMOM),
)
_GEOM_SENSORS = (
    int(mujoco.mjtSensor.mjSENS_CONTACT),
    int(mujoco.mjtSensor.mjSENS_GEOMDIST),
    int(mujoco.mjtSensor.mjSENS_GEOMNORMAL),
    int(mujoco.mjtSensor.mjSENS_GEOMFROMTO),
)
_FINDERS = {
    mujoco.MjsCamera: "camera",
    mujoco.MjsLight: "light",
    mujoco.MjsSensor: "sensor",
    mujoco.MjsActuator: "actuator",
}
Reference = tuple[Any, str]
"""An element, and its field that holds a body's name."""


def pin_to_origin(spec: mujoco.MjSpec) -> None:
    """Gives the file's world a body, `origin`, for whatever uses that world as a frame."""
    references = [(element, field) for element, field in _frame_references(spec) if getattr(element, field) == "world"]
    references += [(equality, end) for equality, end in _equality_ends(spec) if getattr(equality, end) in ("", "world")]
    if len(spec.bodies) == 1:
        references += subtree_references(spec) + geom_references(spec) + geom_references(spec, subtrees=True)
    lists = [(element, field) for element, field in _body_lists(spec) if "world" in list(getattr(element, field))]
    if not references and not lists:
        return
    # Beside free and mocap bodies it is a mocap body, so that a reset can move it with them.
    has_free_joint = any(joint.type == mujoco.mjtJoint.mjJNT_FREE for joint in spec.joints)
    name = unused_name("origin", {body.name for body in spec.bodies})
    spec.worldbody.add_body(name=name, mocap=has_free_joint or any(body.mocap for body in spec.bodies))
    for element, field in references:
        setattr(element, field, name)
    for element, field in lists:
        setattr(element, field, [name if body == "world" else body for body in getattr(element, field)])


def _frame_references(spec: mujoco.MjSpec) -> Iterator[Reference]:
    for element in (*spec.cameras, *spec.lights):
        if element.mode != mujoco.mjtCamLight.mjCAMLIGHT_TARGETBODYCOM:
            yield element, "targetbody"
    for sensor in spec.sensors:
        if int(sensor.type) not in (*_SUBTREE_SENSORS, *_GEOM_SENSORS):
            yield from _sensor_bodies(sensor)


def _equality_ends(spec: mujoco.MjSpec) -> Iterator[Reference]:
    for equality in spec.equalities:
        if int(equality.type) in _BODY_EQUALITIES and int(equality.objtype) in _BODY_TYPES:
            yield equality, "name1"
            yield equality, "name2"


def _body_lists(spec: mujoco.MjSpec) -> Iterator[Reference]:
    for flex in spec.flexes:
        yield flex, "vertbody"
        yield flex, "nodebody"
    for skin in spec.skins:
        yield skin, "bodyname"


def _sensor_bodies(sensor: mujoco.MjsSensor) -> Iterator[Reference]:
    for kind, field in ((sensor.objtype, "objname"), (sensor.reftype, "refname")):
        if int(kind) in _BODY_TYPES:
            yield sensor, field


def subtree_references(spec: mujoco.MjSpec) -> list[Reference]:
    """What follows the center of mass, or the momentum, of everything in the file."""
    references: list[Reference] = [
        (element, "targetbody")
        for element in (*spec.cameras, *spec.lights)
        if element.mode == mujoco.mjtCamLight.mjCAMLIGHT_TARGETBODYCOM
    ]
    references += [(sensor, "objname") for sensor in spec.sensors if int(sensor.type) in _SUBTREE_SENSORS]
    return [(element, field) for element, field in references if getattr(element, field) == "world"]


def geom_references(spec: mujoco.MjSpec, *, subtrees: bool = False) -> list[Reference]:
    """The sensors and actuators that use `world` for the geoms that it holds, or else for all geoms below it."""
    wanted = mujoco.mjtObj.mjOBJ_XBODY if subtrees else mujoco.mjtObj.mjOBJ_BODY
    references = [
        (sensor, field)
        for sensor in spec.sensors
        if int(sensor.type) in _GEOM_SENSORS
        for kind, field in ((sensor.objtype, "objname"), (sensor.reftype, "refname"))
        if kind == wanted
    ]
    if not subtrees:
        references += [(each, "target") for each in spec.actuators if each.trntype == mujoco.mjtTrn.mjTRN_BODY]
    return [(element, field) for element, field in references if getattr(element, field) == "world"]


@contextlib.contextmanager
def redirecting(
    scene: mujoco.MjSpec, robot: mujoco.MjSpec, prefix: str, targets: Iterable[tuple[Reference, str]]
) -> Iterator[None]:
    """Around the attaching of `robot`: afterwards each reference names the body of the scene that it is paired with.

    Attaching drops, or renames, what refers to `world`. So until it is done, one of the robot's bodies stands in.
    """
    pending = []
    for (element, field), body in targets:
        setattr(element, field, robot.bodies[1].name)
        pending.append((_FINDERS[type(element)], prefix + element.name, field, body))
    yield
    for finder, name, field, body in pending:
        setattr(getattr(scene, finder)(name), field, body)


def remove_excludes(spec: mujoco.MjSpec) -> list[str]:
    """Returns the bodies that were excluded from contact with the world."""
    bodies: list[str] = []
    for exclude in list(spec.excludes):
        if "world" in (pair := {exclude.bodyname1, exclude.bodyname2}):
            bodies += pair - {"world"}
            spec.delete(exclude)
    return bodies


def replace_floors(spec: mujoco.MjSpec, planes: Sequence[str], floor: str | None) -> None:
    """Removes these geoms. Their explicit contact pairs and their sensors move to `floor`, or go with them."""
    geom_type = mujoco.mjtObj.mjOBJ_GEOM
    users: list[tuple[Any, list[str]]] = [(pair, ["geomname1", "geomname2"]) for pair in spec.pairs]
    for sensor in spec.sensors:
        types = {"objname": sensor.objtype, "refname": sensor.reftype}
        users.append((sensor, [field for field, kind in types.items() if kind == geom_type]))
    for element, fields in users:
        ends = [field for field in fields if getattr(element, field) in planes]
        if floor and len(ends) == 1:
            setattr(element, ends[0], floor)
        elif ends:
            spec.delete(element)
    for custom in list(spec.tuples):
        if set(custom.objname) & set(planes):
            spec.delete(custom)
    for plane in planes:
        spec.delete(spec.geom(plane))
