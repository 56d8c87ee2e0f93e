"""A scene whose world is the user's model, against plain MuJoCo."""

import pickle

import jax
import mujoco
import numpy as np
import pytest
from helpers import at_start, codes, only_error, python, scene, succeeded, written
from numpy.testing import assert_allclose, assert_array_equal

import scenecc

CELL = """
<mujoco>
  <option timestep="0.005" integrator="RK4" iterations="7" gravity="0 0 -5"/>
  <size nuserdata="2"/>
  <custom><numeric name="max_contact_points" data="9"/></custom>
  <default><geom friction="0.3" rgba="1 0 0 1"/><joint damping="0.2"/></default>
  <asset>
    <texture type="skybox" builtin="flat" rgb1="0 0 1" rgb2="0 0 1" width="8" height="48"/><material name="m"/>
  </asset>
  <worldbody>
    <light pos="0 0 3"/>
    <geom name="ground" type="plane" size="3 3 1"/>
    <camera name="top" pos="0 0 3" fovy="50" resolution="24 16"/>
    <camera name="side/left.1" pos="0 -2 0.5" xyaxes="1 0 0 0 0 1" resolution="20 10"
            sensorsize="0.02 0.01" focalpixel="18 15" principalpixel="2 -1"/>
    <body name="bench" pos="1 0 0.2"><geom type="box" size="0.3 0.3 0.2"/><site name="surface" pos="0 0 0.2"/></body>
    <body name="arm/base" pos="0 0 0.5">
      <joint name="shoulder" axis="0 1 0"/>
      <geom type="capsule" fromto="0 0 0 0.3 0 0" size="0.05"/>
      <body pos="0.3 0 0" euler="0 20 0">
        <joint name="elbow" axis="0 1 0"/>
        <geom name="tip" size="0.07" pos="0.1 0 0"/>
        <site name="tool" pos="0.1 0 0"/>
        <camera pos="0.2 0 0" euler="0 -40 0"/>
      </body>
    </body>
    <body name="ball" pos="-0.5 0 0.1"><freejoint/><geom size="0.1"/></body>
  </worldbody>
  <actuator><motor name="z" joint="shoulder"/><motor name="a" joint="elbow" ctrlrange="-2 2"/></actuator>
  <sensor>
    <torque name="wrist" site="tool"/><subtreecom name="com" body="arm/base"/><clock name="clock"/>
    <rangefinder name="range" site="tool"/>
  </sensor>
  <keyframe><key name="bent" qpos="0.3 0.4 -0.5 0 0.1 1 0 0 0"/></keyframe>
</mujoco>
"""
FORMS = {
    "file": lambda path: path,
    "spec": lambda path: mujoco.MjSpec.from_file(str(path)),
    "model": lambda path: mujoco.MjModel.from_xml_path(str(path)),
}


@pytest.fixture
def cell(tmp_path):
    return written(tmp_path, CELL, "cell.xml")


def moved(cell):
    model = mujoco.MjModel.from_xml_path(str(cell))
    data = mujoco.MjData(model)
    data.ctrl = [0.5, -0.2]
    mujoco.mj_step(model, data, 20)
    mujoco.mj_forward(model, data)
    return model, data


def saved(model):
    buffer = np.zeros(mujoco.mj_sizeModel(model), np.uint8)
    mujoco.mj_saveModel(model, buffer=buffer)
    return buffer


def ray_depth(model, data, camera, fx, fy, cx, cy, shape):
    depth = np.zeros(shape)
    for row, column in np.ndindex(shape):
        direction = data.cam_xmat[camera].reshape(3, 3) @ [(column - cx) / fx, (cy - row) / fy, -1]
        depth[row, column] = mujoco.mj_ray(model, data, data.cam_xpos[camera], direction, None, True, -1, None)
    return np.where((depth < 0) | (depth > 20), 20, depth)


@pytest.mark.parametrize("form", FORMS)
def test_the_model_is_kept_through_a_bundle_and_a_pickle(cell, tmp_path, form):
    own = mujoco.MjModel.from_xml_path(str(cell))
    built = scene(model=FORMS[form](cell), sensors={"eye": {"kind": "camera", "parent": "tool", "pos": [0.2, 0, 0]}})
    built.write(tmp_path / "bundle")
    for copy in (built, scenecc.load(tmp_path / "bundle"), pickle.loads(pickle.dumps(built))):
        model = copy.mj_model()
        assert (model.names, model.opt, model.nuserdata) == (own.names, own.opt, 2)
        for field in ("geom_friction", "body_inertia", "body_quat", "numeric_data", "tex_data", "key_qpos", "cam_pos"):
            assert_allclose(getattr(model, field), getattr(own, field), atol=1e-12)
    assert built.action_spec.names == ("z", "a")
    if form != "model":
        assert mujoco.MjModel.from_xml_path(str(tmp_path / "bundle/scene.xml")).names == own.names


