"""Chooses the lowest format version that can hold a bundle or a recording.

Release 0.1.0 passes over fields that it does not know, so only the version keeps it from running a scene wrongly. This
is a frozen record of what that release understands. Nothing is ever added to it: whatever is new is version 2.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Any

VERSIONS = (1, 2)


class _Either:
    def __init__(self, *forms: Any) -> None:
        self.forms = forms


# A form describes JSON. A dict holds the fields that there may be, a list the form of every item, a tuple the form of
# each item in turn, and a set or a pattern the strings that are allowed.
_NUMBER = _Either(int, float)
_NUMBERS = [_NUMBER]
_VEC3 = (_NUMBER,) * 3
_QUAT = (_NUMBER,) * 4
_AT = [_Either(str, int)]
_REF = {"name": re.compile(r"[^*?\[]*"), "at": _AT}
_VALUE = {"parts": [{"kind": {"fixed", "uniform", "normal", "choice"}, "rows": [_NUMBERS]}], "at": _AT}
_MOUNT = {
    "parent": _REF,
    "pos": _VALUE,
    "quat": _QUAT,
    "euler_deg": _VALUE,
    "look_at": _Either(_VALUE, _REF),
    "up": _VEC3,
}
_ENTITY = {"name": str, "roots": [str], "parent": str, "counted": bool, "robot": bool, "disc": bool, "radius": _NUMBER}
_PLACEMENT = {
    "entity": str,
    "mount": _MOUNT,
    "handles": [[{"kind": {"free", "mocap", "planar"}, "body": str, "pos": _VEC3, "quat": _QUAT}]],
    "region": {"center": _VEC3, "extent": _NUMBERS, "keepout": _Either(_NUMBER, None), "yaw_deg": _VALUE, "at": _AT},
    "lift": _NUMBER,
    "clearance": _NUMBER,
    "avoids": [str],
}
_RANDOMIZATION = {
    "kind": {"color", "mass", "friction", "speed", "choice"},
    "targets": [str],
    "value": _VALUE,
    "address": int,
    "instance": int,
    "options": [int],
}
_MOTION = {
    "kind": {"chase", "flee", "orbit", "patrol"},
    "speed": _VALUE,
    "at": _AT,
    "target": _REF,
    "center": _VEC3,
    "waypoints": [_NUMBERS],
    "relative": bool,
    **dict.fromkeys(("threshold", "separation", "leash", "radius"), _NUMBER),
}
_COST = {
    "kind": {"depth", "inside", "contact"},
    "target": _REF,
    "weight": _NUMBER,
    "at": _AT,
    "shape": {"ball", "box", "cylinder", "capsule"},
    "size": _VEC3,
}
_CAMERA = {
    **dict.fromkeys(("width", "height", "supersample"), int),
    **dict.fromkeys(("fx", "fy", "cx", "cy"), _NUMBER),
    "fov_y_deg": _VALUE,
    "shadows": bool,
}
_RAY_CASTER = {
    "pattern": _Either(
        _CAMERA,
        {"elevations_deg": _NUMBERS, "azimuths_deg": _NUMBERS},
        {"ys": _NUMBERS, "xs": _NUMBERS},
        {"origins": [_VEC3], "directions": [_VEC3]},
    ),
    **dict.fromkeys(("near", "far", "dropout", "zoom"), _NUMBER),
    **dict.fromkeys(("sees", "ignores"), _Either([_REF], None)),
    "align": {"parent", "yaw", "world"},
    "address": int,
}
_PROXIMITY = {
    "targets": [_REF],
    "bins": int,
    "elevation_bins": _Either(int, None),
    "falloff": {"exp", "linear"},
    "far": _Either(_NUMBER, None),
}
_PROBE = {"kind": {"compass", "pose", "imu", "joints", "contact"}, "targets": [_REF]}
_SENSOR = {
    "name": str,
    "at": _AT,
    "mount": _MOUNT,
    "probe": _Either(_RAY_CASTER, _PROXIMITY, _PROBE),
    "channels": [str],
    "noise": [(str, _NUMBER)],
    "delay": int,
    "stack": int,
}
_ACTION_GROUP = {
    "kind": {"range", "offset", "delta", "end_effector"},
    "targets": [_REF],
    "at": _AT,
    "scale": _NUMBER,
    "rotation_scale": _NUMBER,
    "point": _VEC3,
    "gripper": bool,
}
_TASK = {
    "kind": {"reach", "push", "pick", "wipe"},
    **dict.fromkeys(("frame", "target", "object"), _REF),
    "at": _AT,
    "point": _VEC3,
    "fingers": [_REF],
    "within": _NUMBER,
    "on_success": {"respawn", "terminate", "continue"},
    "bonus": _NUMBER,
}
_PROGRAM = {
    "substeps": int,
    "episode_steps": int,
    "entities": [_ENTITY],
    "sensors": [_SENSOR],
    "observations": [{"name": str, "channels": [(str, str)], "joined": bool}],
    "actions": [_ACTION_GROUP],
    "task": _TASK,
    "placements": [_PLACEMENT],
    "variations": [_RANDOMIZATION],
    "lights": [{"name": str, "mount": _MOUNT, "color": _VALUE, "address": int}],
    "joints": [{"joint": str, "value": _VALUE, "offset": _NUMBER, "scale": _NUMBER}],
    "motions": [(str, _MOTION)],
    "costs": [(str, _COST)],
    "looks": {"vertex_colors": [(str, str)], "alpha_cutoffs": [(str, _NUMBER)], "unlit": [str]},
    "beyond_mjx": [str],
    "source": str,
}
_CHANNELS = {
    "camera": {"rgb", "depth", "distance", "segmentation", "normal", "points"},
    "rays": {"distance", "segmentation", "normal", "points"},
    "joints": {"position", "velocity"},
    "proximity": {"closeness"},
    "compass": {"direction"},
    "pose": {"position", "quat", "velocity", "angular_velocity"},
    "imu": {"acceleration", "angular_velocity", "velocity", "magnetic_field"},
    "contact": {"touching", "force"},
}
_SNAPSHOT_NAME = re.compile(
    r"scene|key|steps|layout_failed|reward|cost|terminated|truncated|(starts|metrics)/.+|memory/\d+"
    r"|(data|past)/(time|qpos|qvel|act|ctrl|mocap_pos|mocap_quat|userdata|qacc_warmstart)",
    re.DOTALL,
)


def lowest_version(program: Mapping[str, Any], snapshot_names: Iterable[str] = ()) -> int:
    """`program` is the manifest's JSON, which has no field that is at its default."""
    known = (
        _fits(program, _PROGRAM)
        and all(entity["roots"] for entity in program["entities"])
        and all(channel in _CHANNELS[kind] for kind, channel in _used_channels(program))
        and all(map(_SNAPSHOT_NAME.fullmatch, snapshot_names))
    )
    return 1 if known else 2


