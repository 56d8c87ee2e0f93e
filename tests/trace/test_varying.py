"""Worlds that bring their own arrays of the model, against tracers that were made for each world's model."""

import copy
import dataclasses

import jax
import mujoco
import numpy as np
import pytest

from scenecc._link.model_fields import FOLLOWED
from scenecc._trace.assets import assets_for
from scenecc._trace.plan import plan_view
from scenecc._trace.spec import Pinhole
from scenecc._trace.tracer import make_tracer

from .staging import add_mesh, add_texture, inputs_of, mj_ray_channels, rotation, scene_of, sphere_mesh, view_of

pytestmark = pytest.mark.slow

CHANNELS = ("rgb", "depth", "segmentation")
SIZE = np.array([48, 36])


def workshop():
    spec = mujoco.MjSpec.from_string("""
    <mujoco>
      <visual><headlight active="0"/></visual>
      <asset>
        <material name="checks" texrepeat="2 3" rgba="1 .8 .6 1" emission=".4"/>
        <material name="stripes" rgba=".5 1 1 1" shininess=".1" emission=".2"/>
        <material name="paint" rgba=".9 .2 .2 1" shininess=".2"/>
      </asset>
      <worldbody>
        <camera name="fixed" pos="0 -2.2 1.6" xyaxes="1 0 0 0 .6 .8"/>
        <camera name="lens" pos="0 -2.2 1.6" xyaxes="1 0 0 0 .6 .8" resolution="48 36" sensorsize=".04 .03"
                focal=".04 .035" principal=".002 -.001"/>
        <camera name="aimed" pos=".5 -2 1" mode="targetbodycom" target="arm"/>
        <camera name="overhead" pos=".6 .4 3" mode="targetbody" target="arm"/>
        <light pos="1 -1 3" dir="-.3 .3 -1" ambient=".1 .1 .1" cutoff="25" attenuation="1 .1 0"/>
        <light pos="-1 -1 2" dir=".5 .5 -1" type="directional" diffuse=".3 .3 .4" castshadow="false"/>
        <light pos="0 0 3" active="false" diffuse=".5 0 0"/>
        <geom type="plane" size="2 2 1" material="checks"/>
        <site name="stand" pos="0 -2.2 1.6" euler="0 0 90"/>
        <body pos="-.6 0 .3">
          <geom type="mesh" mesh="ball" material="stripes"/>
          <geom type="mesh" mesh="ball" pos="0 .6 .1" euler="10 20 30" rgba=".2 .9 .2 1"/>
          <geom type="box" size=".15 .2 .1" pos=".5 -.5 0" material="checks"/>
          <geom type="ellipsoid" size=".1 .2 .3" pos="1.3 -.5 0" rgba="1 1 0 0"/>
        </body>
        <body name="arm" pos=".6 .4 .4">
          <joint axis="0 1 0" pos=".1 0 0"/>
          <camera name="track" pos="0 -2 1" xyaxes="1 0 0 0 .5 .9" mode="track"/>
          <camera name="trackcom" pos="0 -2 1" xyaxes="1 0 0 0 .5 .9" mode="trackcom"/>
          <light mode="track" pos="0 -1 1" dir="0 1 -1" diffuse="0 .3 0"/>
          <light mode="trackcom" pos="-1 0 1" dir="1 0 -1" diffuse="0 0 .5"/>
          <geom type="capsule" size=".12 .2" material="paint"/>
          <body pos="-.4 0 .3">
            <geom type="cylinder" size=".15 .1" material="stripes"/>
            <geom size=".1" pos="0 0 .2"/>
          </body>
        </body>
      </worldbody>
    </mujoco>""")
    vertices, faces = sphere_mesh(4)
    add_mesh(spec, "ball", vertices * (0.25, 0.2, 0.3), faces)
    rng = np.random.default_rng(0)
    add_texture(spec, "checks", rng.integers(60, 256, (4, 4, 3), np.uint8))
    add_texture(spec, "stripes", rng.integers(60, 256, (24, 4, 3), np.uint8), mujoco.mjtTexture.mjTEXTURE_CUBE)
    add_texture(spec, "spare", rng.integers(60, 256, (2, 2, 3), np.uint8))
    for name in ("checks", "stripes"):
        spec.material(name).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
    return spec.compile()


def changed(model, names, seed):
    rng, other = np.random.default_rng(seed), copy.copy(model)
    for name in names:
        array = getattr(other, name)
        if name in ("light_active", "light_castshadow", "mat_texuniform"):
            array[:] = (array == 0) & (seed > 0)
        elif name == "light_type":
            array[:] = (array + 1 + seed) % 4
        elif name.endswith("id"):
            array[:] = (array + 2 + seed) % 4 - 1
        elif name.endswith("rgba"):
            array[:] = rng.uniform(0.2, 1, array.shape)
            array[:, 3] = np.roll(np.resize([1, 1, 0, 0.5], len(array)), seed)
        elif name == "cam_mat0":
            array[:] = (array.reshape(-1, 3, 3) @ np.diag([-1, -1, 1])).reshape(-1, 9)
        elif name.endswith(("pos", "pos0", "poscom0", "quat", "dir", "dir0", "axis")):
            first = int(name.startswith("body_"))
            array[first:] += rng.uniform(-0.15, 0.15, array[first:].shape)
            if name.endswith(("quat", "axis")):
                array /= np.linalg.norm(array, axis=1, keepdims=True)
        else:
            array *= rng.uniform(0.4, 1.6, array.shape)
    other.geom_sameframe[:] = other.site_sameframe[:] = other.body_sameframe[:] = 0
    other.body_subtreemass[:] = [
        other.body_mass[np.flatnonzero(other.body_rootid == body)].sum() for body in range(other.nbody)
    ]
    return other