def test_what_was_given_is_not_changed(cell):
    spec, model = FORMS["spec"](cell), FORMS["model"](cell)
    xml, binary = spec.to_xml(), saved(model)
    scene("entities: {box: {kind: object, shape: {kind: sphere, radius: 0.1}, pos: [0, 1, 1]}}", model=spec)
    scene("physics: {timestep: 0.1}\nsensors: {eye: {kind: camera, source: top}}", model=model)
    assert spec.to_xml() == xml
    assert_array_equal(saved(model), binary)


@pytest.mark.parametrize("form", FORMS)
def test_a_bare_model_observes_every_camera(cell, form):
    specs = scenecc.build(FORMS[form](cell)).observation_spec
    assert {name: spec.shape for name, spec in specs.items() if name.endswith("depth")} == {
        "top_depth": (16, 24),
        "side/left.1_depth": (10, 20),
        "camera2_depth": (64, 64),
    }
    assert specs["top_rgb"].shape == (16, 24, 3)


def test_cameras_see_the_model_s_own_data_as_mj_ray_does(cell):
    from mujoco import mjx

    model, data = moved(cell)
    observe = scenecc.build(cell).observer()
    obs = observe(data)
    top, wrist = 8 / np.tan(np.radians(25)), 32 / np.tan(np.radians(22.5))
    lenses = {"top": (top, top, 11.5, 7.5), "side/left.1": (18, 15, 7.5, 5.5), "camera2": (wrist, wrist, 31.5, 31.5)}
    for camera, (name, lens) in enumerate(lenses.items()):
        depth = obs[f"{name}_depth"]
        assert np.isclose(depth, ray_depth(model, data, camera, *lens, depth.shape), rtol=0.02).mean() > 0.98
    assert obs["side/left.1_rgb"][0, 0].tolist() == [0, 0, 255]  # its own sky
    assert_array_equal(observe(mjx.put_data(model, data))["top_depth"], obs["top_depth"])


@pytest.mark.parametrize(
    ("keys", "shape", "fy"),
    [({"width": 40}, (20, 40), 30), ({"width": 10, "height": 30}, (30, 10), 45), ({"fov_y_deg": 90}, (10, 20), 5)],
)
def test_keys_beside_a_source_win(cell, keys, shape, fy):
    built = scene(model=cell, sensors={"eye": {"kind": "camera", "source": "side/left.1", **keys}})
    camera = built._compiled.index.sensors["eye"].camera
    assert (camera.shape, camera.fy) == (shape, pytest.approx(fy))


def test_a_robot_s_camera_is_a_source_too(cell):
    built = scene(
        entities={"r": {"kind": "robot", "file": cell, "pos": [1, 2, 0], "euler_deg": [0, 0, 40]}},
        sensors={
            "a": {"kind": "camera", "source": "r/top"},
            "b": {"kind": "camera", "source": "r/top", "pos": [0, 0, 9]},
        },
        actions={"kind": "range", "scale": 1},
    )
    _, data = at_start(built)
    assert_allclose([data.camera("a").xpos, data.camera("b").xpos], [[1, 2, 3], [0, 0, 9]], atol=1e-9)
    assert_allclose([data.camera("a").xmat, data.camera("b").xmat], [data.camera("r/top").xmat] * 2, atol=1e-9)


@pytest.mark.parametrize(
    ("form", "physics"),
    [("file", "mujoco"), ("model", "mujoco"), ("file", "mjx"), ("file", "warp")],
)
def test_mjcf_sensors_read_as_in_mujoco(cell, form, physics):
    _, data = moved(cell)
    names = ("wrist", "range") if physics == "warp" else ("wrist", "com", "clock", "range")
    built = scene(model=FORMS[form](cell), sensors={name: {"kind": "mjcf", "source": name} for name in names})
    obs = built.observer(physics=physics)(data)
    for name in names:
        assert_allclose(obs[name], data.sensor(name).data, atol=1e-4)


