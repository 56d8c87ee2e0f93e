"""`depth_model`, and the `preset` that brings one: the keys that make a camera a real depth camera."""

import dataclasses
from typing import Annotated, Any, Literal

from pydantic import model_validator

from scenecc._diagnostics import KeyPath, PlacedFaultError
from scenecc._ir import depth, program
from scenecc._lang.fields import NonNegative, Positive, number
from scenecc._lang.model import Model, by_kind, key
from scenecc._lang.parsing import MistakeError, Parsed
from scenecc._lang.sensors.base import CastingSensor
from scenecc._lang.sensors.presets import preset_key, preset_name, with_preset

_NEAR = 0.001  # what is too near to measure must still be hit, or it would be seen through
_BASELINE = number(positive=True)
_WIDEST_BASELINE = 5


def _baseline(written: Any) -> float:
    baseline: float = _BASELINE.parse(written)
    if baseline > _WIDEST_BASELINE:  # datasheets give millimeters
        remedy = f"it is in meters: for {baseline:g} mm, write {baseline / 1000:g}"
        raise MistakeError("out-of-range", f"no stereo camera is {baseline:g} m wide", remedy)
    return baseline


class _DepthModel(Model):
    min_range: NonNegative = key("A smaller depth reads 0, and still hides what is behind it.", 0)
    max_range: Positive | None = key("A greater depth reads 0, as a miss does. Unset, the camera's `far`.", None)
    max_incidence_deg: Annotated[float, number(0, 90)] = key(
        "A surface reads 0 if the ray is further than this from its normal.", 80
    )
    step: NonNegative = key("Depth is rounded to a multiple of this, in meters; 0 leaves it as it is.", 0.001)

    def lowered(self, base_noise: float, range_noise: float, baseline: float | None = None) -> depth.DepthModel:
        limits = self.min_range, self.max_range, self.max_incidence_deg
        return depth.DepthModel(*limits, self.step, base_noise, range_noise, baseline)


class Stereo(_DepthModel):
    """Depth z from two imagers, with noise of z² `disparity_noise` / (`focal` `baseline`). The camera is the left."""

    kind: Literal["stereo"]
    baseline: Annotated[float, Parsed(_baseline, _BASELINE.schema)] = key(
        "The distance between the imagers, in meters."
    )
    focal: Positive = key("The real sensor's focal length in its own pixels, whatever this image's size.", 424)
    disparity_noise: NonNegative = key("The standard deviation of a match, in the real sensor's pixels.", 0.08)

    def lower(self) -> depth.DepthModel:
        return self.lowered(0.0, self.disparity_noise / (self.focal * self.baseline), self.baseline)


class TimeOfFlight(_DepthModel):
    """Distance d from the time that light takes, with noise of `base_noise` + `range_noise` d² along the ray."""

    kind: Literal["tof"]
    base_noise: NonNegative = key("The standard deviation close up, in meters.", 0.002)
    range_noise: NonNegative = key("What is added to it at 1 m.", 0.001)

    def lower(self) -> depth.DepthModel:
        return self.lowered(self.base_noise, self.range_noise)


DepthModelKinds = Stereo | TimeOfFlight


class DepthCamera(CastingSensor):
    preset: Annotated[str, preset_name("camera")] | None = preset_key("camera")
    depth_model: Annotated[DepthModelKinds, *by_kind(DepthModelKinds)] | None = key(
        "The noise and holes of a real depth camera, in `depth` and `distance`. `null` turns a preset's off.", None
    )

    @model_validator(mode="before")
    @classmethod
    def _add_preset(cls, data: Any) -> Any:
        return with_preset("camera", data)

    def lower(self, name: str, at: KeyPath) -> program.Sensor:
        sensor = super().lower(name, at)
        if self.depth_model is None:
            return sensor
        model = self.depth_model.lower()
        check_min_range(model.min_range, "far", self.far, (*at, "far" if self.written("far") else "depth_model"))
        if model.max_range is not None:
            check_min_range(model.min_range, "max_range", model.max_range, (*at, "depth_model"))
        assert isinstance(sensor.probe, program.RayCaster)
        near = sensor.probe.near if self.written("near") else _NEAR
        return dataclasses.replace(sensor, probe=dataclasses.replace(sensor.probe, depth_model=model, near=near))


def check_min_range(min_range: float, name: str, limit: float, at: KeyPath) -> None:
    """`name` is the key that sets the `limit`."""
    if min_range >= limit:
        message = f"`min_range` ({min_range:g}) is not less than `{name}` ({limit:g}), so nothing can be measured"
        raise PlacedFaultError(at, "out-of-range", message, f"raise `{name}`, or lower `min_range`")
