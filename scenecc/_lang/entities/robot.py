import dataclasses
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from scenecc._diagnostics import KeyPath
from scenecc._ir.world import AngleUnit, EntitySpec, Import
from scenecc._lang.fields import FilePath, Flag, Name, NonNegative, Positive, words
from scenecc._lang.model import Model, key
from scenecc._lang.place import Placeable
from scenecc._lang.properties import Properties
from scenecc._lang.randomness import RandomNumber


class Servos(Model):
    """Position actuators for a URDF's joints. Unset gains come from each joint's inertia and effort limit."""

    kp: Positive | None = key("Stiffness.", None)
    kv: NonNegative | None = key("Damping.", None)


def _servos_from_flag(value: Any) -> Any:
    """`true` stands for the default gains."""
    if value is True:
        return {}
    return None if value is False else value


_ServosOrFlag = Annotated[Servos | None, BeforeValidator(_servos_from_flag, json_schema_input_type=Servos | bool)]


class Robot(Placeable):
    """A model from a file. Its names become `NAME/name`, and its pose positions the file's world frame."""

    kind: Literal["robot"]
    file: FilePath = key(
        "An MJCF or URDF file, `builtin:point`, `builtin:arm`, `builtin:rover`, or `menagerie:MODEL/ENTRY`."
    )
    angle: Annotated[AngleUnit, words(AngleUnit)] | None = key(
        "MJCF only: the unit of the file's angles, `radian` or `degree`. Unset, as the file says.", None
    )
    floor: Flag = key("Whether to keep a floor that its file brings, in a scene without another.", True)
    keyframe: Name | None = key("The file's keyframe to start from. Unset, its reference pose.", None)
    joints: dict[str, RandomNumber] = key("Initial positions of joints, in radians or meters.", {})
    self_collision: Flag = key("Whether its parts collide with one another, where the file says so.", True)
    properties: list[Properties] = key("Changes to its gains, joints, masses, friction and colors, made in turn.", [])
    gravity_compensation: Flag = key(
        "Whether its actuators hold up its weight and that of what is mounted on it, as an arm's controller does.",
        False,
    )
    free_base: Flag = key("URDF only: lets the root link move freely.", False)
    position_actuators: _ServosOrFlag = key(
        "URDF only: `true`, or gains, to add a position actuator to each joint.", False
    )
    packages: dict[str, FilePath] = key("URDF only: folders for `package://` names that are not found unaided.", {})

    def lower(self, name: str, at: KeyPath) -> EntitySpec:
        joints = {
            joint: dataclasses.replace(position, at=(*at, "joints", joint))
            for joint, position in sorted(self.joints.items())
        }
        servos = self.position_actuators
        content = Import(
            file=self.file,
            keyframe=self.keyframe,
            joints=joints,
            packages=self.packages,
            free_base=self.free_base,
            servo_gains=(servos.kp, servos.kv) if servos else None,
            self_collision=self.self_collision,
            properties=tuple(each.lower((*at, "properties", number)) for number, each in enumerate(self.properties)),
            gravity_compensation=self.gravity_compensation,
            angle=self.angle,
            keeps_floor=self.floor,
        )
        return EntitySpec(name, at, content, self.mount(at), region=self.region(at))
