"""The kernels that Warp launches: a thread for each world, then for each instance, and then for each ray."""

import functools
from typing import Any

import warp as wp

from .dispatch import BLOCK, PREPARING, Kernel
from .features import constants_for
from .instance_tree import link_node, sort_leaf, write_key
from .kinematics import place_bodies, place_instance, static_layer
from .layout import TILE
from .rays import render
from .record import JobRecord, unpacker

# For each thread. These leave room for 768 and 512 of the 2,048 threads that a multiprocessor can hold.
_GEOMETRY_REGISTERS = 80
_SHADING_REGISTERS = 128

# Tables have no length here, so they cannot have Warp's checks in its debug mode.
_OPTIONS = {"enable_backward": False, "max_unroll": 4, "mode": "release", "block_dim": BLOCK}
wp.set_module_options(_OPTIONS)
_unpack = unpacker({})


@wp.kernel
def place_worlds(record: JobRecord) -> None:
    job = _unpack(record)
    place_bodies(job, wp.tid())


@wp.kernel
def place_instances(record: JobRecord) -> None:
    job = _unpack(record)
    world = wp.tid() // job.instance_count
    member = wp.tid() % job.instance_count
    place_instance(job, world, job.tree_members[member])
    if member < job.own_leaves:
        write_key(job, world, member)


@wp.kernel
def sort_leaves(record: JobRecord) -> None:
    job = _unpack(record)
    sort_leaf(job, wp.tid() // job.own_leaves, wp.tid() % job.own_leaves)


@wp.kernel
def link_nodes(record: JobRecord) -> None:
    job = _unpack(record)
    link_node(job, wp.tid() // job.own_leaves, wp.tid() % job.own_leaves)


@functools.cache
def _ray_kernel(features: frozenset[str]) -> Any:
    unpack = unpacker(constants_for(features))
    registers = _SHADING_REGISTERS if "rgb" in features else _GEOMETRY_REGISTERS

    @wp.kernel(
        name="render_rays", module="unique", module_options=_OPTIONS, grid_stride=False, cuda_max_registers=registers
    )
    def render_rays(record: JobRecord) -> None:
        job = unpack(record)
        rays = job.sensor.tiles * TILE
        world = wp.tid() // rays
        render(job, world, static_layer(job, world), wp.tid() % rays)

    return render_rays


_PREPARING = {
    kernel.name: each
    for kernel, each in zip(PREPARING, (place_worlds, place_instances, sort_leaves, link_nodes), strict=True)
}


def warp_kernel(kernel: Kernel) -> Any:
    return _PREPARING.get(kernel.name) or _ray_kernel(kernel.features)