def posed(model):
    data = mujoco.MjData(model)
    data.qpos[:] = 0.5
    for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_camlight):
        stage(model, data)
    return data


def lens_of(model, camera):
    focal, center = np.full(2, SIZE[1] / 2 / np.tan(np.radians(model.cam_fovy[camera]) / 2)), (SIZE - 1) / 2
    if model.cam_sensorsize[camera].all():
        focal, offset = model.cam_intrinsic[camera].reshape(2, 2) * SIZE / model.cam_sensorsize[camera]
        center = center - offset
    return Pinhole(*SIZE.tolist(), *focal, *center)


def sensor_pose(pos, matrix):
    right, up, back = matrix.reshape(3, 3).T
    quat = np.empty(4)
    mujoco.mju_mat2Quat(quat, np.column_stack([-back, -right, up]).ravel())
    return {"pos": tuple(pos), "quat": tuple(quat)}


def views_from_mujoco(model):
    """Fixed in the world, where `mj_camlight` puts each camera."""
    scene, data = scene_of(model), posed(model)
    alpha = np.where(
        (model.geom_rgba == (0.5, 0.5, 0.5, 1)).all(axis=1) & (model.geom_matid >= 0),
        model.mat_rgba[model.geom_matid, 3],
        model.geom_rgba[:, 3],
    )
    options = {"channels": CHANNELS, "shadows": True, "visible": alpha > 0}
    views = [
        view_of(scene, lens_of(model, camera), **options, **sensor_pose(data.cam_xpos[camera], data.cam_xmat[camera]))
        for camera in range(model.ncam)
    ]
    mount = tuple(model.site_pos[0]), tuple(model.site_quat[0])
    return scene, [*views, view_of(scene, Pinhole(48, 36, 40, 40, 23.5, -5), mount=mount, **options)]


def following_views(model, *, any_alpha):
    *views, on_site = views_from_mujoco(model)[1]
    for camera, view in enumerate(views):
        pose = sensor_pose(model.cam_pos[camera], rotation(model.cam_quat[camera]))
        views[camera] = dataclasses.replace(view, body=model.cam_bodyid[camera], **pose)
        views[camera] = dataclasses.replace(views[camera], pose_camera=camera, lens_camera=camera)
    views.append(dataclasses.replace(on_site, site=0))
    return [dataclasses.replace(view, visible=view.visible | any_alpha) for view in views]


def traced(scene, views, tracer):
    return make_tracer(scene, views, tracer=tracer)(*inputs_of(posed(scene.model)))


def disagreement(seen, expected):
    """The share of pixels, in the view that has the most."""
    wrong = [
        (np.abs(np.asarray(a["rgb"], int) - b["rgb"]).max(axis=-1) > 2)
        | (np.abs(a["depth"] - b["depth"]) > 1e-3)
        | (a["segmentation"] != b["segmentation"])
        for a, b in zip(seen, expected, strict=True)
    ]
    return max(each.mean() for each in wrong)


def check_followed(names, tracer):
    model = workshop()
    scene = dataclasses.replace(scene_of(model), varying=frozenset(names))
    trace = make_tracer(scene, following_views(model, any_alpha=scene.opacity_varies), tracer=tracer)
    worlds = [changed(model, names, seed) for seed in range(2)]
    arrays = {name: np.stack([getattr(world, name) for world in worlds]) for name in names}
    batch = jax.jit(jax.vmap(lambda arrays: trace(*inputs_of(posed(model)), **arrays)))(arrays)
    for number, world in enumerate(worlds):
        expected = traced(*views_from_mujoco(world), "numba")
        seen = [{name: np.asarray(array)[number] for name, array in view.items()} for view in batch]
        assert disagreement(seen, expected) < 0.003
    assert disagreement(traced(*views_from_mujoco(model), "numba"), expected) > 0.006


@pytest.mark.parametrize("name", sorted(FOLLOWED["rays"]))
def test_each_field_is_followed_alone(name):
    check_followed([name], "numba")


def test_all_fields_are_followed_at_once(tracer):
    check_followed(sorted(FOLLOWED["rays"]), tracer)


def test_lights_are_followed_on_a_static_layer(tracer):
    names = ["light_pos", "light_diffuse", "light_active", "mat_specular"]
    check_followed(names, tracer)
    scene = dataclasses.replace(scene_of(workshop()), varying=frozenset(names))
    view = following_views(scene.model, any_alpha=False)[0]
    assert plan_view(scene, view, assets_for(scene, [view])).layer_words


def test_cameras_track_as_in_mujoco(tracer):
    model = workshop()
    model.geom_rgba[4, 3] = 1
    scene, fixed = views_from_mujoco(model)
    for seen, view in zip(traced(scene, following_views(model, any_alpha=False), tracer)[:-1], fixed, strict=False):
        expected = mj_ray_channels(model, posed(model), view)
        assert (expected["segmentation"] > 0).mean() > 0.05
        assert np.mean(np.abs(seen["depth"] - expected["depth"]) < 1e-3) > 0.998
