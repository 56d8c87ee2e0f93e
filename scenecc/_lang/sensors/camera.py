import dataclasses
import math
from typing import Annotated, Literal

from scenecc import _limits
from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir import program
from scenecc._ir.values import Value
from scenecc._lang.fields import Flag, Name, NonNegative, Number, number
from scenecc._lang.model import Model, key
from scenecc._lang.randomness import random_number
from scenecc._lang.sensors.base import CastingSensor

_Pixels = Annotated[int, number(1, math.inf, whole=True)]  # limited together, as one mistake
_Focal = Annotated[float, number(0.01)]


class Intrinsics(Model):
    """A pinhole calibration, as OpenCV gives it. Pixel centers are at whole numbers."""

    fx: _Focal = key("Horizontal focal length, in pixels.")
    fy: _Focal = key("Vertical focal length, in pixels.")
    cx: Number = key("Column of the principal point; (width - 1) / 2 is the middle.")
    cy: Number = key("Row of the principal point, from the top.")


class Camera(CastingSensor):
    """A pinhole camera."""

    kind: Literal["camera"]
    source: Name | None = key(
        "An MJCF camera of the `model`, or of a robot as in `panda/wrist`. Its pose, tracking mode, lens and "
        "resolution are taken, and the keys beside this one win.",
        None,
    )
    width: _Pixels = key("In pixels.", 64)
    height: _Pixels = key("In pixels.", 64)
    fov_y_deg: Annotated[Value, random_number(number(0.01, 179))] = key("The full vertical field of view.", 60)
    intrinsics: Intrinsics | None = key("A calibration, instead of `fov_y_deg`.", None)
    near: NonNegative = key("What is nearer than this along the optical axis is clipped away.", 0.01)
    shadows: Flag = key("Whether lights cast hard shadows in `rgb`.", False)
    supersample: Annotated[int, number(1, 8, whole=True)] = key("`rgb` averages this many rays a side.", 1)

    def lower(self, name: str, at: KeyPath) -> program.Sensor:
        sensor = super().lower(name, at)
        if self.source is None:
            return sensor
        has_rotation = bool(self.written("quat", "euler_deg", "look_at"))
        if self.written("axes") and not has_rotation:
            message = "`axes` says how to read a rotation, and this camera takes its source's"
            raise PlacedFaultError((*at, "axes"), "unused-key", message, "remove `axes`")
        source = program.CameraSource(
            self.ref(at, "source"),
            has_parent=bool(self.written("parent")),
            has_pos=bool(self.written("pos")),
            has_rotation=has_rotation,
            has_width=bool(self.written("width")),
            has_height=bool(self.written("height")),
            has_lens=bool(self.written("fov_y_deg", "intrinsics")),
        )
        return dataclasses.replace(sensor, inherits=source)

    def probe(self, at: KeyPath) -> program.RayCaster:
        self.at_most_one(at, "fov_y_deg", "intrinsics")
        if max(self.width, self.height) > _limits.IMAGE_SIDE:
            here = (*at, "width" if self.width > _limits.IMAGE_SIDE else "height")
            message = f"{self.width:,} x {self.height:,} pixels is beyond the limit of {_limits.IMAGE_SIDE:,} a side"
            raise PlacedFaultError(here, "limit", message, "use a smaller image")
        if self.intrinsics:
            lens = self.intrinsics.model_dump()
        else:
            fov = self.value(at, "fov_y_deg")
            focal = self.height / 2 / math.tan(math.radians(fov.nominal[0]) / 2)
            lens = {"fx": focal, "fy": focal, "cx": (self.width - 1) / 2, "cy": (self.height - 1) / 2, "fov_y_deg": fov}
        camera = program.Camera(self.width, self.height, shadows=self.shadows, supersample=self.supersample, **lens)
        return self.caster(at, camera, self.near)
