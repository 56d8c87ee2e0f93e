"""`texture` on floors, tables and objects."""

import io

import jax
import mujoco
import numpy as np
import pytest
import trimesh
from helpers import only_error, scene, written
from mujoco import mjx
from PIL import Image

import scenecc
from scenecc._runtime.sensors import raycast
from scenecc._trace.assets import assets_for
from scenecc._trace.plan import plan_view
from scenecc._watch.viewer import native
from scenecc._watch.viewer.export import GlbExporter

QUADRANTS = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 0)]], np.uint8)
TABLE = {"kind": "table", "size": [1.2, 0.8, 0.7]}


def quadrants(path, width=64, height=64, **options):
    Image.fromarray(QUADRANTS).resize((width, height), Image.Resampling.NEAREST).save(path, **options)
    return str(path)


def texels(model, name="table.texture0"):
    texture = model.texture(name)
    shape = texture.height[0], texture.width[0], 3
    return model.tex_data[texture.adr[0] :][: np.prod(shape)].reshape(shape)


def on_table(texture, **keys):
    return scene(entities={"table": TABLE | {"texture": texture, **keys}}).mj_model()


@pytest.mark.parametrize("name", ["a.png", "a b.JPG", "a.webp", "a.bmp", "a.gif", "a.tiff", "a.tga"])
def test_images_of_any_format(tmp_path, name):
    found = texels(on_table(quadrants(tmp_path / name)))
    np.testing.assert_allclose(found[16::32, 16::32], QUADRANTS.astype(int), atol=6)