@pytest.mark.slow
def test_warp_refuses_by_name_a_sensor_that_it_cannot_be_given(cell):
    with pytest.raises(ValueError, match="subtreecom sensor `com`"):
        scene("sensors: {c: {kind: mjcf, source: com}}", model=cell).env(physics="warp")


def test_a_robot_s_mjcf_sensor_steps_and_replays_beside_contacts(cell):
    sensors = {"com": {"kind": "mjcf", "source": "r/com"}, "weight": {"kind": "contact", "parent": "r/ball"}}
    built = scene(
        entities={"r": {"kind": "robot", "file": cell}}, sensors=sensors, actions={"kind": "range", "scale": 1}
    )
    env = built.env(physics="mujoco")
    state = env.step(env.reset(jax.random.key(0)), [1, 0])
    model, data = at_start(built)
    data.qpos = state.data.qpos
    mujoco.mj_forward(model, data)
    assert_allclose(state.obs["com"], data.sensor("r/com").data, atol=1e-6)
    assert state.obs["weight"] == 1
    assert_array_equal(env.restore(env.snapshot(state)).obs["com"], state.obs["com"])


@pytest.mark.parametrize("form", ["file", "model"])
def test_an_environment_steps_as_the_model_does(cell, form):
    built = scene("physics: {substeps: 20}\nsensors: {q: {kind: joints, target: '*'}}", model=FORMS[form](cell))
    env = built.env(physics="mujoco")
    state = env.step(env.reset(jax.random.key(0)), [0.5, -0.1])
    _, data = moved(cell)
    assert_allclose(state.obs["q"], data.qpos[:2], atol=1e-6)
    assert_allclose(env.pose(state, "tool")[0], data.site("tool").xpos, atol=1e-6)


@pytest.mark.parametrize(
    ("segments", "names"),
    [
        ("body", ("world", "bench", "arm/base", "body3", "ball")),
        ("geom", ("ground", "geom1", "geom2", "tip", "geom4")),
        ("entity", ("world", "bench", "arm/base", "ball")),
    ],
)
def test_segments(cell, segments, names):
    text = "sensors: {down: {kind: rays, pos: [0.39, 0, 2], pattern: {kind: list, directions: [[0, 0, -1]]}}}"
    built = scene(text, model=cell, segments=segments, observations={"hit": "down.segmentation"})
    assert built.segments == names
    (hit,) = built.observer()(mujoco.MjData(built.mj_model()))["hit"]
    assert names[hit] == {"body": "body3", "geom": "tip", "entity": "arm/base"}[segments]


def test_segments_without_a_model():
    text = """
    entities: {h: {kind: hazard, radius: 0.1, count: 2, place: {extent: [2, 2]}}, t: {kind: table, size: [1, 1, 1]}}
    """
    assert scene(text, segments="entity").segments == ("h", "t")
    assert len(scene(text, segments="geom").segments) == 2 + 5


@pytest.mark.parametrize("compiler", ["", 'settotalmass="300" discardvisual="true" inertiagrouprange="0 1"'])
def test_entities_join_a_model_and_neither_changes_the_other(tmp_path, compiler):
    cell = written(tmp_path, CELL.replace("<mujoco>", f"<mujoco><compiler {compiler}/>"), "cell.xml")
    own = mujoco.MjModel.from_xml_path(str(cell))
    built = scene(
        """
        entities:
          cube: {kind: object, shape: {kind: box, size: [0.1, 0.1, 0.1]}, parent: surface, place: {extent: [0.4, 0.4]}}
          goal: {kind: goal, radius: 0.1, shape: sphere, pos: [0, 1, 1]}
          point: {kind: robot, file: "builtin:point", pos: [0, -1, 0]}
        sensors: {touch: {kind: contact, parent: cube, target: bench}}
        task: {kind: reach, frame: tool, target: goal}
        """,
        model=cell,
    )
    model = built.mj_model()
    assert model.opt == own.opt
    for field in ("body_mass", "body_inertia", "geom_friction", "dof_damping", "numeric_data"):
        assert_allclose(getattr(model, field)[: len(getattr(own, field))], getattr(own, field), rtol=1e-9)
    assert_array_equal(model.key("bent").qpos[: own.nq], own.key("bent").qpos)
    assert model.body("cube").mass == pytest.approx(1)
    assert model.geom_friction[model.body("cube").geomadr[0], 0] == 1
    assert built.action_spec.names[:2] == ("z", "a")
    envs = built.vector_env(3, physics="mujoco")
    state = envs.reset(jax.random.key(0))
    for _ in range(5):
        state = envs.step(state, np.zeros((3, 4)))
    assert_allclose(envs.pose(state, "cube")[0][:, 2], 0.45, atol=1e-3)
    assert state.obs["touch"].all()


