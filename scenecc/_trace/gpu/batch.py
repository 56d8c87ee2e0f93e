"""The kernels that Warp launches: one thread for each world, and then one for each ray."""

import warp as wp

from .kinematics import forward_kinematics, static_layer
from .layout import TILE, Job
from .pixels import render

wp.set_module_options({"enable_backward": False, "max_unroll": 4})


@wp.kernel
def place_worlds(job: Job) -> None:
    forward_kinematics(job, wp.tid())


@wp.kernel
def render_rays(job: Job) -> None:
    thread = wp.tid()
    rays = job.sensor.tiles * TILE
    world = thread // rays
    render(job, world, static_layer(job, world), thread % rays)
