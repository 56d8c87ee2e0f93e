from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Discriminator, Tag

from scenecc import _rotations as rot
from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir.world import Body, EntitySpec, Geom
from scenecc._lang.fields import FilePath, Flag, Length, Point, Quaternion
from scenecc._lang.model import Model, key
from scenecc._lang.pose import Posed
from scenecc._lang.shapes import MeshOptions

_ROOM_SIZE = (0.3, 150.0)  # a longest side outside this range suggests other units


def _path_or(model: Any) -> tuple[Any, Discriminator]:
    """Annotations for a key that takes a path or a mapping."""
    union = Annotated[FilePath, Tag("a path")] | Annotated[model, Tag("a mapping")]
    return union, Discriminator(lambda value: "a mapping" if isinstance(value, dict | Model) else "a path")


class Room(MeshOptions):
    """One of several backgrounds. `up_axis`, `units` and `scale` default to the entity's."""

    file: FilePath = key("A mesh file, or a glob.")
    pos: Point = key("Position in the entity's frame.", [0, 0, 0])
    quat: Quaternion | None = key("Rotation as a quaternion, wxyz.", None)
    euler_deg: Point | None = key("Rotation as roll, pitch and yaw, as in URDF.", None)


class Rooms(Model):
    """Backgrounds of which each episode shows one."""

    choice: list[Annotated[*_path_or(Room)]] = key("Paths, globs, or mappings with a pose.")  # type: ignore[valid-type]


class Background(Posed, MeshOptions):
    """A mesh that is seen, and collided with only if it says so. It keeps its file's origin."""

    kind: Literal["background"]
    file: Annotated[*_path_or(Rooms)] = key(  # type: ignore[valid-type]
        "A GLB, glTF, OBJ, PLY, STL or DAE file. With a glob or `{choice: [...]}`, each episode samples one."
    )
    collides: Flag = key("Whether its surface becomes colliders. The mesh need not be closed.", False)
    resolution: Length = key("The most by which those stand off the surface along each axis, in meters.", 0.05)

    def lower(self, name: str, at: KeyPath) -> EntitySpec:
        if self.written("resolution") and not self.collides:
            message = f"`resolution` has no effect, since `{name}` does not collide"
            raise PlacedFaultError((*at, "resolution"), "unused-key", message, "add `collides: true`, or remove it")
        file_at = (*at, "file")
        if isinstance(self.file, str):
            geoms = [self._geom(self.file, file_at)]
        elif self.file.choice:
            geoms = [self._geom(room, (*file_at, "choice", index)) for index, room in enumerate(self.file.choice)]
        else:
            raise PlacedFaultError((*file_at, "choice"), "wrong-length", "there is nothing to choose", "list a file")
        body = Body(tuple(geoms), density=0.0, one_of=file_at, resolution=self.resolution if self.collides else None)
        return EntitySpec(name, at, body, self.mount(at))

    def _geom(self, room: str | Room, at: KeyPath) -> Geom:
        if isinstance(room, str):
            return Geom("room", self.mesh_file(room, at, _ROOM_SIZE), collides=False)
        room.at_most_one(at, "quat", "euler_deg")
        inherited = {name: getattr(self, name) for name in self.written(*MeshOptions.model_fields)}
        room = room.model_copy(update={name: value for name, value in inherited.items() if not room.written(name)})
        quat = rot.from_euler(np.radians(room.euler_deg)) if room.euler_deg else np.array(room.quat or rot.IDENTITY)
        file = room.mesh_file(room.file, (*at, "file"), _ROOM_SIZE)
        return Geom("room", file, pos=room.pos, quat=tuple(rot.unit(quat).tolist()), collides=False)
