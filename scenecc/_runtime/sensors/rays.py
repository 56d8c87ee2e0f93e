"""A lidar, a height scan, or any other set of rays."""

import dataclasses
from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._ir import userdata
from scenecc._ir.depth import Spiral
from scenecc._ir.program import Fan, Grid, RayCaster, RayList, Sensor
from scenecc._link.ray_patterns import rays
from scenecc._link.spiral import spiral_angle
from scenecc._runtime.data import Data
from scenecc._runtime.events.event import with_offsets
from scenecc._runtime.sensors.repeatable import product
from scenecc._trace.spec import RayBundle, View


def view_options(pattern: Fan | Spiral | Grid | RayList) -> dict[str, Any]:
    return {"projection": RayBundle(*rays(pattern)), "shadows": False, "supersample": 1, "first_geom_wins": True}


def with_spirals_turned(sensors: Iterable[Sensor], data: Data) -> Data:
    """The tracer knows no time, so the turn joins the offset to each sensor's rotation."""
    for sensor in sensors:
        caster = sensor.probe
        if isinstance(caster, RayCaster) and isinstance(caster.pattern, Spiral):
            assert caster.address is not None
            start = caster.address + userdata.SENSOR_QUAT
            written = sensor.mount.pose().quat.astype(np.float32)
            quat = written + data.userdata[start : start + 4].astype(jnp.float32)
            data = with_offsets(data, start, _turned(quat, spiral_angle(data.time.astype(jnp.float32))) - written)
    return data


def _turned(quat: jax.Array, angle: jax.Array) -> jax.Array:
    """A rotation (4,), turned about its own +z."""
    w, x, y, z = quat
    return product(jnp.cos(angle / 2), quat) + product(jnp.sin(angle / 2), jnp.stack([-z, y, -x, w]))


def frame_view(view: View) -> View:
    """Four rays that hit nothing, whose far ends show the pose that the tracer gives a view."""
    directions = np.array([(1.0, 0, 0), (0, 1, 0), (0, 0, 1), (-1, 0, 0)])
    return dataclasses.replace(
        view,
        projection=RayBundle(np.zeros((4, 3)), directions),
        near=0.0,
        far=1.0,
        visible=np.zeros_like(view.visible),
        channels=("points",),
        shadows=False,
        supersample=1,
        lens_camera=None,
    )


def frame_of(ends: jax.Array) -> jax.Array:
    """From the points (4, 3) of a `frame_view` to the three axes and the origin (4, 3)."""
    origin = (ends[0] + ends[3]) / 2
    return (ends - origin).at[3].set(origin)
