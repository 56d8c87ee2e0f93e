"""The rays of one tile of one view, and the channels that their hits give.

Rays are numbered tile by tile. `at` is the number of the first ray in hand: a whole tile on the CPU, one ray on a GPU.
"""

from .dialect import (
    Floats,
    Ints,
    Mask,
    Vec,
    absolute,
    any_lane,
    dot,
    gather,
    inline,
    lanes_from,
    load,
    minimum,
    put,
    put_color,
    put_vec,
    scale_add,
    spread,
    sqrt,
    store,
    struct,
    to_floats,
    vec,
    where,
)
from .frames import intrinsics, rotate, saturated, sensor_row, transform
from .hits import REACH, choose, covers, miss
from .layout import FISHEYE, LENS_WIDTH, LENS_WORDS, RECOLORED, TILE, TRANSLUCENT, UNDISTORTED, Hit, Job, Ray
from .lens import solve_lens
from .shortcuts import color_of
from .surfaces import geometric_normal
from .textures import pack_color


@struct
class Tile:
    at: int
    top: int
    left: int
    lanes: Ints
    row: Ints
    column: Ints
    live: Mask
    pixel: int
    """The index in the outputs of the tile's first pixel."""
    stride: int
    """The step between its runs of four pixels."""


@inline
def tile_at(job: Job, world: int, down: int, across: int, lane: int) -> Tile:
    """`down` and `across` count tiles. `lane` is that of the first ray in hand."""
    sensor = job.sensor
    at = (down * sensor.tiles_across + across) * TILE + lane
    top = down * (TILE >> sensor.tile_shift)
    left = across << sensor.tile_shift
    lanes = lanes_from(at)
    row = top + (lanes >> sensor.tile_shift)
    column = left + (lanes & ((1 << sensor.tile_shift) - 1))
    stride = 4
    if sensor.tile_shift == 2:
        stride = sensor.width
    live = (row < sensor.height) & (column < sensor.width)
    pixel = (world * sensor.height + top) * sensor.width + left
    return Tile(at, top, left, lanes, row, column, live, pixel, stride)


@inline
def _three_rows(at: int) -> int:
    """Where a ray's entry starts in a table that has three rows for each tile."""
    return at + 2 * (at & ~(TILE - 1))


@inline
def sample_tile(job: Job, tile: Tile, sample: int) -> int:
    """Counts the tiles of one sample after another."""
    return (sample - job.sensor.first_sample) * job.sensor.tiles + tile.at // TILE


