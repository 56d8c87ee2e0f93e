"""Where rays hit, against `mj_ray` and closed forms."""

import mujoco
import numpy as np
import pytest

from scenecc._trace.spec import Pinhole

from .staging import (
    DOWN,
    add_mesh,
    bundle,
    looking,
    mj_ray_channels,
    pinhole,
    random_data,
    random_model,
    rotation,
    scene_of,
    sphere_mesh,
    view_of,
)

pytestmark = pytest.mark.slow

MESH = mujoco.mjtGeom.mjGEOM_MESH
SOLIDS = {
    "sphere": 'size=".5"',
    "capsule": 'size=".3 .4"',
    "ellipsoid": 'size=".3 .4 .5"',
    "cylinder": 'size=".3 .4"',
    "box": 'size=".3 .4 .5"',
}


def world(body):
    return scene_of(f"<mujoco><worldbody>{body}</worldbody></mujoco>")


def assert_agrees_with_mj_ray(render, scene, view, data):
    traced, expected = render(scene, view, data), mj_ray_channels(scene.model, data, view)
    assert (expected["segmentation"] >= 0).mean() > 0.1
    for name, values in expected.items():
        error = np.abs(traced[name] - values).reshape(*expected["depth"].shape, -1).max(axis=-1)
        assert np.mean(error < (0.01 if name == "normal" else 0.001)) >= 0.999, name


def scattered(rng, shape, spread):
    return bundle(rng.uniform(-spread, spread, (*shape, 3)), rng.normal(size=(*shape, 3)))


@pytest.mark.parametrize(("seed", "offset"), [(0, (0, 0, 0)), (1, (0, 0, 0)), (2, (40, -30, 5))])
def test_random_models(render, seed, offset):
    model, rng = random_model(seed, offset), np.random.default_rng(seed)
    scene, data, tip = scene_of(model), random_data(model, seed), model.body("tip").id
    views = (
        view_of(scene, pinhole(63, 50), **looking(np.add(offset, (3, 1, 1)), offset)),
        view_of(scene, pinhole(63, 50, 110), body=tip, pos=(0.1, 0, 0.2), near=0.3, far=6),
        view_of(scene, scattered(rng, (3001,), 1), pos=offset),
        view_of(scene, scattered(rng, (9, 350), 0), body=tip, near=0.05),
    )
    for view in views:
        assert_agrees_with_mj_ray(render, scene, view, data)


@pytest.mark.parametrize("kind", SOLIDS)
def test_solids_from_inside_and_outside(render, kind):
    scene = world(f'<geom type="{kind}" {SOLIDS[kind]} euler="10 20 30"/>')
    view = view_of(scene, scattered(np.random.default_rng(0), (2000,), 0.6))
    assert_agrees_with_mj_ray(render, scene, view, mujoco.MjData(scene.model))


@pytest.mark.parametrize("kind", SOLIDS)
def test_rays_along_the_axes_of_solids(render, kind):
    scene = world(f'<geom type="{kind}" {SOLIDS[kind]}/>')
    axes = np.vstack([np.eye(3), -np.eye(3)])
    origins = -2 * axes[:, None] + np.array([0, 0.1, 0.9])[:, None] * np.roll(axes, 1, axis=1)[:, None]
    assert_agrees_with_mj_ray(render, scene, view_of(scene, bundle(origins, axes[:, None])), mujoco.MjData(scene.model))


def test_a_height_field_has_sides_and_a_base(render):
    spec, rng = mujoco.MjSpec(), np.random.default_rng(0)
    spec.add_hfield(name="hills", nrow=5, ncol=8, size=(0.6, 0.4, 0.3, 0.2), userdata=rng.random(40))
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname="hills")
    scene, origins = scene_of(spec), 1.5 * sphere_mesh(20)[0]
    view = view_of(scene, bundle(origins, rng.normal(0, 0.2, origins.shape) - origins))
    assert_agrees_with_mj_ray(render, scene, view, mujoco.MjData(scene.model))


