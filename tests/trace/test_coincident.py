"""Which of two surfaces in one place is seen. `test_opengl.py` compares the colors with MuJoCo's."""

import dataclasses
import itertools

import mujoco
import numpy as np
import pytest

from .staging import add_mesh, looking, mj_ray_channels, pinhole, scene_of, view_of

pytestmark = pytest.mark.slow

CORNERS = " ".join(f"{x} {y} {z}" for x, y, z in itertools.product((-0.5, 0.5), (-0.4, 0.4), (-0.1, 0.1)))
SHAPES = {"box": 'type="box" size=".5 .4 .1"', "mesh": 'type="mesh" mesh="slab"'}
HOMES = (
    "<body>{}{}</body>",
    '<body mocap="true">{}</body><body>{}</body>',
    '<body>{}</body><body mocap="true">{}</body>',
)
ABOVE = looking((0.9, 0.5, 1.2), (0, 0, 0))


def slabs(home, first, second, lift=0.0):
    geoms = f'<geom {SHAPES[first]} pos="0 0 {lift}"/>', f"<geom {SHAPES[second]}/>"
    asset = f'<asset><mesh name="slab" vertex="{CORNERS}"/></asset>'
    return scene_of(f"<mujoco>{asset}<worldbody>{home.format(*geoms)}</worldbody></mujoco>")


@pytest.mark.parametrize("home", HOMES)
@pytest.mark.parametrize(("first", "second"), list(itertools.product(SHAPES, SHAPES)))
def test_a_camera_sees_the_later_geom_and_rays_hit_the_first(render, home, first, second):
    scene = slabs(home, first, second)
    for first_geom_wins in (False, True):
        seen = render(scene, view_of(scene, pinhole(), first_geom_wins=first_geom_wins, **ABOVE))["segmentation"]
        assert set(seen.flat) == {-1, 0 if first_geom_wins else 1}


@pytest.mark.parametrize("shape", SHAPES)
def test_an_earlier_geom_that_is_a_hair_nearer_is_seen(render, shape):
    scene = slabs(HOMES[0], shape, shape, lift=2e-5)
    view = view_of(scene, pinhole(), **looking((0.01, 0, 0.6), (0, 0, 0)))
    assert not render(scene, view)["segmentation"].any()
    assert not mj_ray_channels(scene.model, mujoco.MjData(scene.model), view)["segmentation"].any()


def test_which_of_a_geom_s_triangles_is_seen_does_not_depend_on_other_tiles(render):
    """They overlap in one plane, and each has its own color."""
    rng, spec = np.random.default_rng(0), mujoco.MjSpec()
    corners = rng.uniform(-1, 1, (3000, 1, 3)) + rng.uniform(-0.2, 0.2, (3000, 3, 3))
    corners[1:, :, 0] = 0
    add_mesh(spec, "wall", corners, np.arange(9000))
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="wall", pos=(3, 0, 0), contype=0, conaffinity=0)
    colors = rng.integers(256, size=(3000, 3), dtype=np.uint8).repeat(3, axis=0)
    scene, whole = scene_of(spec, vertex_colors={0: colors}), pinhole(32, 32, 40)
    cropped = dataclasses.replace(whole, width=20, height=24, cx=whole.cx - 12, cy=whole.cy - 8)
    images = [render(scene, view_of(scene, projection, ("rgb",)))["rgb"] for projection in (whole, cropped)]
    assert images[1].any(axis=-1).mean() > 0.5
    np.testing.assert_array_equal(images[0][8:, 12:], images[1])
