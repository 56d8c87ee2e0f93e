"""The color along a ray: OpenGL's fixed-function lighting, evaluated at each hit, with shadows and blending."""

from .dialect import (
    Floats,
    Ints,
    Mask,
    Vec,
    any_lane,
    dot,
    inline,
    maximum,
    pick,
    power,
    routine,
    scale_add,
    spread,
    sqrt,
    times,
    vec,
    where,
    without,
)
from .frames import light_of, light_state_row, normalized, saturated
from .hits import CLEARLY_NEARER, REACH, choose, miss
from .layout import RECOLORED, SHADOW, TRANSLUCENT, Hit, Job, Light, LightState, Ray
from .surfaces import Material, geometric_normal, material_at
from .textures import pack_color, sample_cube, unpack_color
from .traversal import trace

_LAYERS = 8  # of translucent surfaces along one ray
_FAINT = 1.0 / 512.0
# Where shininess times the half angle's squared sine is above this, a highlight is under 1/2980.
_HIGHLIGHT_CUTOFF = 16.0
_SUN_DISTANCE = 1e6


@inline
def shadow_clearance(hit: Hit, point: Vec) -> Floats:
    """How far a shadow ray stays off the surface."""
    return 1e-4 + 4e-6 * (hit.t + sqrt(dot(point, point)))


@inline
def shadow_ray(light: Light, light_state: LightState, point: Vec, live: Mask) -> Ray:
    # From a light with a position the rays share an origin, which lets them be traced together.
    ray = Ray(light_state.position, point - light_state.position, spread(0.0), live)
    if light.directional != 0:
        ray = Ray(point, -light_state.direction, spread(0.0), live)
    return ray


@inline
def _in_shadow(job: Job, world: int, light: Light, light_state: LightState, point: Vec, live: Mask) -> Mask:
    ray = shadow_ray(light, light_state, point, live)
    far = spread(1.0)
    if light.directional != 0:
        far = spread(_SUN_DISTANCE)
    blocker = trace(job, world, ray, miss(far), 0, SHADOW, light.directional == 0)
    return blocker.surface >= 0


@inline
def lit_color(job: Job, world: int, ray: Ray, hit: Hit, material: Material) -> Vec:
    point = scale_add(ray.direction, hit.t, ray.origin)
    to_eye = -normalized(ray.direction)
    lifted = point
    if job.sensor.shadows != 0:
        lifted = scale_add(geometric_normal(job, world, ray, hit), shadow_clearance(hit, point), point)
    diffuse = vec(1.0, 1.0, 1.0) * material.emission
    specular = vec(0.0, 0.0, 0.0)
    for number in range(job.light_count):
        light = light_of(job, world, number)
        light_state = job.light_states[light_state_row(job, world, number)]
        to_light = -light_state.direction
        strength = spread(1.0)
        if light.directional == 0:
            offset = light_state.position - point
            distance = sqrt(maximum(dot(offset, offset), 1e-12))
            to_light = offset * (1.0 / distance)
            strength = 1.0 / dot(light.attenuation, vec(1.0, distance, distance * distance))
            if light.cutoff_cosine > -1.0:
                along = -dot(to_light, light_state.direction)
                strength = where(along >= light.cutoff_cosine, strength * power(along, spread(light.exponent)), 0.0)
        diffuse = scale_add(light.ambient, strength, diffuse)
        incidence = dot(material.normal, to_light)
        reached = material.lit & (incidence > 0.0) & (strength > 0.0)
        if job.sensor.shadows != 0 and light.casts_shadow != 0 and any_lane(reached):
            reached = without(reached, _in_shadow(job, world, light, light_state, lifted, reached))
        strength = where(reached, strength, 0.0)
        diffuse = scale_add(light_state.diffuse, strength * incidence, diffuse)
        halfway = to_light + to_eye
        rise = dot(material.normal, halfway)
        has_highlight = reached & (material.specular * dot(light.specular, light.specular) > 0.0)
        squared = dot(halfway, halfway)
        has_highlight = has_highlight & (material.shininess * (squared - rise * rise) < _HIGHLIGHT_CUTOFF * squared)
        if any_lane(has_highlight):
            highlight = power(rise / sqrt(squared), material.shininess)
            specular = scale_add(light.specular, where(has_highlight, strength * highlight, 0.0), specular)
    return saturated(scale_add(specular, material.specular, times(diffuse, material.color)))


@inline
def _shade(job: Job, world: int, ray: Ray, hit: Hit, material: Material, pixel_size: Floats) -> Vec:
    color = material.color
    if any_lane(material.lit):
        color = where(material.lit, lit_color(job, world, ray, hit, material), color)
    color = times(color, material.tint)
    sky = ray.live & (hit.surface < 0)
    if job.skybox >= 0 and any_lane(sky):
        y_up = vec(ray.direction.x, ray.direction.z, -ray.direction.y)
        color = where(sky, unpack_color(sample_cube(job, job.skybox, y_up, pixel_size, sky)), color)
    return color


@inline
def _behind(job: Job, world: int, ray: Ray, front: Hit, backdrop: Hit) -> Hit:
    """The next hit after `front`. Rays that pass through the same surface are traced together."""
    # The static layer still answers for the static geoms, until a ray has reached its hit there.
    passed = backdrop.t <= front.t * REACH
    start = job.static_count
    if any_lane(ray.live & passed):
        start = 0
    hit = choose(passed, miss(spread(job.sensor.far)), backdrop)
    pending = ray.live
    while any_lane(pending):
        surface = pick(front.surface, pending)
        here = pending & (front.surface == surface)
        pending = without(pending, here)
        together = Ray(ray.origin, ray.direction, ray.near, here)
        hit = trace(job, world, together, hit, start, surface, job.sensor.one_origin != 0)
    return hit


@routine
def color_along(job: Job, world: int, first_ray: Ray, first_hit: Hit, backdrop: Hit, pixel_size: Floats) -> Ints:
    """A packed color with its flags. `backdrop` is the nearest hit in the static layer."""
    ray = first_ray
    hit = first_hit
    color = vec(0.0, 0.0, 0.0)
    through = spread(1.0)
    flags = spread(0)
    for _ in range(_LAYERS):
        material = material_at(job, world, ray, hit, pixel_size)
        shade = _shade(job, world, ray, hit, material, pixel_size)
        color = where(ray.live, scale_add(shade, through * material.alpha, color), color)
        through = through * (1.0 - material.alpha)
        ray = Ray(ray.origin, ray.direction, hit.t * CLEARLY_NEARER, ray.live & (through > _FAINT))
        flags = flags | where(material.recolored, RECOLORED, 0) | where(ray.live, TRANSLUCENT, 0)
        if job.uses.translucency == 0 or not any_lane(ray.live):
            break
        hit = _behind(job, world, ray, hit, backdrop)
    return pack_color(saturated(color)) | flags