@inline
def sample_ray(job: Job, world: int, tile: Tile, sample: int) -> tuple[Ray, Floats]:
    """The rays of one sample, and the width of a sample where `t` is 1."""
    sensor = job.sensor
    frame = job.frames[sensor_row(job, world)]
    if sensor.pinhole == 0:
        at = _three_rows(tile.at)
        direction = rotate(frame, vec(load(job.rays, at), load(job.rays, at + TILE), load(job.rays, at + 2 * TILE)))
        at += 3 * TILE * sensor.tiles
        origin = transform(frame, vec(load(job.rays, at), load(job.rays, at + TILE), load(job.rays, at + 2 * TILE)))
        return Ray(origin, direction, spread(sensor.near), tile.live), spread(0.0)
    if job.lens.tabulated != 0:
        at = sample_tile(job, tile, sample) * LENS_WORDS + (tile.at & (TILE - 1))
        direction = rotate(frame, vec(load(job.rays, at), load(job.rays, at + TILE), load(job.rays, at + 2 * TILE)))
        width = load(job.rays, at + LENS_WIDTH)
        return Ray(frame.origin, direction, spread(sensor.near), tile.live & (width > 0.0)), width
    fx, fy, cx, cy = intrinsics(job, world)
    column = to_floats(tile.column)
    row = to_floats(tile.row)
    step = 1.0 / to_floats(sensor.supersample)
    if sample > 0:
        column = column + ((to_floats((sample - 1) % sensor.supersample) + 0.5) * step - 0.5)
        row = row + ((to_floats((sample - 1) // sensor.supersample) + 0.5) * step - 0.5)
    if job.lens.kind != UNDISTORTED:
        bent, widening = solve_lens(job, (column - cx) / fx, (row - cy) / fy, tile.live)
        return Ray(frame.origin, rotate(frame, bent), spread(sensor.near), widening > 0.0), widening * step / fy
    level = scale_add(frame.y, (cx - column) / fx, frame.x)
    direction = scale_add(frame.z, (cy - row) / fy, level)
    return Ray(frame.origin, direction, spread(sensor.near), tile.live), step / fy


@inline
def _without_denormals(v: Vec) -> Vec:
    """XLA's threads flush denormal numbers and others do not, which must not show in the output."""
    size = absolute(v)
    return vec(where(size.x < 1e-30, 0.0, v.x), where(size.y < 1e-30, 0.0, v.y), where(size.z < 1e-30, 0.0, v.z))


@inline
def _put_geometry(job: Job, world: int, tile: Tile, ray: Ray, hit: Hit) -> None:
    wanted = job.wanted
    t = where(ray.live, hit.t, 0.0)
    if wanted.depth != 0:
        depth = t
        if job.lens.kind == FISHEYE:
            depth = where(hit.surface >= 0, t * dot(ray.direction, job.frames[sensor_row(job, world)].x), t)
        put(job.depth, tile.pixel, tile.stride, tile.lanes, depth, tile.live)
    if wanted.distance != 0:
        distance = t
        if job.sensor.pinhole != 0 and job.lens.kind != FISHEYE:
            distance = t * sqrt(dot(ray.direction, ray.direction))
        put(job.distance, tile.pixel, tile.stride, tile.lanes, distance, tile.live)
    if wanted.segmentation != 0:
        put(job.segmentation, tile.pixel, tile.stride, tile.lanes, gather(job.segments, hit.surface + 1), tile.live)
    if wanted.normal != 0:
        normal = _without_denormals(geometric_normal(job, world, ray, hit))
        put_vec(job.normal, tile.pixel, tile.stride, tile.lanes, normal, tile.live)
    if wanted.points != 0:
        point = _without_denormals(scale_add(ray.direction, t, ray.origin))
        put_vec(job.points, tile.pixel, tile.stride, tile.lanes, point, tile.live)


@inline
def _load_layer(job: Job, at: int) -> tuple[Hit, Ints]:
    t = load(job.layer_floats, at)
    u = load(job.layer_floats, at + TILE)
    v = load(job.layer_floats, at + 2 * TILE)
    hit = Hit(t, load(job.layer_ints, at), load(job.layer_ints, at + TILE), u, v)
    return hit, load(job.layer_ints, at + 2 * TILE)


@inline
def _store_layer(job: Job, at: int, hit: Hit, color: Ints) -> None:
    store(job.layer_floats, at, hit.t)
    store(job.layer_floats, at + TILE, hit.u)
    store(job.layer_floats, at + 2 * TILE, hit.v)
    store(job.layer_ints, at, hit.surface)
    store(job.layer_ints, at + TILE, hit.triangle)
    store(job.layer_ints, at + 2 * TILE, color)


@inline
def _layer_entry(job: Job, layer: int, tile: Tile, sample: int) -> int:
    sensor = job.sensor
    plane = layer * (sensor.end_sample - sensor.first_sample) + sample - sensor.first_sample
    return _three_rows(plane * sensor.tiles * TILE + tile.at)


@inline
def load_backdrop(job: Job, layer: int, tile: Tile, sample: int) -> tuple[Hit, Ints]:
    """The hit and the color in the static layer, or else a miss."""
    backdrop = miss(spread(job.sensor.far))
    color = spread(RECOLORED)
    if job.static_count > 0:
        backdrop, color = _load_layer(job, _layer_entry(job, layer, tile, sample))
    return backdrop, color


@inline
def reach_before(job: Job, backdrop: Hit, color: Ints) -> Floats:
    """How far away an instance that no layer holds can be and still show."""
    far = job.sensor.far
    return where((color & TRANSLUCENT) != 0, far, minimum(backdrop.t * REACH, far))


@inline
def finish_sample(
    job: Job, world: int, layer: int, tile: Tile, sample: int, ray: Ray, pixel_size: Floats, nearest: Hit, relit: Mask
) -> Ints:
    """Writes the channels but `rgb` or, when baking, the entries in a static layer. Returns the sample's color."""
    backdrop, color = load_backdrop(job, layer, tile, sample)
    found = nearest.surface >= 0
    hit = backdrop
    if any_lane(found):
        in_front = covers(job, world, nearest.surface, nearest.t, backdrop.surface, backdrop.t, found)
        hit = choose(in_front, nearest, backdrop)
    if job.wanted.rgb != 0 and (sample > 0 or job.sensor.supersample == 1):
        stale = ray.live & (found | ((color & RECOLORED) != 0) | relit)
        if any_lane(stale):
            changed = Ray(ray.origin, ray.direction, ray.near, stale)
            color = where(stale, color_of(job, world, changed, hit, backdrop, pixel_size), color)
    if job.baking != 0:
        _store_layer(job, _layer_entry(job, layer, tile, sample), hit, color)
    elif sample == 0:
        _put_geometry(job, world, tile, ray, hit)
    return color


@inline
def finish_pixels(job: Job, tile: Tile, last_color: Ints, total: Vec) -> None:
    """Writes `rgb`. `total` is the sum of the supersamples' colors."""
    if job.wanted.rgb != 0 and job.baking == 0:
        color = last_color
        if job.sensor.supersample > 1:
            color = pack_color(saturated(total / to_floats(job.sensor.supersample * job.sensor.supersample)))
        put_color(job.rgb, tile.pixel, tile.stride, tile.lanes, color, tile.live)