def _fits(data: Any, form: Any) -> bool:
    match form:
        case _Either():
            return any(_fits(data, option) for option in form.forms)
        case dict():
            return isinstance(data, dict) and all(name in form and _fits(data[name], form[name]) for name in data)
        case list():
            return isinstance(data, list) and all(_fits(item, form[0]) for item in data)
        case tuple():
            return isinstance(data, list) and len(data) == len(form) and all(map(_fits, data, form))
        case set():
            return isinstance(data, str) and data in form
        case re.Pattern():
            return isinstance(data, str) and bool(form.fullmatch(data))
        case None:
            return data is None
        case _:
            return isinstance(data, form)


def _used_channels(program: Mapping[str, Any]) -> list[tuple[str, str]]:
    """Each as its sensor's kind and its name. A sensor also lists channels that nothing reads, and those do no harm."""
    sensors = program.get("sensors", ())
    kinds = {sensor["name"]: _sensor_kind(sensor["probe"]) for sensor in sensors}
    used = [channel for observation in program.get("observations", ()) for channel in observation["channels"]]
    used += [(sensor["name"], channel) for sensor in sensors for channel, _ in sensor.get("noise", ())]
    return [(kinds[sensor], channel) for sensor, channel in used]


def _sensor_kind(probe: Mapping[str, Any]) -> str:
    if "pattern" in probe:
        return "camera" if "width" in probe["pattern"] else "rays"
    return probe.get("kind", "proximity")
