import io
import socket

import jax
import mujoco
import numpy as np
import pytest
import trimesh
from helpers import at_start, python, scene, succeeded

from scenecc._link.ray_patterns import rays
from scenecc._runtime.sensors import raycast
from scenecc._watch.replay import Replayer, without_noise
from scenecc._watch.viewer import native, posing
from scenecc._watch.viewer.glb import encode_glb
from scenecc._watch.viewer.pieces import Cutter
from scenecc._watch.viewer.sensors import world_pose


def snapshot_of(run, step, world):
    return {name: array[step, world] for name, array in run.scene.read_recording(run.file).items()}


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
    piece = Cutter(raycast._stage(built._compiled)).piece(geom)
    (mesh,) = trimesh.load(io.BytesIO(encode_glb([piece])), "glb").geometry.values()
    assert mesh.volume > 0
    where = data.geom_xpos[geom], data.geom_xmat[geom], model.geom_size[geom]
    reach = [mujoco.mju_rayGeom(*where, np.zeros(3), point, model.geom_type[geom]) for point in mesh.triangles_center]
    np.testing.assert_allclose(reach, 1, atol=0.02)
    assert ((piece.normals * piece.vertices).sum(axis=1) > 0).all()


def test_sensors_are_drawn_where_the_tracer_puts_them(run):
    compiled, snapshot = run.scene._compiled, snapshot_of(run, 3, 1)
    data, sensors = (
        mujoco.MjData(compiled.model),
        [without_noise(compiled.index.sensors[name]) for name in ("eye", "scan")],
    )
    assert posing.pose(compiled.model, data, snapshot)
    replayer = Replayer(compiled, [(sensor, channel) for sensor in sensors for channel in ("distance", "points")])
    readings = replayer({name: value[None] for name, value in snapshot.items()})
    eye, scan = (world_pose(compiled.index, data, sensor, sensor.probe) for sensor in sensors)
    ends = scan.apply(rays(sensors[1].probe.pattern)[1] * readings["scan.distance"][0, ..., None])
    np.testing.assert_allclose(ends, readings["scan.points"][0], atol=1e-4)
    np.testing.assert_allclose(
        np.linalg.norm(readings["eye.points"] - eye.pos, axis=-1), readings["eye.distance"], atol=1e-4
    )


def test_mujocos_viewer_is_given_the_episodes_room_and_colour(run):
    compiled, model, shown = run.scene._compiled, run.scene.mj_model(), set()
    data, ball = mujoco.MjData(model), model.body("ball").geomadr[0]
    (choice,) = [each for each in compiled.program.variations if each.kind == "choice"]
    for step, world in np.ndindex(2, 3):
        posing.pose(model, data, snapshot_of(run, 4 * step, world))
        native.dress(compiled, model, data)
        rooms = {
            option for name, option in zip(choice.targets, choice.options, strict=True) if model.geom(name).group < 3
        }
        assert rooms == {data.userdata[choice.address]}
        shown.add((*rooms, model.geom_rgba[ball].tobytes()))
    assert len(shown) == 6 and {room for room, _ in shown} == {0, 1}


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
                recorder.add(state)
            keys = np.asarray(envs.snapshot(state)["key"])
            np.testing.assert_array_equal(viewer._kept[-1]["key"], keys[3])
            np.testing.assert_array_equal(scene.read_recording("run.npz")["key"][0], keys)
    """
    succeeded(python("-c", script, cwd=tmp_path, JAX_PLATFORMS="cpu", JAX_NUM_CPU_DEVICES=2))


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


def test_the_command_explains_what_it_cannot_do(run, cli, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another host or port" in cli("view", run.path, "--port", taken.getsockname()[1], status=2)
    assert "error[missing-file]" in cli("view", run.path, "--replay", "absent.npz", status=1)
    assert "it needs --replay" in cli("view", run.path, "--world", 1, status=2)
    monkeypatch.setattr(native.sys, "platform", "linux")
    monkeypatch.setattr(native.os, "environ", {})
    assert "there is no display" in cli("view", run.path, "--native", status=2)
