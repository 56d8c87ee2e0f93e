"""RGB against closed forms."""

import mujoco
import numpy as np
import pytest

from scenecc._trace.spec import Pinhole

from .staging import DOWN, add_mesh, add_texture, bundle, looking, pinhole, scene_of, view_of

pytestmark = pytest.mark.slow

DARK = '<visual><headlight active="0"/></visual>'
FLAT = '<visual><headlight ambient="1 1 1" diffuse="0 0 0" specular="0 0 0"/></visual>'
MATTE = '<asset><material name="matte" specular="0"/></asset>'
FLOOR = '<geom type="plane" size="0 0 1" material="matte" rgba="1 .5 .25 1"/>'
ORANGE = 255 * np.array([1, 0.5, 0.25])
SQUARE = [(2, 1, 1), (2, -1, 1), (2, -1, -1), (2, 1, -1)], [(0, 2, 1), (0, 3, 2)]


def scene_from(head, body, **extras):
    return scene_of(f"<mujoco>{head}<worldbody>{body}</worldbody></mujoco>", **extras)


def from_above(scene, **options):
    return view_of(scene, pinhole(33, 33, 90), ("rgb", "points", "segmentation"), pos=(0, 0, 2), quat=DOWN, **options)


def assert_close(rgb, expected):
    np.testing.assert_allclose(rgb, np.broadcast_to(expected, rgb.shape), atol=1)


def test_a_directional_light_follows_lamberts_law(render):
    light = '<light type="directional" dir="3 0 -4" diffuse=".5 .5 1" ambient=".1 .1 .1"/>'
    scene = scene_from(DARK + MATTE, light + FLOOR)
    assert_close(render(scene, from_above(scene))["rgb"], ORANGE * (0.1 + 0.8 * np.array([0.5, 0.5, 1])))


@pytest.mark.parametrize("kind", ["point", "spot"])
def test_lights_with_a_position(render, kind):
    light = f'<light type="{kind}" pos=".2 0 1" diffuse="1 1 1" attenuation="1 .2 .1" cutoff="50" exponent="3"/>'
    scene = scene_from(DARK + MATTE, light + FLOOR)
    seen = render(scene, from_above(scene))
    distance = np.linalg.norm(seen["points"] - (0.2, 0, 1), axis=-1, keepdims=True)
    cone = np.where(1 / distance > np.cos(np.radians(50)), distance**-3, 0) if kind == "spot" else 1
    assert_close(seen["rgb"], ORANGE * cone / distance / (1 + 0.2 * distance + 0.1 * distance**2))


def test_highlights_and_emission(render):
    material = '<asset><material name="m" specular=".6" shininess=".25" emission=".3" rgba="1 0 0 1"/></asset>'
    light = '<light type="directional" diffuse="0 0 0" specular="1 1 1"/>'
    scene = scene_from(DARK + material, light + '<geom type="plane" size="0 0 1" material="m"/>')
    seen = render(scene, from_above(scene))
    to_eye = (0, 0, 2) - seen["points"]
    half_angle = np.arccos(2 / np.linalg.norm(to_eye, axis=-1, keepdims=True)) / 2
    assert_close(seen["rgb"], 255 * (0.6 * np.cos(half_angle) ** 32 + (0.3, 0, 0)))


@pytest.mark.parametrize("mode", ["fixed", "track", "trackcom", "targetbody", "targetbodycom"])
def test_lights_move_as_in_mujoco(render, mode):
    arm = """<body name="{}" pos="{}"><freejoint/>{}<geom size=".1" group="3"/>
        <body pos=".3 0 0"><joint/><geom size=".2" pos=".2 0 0" group="3"/></body></body>"""
    light = f'<light mode="{mode}" target="aim" pos=".1 0 .5" dir=".2 0 -1" diffuse="1 1 1" exponent="4" cutoff="90"/>'
    scene = scene_from(DARK + MATTE, FLOOR + arm.format("lamp", "0 0 1", light) + arm.format("aim", "0 .5 0", ""))
    data = mujoco.MjData(scene.model)
    data.qpos += np.random.default_rng(0).normal(0, 0.15, data.qpos.shape)
    mujoco.mj_forward(scene.model, data)
    seen = render(scene, from_above(scene), data)
    rays = seen["points"] - data.light_xpos[0]
    rays /= np.linalg.norm(rays, axis=-1, keepdims=True)
    assert_close(seen["rgb"], ORANGE * (np.maximum(rays @ data.light_xdir[0], 0) ** 4 * -rays[..., 2])[..., None])


@pytest.mark.parametrize("kind", ["point", "directional"])
@pytest.mark.parametrize("blocker", ["box", "mesh"])
def test_shadows(render, kind, blocker):
    corners = " ".join(f"{x} {y} {z}" for x in (-0.3, 0.3) for y in (-0.3, 0.3) for z in (-0.001, 0.001))
    shape = 'size=".3 .3 .001"' if blocker == "box" else 'mesh="slab"'
    body = f"""<light type="{kind}" pos="0 0 5" ambient=".2 .2 .2"/>{FLOOR}
        <body mocap="true" pos="0 0 3"><geom type="{blocker}" {shape}/></body>
        <geom type="{blocker}" {shape} pos=".6 0 3" castshadow="false"/>"""
    scene = scene_from(DARK + MATTE + f'<asset><mesh name="slab" vertex="{corners}"/></asset>', body)
    lit, shadowed = (render(scene, from_above(scene, shadows=shadows)) for shadows in (False, True))
    inside = np.abs(lit["points"]).max(axis=-1) < (0.75 if kind == "point" else 0.3)
    assert_close(shadowed["rgb"][inside], 0.2 * ORANGE)
    np.testing.assert_array_equal(shadowed["rgb"][~inside], lit["rgb"][~inside])


