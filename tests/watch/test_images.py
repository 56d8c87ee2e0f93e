import dataclasses

import numpy as np
import pytest

from scenecc._images import to_image
from scenecc._ir.program import Camera, Fan, Grid, Probe, RayCaster, RayList, Sensor
from scenecc._ir.values import Mount, Ref, Value
from scenecc._link.sensors import SENSORS

PATTERNS = [
    Camera(width=3, height=2, fx=2, fy=2, cx=1, cy=0.5),
    Fan(elevations_deg=(0, 10), azimuths_deg=(0, 90, 180)),
    Grid(ys=(0, 1), xs=(0, 1, 2)),
    RayList(origins=((0, 0, 0),), directions=((1, 0, 0),)),
]


def sensor_with(probe):
    return Sensor("sensor", (), Mount(Ref("world"), Value.fixed((0, 0, 0))), probe, channels=())


def caster_with(pattern):
    return RayCaster(pattern, near=0, far=10, sees=None, ignores=None)


@pytest.mark.parametrize("pattern", PATTERNS, ids=lambda pattern: type(pattern).__name__)
def test_every_traced_channel_has_an_image(pattern):
    sensor = sensor_with(caster_with(pattern))
    for channel, row in SENSORS[sensor.kind].channels.items():
        image = to_image(sensor, channel, np.ones(row.shape(None, sensor.probe), row.dtype))
        assert (image.dtype, image.shape[2:]) == (np.uint8, (3,))


def test_an_unknown_traced_channel_or_pattern_is_not_taken_for_another():
    with pytest.raises(LookupError, match="albedo"):
        to_image(sensor_with(caster_with(PATTERNS[0])), "albedo", np.ones((2, 3)))
    with pytest.raises(LookupError, match="Rosette"):
        to_image(sensor_with(caster_with(dataclasses.make_dataclass("Rosette", [])())), "distance", np.ones((2, 3)))


def test_a_new_plain_sensor_gets_a_bar_for_each_number():
    image = to_image(sensor_with(Probe("barometer")), "pressure", np.array([1.0, -1.0]))
    filled = image[..., 0] > 200
    above, below = filled[len(image) // 4], filled[3 * len(image) // 4]
    assert (above[60], above[180], below[60], below[180]) == (True, False, False, True)
