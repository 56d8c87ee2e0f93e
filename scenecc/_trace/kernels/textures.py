"""Trilinear texture look-ups, with OpenGL's conventions. A texel is four bytes in one integer, red lowest."""

from .dialect import (
    Floats,
    Ints,
    Mask,
    Vec,
    absolute,
    any_lane,
    floor,
    gather,
    inline,
    log2,
    maximum,
    minimum,
    routine,
    spread,
    to_floats,
    to_ints,
    vec,
    where,
    wrapping_multiply_add,
)
from .layout import Job, Texture

_EVEN_BYTES = 0x00FF00FF
_HALVES = 0x00800080


@inline
def unpack_color(texel: Ints) -> Vec:
    return vec(to_floats(texel & 255), to_floats((texel >> 8) & 255), to_floats((texel >> 16) & 255)) * (1.0 / 255.0)


@inline
def unpack_alpha(texel: Ints) -> Floats:
    return to_floats((texel >> 24) & 255) * (1.0 / 255.0)


@inline
def pack_color(color: Vec) -> Ints:
    """For a color within [0, 1]."""
    scaled = color * 255.0 + vec(0.5, 0.5, 0.5)
    return to_ints(scaled.x) | (to_ints(scaled.y) << 8) | (to_ints(scaled.z) << 16)


@inline
def _blend(a: Ints, b: Ints, weight: Ints) -> Ints:
    """Interpolates all four bytes, two at a time. `weight` is in 256ths."""
    rest = 256 - weight
    even = wrapping_multiply_add(a & _EVEN_BYTES, rest, _HALVES)
    even = wrapping_multiply_add(b & _EVEN_BYTES, weight, even)
    odd = wrapping_multiply_add((a >> 8) & _EVEN_BYTES, rest, _HALVES)
    odd = wrapping_multiply_add((b >> 8) & _EVEN_BYTES, weight, odd)
    return ((even >> 8) & _EVEN_BYTES) | (odd & ~_EVEN_BYTES)


@inline
def _neighbors(coordinate: Floats, size: Ints, repeats: bool) -> tuple[Ints, Ints, Ints]:
    """The texels on either side of a coordinate within [0, 1], and the weight of the second."""
    position = to_ints(coordinate * to_floats(size << 8)) - 128
    low = minimum(maximum(position >> 8, -1), size - 1)
    high = low + 1
    if repeats:
        return where(low < 0, size - 1, low), where(high == size, 0, high), position & 255
    return maximum(low, 0), minimum(high, size - 1), position & 255


@inline
def _bilinear(job: Job, texture: Texture, s: Floats, t: Floats, side: Ints, level: Ints) -> Ints:
    width = maximum(texture.width >> level, 1)
    height = maximum(texture.height >> level, 1)
    left, right, across = _neighbors(s, width, texture.sides == 1)
    top, bottom, down = _neighbors(t, height, texture.sides == 1)
    start = gather(job.levels, texture.first_level + level) + side * width * height
    upper = start + top * width
    lower = start + bottom * width
    return _blend(
        _blend(gather(job.texels, upper + left), gather(job.texels, upper + right), across),
        _blend(gather(job.texels, lower + left), gather(job.texels, lower + right), across),
        down,
    )


@routine
def _trilinear(job: Job, number: int, s: Floats, t: Floats, side: Ints, footprint: Floats, live: Mask) -> Ints:
    """`footprint` is the size of a pixel, in texture widths."""
    texture = job.textures[number]
    detail = to_ints(log2(maximum(footprint * to_floats(texture.width), 1.0)) * 256.0)
    detail = where(live, minimum(maximum(detail, 0), (texture.levels - 1) << 8), 0)
    texel = _bilinear(job, texture, s, t, side, detail >> 8)
    if any_lane((detail & 255) != 0):
        texel = _blend(texel, _bilinear(job, texture, s, t, side, (detail + 255) >> 8), detail & 255)
    return texel


@inline
def sample_flat(job: Job, texture: int, s: Floats, t: Floats, footprint: Floats, live: Mask) -> Ints:
    return _trilinear(job, texture, s - floor(s), t - floor(t), spread(0), footprint, live)


@inline
def sample_cube(job: Job, texture: int, direction: Vec, footprint: Floats, live: Mask) -> Ints:
    """`footprint` is the size of a pixel, in the units of `direction`."""
    size = absolute(direction)
    on_x = (size.x >= size.y) & (size.x >= size.z)
    on_y = size.y >= size.z
    major = where(on_x, direction.x, where(on_y, direction.y, direction.z))
    sign = where(major < 0.0, -1.0, 1.0)
    side = where(on_x, 0, where(on_y, 2, 4)) + where(major < 0.0, 1, 0)
    s = where(on_x, -sign * direction.z, where(on_y, direction.x, sign * direction.x))
    t = where(on_x, -direction.y, where(on_y, sign * direction.z, -direction.y))
    scale = 0.5 / absolute(major)
    return _trilinear(job, texture, s * scale + 0.5, t * scale + 0.5, side, footprint * scale, live)
