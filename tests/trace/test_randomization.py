"""Per-world choices and offsets, against models that have them written in."""

import dataclasses

import jax
import mujoco
import numpy as np
import pytest

from scenecc._trace import plan
from scenecc._trace.assets import assets_for
from scenecc._trace.tracer import make_tracer

from .staging import GEOMETRY, inputs_of, looking, pinhole, random_data, random_model, scene_of, view_of

pytestmark = pytest.mark.slow

EVERYTHING = ("rgb", *GEOMETRY)
POSE = looking((3, 1, 1), (0, 0, 0))


def room(color=(0.2, 0.4, 0.6), light=(0, 0, 3, 0, 0, -1, 0.5, 0.5, 0.5), **extras):
    def words(values):
        return " ".join(map(str, values))

    return scene_of(
        f"""
        <mujoco><size nuserdata="12"/>
          <asset><mesh name="wedge" vertex="0 0 0  .6 0 0  0 .6 0  0 0 .6"/></asset>
          <worldbody>
            <light pos="{words(light[:3])}" dir="{words(light[3:6])}" diffuse="{words(light[6:])}" exponent="2"/>
            <geom type="plane" size="3 3 1" rgba="{words(color)} 1"/>
            <geom type="mesh" mesh="wedge" pos="0 -1 0"/>
            <geom type="mesh" mesh="wedge" pos="0 0 0" rgba="1 1 0 .5"/>
            <geom size=".3" pos="0 1 .3"/>
            <body pos="1 0 .3"><freejoint/>
              <geom size=".2" rgba="{words(color)} 1"/><geom size=".1" pos="0 .4 0"/>
            </body>
          </worldbody>
        </mujoco>""",
        **extras,
    )


def assert_same_image(traced, expected):
    for name, values in expected.items():
        np.testing.assert_allclose(traced[name], values, atol=1 if name == "rgb" else 1e-4, err_msg=name)


@pytest.mark.parametrize("max_layers", [4096, 3, 0])
def test_each_world_sees_only_its_own_choices(tracer, render, monkeypatch, max_layers):
    monkeypatch.setattr(plan, "_MAX_LAYERS", max_layers)
    choices = {1: (0, 0), 2: (0, 1), 3: (1, 2), 5: (0, 1)}
    scene, plain = room(geom_choice=choices), room()
    scene = dataclasses.replace(scene, fingerprint=f"{scene.fingerprint} {max_layers}")
    userdata = np.zeros((6, 12), np.float32)
    userdata[:, :2] = [(0, 0), (1, 2), (0, 2), (7, -1), (np.nan, 2), (0.5, 1e30)]
    trace = make_tracer(scene, [view_of(scene, None, EVERYTHING, **POSE)], tracer=tracer)
    (batch,) = jax.vmap(trace, in_axes=(None, None, None, 0))(*inputs_of(mujoco.MjData(scene.model))[:3], userdata)
    for world, values in enumerate(userdata):
        visible = np.array([geom not in choices or values[choices[geom][0]] == choices[geom][1] for geom in range(6)])
        expected = render(plain, view_of(plain, None, EVERYTHING, visible=visible, **POSE))
        assert_same_image({name: array[world] for name, array in batch.items()}, expected)


def test_color_offsets_reach_static_and_moving_geoms(render):
    scene, expected = room(color_addresses={0: 2, 4: 2}), room(color=(0.7, 0, 1))
    traced = render(scene, view_of(scene, None, EVERYTHING, **POSE), userdata=[0, 0, 0.5, -0.9, 0.4, *[0] * 7])
    assert_same_image(traced, render(expected, view_of(expected, None, EVERYTHING, **POSE)))