@pytest.mark.parametrize("moving", ["", "red", "green", "blue", "red green blue"])
def test_translucent_geoms_blend_whichever_of_them_move(render, moving):
    geoms = {"red": (1.5, "1 0 0 .3"), "green": (1, "0 1 0 .5"), "blue": (0, "0 0 1 1")}
    body = "".join(
        f'<body mocap="{str(name in moving).lower()}" pos="0 0 {z}">'
        f'<geom type="box" size="9 9 .1" rgba="{rgba}"/></body>'
        for name, (z, rgba) in geoms.items()
    )
    scene = scene_from(FLAT, body)
    seen = render(scene, from_above(scene))
    past_red, past_green = 0.7**2, 0.5**2  # MuJoCo draws each twice
    assert_close(seen["rgb"], 255 * np.array([1 - past_red, past_red * (1 - past_green), past_red * past_green]))
    assert (seen["segmentation"] == 0).all()


def square(head=FLAT, **mesh_options):
    spec = mujoco.MjSpec.from_string(f'<mujoco>{head}<asset><material name="m"/></asset></mujoco>')
    add_mesh(spec, "square", *SQUARE, **mesh_options)
    kind = mujoco.mjtGeom.mjGEOM_MESH
    spec.worldbody.add_geom(type=kind, meshname="square", material="m", contype=0, conaffinity=0)
    return spec


def textured_square(image, head=FLAT, role=mujoco.mjtTextureRole.mjTEXROLE_RGB):
    spec = square(head, usertexcoord=[0, 0, 1, 0, 1, 1, 0, 1], userfacetexcoord=np.ravel(SQUARE[1]))
    add_texture(spec, "t", image)
    spec.material("m").textures[role] = "t"
    return spec


def facing_square(scene, pixels, channels=("rgb",), **options):
    center = (pixels - 1) / 2
    return view_of(scene, Pinhole(pixels, pixels, pixels, pixels, center, center), channels, **options)


def test_a_texture_at_its_own_size_is_reproduced(render):
    image = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    scene = scene_of(textured_square(image))
    assert_close(render(scene, facing_square(scene, 16))["rgb"], image)


def test_a_minified_texture_is_averaged(render):
    image = np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8)
    scene = scene_of(textured_square(image))
    np.testing.assert_allclose(
        render(scene, facing_square(scene, 8))["rgb"], image.reshape(8, 16, 8, 16, 3).mean(axis=(1, 3)), atol=3
    )  # each of the eight filter passes rounds to a byte


def test_unlit_materials_ignore_lights(render):
    image = np.random.default_rng(0).integers(0, 256, (16, 16, 3), np.uint8)
    scene = scene_of(textured_square(image, DARK), unlit=frozenset({0}))
    assert_close(render(scene, facing_square(scene, 16))["rgb"], image)


def test_vertex_colors_are_interpolated(render):
    colors = np.array([(0, 0, 90), (255, 0, 90), (255, 255, 90), (0, 255, 90)], np.uint8)
    scene = scene_of(square(), vertex_colors={0: colors})
    down, across = 255 * (np.mgrid[:8, :8] + 0.5) / 8
    assert_close(render(scene, facing_square(scene, 8))["rgb"], np.stack([across, down, np.full((8, 8), 90)], axis=-1))


@pytest.mark.parametrize("role", [mujoco.mjtTextureRole.mjTEXROLE_RGB, mujoco.mjtTextureRole.mjTEXROLE_RGBA])
@pytest.mark.parametrize("shape", ["mesh", "plane"])
def test_every_channel_sees_through_a_cut_out(render, role, shape):
    solid = np.random.default_rng(0).random((8, 8)) < 0.5
    spec = textured_square(np.where(solid[..., None], (255, 0, 0, 200), (255, 0, 0, 50)).astype(np.uint8), role=role)
    if shape == "plane":
        spec.delete(spec.geoms[0])
        pose = {"pos": (2, 0, 0), "xyaxes": (0, -1, 0, 0, 0, 1)}
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(1, 1, 1), material="m", **pose)
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=(1, 9, 9), pos=(5, 0, 0), rgba=(0, 0, 1, 1))
    scene = scene_of(spec, alpha_cutoffs={0: 0.5})
    np.testing.assert_allclose(render(scene, facing_square(scene, 8, ("depth",)))["depth"], np.where(solid, 2, 4), 1e-6)
    assert_close(render(scene, facing_square(scene, 8))["rgb"], np.where(solid[..., None], (255, 0, 0), (0, 0, 255)))


@pytest.mark.parametrize("channels", [("rgb",), ("rgb", "depth")])
def test_supersampling_averages_a_larger_image(render, channels):
    body = '<geom size=".5" rgba="1 0 0 1"/><body mocap="true" pos=".3 .4 0"><geom type="box" size=".3 .3 .3"/></body>'
    scene, pose = scene_from("", body), looking((2, 0, 1), (0, 0, 0))
    large = render(scene, view_of(scene, pinhole(63, 45), ("rgb",), **pose))["rgb"]
    smooth = render(scene, view_of(scene, pinhole(21, 15), channels, supersample=3, **pose))
    assert_close(smooth["rgb"], large.reshape(15, 3, 21, 3, 3).mean(axis=(1, 3)))
    if "depth" in channels:
        np.testing.assert_array_equal(smooth["depth"], render(scene, view_of(scene, pinhole(21, 15), **pose))["depth"])


def test_a_miss_is_black_without_a_skybox(render):
    scene = scene_from("", "")
    assert not render(scene, view_of(scene, bundle([(0, 0, 0)], (1, 0, 0)), ("rgb",)))["rgb"].any()
