"""What is at a hit: its normals, its texel and its material."""

from .dialect import (
    Floats,
    Ints,
    Mask,
    Vec,
    absolute,
    any_lane,
    dot,
    float_bits,
    gather_vec,
    inline,
    maximum,
    pick,
    routine,
    scale_add,
    spread,
    struct,
    times,
    to_floats,
    vec,
    where,
    without,
)
from .frames import (
    instance_of,
    instance_row,
    normalized,
    rotate,
    saturated,
    surface_of,
    transform,
    unrotate,
    userdata_value,
    userdata_vec,
)
from .layout import (
    BOX,
    CUBE,
    FROM_UV,
    MESH,
    PLANE,
    PROJECTED,
    TRIANGLE_COLORS,
    TRIANGLE_FACING,
    TRIANGLE_NORMALS,
    TRIANGLE_UV,
    TRIANGLE_WORDS,
    UNTEXTURED,
    WRAPPED,
    Frame,
    Hit,
    Instance,
    Job,
    Ray,
    Surface,
)
from .shapes import shape_normal, shape_uv
from .textures import sample_cube, sample_flat, unpack_alpha, unpack_color


@struct
class Material:
    """`tint` multiplies the lit color, as a texture does in OpenGL. Misses are unlit, black and opaque."""

    normal: Vec
    color: Vec
    tint: Vec
    alpha: Floats
    emission: Floats
    specular: Floats
    shininess: Floats
    lit: Mask
    recolored: Mask


@inline
def _interpolate(a: Vec, b: Vec, c: Vec, hit: Hit) -> Vec:
    return scale_add(c - a, hit.v, scale_add(b - a, hit.u, a))


@inline
def _unpack_normal(packed: Floats) -> Vec:
    word = float_bits(packed)
    return vec(to_floats((word << 22) >> 22), to_floats((word << 12) >> 22), to_floats((word << 2) >> 22))


@inline
def _facing(normal: Vec, direction: Vec) -> Vec:
    return where(dot(normal, direction) > 0.0, -normal, normal)


@inline
def _point_in(frame: Frame, ray: Ray, hit: Hit) -> Vec:
    return unrotate(frame, scale_add(ray.direction, hit.t, ray.origin - frame.origin))


@inline
def _record(hit: Hit, live: Mask) -> Ints:
    """Where each triangle's words start. `hit.triangle` is twice its number, plus one if it was hit from behind."""
    return where(live, (hit.triangle >> 1) * TRIANGLE_WORDS, 0)


@inline
def _smooth_normal(job: Job, hit: Hit, live: Mask) -> Vec:
    packed = gather_vec(job.triangles, _record(hit, live) + TRIANGLE_NORMALS)
    normal = _interpolate(_unpack_normal(packed.x), _unpack_normal(packed.y), _unpack_normal(packed.z), hit)
    return normalized(normal) * where((hit.triangle & 1) == 0, 1.0, -1.0)


@inline
def shading_normal(job: Job, instance: Instance, frame: Frame, ray: Ray, hit: Hit, live: Mask) -> Vec:
    if instance.shape == MESH:
        return rotate(frame, _smooth_normal(job, hit, live))
    normal = shape_normal(instance.shape, instance.size, _point_in(frame, ray, hit))
    return _facing(rotate(frame, normal), ray.direction)


@inline
def _vertex_color(job: Job, hit: Hit, live: Mask) -> Vec:
    packed = gather_vec(job.triangles, _record(hit, live) + TRIANGLE_COLORS)
    a = unpack_color(float_bits(packed.x))
    return _interpolate(a, unpack_color(float_bits(packed.y)), unpack_color(float_bits(packed.z)), hit)


@inline
def _drawn_texture(job: Job, world: int, surface: Surface) -> int:
    texture = surface.texture
    if surface.texture_options > 0:
        option = userdata_value(job, world, surface.texture_address)
        if option >= 1.0 and option < float(surface.texture_options):
            texture = surface.first_texture + int(option)
    return texture


@inline
def _projected_point(job: Job, instance: Instance, hit: Hit, point: Vec, live: Mask) -> Vec:
    """Meters to the right and down, seen from outside along the axis that the surface faces most.

    They count from the instance's origin, or from the corner of a box's face.
    """
    normal = vec(0.0, 0.0, 1.0)
    if instance.shape == MESH:
        normal = gather_vec(job.triangles, _record(hit, live) + TRIANGLE_FACING)
    elif instance.shape != PLANE:
        normal = -_facing(shape_normal(instance.shape, instance.size, point), point)
    size = absolute(normal)
    on_x = (size.x >= size.y) & (size.x >= size.z)
    on_z = (size.z > size.x) & (size.z > size.y)
    sign = where(where(on_x, normal.x, where(on_z, normal.z, normal.y)) < 0.0, -1.0, 1.0)
    right = where(on_x, sign * point.y, where(on_z, point.x, -sign * point.x))
    down = where(on_z, -sign * point.y, -point.z)
    if instance.shape == BOX:
        right = right + where(on_x, instance.size.y, instance.size.x)
        down = down + where(on_z, instance.size.y, instance.size.z)
    return vec(right, down, 0.0)


