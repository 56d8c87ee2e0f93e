"""A camera's intrinsics, its distortion, and the file that may hold both."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from scenecc import _lenses
from scenecc._diagnostics import KeyPath
from scenecc._ir import program
from scenecc._ir.values import Value
from scenecc._lang.fields import NUMBER, PATH, FilePath, Name, number, vector
from scenecc._lang.model import Model, by_kind, key
from scenecc._lang.randomness import RandomNumber, random_number

_Focal = Annotated[Value, random_number(number(_lenses.MIN_FOCAL_LENGTH))]


class Intrinsics(Model):
    """A camera matrix, as OpenCV gives it. Pixel centers are at whole numbers."""

    fx: _Focal = key("Horizontal focal length, in pixels.")
    fy: _Focal = key("Vertical focal length, in pixels.")
    cx: RandomNumber = key("Column of the principal point; (width - 1) / 2 is the middle.")
    cy: RandomNumber = key("Row of the principal point, from the top.")

    def lower(self, at: KeyPath) -> dict[str, Any]:
        """Fields of the program's `Camera`."""
        values = {name: self.value(at, name) for name in ("fx", "fy", "cx", "cy")}
        fields: dict[str, Any] = {name: float(value.nominal[0]) for name, value in values.items()}
        if any(value.random for value in values.values()):
            fields["random_intrinsics"] = tuple(values.values())
        return fields


class RadialTangential(Model):
    """OpenCV's standard lens model, which ROS calls `plumb_bob` or `rational_polynomial`."""

    kind: Literal["opencv"]
    coefficients: Annotated[tuple[float, ...], vector(NUMBER, 4, 5, 8)] = key(
        "k1, k2, p1 and p2; then k3; then k4, k5 and k6."
    )


class Fisheye(Model):
    """OpenCV's fisheye model, which ROS and Kalibr call `equidistant`. It can span more than 180 degrees."""

    kind: Literal["fisheye"]
    coefficients: Annotated[tuple[float, ...], vector(NUMBER, 4)] = key("k1, k2, k3 and k4.", [0, 0, 0, 0])


DistortionKinds = RadialTangential | Fisheye
Distortion = Annotated[DistortionKinds, *by_kind(DistortionKinds)]


class Calibration(Model):
    """A calibration file, and one of its cameras."""

    file: FilePath = key("A ROS `camera_info`, an OpenCV `FileStorage` or a Kalibr camchain.")
    camera: Name | None = key("Which of a Kalibr file's cameras, such as `cam0`. Needed if it has several.", None)

    def lower(self, at: KeyPath, *, has_width: bool, has_height: bool) -> program.CalibrationFile:
        return program.CalibrationFile(self.file, at, self.camera, has_width, has_height)


def _file_alone(value: Any) -> Any:
    if isinstance(value, dict):
        return value
    PATH.parse(value)  # its mistakes are the key's own
    return {"file": value}


CalibrationOrFile = Annotated[Calibration, BeforeValidator(_file_alone, json_schema_input_type=str | Calibration)]