def test_light_offsets(render):
    scene, expected = room(light_addresses={0: 3}), room(light=(1, 0.5, 2, -0.3, 0.1, -1, 0.9, 0.5, 0.1))
    offsets = [0, 0, 0, 1, 0.5, -1, -0.3, 0.1, 0, 0.4, 0, -0.4]
    traced = render(scene, view_of(scene, None, EVERYTHING, **POSE), userdata=offsets)
    assert_same_image(traced, render(expected, view_of(expected, None, EVERYTHING, **POSE)))


def test_camera_offsets(render):
    scene, camera = room(), pinhole()
    offsets = np.array([0.1, -0.2, 0.3, 0.05, 0.02, -0.03, 0.1, 4, -3])
    traced = render(scene, view_of(scene, camera, EVERYTHING, address=1, **POSE), userdata=[0, *offsets, 0, 0])
    moved = {"pos": POSE["pos"] + offsets[:3], "quat": POSE["quat"] + offsets[3:7]}
    zoomed = dataclasses.replace(camera, fx=camera.fx + 4, fy=camera.fy - 3)
    assert_same_image(traced, render(scene, view_of(scene, zoomed, EVERYTHING, **moved)))


@pytest.mark.parametrize(
    ("extras", "options", "static", "relit"),
    [
        ({}, {}, 3, False),
        ({"color_addresses": {0: 2}, "geom_choice": {3: (0, 0)}}, {}, 3, False),
        ({"light_addresses": {0: 3}}, {}, 3, True),
        ({}, {"address": 0}, 0, False),
    ],
)
def test_a_camera_keeps_its_static_layer_unless_it_varies_itself(extras, options, static, relit):
    scene = room(**extras)
    view = view_of(scene, None, ("rgb",), visible=np.arange(6) != 2, **options)
    fields = plan.plan_view(scene, view, assets_for(scene, [view])).fields
    assert (fields["static_count"], fields["relit"]) == (static, relit)


def test_an_address_outside_userdata_is_refused():
    scene = room()
    with pytest.raises(ValueError, match=r"userdata\[4:13\]"):
        make_tracer(scene, [view_of(scene, address=4)])


@pytest.mark.parametrize("options", [{}, {"supersample": 2}, {"shadows": True}])
def test_the_static_layer_changes_nothing(render, options):
    model = random_model(3)
    model.geom_rgba[2::3, 3] = 0.5
    scene, data = scene_of(model), random_data(model, 3)
    layered = render(scene, view_of(scene, pinhole(50, 41), EVERYTHING, **POSE, **options), data)
    full = render(scene, view_of(scene, pinhole(50, 41), EVERYTHING, address=0, **POSE, **options), data)
    jax.tree.map(np.testing.assert_array_equal, layered, full)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -3e38, 1e19])
def test_values_that_are_not_finite_spoil_only_their_own_world(tracer, bad):
    model = random_model(4)
    scene = scene_of(model, color_addresses={0: 0}, light_addresses={0: 0}, geom_choice={2: (0, 0)})
    views = [
        view_of(scene, pinhole(12, 8), EVERYTHING, shadows=True, **options)
        for options in (POSE, {"body": model.body("tip").id, "address": 0})
    ]
    trace = jax.vmap(make_tracer(scene, views, tracer=tracer))
    good = inputs_of(random_data(model, 4))
    flat = np.concatenate([array.ravel() for array in good])
    worlds = np.where(np.eye(len(flat) + 1, len(flat), dtype=bool), np.float32(bad), flat)
    parts = np.split(worlds, np.cumsum([array.size for array in good[:-1]]), axis=1)
    spoiled = trace(*(part.reshape(-1, *array.shape) for part, array in zip(parts, good, strict=True)))
    alone = trace(*(array[None] for array in good))
    jax.tree.map(lambda many, one: np.testing.assert_array_equal(many[-1], one[0]), spoiled, alone)
    for channels in spoiled:
        assert ((channels["depth"] >= 0) & (channels["depth"] <= 20)).all()
        assert ((channels["segmentation"] >= -1) & (channels["segmentation"] < model.ngeom)).all()
