"""One ray of one view, from the sensor to its channels."""

from .dialect import inline, spread, vec
from .hits import miss
from .layout import SEEING, TILE, Job
from .pixels import finish_pixels, finish_sample, load_backdrop, reach_before, sample_ray, tile_at
from .textures import unpack_color
from .traversal import trace


@inline
def render(job: Job, world: int, layer: int, at: int) -> None:
    """Writes the channels of ray number `at` or, when baking, its entries in a static layer."""
    sensor = job.sensor
    tile = tile_at(job, world, at // TILE // sensor.tiles_across, at // TILE % sensor.tiles_across, at % TILE)
    total = vec(0.0, 0.0, 0.0)
    color = spread(0)
    for sample in range(sensor.first_sample, sensor.end_sample):
        ray, pixel_size = sample_ray(job, world, tile, sample)
        backdrop, stored = load_backdrop(job, layer, tile, sample)
        nearest = trace(job, world, ray, miss(reach_before(job, backdrop, stored)), job.static_count, SEEING, True)
        color = finish_sample(job, world, layer, tile, sample, ray, pixel_size, nearest, job.relit != 0)
        if sample > 0:
            total = total + unpack_color(color)
    finish_pixels(job, tile, color, total)