def test_photos_are_upright_and_odd_modes_keep_their_colors(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned a quarter clockwise
    found = texels(on_table(quadrants(tmp_path / "photo.jpg", exif=exif)))
    np.testing.assert_allclose(found[16::32, 16::32], np.rot90(QUADRANTS, -1).astype(int), atol=6)
    images = {
        "deep.png": (Image.new("I;16", (4, 4), 257 * 100), (100, 100, 100)),
        "clear.png": (Image.new("RGBA", (4, 4), (0, 0, 0, 0)), (255, 255, 255)),
        "print.tiff": (Image.new("CMYK", (4, 4), (0, 255, 255, 0)), (255, 0, 0)),
    }
    for name, (image, color) in images.items():
        image.save(tmp_path / name)
        assert tuple(texels(on_table(str(tmp_path / name)))[0, 0]) == color


@pytest.mark.parametrize("kind", ["wood", "tiles", "noise"])
def test_patterns_lie_between_their_colors_and_follow_their_seed(kind):
    pattern = {"kind": kind, "colors": [[1, 0, 0], [0, 0, 1]]}
    first, again, other = (texels(on_table(pattern | {"seed": seed})).astype(int) for seed in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).any()
    assert not first[..., 1].any()
    assert np.abs(first.sum(axis=-1) - 255).max() <= 1
    steps = np.abs(np.diff(first, axis=1, append=first[:, :1])).mean(axis=(0, 2))
    assert steps[-1] <= steps[:-1].max()  # no seam


def test_only_a_written_color_tints():
    np.testing.assert_array_equal(on_table({"kind": "checker"}).geom("table/slab").rgba, 1)
    np.testing.assert_array_equal(on_table({"kind": "checker"}, color=[1, 0, 0]).geom("table/slab").rgba, [1, 0, 0, 1])


def test_a_size_of_two_numbers_stretches_the_image(tmp_path):
    model = on_table(quadrants(tmp_path / "a.png"), texture_size=[0.5, 0.25])
    np.testing.assert_allclose(model.material("table.texture0").texrepeat, [4, 8])


@pytest.mark.parametrize(
    ("keys", "code", "words"),
    [
        ({"texture": "wood"}, "missing-file", "{kind: wood}"),
        ({"texture": "none/*.png"}, "missing-file", "glob"),
        ({"texture": __file__}, "unreadable-texture", "PNG"),
        ({"texture": {"kind": "woood"}}, "unknown-kind", "wood"),
        ({"texture": {"kind": "wood", "colors": [1, 0, 0]}}, "wrong-type", "[[red"),
        ({"texture": {"choice": []}}, "wrong-length", "list"),
        ({"texture_size": 1}, "unused-key", "add `texture`"),
        ({"texture": {"kind": "wood"}, "visible": False}, "unused-key", "visible"),
    ],
)
def test_mistakes(keys, code, words):
    error = only_error(entities={"ground": {"kind": "floor", **keys}})
    assert error.code == code
    assert words in error.help


def showroom(folder):
    """Every sort of geom, with a choice between a square image and one that is twice as wide as it is high."""
    quadrants(folder / "a.png", 256, 256)
    quadrants(folder / "b.png", 256, 128)
    trimesh.creation.box([0.4, 0.4, 0.4]).export(folder / "cube.stl")
    written(folder, '<mujoco><worldbody><body><geom size="0.25"/></body></worldbody></mujoco>', "ball.xml")
    texture = {"texture": str(folder / "*.png"), "texture_size": 0.5}
    fixed = {"kind": "object", "fixed": True, **texture}
    entities = {
        "ground": {"kind": "floor", **texture},
        "table": TABLE | texture,
        "mesh": fixed | {"shape": {"kind": "mesh", "file": str(folder / "cube.stl")}, "pos": [1, -0.5, 0.3]},
        "ball": fixed | {"file": str(folder / "ball.xml"), "pos": [-0.3, 1, 0.3]},
        "boxes": fixed | {"shape": {"kind": "box", "size": [0.3, 0.3, 0.3]}, "count": 2},
    }
    entities["boxes"]["place"] = {"extent": [1, 0], "center": [0, 0, 0.7]}
    camera = {"kind": "camera", "pos": [2.2, 1.8, 2], "look_at": [0, 0, 0.3], "width": 320, "height": 240}
    channels = {name: f"eye.{name}" for name in ("rgb", "points", "normal", "segmentation")}
    return scene(entities=entities, sensors={"eye": camera}, observations=channels)


def drawn_options(built, userdata):
    index = built._compiled.index
    choices = raycast.render_scene(built._compiled).texture_choices
    return {index.geom_segments[geom]: int(userdata[address]) for geom, (address, _) in choices.items()}


@pytest.mark.slow
@pytest.mark.parametrize("tracer", ["numba", "warp"])
def test_cameras_see_each_episodes_texture_at_its_size(tmp_path, tracer):
    if tracer == "warp":
        pytest.importorskip("warp", reason="the cuda extra is not installed")
    showroom(tmp_path).write(tmp_path / "bundle")
    built = scenecc.load(tmp_path / "bundle")
    state = built.vector_env(6, physics="mujoco", tracer=tracer).reset(jax.random.key(1))
    options = [drawn_options(built, userdata) for userdata in np.asarray(state.data.userdata)]
    assert all({each[name] for each in options} == {0, 1} for name in ("ground", "table"))
    assert any(each["boxes/0"] != each["boxes/1"] for each in options)

    # A segment, the normal of a face, the point where its image starts, and the image's right and down.
    faces = [
        ("ground", (0, 0, 1), (0.25, None, 0), (1, 0, 0), (0, -1, 0)),
        ("table", (0, 0, 1), (-0.6, 0.4, 0), (1, 0, 0), (0, -1, 0)),
        ("mesh", (1, 0, 0), (0, -0.75, None), (0, 1, 0), (0, 0, -1)),
        ("mesh", (0, 1, 0), (1.25, 0, None), (-1, 0, 0), (0, 0, -1)),
        ("ball/body1", (0, 0, 1), (-0.55, None, 0), (1, 0, 0), (0, -1, 0)),
    ]
    centers = {"ground": 0, "mesh": 0.3, "ball/body1": 1}
    for world, drawn in enumerate(options):
        seen = {name: np.asarray(array[world]) for name, array in state.obs.items()}
        for segment, normal, start, right, down in faces:
            height = (0.5, 0.25)[drawn[segment]]
            start = [centers[segment] + height / 2 if value is None else value for value in start]
            on_face = (seen["segmentation"] == built.segments.index(segment)) & (seen["normal"] @ normal > 0.8)
            on_face &= np.linalg.norm(seen["points"], axis=-1) < 1.6
            cells = 2 * ((seen["points"][on_face] - start) @ np.transpose([down, right])) / (height, 0.5)
            clear = (np.abs(cells % 1 - 0.5) < 0.3).all(axis=1)
            rows, columns = np.floor(cells[clear]).astype(int).T % 2
            colors = seen["rgb"][on_face][clear]
            assert len(colors) > 20
            found = colors > 0.6 * colors.max(axis=1, keepdims=True)
            np.testing.assert_array_equal(found, QUADRANTS[rows, columns] > 0, err_msg=segment)


@pytest.mark.slow
def test_a_fixed_camera_keeps_its_static_layer(tmp_path):
    compiled = showroom(tmp_path)._compiled
    render_scene = raycast.render_scene(compiled)
    view = raycast._view(compiled.index, render_scene, compiled.index.sensors["eye"], ["rgb"])
    fields = plan_view(render_scene, view, assets_for(render_scene, [view])).fields
    assert fields["static_count"] == fields["instance_count"] - 2  # all but the boxes
    assert not fields["relit"]


def test_the_viewers_show_the_drawn_texture(tmp_path):
    built = showroom(tmp_path)
    render_scene, model = raycast.render_scene(built._compiled), built.mj_model()
    slab = model.geom("table/slab").id
    glb = GlbExporter(render_scene).export({slab: np.ones(4)}, {slab: 1})
    (mesh,) = trimesh.load(io.BytesIO(glb), "glb").geometry.values()
    assert mesh.visual.material.baseColorTexture.size == (256, 128)
    top = np.unique(mesh.faces[mesh.face_normals[:, 2] > 0.9])
    x, y, _ = mesh.vertices[top].T
    np.testing.assert_allclose(mesh.visual.uv[top].T, [(x + 0.6) / 0.5, 1 - (0.4 - y) / 0.25], atol=1e-5)

    data = mujoco.MjData(model)
    assert model.geom_matid[slab] == model.material("table.texture0").id
    data.userdata[:] = 1
    native.apply_randomization(render_scene, model, data)
    assert model.geom_matid[slab] == model.material("table.texture1").id


@pytest.mark.slow
def test_a_texture_beside_a_model_of_ones_own_follows_a_given_model(tmp_path):
    own = written(
        tmp_path, '<mujoco><worldbody><body><freejoint/><geom size=".01"/></body></worldbody></mujoco>', "a.xml"
    )
    camera = {"kind": "camera", "pos": [0.5, 0, 2], "look_at": [0, 0, 0.7], "width": 48, "height": 48}

    def with_texture(texture):
        entities = {"table": TABLE | {"texture": texture, "texture_size": 0.3}}
        return scene(model=str(own), entities=entities, sensors={"eye": camera}, observations={"rgb": "eye.rgb"})

    wide = quadrants(tmp_path / "a.png", 64, 32)
    both, second = with_texture({"choice": [{"kind": "checker"}, wide]}), with_texture(wide)
    data = mujoco.MjData(both.mj_model())
    model = mjx.put_model(both.mj_model())
    swapped = model.replace(geom_matid=np.where(model.geom_matid >= 0, model.geom_matid + 1, -1))
    followed = both.observer()(data, model=swapped)["rgb"]
    assert (followed != both.observer()(data)["rgb"]).any()
    expected = second.observer()(mujoco.MjData(second.mj_model()))["rgb"]
    np.testing.assert_allclose(np.asarray(followed, int), expected, atol=1)


@pytest.mark.slow
def test_drawn_shapes_and_counts_show_their_drawn_textures(tmp_path):
    trimesh.creation.box([0.3, 0.3, 0.3]).export(tmp_path / "cube.stl")
    ball = written(tmp_path, '<mujoco><worldbody><body><geom size="0.2"/></body></worldbody></mujoco>', "ball.xml")
    plain = [{"kind": "checker", "colors": [color, color]} for color in np.eye(3).tolist()]
    keys = {"kind": "object", "count": {"choice": [1, 2]}, "texture": {"choice": plain}, "place": {"extent": [2, 2]}}
    shapes = [{"kind": "box", "size": {"uniform": [0.2, 0.4]}}, {"kind": "mesh", "file": str(tmp_path / "cube.stl")}]
    built = scene(
        entities={"clutter": keys | {"shape": {"choice": shapes}}, "balls": keys | {"file": str(ball)}},
        sensors={"eye": {"kind": "camera", "pos": [0, 0.1, 4], "look_at": [0, 0, 0], "width": 64, "height": 64}},
        observations={"rgb": "eye.rgb", "ids": "eye.segmentation"},
    )
    state = built.vector_env(12, physics="mujoco").reset(jax.random.key(0))
    seen = set()
    for rgb, ids, userdata in zip(
        *map(np.asarray, (state.obs["rgb"], state.obs["ids"], state.data.userdata)), strict=True
    ):
        drawn = drawn_options(built, userdata)
        for segment in set(ids[ids >= 0].tolist()):
            name = built.segments[segment]
            assert set(rgb[ids == segment].argmax(axis=-1)) == {drawn[name]}, name
            seen.add((name, drawn[name]))
    assert len(seen) > 8