def test_a_robot_s_options_give_way_with_a_warning(cell, tmp_path):
    robot = '<mujoco><option impratio="9"/><worldbody><geom size="0.1" pos="0 2 1"/></worldbody></mujoco>'
    built = scene(model=cell, entities={"r": {"kind": "robot", "file": written(tmp_path, robot, "r.xml")}})
    assert built.mj_model().opt.impratio == 1
    assert codes(built) == ["option-conflict"]


def test_a_model_that_mjx_cannot_run_is_kept_and_refused_by_name(tmp_path):
    cell = written(tmp_path, CELL.replace('integrator="RK4"', 'solver="PGS"'), "cell.xml")
    built = scene(model=cell)
    assert codes(built) == []
    assert built.mj_model().opt.solver == mujoco.mjtSolver.mjSOL_PGS
    with pytest.raises(ValueError, match="PGS"):
        built.env()


@pytest.mark.parametrize(
    ("text", "code", "remedy"),
    [
        ("sensors: {c: {kind: camera, source: tpo}}", "unknown-camera", "`top`"),
        ("sensors: {c: {kind: camera, parent: toll}}", "unknown-frame", "`tool`"),
        ("sensors: {c: {kind: mjcf, source: wirst}}", "unknown-sensor", "`wrist`"),
        ("sensors: {c: {kind: joints, target: elbo}}", "unknown-joint", "`elbow`"),
        ("sensors: {c: {kind: joints, target: 'knee*'}}", "no-match", "`shoulder`"),
        ("entities: {arm: {kind: floor}}", "duplicate-name", "another name"),
        ("physics: {substitute: true}", "unused-key", "remove"),
    ],
)
def test_mistakes(cell, text, code, remedy):
    error = only_error(text, model=cell)
    assert error.code == code
    assert remedy in error.help


def test_a_forgotten_source_gets_a_warning(cell):
    assert codes(scene("sensors: {top: {kind: camera, pos: [0, 0, 2], look_at: [0, 0, 0]}}", model=cell)) == [
        "no-source"
    ]


def test_what_is_no_model_is_named(cell):
    model, data = moved(cell)
    with pytest.raises(TypeError, match="from_string"):
        scenecc.build(CELL)
    with pytest.raises(TypeError, match="MjData"):
        scenecc.build(data)
    with pytest.raises(TypeError, match="model=model"):
        scenecc.build(model).observer()(data, model)
    (error,) = scenecc.validate(written(cell.parent, '<robot name="r"><link name="a"/></robot>', "r.urdf"))
    assert "kind: robot" in error.help


def test_a_compiled_model_takes_no_entities(cell):
    assert "MjSpec" in only_error("entities: {floor: {kind: floor}}", model=FORMS["model"](cell)).help


def test_a_broken_file_is_named_with_mujoco_s_line(tmp_path):
    path = written(tmp_path, "<mujoco>\n<worldbody>\n<geom sise='1'/></worldbody></mujoco>", "bad.xml")
    (error,) = scenecc.validate(path)
    assert error.path == str(path)
    assert "sise" in error.message
    assert "line 3" in error.message


@pytest.mark.slow
def test_the_commands_take_an_mjcf(cell):
    for command in ("validate", "build", "inspect", "render -o a.png", "run --physics mujoco --envs 2 --steps 2"):
        name, *options = command.split()
        succeeded(python("-m", "scenecc", name, "cell.xml", *options, cwd=cell.parent))
    assert len(list(cell.parent.glob("build/cell/previews/*.png"))) == 3


def test_the_acceptance_scene(shared):
    own = mujoco.MjModel.from_xml_path(str(shared / "assets/menagerie/franka_emika_panda/mjx_single_cube.xml"))
    built = scenecc.build(shared / "scenes/own_model.yaml")
    assert built._compiled.binary is None
    model = built.mj_model()
    assert (model.names, model.opt, model.nkey, model.ncam) == (own.names, own.opt, own.nkey, own.ncam)
