"""Less work for the colors of a tile whose rays have much in common. A GPU, with one ray in hand, has no use for it."""

from .compiler import inline, routine
from .culling import Cone, cone_around, groups, members, spheres_in_cone
from .dialect import Floats, Ints, any_lane, pick, scale_add, spread, vec, where
from .frames import instance_of, instance_row, light_of, light_state_row, surface_of
from .layout import UNTEXTURED, Hit, Job, Ray
from .lighting import color_along, lit_color, shadow_clearance, shadow_ray
from .simd import greatest
from .surfaces import Material, shading_normal
from .textures import pack_color


@inline
def _is_plain(job: Job, world: int, number: int) -> bool:
    """Whether a surface is lit and opaque, and has one color everywhere and in every world."""
    surface = surface_of(job, world, number)
    varies = surface.color_address >= 0 or surface.texture_options > 0 or surface.vertex_colors != 0
    return surface.mapping == UNTEXTURED and surface.alpha == 1.0 and not (varies or surface.unlit != 0)


@routine
def _plain_color(job: Job, world: int, number: int, ray: Ray, hit: Hit) -> Ints:
    surface = surface_of(job, world, number)
    instance, frame = instance_of(job, world, surface.instance), job.frames[instance_row(job, world, surface.instance)]
    normal = shading_normal(job, instance, frame, ray, hit, ray.live)
    emission, specular, shininess = spread(surface.emission), spread(surface.specular), spread(surface.shininess)
    white = vec(1.0, 1.0, 1.0)
    material = Material(normal, surface.color, white, spread(1.0), emission, specular, shininess, ray.live, ~ray.live)
    return pack_color(lit_color(job, world, ray, hit, material))


@inline
def color_of(job: Job, world: int, ray: Ray, hit: Hit, backdrop: Hit, pixel_size: Floats) -> Ints:
    """What `color_along` gives for the live rays, of which there must be some."""
    number = pick(hit.surface, ray.live)
    if number >= 0 and not any_lane(ray.live & (hit.surface != number)) and _is_plain(job, world, number):
        return _plain_color(job, world, number, ray, hit)
    return color_along(job, world, ray, hit, backdrop, pixel_size)


@routine
def may_be_shadowed(job: Job, world: int, ray: Ray, backdrop: Hit) -> bool:
    """Whether an instance that no static layer holds may cast a shadow on any of a layer's hits."""
    live = ray.live & (backdrop.surface >= 0)
    point = scale_add(ray.direction, backdrop.t, ray.origin)
    margin = 2.0 * greatest(where(live, shadow_clearance(backdrop, point), 0.0))
    for number in range(job.light_count if any_lane(live) else 0):
        light = light_of(job, world, number)
        if light.casts_shadow:
            to_light = shadow_ray(light, job.light_states[light_state_row(job, world, number)], point, live)
            cone = cone_around(to_light, light.directional == 0)
            cone = Cone(cone.apex, cone.axis, cone.sine, cone.cosine, cone.spread + margin)
            for group in groups(job, job.static_count):
                if spheres_in_cone(job, group, cone) & members(job, group, job.static_count):
                    return True
    return False
