import io
import json
import socket

import jax
import mujoco
import numpy as np
import pytest
import trimesh
from helpers import at_start, python, scene, succeeded
from PIL import Image

from scenecc._link.ray_patterns import rays
from scenecc._link.sensor_pose import sensor_world_pose
from scenecc._runtime.sensors import raycast
from scenecc._trace.spec import RenderScene
from scenecc._watch.replay import Replayer, without_noise
from scenecc._watch.viewer import native, posing
from scenecc._watch.viewer.export import GlbExporter


def snapshot_of(run, step, world):
    return {name: array[step, world] for name, array in run.scene.read_recording(run.file).items()}


def chunks(glb):
    """A GLB's JSON document, and its buffer."""
    length = int.from_bytes(glb[12:16], "little")
    return json.loads(glb[20 : 20 + length]), glb[28 + length :]


def buffer_view(glb, number):
    document, buffer = chunks(glb)
    view = document["bufferViews"][number]
    return buffer[view["byteOffset"] :][: view["byteLength"]]


def attribute(glb, mesh, name):
    document, _ = chunks(glb)
    accessor = document["accessors"][document["meshes"][mesh]["primitives"][0]["attributes"][name]]
    return np.frombuffer(buffer_view(glb, accessor["bufferView"]), "<f4").reshape(accessor["count"], -1)


@pytest.mark.parametrize(
    "shape",
    [
        {"kind": "box", "size": [0.2, 0.4, 0.6]},
        {"kind": "sphere", "radius": 0.2},
        {"kind": "cylinder", "radius": 0.1, "height": 0.5},
        {"kind": "capsule", "radius": 0.1, "height": 0.5},
        {"kind": "ellipsoid", "size": [0.2, 0.4, 0.6]},
    ],
    ids=lambda shape: shape["kind"],
)
def test_each_drawn_triangle_lies_on_mujocos_surface(shape):
    built = scene(entities={"thing": {"kind": "object", "shape": shape, "fixed": True, "collides": False}})
    (model, data), (geom,) = at_start(built), np.flatnonzero(built._compiled.index.visible)
    glb = GlbExporter(raycast.render_scene(built._compiled)).export({geom: np.ones(4)})
    (mesh,) = trimesh.load(io.BytesIO(glb), "glb").geometry.values()
    assert mesh.volume > 0
    where = data.geom_xpos[geom], data.geom_xmat[geom], model.geom_size[geom]
    reach = [mujoco.mju_rayGeom(*where, np.zeros(3), point, model.geom_type[geom]) for point in mesh.triangles_center]
    np.testing.assert_allclose(reach, 1, atol=0.02)
    assert ((attribute(glb, 0, "NORMAL") * attribute(glb, 0, "POSITION")).sum(axis=1) > 0).all()


def test_the_glb_keeps_textures_dark_colors_and_each_geoms_own_material():
    spec = mujoco.MjSpec()
    texels = np.random.default_rng(0).integers(0, 256, (2, 3, 4), np.uint8)
    texture = spec.add_texture(name="t", type=mujoco.mjtTexture.mjTEXTURE_2D, width=3, height=2, nchannel=4)
    texture.data = texels.tobytes()
    for name in ("cut out", "unlit"):
        spec.add_material(name=name).textures[mujoco.mjtTextureRole.mjTEXROLE_RGBA] = "t"
    uv = np.array([(0.1, 0.2), (0.9, 0.2), (0.1, 0.7), (0.3, 0.4)])
    vertices, faces = np.eye(4, 3, -1).ravel(), [0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]
    spec.add_mesh(name="m", uservert=vertices, userface=faces, usertexcoord=uv.ravel())
    for material in ("cut out", "unlit", ""):
        spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname="m", material=material)
    vertex_colors = {0: np.full((4, 3), 10, np.uint8)}
    render_scene = RenderScene(
        spec.compile(), "", np.arange(3), vertex_colors, alpha_cutoffs={0: 0.25}, unlit=frozenset([1])
    )
    glb = GlbExporter(render_scene).export({0: np.ones(4), 1: np.ones(4), 2: np.array([0.02, 0.5, 1.2, 0.5])})

    document, _ = chunks(glb)
    cut_out, unlit, plain = (document["materials"][mesh["primitives"][0]["material"]] for mesh in document["meshes"])
    assert (cut_out["alphaMode"], cut_out["alphaCutoff"], plain["alphaMode"]) == ("MASK", 0.25, "BLEND")
    assert [list(each.get("extensions", ())) for each in (cut_out, unlit)] == [[], ["KHR_materials_unlit"]]
    linear = [0.02 / 12.92, 0.214041, 1, 0.5]
    np.testing.assert_allclose(plain["pbrMetallicRoughness"]["baseColorFactor"], linear, rtol=1e-5)
    np.testing.assert_allclose(attribute(glb, 2, "COLOR_0"), 10 / 255 / 12.92, rtol=1e-5)
    (image,) = document["images"]
    np.testing.assert_array_equal(Image.open(io.BytesIO(buffer_view(glb, image["bufferView"]))), texels)
    # glTF, like MuJoCo, counts v down from the top of the image.
    source_vertex = np.rint(attribute(glb, 0, "POSITION") @ (1, 2, 3)).astype(int)
    np.testing.assert_allclose(attribute(glb, 0, "TEXCOORD_0"), uv[source_vertex], atol=1e-6)


