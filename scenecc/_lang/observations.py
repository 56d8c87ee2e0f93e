"""`observations`: names for sensors' channels."""

from collections.abc import Mapping
from typing import Annotated, Any

from scenecc._diagnostics import KeyPath, Report, suggest
from scenecc._ir.program import Channel, Observation, Sensor
from scenecc._lang.fields import NAME, listed
from scenecc._lang.model import kinds_of
from scenecc._lang.sensors import SensorKinds
from scenecc._lang.validation import validate

Channels = Annotated[tuple[str, ...], listed(NAME)]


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
        texts = validate(Channels, item, at, self._report)
        if not texts:
            return None
        joined = isinstance(item, list)
        found = [self._channel(text, (*at, index) if joined else at) for index, text in enumerate(texts)]
        channels = tuple(channel for channel in found if channel)
        return Observation(name, channels, joined) if len(channels) == len(texts) else None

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