def test_a_signed_distance_field_is_seen_as_its_mesh(render):
    spec = mujoco.MjSpec()
    add_mesh(spec, "ball", *sphere_mesh(4))
    spec.worldbody.add_geom(type=MESH, meshname="ball")
    model = spec.compile()
    model.geom_type[0] = mujoco.mjtGeom.mjGEOM_SDF
    scene = scene_of(model)
    assert render(scene, view_of(scene, bundle([(-3, 0, 0)], (1, 0, 0))))["distance"] == pytest.approx(2)


def test_planes_are_seen_from_both_sides(render):
    scene = world('<geom type="plane" size="1 0 1"/>')
    rays = bundle([(0, 500, 2), (0, 0, -3), (1.1, 0, 2), (0, 0, 1)], [(0, 0, -1), (0, 0, 1), (0, 0, -1), (0, 1, 0)])
    seen = render(scene, view_of(scene, rays))
    np.testing.assert_array_equal(seen["distance"], [2, 3, 20, 20])
    np.testing.assert_array_equal(seen["normal"], [(0, 0, 1), (0, 0, -1), (0, 0, 0), (0, 0, 0)])


@pytest.mark.parametrize("center", [(0, 0, 0), (30, -20, 10)])
def test_no_ray_slips_through_an_edge_or_a_vertex(render, center):
    spec, (vertices, faces) = mujoco.MjSpec(), sphere_mesh(24)
    add_mesh(spec, "ball", vertices, faces)
    spec.worldbody.add_geom(type=MESH, meshname="ball", pos=center)
    scene, edges = scene_of(spec), (vertices[faces] + vertices[np.roll(faces, 1, axis=1)]).reshape(-1, 3) / 2
    for eye in ((0, 0, 0), (0.3, -0.2, 0.5)):
        targets = np.vstack([vertices, edges]) - eye
        distance = render(scene, view_of(scene, bundle((0, 0, 0), targets), pos=np.add(center, eye)))["distance"]
        np.testing.assert_allclose(distance, np.linalg.norm(targets, axis=1), atol=1e-4)


def test_triangles_far_smaller_than_pixels(render):
    spec = mujoco.MjSpec()
    add_mesh(spec, "ball", *sphere_mesh(60))
    spec.worldbody.add_geom(type=MESH, meshname="ball", pos=(2, 0, 0), contype=0, conaffinity=0)
    scene = scene_of(spec)
    assert_agrees_with_mj_ray(render, scene, view_of(scene, pinhole(40, 30)), mujoco.MjData(scene.model))


@pytest.mark.parametrize("spread", [0, 0.1])
def test_rays_that_each_cross_thousands_of_triangles(render, spread):
    rng, spec = np.random.default_rng(0), mujoco.MjSpec()
    corners = np.array([(1, -2, -1), (1, 2, -1), (1, 0, 2)]) + rng.uniform(-0.3, 0.3, (6000, 3, 3))
    add_mesh(spec, "heap", corners, np.arange(18000))
    spec.worldbody.add_geom(type=MESH, meshname="heap", contype=0, conaffinity=0)
    scene = scene_of(spec)
    rays = bundle(rng.uniform(-spread, spread, (17, 17, 3)), rng.normal((1, 0, 0), 0.1, (17, 17, 3)))
    assert_agrees_with_mj_ray(render, scene, view_of(scene, rays), mujoco.MjData(scene.model))


def test_meshes_that_defeat_the_surface_area_heuristic(render):
    square = np.array([(0, -1, -1), (0, 1, -1), (0, 1, 1), (0, -1, 1)], float)
    sizes = 0.9 ** np.arange(120)
    vertices = np.vstack([size * (square + np.array([1, 0, 0])) for size in sizes])
    faces = [4 * number + np.array(corners) for number in range(len(sizes)) for corners in ((0, 1, 2), (0, 2, 3))]
    spec = mujoco.MjSpec()
    add_mesh(spec, "nest", vertices, faces + faces[:2] * 100)
    spec.worldbody.add_geom(type=MESH, meshname="nest", contype=0, conaffinity=0)
    scene = scene_of(spec)
    view = view_of(scene, scattered(np.random.default_rng(0), (1500,), 0.5))
    assert_agrees_with_mj_ray(render, scene, view, mujoco.MjData(scene.model))


