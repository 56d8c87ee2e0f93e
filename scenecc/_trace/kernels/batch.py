"""The kernel that each thread runs."""

from .blocks import block_count, render_block
from .compiler import kernel
from .culling import bound_instances
from .kinematics import forward_kinematics, static_layer
from .layout import Job
from .simd import ints_at, take_ticket
from .structs import dtype_of, reference

_JOB_BYTES = dtype_of(Job).itemsize


@kernel
def render_batch(jobs: int, views: int, tickets: int, worlds: int, pieces: int) -> None:
    """Renders pieces of images until none is left.

    `jobs` is the address of this thread's `Job` for each view, and `tickets` that of a counter for each, which all
    threads share. Each image is cut into `pieces`.
    """
    for view in range(views):
        job = reference(Job, jobs + view * _JOB_BYTES)
        blocks = block_count(job)
        placed = -1
        while True:
            world, piece = divmod(take_ticket(ints_at(tickets), view), pieces)
            if world >= worlds:
                break
            if world != placed:
                forward_kinematics(job, world)
                bound_instances(job, world)
                placed = world
            layer = static_layer(job, world)
            for block in range(blocks * piece // pieces, blocks * (piece + 1) // pieces):
                render_block(job, world, layer, block)