@routine
def _texel(
    job: Job, world: int, number: int, hit: Hit, point: Vec, footprint: Floats, live: Mask, has_uv: bool
) -> Ints:
    """`point` is in the instance's frame, and `footprint` is the size of a pixel on the surface, in meters.

    `has_uv` says that the mapping is known to be `FROM_UV`.
    """
    surface = surface_of(job, world, number)
    texture = _drawn_texture(job, world, surface)
    source = point
    width = footprint * surface.density
    if has_uv or surface.mapping == FROM_UV:
        at = _record(hit, live) + TRIANGLE_UV
        vertex = gather_vec(job.triangles, at)
        along_u = gather_vec(job.triangles, at + 3)
        along_v = gather_vec(job.triangles, at + 4)
        source = scale_add(vec(along_v.y, along_v.z, 0.0), hit.v, scale_add(along_u, hit.u, vertex))
        width = width * vertex.z
    elif surface.mapping == WRAPPED:
        instance = instance_of(job, world, surface.instance)
        source = shape_uv(instance.shape, instance.size, point)
    elif surface.mapping == PROJECTED:
        meters = _projected_point(job, instance_of(job, world, surface.instance), hit, point, live)
        aspect = to_floats(job.textures[texture].width) / to_floats(job.textures[texture].height)
        source = vec(meters.x, meters.y * aspect, 0.0)
    projected = transform(surface_of(job, world, number).projector, source)  # read late, to spare a GPU's registers
    if not has_uv and surface.mapping == CUBE:
        return sample_cube(job, texture, projected, width, live)
    return sample_flat(job, texture, projected.x, projected.y, width, live)


@routine
def alpha_test(job: Job, world: int, number: int, hit: Hit, point: Vec, live: Mask) -> Mask:
    """Which of the rays a surface that may have holes stops."""
    surface = surface_of(job, world, number)
    if surface.hidden != 0:
        return spread(False)
    if job.uses.cutouts == 0 or surface.cutoff <= 0.0:
        return live
    texel = _texel(job, world, number, hit, point, spread(0.0), live, job.uses.cutouts_without_uv == 0)
    return live & (unpack_alpha(texel) >= surface.cutoff)


@routine
def geometric_normal(job: Job, world: int, ray: Ray, hit: Hit) -> Vec:
    """The unit normal that faces the ray, or zero for a miss."""
    result = vec(0.0, 0.0, 0.0)
    pending = ray.live & (hit.surface >= 0)
    while any_lane(pending):
        number = pick(hit.surface, pending)
        here = pending & (hit.surface == number)
        pending = without(pending, here)
        surface = surface_of(job, world, number)
        instance = instance_of(job, world, surface.instance)
        frame = job.frames[instance_row(job, world, surface.instance)]
        if instance.shape == MESH:
            normal = gather_vec(job.triangles, _record(hit, here) + TRIANGLE_FACING)
        else:
            normal = shape_normal(instance.shape, instance.size, _point_in(frame, ray, hit))
        result = where(here, _facing(rotate(frame, normal), ray.direction), result)
    return result


@inline
def material_at(job: Job, world: int, ray: Ray, hit: Hit, pixel_size: Floats) -> Material:
    """`pixel_size` is a pixel's width where `t` is 1. Rays that hit the same geom are handled together."""
    normal = vec(0.0, 0.0, 1.0)
    color = vec(0.0, 0.0, 0.0)
    tint = vec(1.0, 1.0, 1.0)
    alpha = spread(1.0)
    emission = spread(0.0)
    specular = spread(0.0)
    shininess = spread(0.0)
    lit = spread(False)
    recolored = spread(False)
    pending = ray.live & (hit.surface >= 0)
    while any_lane(pending):
        number = pick(hit.surface, pending)
        here = pending & (hit.surface == number)
        pending = without(pending, here)
        surface = surface_of(job, world, number)
        instance = instance_of(job, world, surface.instance)
        frame = job.frames[instance_row(job, world, surface.instance)]
        outward = shading_normal(job, instance, frame, ray, hit, here)
        own = surface.color
        if surface.color_address >= 0:
            own = saturated(own + userdata_vec(job, world, surface.color_address))
            recolored = recolored | here
        if surface.texture_options > 0:
            recolored = recolored | here
        if surface.vertex_colors != 0:
            own = times(own, _vertex_color(job, hit, here))
        alpha = where(here, surface.alpha, alpha)
        if job.uses.textures != 0 and surface.mapping != UNTEXTURED:
            slant = maximum(absolute(dot(outward, ray.direction)), 1e-3)
            point = _point_in(frame, ray, hit)
            texel = _texel(job, world, number, hit, point, hit.t * pixel_size / slant, here, False)
            tint = where(here, unpack_color(texel), tint)
            if surface.alpha < 1.0:
                alpha = where(here, alpha * unpack_alpha(texel), alpha)
        if surface.unlit == 0:
            lit = lit | here
        normal = where(here, outward, normal)
        color = where(here, own, color)
        emission = where(here, surface.emission, emission)
        specular = where(here, surface.specular, specular)
        shininess = where(here, surface.shininess, shininess)
    alpha = alpha * (2.0 - alpha)  # MuJoCo draws each translucent geom twice
    return Material(normal, color, tint, alpha, emission, specular, shininess, lit, recolored)
