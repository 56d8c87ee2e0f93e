import dataclasses
import math
from typing import Annotated, Any, Literal

from scenecc import _lenses, _limits
from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir import program
from scenecc._ir.values import Value
from scenecc._lang.fields import Flag, Name, NonNegative, number, words
from scenecc._lang.model import key
from scenecc._lang.randomness import random_number
from scenecc._lang.sensors.depth_models import DepthCamera
from scenecc._lang.sensors.lens import CalibrationOrFile, Distortion, Intrinsics

_Pixels = Annotated[int, number(1, math.inf, whole=True)]  # limited together, as one mistake
_FieldOfView = Annotated[Value, random_number(number(_lenses.MIN_FOV_DEG, _lenses.MAX_FISHEYE_FOV_DEG))]
_Align = Literal["parent", "yaw", "world"]


class Camera(DepthCamera):
    """A camera, with or without lens distortion."""

    kind: Literal["camera"]
    source: Name | None = key(
        "An MJCF camera of the `model`, or of a robot as in `panda/wrist`. Its pose, tracking mode, lens and "
        "resolution are taken, and the keys beside this one win.",
        None,
    )
    width: _Pixels = key("In pixels.", 64)
    height: _Pixels = key("In pixels.", 64)
    fov_y_deg: _FieldOfView = key("The full vertical field of view: at most 179, or 360 for a fisheye.", 60)
    intrinsics: Intrinsics | None = key("A camera matrix, instead of `fov_y_deg`.", None)
    distortion: Distortion | None = key("A lens model, which every channel follows.", None)
    calibration: CalibrationOrFile | None = key(
        "A file that gives the resolution, `intrinsics` and `distortion`. `width` and `height` rescale it.", None
    )
    align: Annotated[_Align, words(_Align)] = key(
        "How much of the parent's rotation the sensor follows: all of it, its heading, or none.", "parent"
    )
    near: NonNegative = key("What is nearer than this along the optical axis is clipped away.", 0.01)
    shadows: Flag = key("Whether lights cast hard shadows in `rgb`.", False)
    supersample: Annotated[int, number(1, 8, whole=True)] = key("`rgb` averages this many rays a side.", 1)

    def lower(self, name: str, at: KeyPath) -> program.Sensor:
        sensor = super().lower(name, at)
        has_width, has_height = bool(self.written("width")), bool(self.written("height"))
        if self.calibration:
            file = self.calibration.lower((*at, "calibration"), has_width=has_width, has_height=has_height)
            sensor = dataclasses.replace(sensor, calibration=file)
            has_width = has_height = True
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
            has_width=has_width,
            has_height=has_height,
            has_lens=bool(self.written("fov_y_deg", "intrinsics", "calibration")),
            has_distortion=bool(self.distortion or self.calibration),
        )
        return dataclasses.replace(sensor, inherits=source)

    def probe(self, at: KeyPath) -> program.RayCaster:
        self.at_most_one(at, "fov_y_deg", "intrinsics", "calibration")
        self.at_most_one(at, "calibration", "distortion")
        if self.calibration and "distortion" in self.model_fields_set:
            message = "`distortion: null` does not turn off the distortion of a `calibration`"
            remedy = "remove it, or give the file's `intrinsics` in place of `calibration`"
            raise PlacedFaultError((*at, "distortion"), "conflicting-keys", message, remedy)
        if max(self.width, self.height) > _limits.IMAGE_SIDE:
            here = (*at, "width" if self.width > _limits.IMAGE_SIDE else "height")
            message = f"{self.width:,} x {self.height:,} pixels is beyond the limit of {_limits.IMAGE_SIDE:,} a side"
            raise PlacedFaultError(here, "limit", message, "use a smaller image")
        lens = self._lens(at)
        camera = program.Camera(self.width, self.height, shadows=self.shadows, supersample=self.supersample, **lens)
        return dataclasses.replace(self.caster(at, camera, self.near), align=self.align)

    def _lens(self, at: KeyPath) -> dict[str, Any]:
        """Fields of the program's `Camera`."""
        distortion = None
        if self.distortion:
            distortion = _lenses.unless_pinhole(_lenses.Distortion(self.distortion.kind, self.distortion.coefficients))
        if self.intrinsics:
            return self.intrinsics.lower((*at, "intrinsics")) | {"distortion": distortion}
        fov = self.value(at, "fov_y_deg")
        widest = fov.extremes[1]
        if widest > _lenses.MAX_PINHOLE_FOV_DEG and not _lenses.is_fisheye(distortion):
            remedy = f"write at most {_lenses.MAX_PINHOLE_FOV_DEG}, or give `distortion: {{kind: fisheye}}`"
            raise PlacedFaultError(fov.at, "out-of-range", f"only a fisheye can span {widest:g} degrees", remedy)
        focal = float(_lenses.focal_length(self.height, fov.nominal[0], distortion))
        cx, cy = (self.width - 1) / 2, (self.height - 1) / 2
        return {"fx": focal, "fy": focal, "cx": cx, "cy": cy, "fov_y_deg": fov, "distortion": distortion}
