"""One block of tiles, from its rays to its channels. A block has as many tiles each way as a tile has rays."""

from .compiler import inline, routine
from .culling import groups, members, tile_candidates
from .hits import miss
from .lanes import Mask
from .layout import SEEING, TILE, TRANSLUCENT, Job, Ray
from .packets import BLOCK, IN_WORLD, PACKET_WORDS, is_contested, load_hit, load_ray, store_hit, store_ray
from .pixels import Tile, finish_pixels, finish_sample, load_backdrop, reach_before, sample_ray, sample_tile, tile_at
from .shortcuts import may_be_shadowed
from .simd import (
    load,
    load_vec,
    lowest_bit,
    prefetch,
    scratch_floats,
    scratch_ints,
    spread,
    store,
    to_bits,
    vec,
)
from .structs import Table, struct
from .textures import unpack_color
from .traversal import hit_instance, trace


@struct
class _Block:
    """Each table has an entry, or rows, for each of its tiles."""

    size: int
    downs: Table[int]
    acrosses: Table[int]
    widths: Table[float]
    """Of the sample in hand."""
    totals: Table[float]
    """The sum of the supersamples' colors so far."""


@inline
def _blocks_across(job: Job) -> int:
    return -(-job.sensor.tiles_across >> job.sensor.tile_shift)


@inline
def block_count(job: Job) -> int:
    sensor = job.sensor
    return _blocks_across(job) * -(-(sensor.tiles // sensor.tiles_across) // (BLOCK >> sensor.tile_shift))


@inline
def _list_tiles(job: Job, block: int, downs: Table[int], acrosses: Table[int]) -> int:
    sensor = job.sensor
    height, width = BLOCK >> sensor.tile_shift, 1 << sensor.tile_shift
    top, left = block // _blocks_across(job) * height, block % _blocks_across(job) * width
    count = 0
    for down in range(top, min(top + height, sensor.tiles // sensor.tiles_across)):
        for across in range(left, min(left + width, sensor.tiles_across)):
            downs[count], acrosses[count] = down, across
            count += 1
    return count


@inline
def _tile(job: Job, world: int, block: _Block, index: int) -> Tile:
    return tile_at(job, world, block.downs[index], block.acrosses[index], 0)


@inline
def _prefetch_outputs(job: Job, tile: Tile) -> None:
    for run in range(4):
        if job.wanted.rgb:
            prefetch(job.rgb, 3 * (tile.pixel + run * tile.stride))
        if job.wanted.depth:
            prefetch(job.depth, tile.pixel + run * tile.stride)


@routine
def _make_packets(job: Job, world: int, layer: int, sample: int, block: _Block) -> None:
    for index in range(block.size):
        tile = _tile(job, world, block, index)
        ray, width = sample_ray(job, world, tile, sample)
        backdrop, color = load_backdrop(job, layer, tile, sample)
        store_ray(job.packets, index * PACKET_WORDS + IN_WORLD, ray)
        store_hit(job.packets, index * PACKET_WORDS, miss(reach_before(job, backdrop, color)))
        store(block.widths, index * TILE, width)
        _prefetch_outputs(job, tile)


@routine
def _trace_packets(job: Job, world: int, sample: int, block: _Block) -> None:
    """Against the instances that no static layer holds."""
    candidates = scratch_ints()
    store(candidates, 0, spread(0))
    for group in groups(job, job.static_count):
        instances = 0
        for index in range(block.size):
            tile = _tile(job, world, block, index)
            ray = load_ray(job.packets, index * PACKET_WORDS + IN_WORLD)
            bits = tile_candidates(job, world, group, ray, tile.top, tile.left, sample_tile(job, tile, sample))
            candidates[index] = bits
            instances |= bits
        instances &= members(job, group, job.static_count)
        while instances:
            tiles = to_bits((load(candidates, 0) & (instances & -instances)) != 0)
            hit_instance(job, world, group * TILE + lowest_bit(instances), tiles)
            instances &= instances - 1


@inline
def _relit(job: Job, world: int, layer: int, tile: Tile, sample: int, ray: Ray) -> Mask:
    """The rays for which the light on the static layer may have changed."""
    if not (job.only_shadows_vary and job.static_count > 0):
        return spread(job.relit != 0)
    backdrop, color = load_backdrop(job, layer, tile, sample)
    return ((color & TRANSLUCENT) != 0) | spread(may_be_shadowed(job, world, ray, backdrop))


@routine
def _finish_packets(job: Job, world: int, layer: int, sample: int, block: _Block) -> None:
    reads_triangles = job.wanted.rgb or job.wanted.normal or job.baking
    for index in range(block.size):
        tile = _tile(job, world, block, index)
        ray = load_ray(job.packets, index * PACKET_WORDS + IN_WORLD)
        nearest = load_hit(job.packets, index * PACKET_WORDS)
        if reads_triangles and is_contested(nearest):
            backdrop, color = load_backdrop(job, layer, tile, sample)
            nothing = miss(reach_before(job, backdrop, color))
            nearest = trace(job, world, ray, nothing, job.static_count, SEEING, job.sensor.one_origin != 0)
        width, relit = load(block.widths, index * TILE), _relit(job, world, layer, tile, sample, ray)
        color = finish_sample(job, world, layer, tile, sample, ray, width, nearest, relit)
        total = load_vec(block.totals, 3 * index * TILE) if sample > 1 else vec(0.0, 0.0, 0.0)
        if sample > 0:
            total = total + unpack_color(color)
            store(block.totals, 3 * index * TILE, total)
        if sample == job.sensor.end_sample - 1:
            finish_pixels(job, tile, color, total)


@inline
def render_block(job: Job, world: int, layer: int, number: int) -> None:
    """Writes the rays' channels or, when baking, their entries in a static layer."""
    downs, acrosses = scratch_ints(), scratch_ints()
    block = _Block(_list_tiles(job, number, downs, acrosses), downs, acrosses, scratch_floats(), scratch_floats())
    for sample in range(job.sensor.first_sample, job.sensor.end_sample):
        _make_packets(job, world, layer, sample, block)
        _trace_packets(job, world, sample, block)
        _finish_packets(job, world, layer, sample, block)
