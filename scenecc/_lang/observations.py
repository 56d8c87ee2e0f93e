"""`observations`: names for sensors' channels, and what is done to their readings."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag

from scenecc._diagnostics import KeyPath, PlacedFaultError, Report, suggest
from scenecc._ir.program import Channel, Observation, Sensor
from scenecc._ir.signals import Transform
from scenecc._lang.fields import NUMBER, Flag, Name, listed, number, vector, words
from scenecc._lang.model import Model, key, kinds_of
from scenecc._lang.sensors import SensorKinds
from scenecc._lang.validation import validate

_Numbers = Annotated[tuple[float, ...], listed(NUMBER)]
_Indices = Annotated[tuple[int, ...], listed(number(0, whole=True))]
_Encoding = Literal["sin_cos", "rotation_matrix"]


class Transformed(Model):
    """In place of a channel's name: clip(reading x scale + offset). With any key but `clean` it is float32."""

    channel: Name = key("Such as `wrist.depth`.")
    components: _Indices | None = key("Keeps only these along the reading's last axis, counted from 0.", None)
    encoding: Annotated[_Encoding, words(_Encoding)] | None = key(
        "Then turns each angle into its sine and cosine, or each quaternion into a rotation matrix, row by row.", None
    )
    scale: _Numbers | None = key("Multiplies the reading: one number, or one for each along its last axis.", None)
    offset: _Numbers | None = key("Is added after `scale`, in the same way.", None)
    clip: Annotated[tuple[float, float], vector(NUMBER, 2)] | None = key("The least and the greatest result.", None)
    clean: Flag = key(
        "Leaves out the sensor's noise, dropout, depth model and delay, as for a critic. A `stack` stays.", False
    )

    def lower(self, at: KeyPath) -> Transform:
        if self.clip and self.clip[0] >= self.clip[1]:
            remedy = "write [low, high], with low below high"
            raise PlacedFaultError((*at, "clip"), "out-of-range", "the low end is not below the high end", remedy)
        if not (self.clean or self.written("components", "encoding", "scale", "offset", "clip")):
            return Transform()
        return Transform(at, self.scale, self.offset, self.clip, self.clean, self.components, self.encoding)


_Part = Annotated[
    Annotated[Name, Tag("<name>")] | Annotated[Transformed, Tag("<mapping>")],
    Discriminator(lambda written: "<mapping>" if isinstance(written, dict) else "<name>"),
]
Channels = _Part | Annotated[list[_Part], Field(min_length=1)]
"""For the schema. The reader checks each part by itself, to find every mistake."""


def default_observations(sensors: Mapping[str, Sensor | None]) -> tuple[Observation, ...]:
    """Each sensor's first channel, under the sensor's name."""
    return tuple(
        Observation(name, channels=((name, sensor.channels[0]),), joined=False)
        for name, sensor in sensors.items()
        if sensor
    )


class ObservationReader:
    """`sensors` holds None for each sensor with a mistake. Its channels are still checked, by its written `kind`."""

    def __init__(
        self, sensors: Mapping[str, Sensor | None], written_sensors: Mapping[str, Any], report: Report
    ) -> None:
        self._sensors = sensors
        self._written_sensors = written_sensors
        self._report = report

    def read(self, items: Mapping[str, Any]) -> tuple[Observation, ...]:
        """Leaves out those with a mistake."""
        observations = (self._observation(name, item) for name, item in items.items())
        return tuple(observation for observation in observations if observation)

    def _observation(self, name: str, item: Any) -> Observation | None:
        at = ("observations", name)
        joined = isinstance(item, list)
        written = {(*at, index): part for index, part in enumerate(item)} if joined else {at: item}
        if not written:
            self._report.error(at, "wrong-length", "the list is empty", "list at least one, or remove the key")
            return None
        parts = [part for here, each in written.items() if (part := self._part(each, here))]
        if len(parts) < len(written):
            return None
        channels, transforms = zip(*parts, strict=True)
        is_plain = all(transform == Transform() for transform in transforms)
        return Observation(name, channels, joined, () if is_plain else transforms)

    def _part(self, written: Any, at: KeyPath) -> tuple[Channel, Transform] | None:
        part = validate(_Part, written, at, self._report)
        if isinstance(part, str):
            channel = self._channel(part, at)
            return (channel, Transform()) if channel else None
        if part is not None:
            channel = self._channel(part.channel, (*at, "channel"))
            with self._report.catching(at):
                transform = part.lower(at)
                return (channel, transform) if channel else None
        return None

    def _channel(self, text: str, at: KeyPath) -> Channel | None:
        """Reads `sensor.channel`."""
        sensor, _, channel = (part.strip() for part in text.partition("."))
        if sensor not in self._sensors:
            # A sensor with a dot in its name has been reported for that.
            if not any(text.startswith(known) for known in self._sensors if "." in known):
                remedy = suggest(sensor, self._sensors)
                if not self._sensors:
                    remedy = f"add it to `sensors`; an MJCF camera is `{sensor}: {{kind: camera, source: {sensor}}}`"
                self._report.error(at, "unknown-sensor", f"there is no sensor `{sensor}`", remedy)
            return None
        known_channels = self._channels_of(sensor)
        if known_channels and channel not in known_channels:
            message = f"`{sensor}` has no channel `{channel}`" if channel else f"`{sensor}` is a sensor, not a channel"
            self._report.error(at, "unknown-channel", message, suggest(channel, known_channels, f"{sensor}."))
            return None
        return (sensor, channel) if self._sensors[sensor] else None

    def _channels_of(self, sensor: str) -> tuple[str, ...]:
        """Empty if its kind is missing or unknown, which has been reported."""
        written = self._written_sensors[sensor]
        if not isinstance(written, dict):
            return ()
        model: Any = kinds_of(SensorKinds).get(str(written.get("kind")).strip().lower())
        return model.channels if model else ()