@pytest.mark.slow
def test_sensors_are_drawn_where_the_tracer_puts_them(run):
    compiled, snapshot = run.scene._compiled, snapshot_of(run, 3, 1)
    data, sensors = (
        mujoco.MjData(compiled.model),
        [without_noise(compiled.index.sensors[name]) for name in ("eye", "scan")],
    )
    assert posing.set_state(compiled.model, data, snapshot)
    replayer = Replayer(compiled, [(sensor, channel) for sensor in sensors for channel in ("distance", "points")])
    readings = replayer({name: value[None] for name, value in snapshot.items()})
    eye, scan = (sensor_world_pose(compiled.index, data, sensor) for sensor in sensors)
    ends = scan.apply(rays(sensors[1].probe.pattern)[1] * readings["scan.distance"][0, ..., None])
    np.testing.assert_allclose(ends, readings["scan.points"][0], atol=1e-4)
    np.testing.assert_allclose(
        np.linalg.norm(readings["eye.points"] - eye.pos, axis=-1), readings["eye.distance"], atol=1e-4
    )


@pytest.mark.slow
def test_mujocos_viewer_is_given_the_episodes_room_and_color(run):
    compiled, model, shown = run.scene._compiled, run.scene.mj_model(), set()
    data, ball = mujoco.MjData(model), model.body("ball").geomadr[0]
    (choice,) = [each for each in compiled.program.variations if each.kind == "choice"]
    for step, world in np.ndindex(2, 3):
        posing.set_state(model, data, snapshot_of(run, 4 * step, world))
        native.apply_randomization(raycast.render_scene(compiled), model, data)
        rooms = {
            option for name, option in zip(choice.targets, choice.options, strict=True) if model.geom(name).group < 3
        }
        assert rooms == {data.userdata[choice.address]}
        shown.add((*rooms, model.geom_rgba[ball].tobytes()))
    assert len(shown) == 6 and {room for room, _ in shown} == {0, 1}


@pytest.mark.slow
def test_the_page_shows_the_episodes_room_alone(run):
    compiled, seen = run.scene._compiled, set()
    (choice,) = [each for each in compiled.program.variations if each.kind == "choice"]
    with run.scene.viewer(port=0) as viewer:
        page = viewer._page
        for step, world in np.ndindex(2, 3):
            snapshot = snapshot_of(run, 4 * step, world)
            page.set_steps([snapshot])
            page._draw()
            nodes = [node for node in page._drawing.bodies._nodes if node.handle and node.handle.visible]
            geoms = {compiled.model.geom(geom).name for node in nodes if node.entity == "room" for geom in node.geoms}
            room = snapshot["data/userdata"][choice.address]
            assert geoms == {
                name for name, option in zip(choice.targets, choice.options, strict=True) if option == room
            }
            seen.add(room)
    assert seen == {0, 1}


@pytest.mark.slow
def test_a_sharded_batch_is_followed_recorded_and_sized(tmp_path):
    script = """
        import scenecc, jax, numpy as np, pytest
        from jax.sharding import AxisType, NamedSharding, PartitionSpec

        scene = scenecc.build({"scenecc": 1, "entities": {"ground": {"kind": "floor"}}})
        for kind in (AxisType.Auto, AxisType.Explicit):
            sharding = NamedSharding(jax.make_mesh((2,), ("worlds",), (kind,)), PartitionSpec("worlds"))
            with pytest.raises(MemoryError, match=r"fits is \\d*[02468]$"):
                scene.vector_env(10**12, physics="mujoco", sharding=sharding)
            envs = scene.vector_env(4, physics="mujoco", sharding=sharding)
            state = envs.reset(jax.random.key(0))
            with scene.viewer(world=3, port=0) as viewer, scene.recorder("run.npz") as recorder:
                viewer.show(state)
                viewer.show(state)
                recorder.add(state)
                viewer._world.value = 2
                followed = viewer._kept[-1]
                viewer._send_frames()
            keys = np.asarray(envs.snapshot(state)["key"])
            np.testing.assert_array_equal([each.snapshot["key"] for each in (*viewer._kept, followed)], keys[2:])
            np.testing.assert_array_equal(scene.read_recording("run.npz")["key"][0], keys)
    """
    succeeded(python("-c", script, cwd=tmp_path, JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES=2))


@pytest.mark.slow
def test_misuse_of_a_viewer_is_refused(run):
    with pytest.raises(ValueError, match="index into the batch"):
        run.scene.viewer(world=-1)
    with run.scene.viewer(world=3, port=0) as viewer:
        assert viewer.url.startswith("http://127.0.0.1:")
        with pytest.raises(ValueError, match="no world 3 in a batch of 3"):
            viewer.show(run.states[0])
        with pytest.raises(TypeError, match="outside jit"):
            jax.jit(viewer.show)(run.states[0])
    with pytest.raises(ValueError, match="closed"):
        viewer.show(run.states[0])


@pytest.mark.slow
def test_the_command_explains_what_it_cannot_do(run, cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another host or port" in cli("view", run.path, "--port", taken.getsockname()[1], status=2)
    assert "error[missing-file]" in cli("view", run.path, "--replay", "absent.npz", status=1)
    assert "it needs --replay" in cli("view", run.path, "--world", 1, status=2)
    monkeypatch.setattr(native.sys, "platform", "linux")
    monkeypatch.setattr(native.os, "environ", {})
    assert "there is no display" in cli("view", run.path, "--native", status=2)