def test_a_hundred_small_mocap_geoms(render):
    rng = np.random.default_rng(0)
    disc = '<body mocap="true" pos="{} {} .001"><geom type="cylinder" size=".03 .001"/></body>'
    scene = world(
        '<geom type="plane" size="0 0 1"/>' + "".join(disc.format(*xy) for xy in rng.uniform(-0.5, 0.5, (100, 2)))
    )
    view = view_of(scene, pinhole(64, 64), first_geom_wins=True, **looking((0.8, 0, 0.8), (0, 0, 0)))
    assert_agrees_with_mj_ray(render, scene, view, mujoco.MjData(scene.model))


def test_an_off_center_camera_projects_like_opencv(render):
    camera = Pinhole(width=50, height=38, fx=61.0, fy=47.0, cx=19.25, cy=22.5)
    pixels, depths = np.array([(3, 5), (44, 7), (20, 33), (49, 37)]), np.array([1.0, 2.5, 4.0, 1.7])
    right = (pixels[:, 0] - camera.cx) * depths / camera.fx
    down = (pixels[:, 1] - camera.cy) * depths / camera.fy
    scene = world(
        "".join(f'<geom size=".002" pos="{z} {-x} {-y}"/>' for x, y, z in zip(right, down, depths, strict=True))
    )
    seen = render(scene, view_of(scene, camera))
    expected = np.full((38, 50), -1)
    expected[pixels[:, 1], pixels[:, 0]] = range(4)
    np.testing.assert_array_equal(seen["segmentation"], expected)
    np.testing.assert_allclose(seen["depth"][pixels[:, 1], pixels[:, 0]], depths, atol=0.0021)


def test_near_and_far_are_planes_for_a_camera(render):
    scene = world('<geom type="box" size=".5 9 9" pos="1.5 0 0"/>')
    for near, far, depth, segment in ((0.9, 5, 1, 0), (1.1, 5, 2, 0), (2.1, 5, 5, -1), (0.1, 0.99, 0.99, -1)):
        seen = render(scene, view_of(scene, pinhole(9, 7, 100), near=near, far=far))
        np.testing.assert_allclose(seen["depth"], depth, rtol=1e-6)
        np.testing.assert_allclose(seen["points"][..., 0], depth, rtol=1e-6)
        np.testing.assert_allclose(seen["distance"], np.linalg.norm(seen["points"], axis=-1), rtol=1e-6)
        assert (seen["segmentation"] == segment).all()


@pytest.mark.parametrize("hidden", [0, 1, 2])
def test_a_view_can_hide_one_mesh_of_a_body(render, hidden):
    spec = mujoco.MjSpec()
    add_mesh(spec, "ball", *sphere_mesh(2))
    for x in (3, 6, 9):
        spec.worldbody.add_geom(type=MESH, meshname="ball", pos=(x, 0, 0))
    scene = scene_of(spec)
    seen = render(scene, view_of(scene, bundle([(0, 0, 0)], (1, 0, 0)), visible=np.arange(3) > hidden))
    assert seen["segmentation"] == [1, 2, -1][hidden]


@pytest.mark.parametrize("align", ["parent", "yaw", "world"])
def test_alignment_applies_to_the_mount(render, align):
    scene = world('<body pos="1 2 3" euler="20 30 40"><joint/><geom size=".1" group="3"/></body>')
    mount = (0.1, 0.2, 0.3), (0.9, 0.1, -0.2, 0.3)
    rays = bundle((0, 0, 0), np.eye(3))
    view = view_of(scene, rays, body=1, pos=(0.5, 0, 0.1), quat=DOWN, mount=mount, align=align, far=2)
    body = rotation(scene.model.body_quat[1])
    axes = body @ rotation(mount[1])
    yaw = np.arctan2(axes[1, 0], axes[0, 0])
    axes = {"parent": axes, "yaw": rotation((np.cos(yaw / 2), 0, 0, np.sin(yaw / 2))), "world": np.eye(3)}[align]
    origin = (1, 2, 3) + body @ mount[0] + axes @ view.pos
    np.testing.assert_allclose(render(scene, view)["points"], origin + 2 * (axes @ rotation(DOWN)).T, atol=1e-5)
