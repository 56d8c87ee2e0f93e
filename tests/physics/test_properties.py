"""A robot's `properties` and `gravity_compensation`, against plain MuJoCo models that are edited by hand."""

import copy
from operator import itemgetter

import jax
import mujoco
import numpy as np
import pytest
from numpy.testing import assert_allclose

import scenecc
from scenecc._runtime.data import FIELDS, as_floats, initial_data
from scenecc._runtime.events.properties import RandomizeProperties
from scenecc._runtime.physics import make_backend

ROBOT = """
<mujoco>
  <option integrator="Euler" iterations="100" ls_iterations="50"/>
  <asset><material name="paint" rgba=".8 .4 .2 1"/></asset>
  <default><geom material="paint"/><joint axis="0 1 0" damping=".2" armature=".01"/></default>
  <worldbody>
    <body name="trunk" pos="0 0 .27">
      <joint name="root" type="free" damping="0" armature="0"/>
      <geom name="shell" type="box" size=".1 .06 .03" mass="2" contype="0" conaffinity="0"/>
      <body name="thigh" pos=".05 0 0" euler="10 0 20">
        <joint name="hip" range="-5 5" frictionloss=".1"/>
        <geom type="capsule" size=".02" fromto="0 0 0 0 0 -.1" contype="0" conaffinity="0"/>
        <body name="calf" pos="0 0 -.1">
          <joint name="knee" actuatorfrcrange="-3 3"/>
          <geom name="foot" size=".03" pos="0 0 -.15"/>
          <geom name="heel" size=".02" pos="-.05 0 -.155"/>
        </body>
      </body>
      <body name="tail" pos="-.1 0 0">
        <joint name="wag" type="ball"/>
        <geom size=".03" pos="-.05 0 0" contype="0" conaffinity="0"/>
      </body>
    </body>
  </worldbody>
  <tendon>
    <fixed name="cord" range="-.01 .01"><joint joint="hip" coef="1"/><joint joint="knee" coef=".5"/></fixed>
  </tendon>
  <actuator>
    <position name="hip_motor" joint="hip" kp="20" kv="1" forcerange="-2 2" ctrlrange="-1 1"/>
    <velocity name="knee_motor" joint="knee" kv="2" ctrlrange="-5 5"/>
  </actuator>
</mujoco>
"""
LINK = """
<mujoco>
  <worldbody>
    <body name="link">
      <joint name="pitch" axis="0 1 0"/>
      <geom type="capsule" size=".03" fromto=".05 0 0 .3 0 0"/>
      <site name="flange" pos=".4 0 0"/>
    </body>
  </worldbody>
  <actuator><position joint="pitch" kp="10" ctrlrange="-1 1"/></actuator>
</mujoco>
"""
ABOUT = {"scale": {"uniform": [0.5, 1.5]}}
RANDOM = [
    {"target": "*", **dict.fromkeys(("kp", "kv", "force_limit", "damping", "armature", "mass"), ABOUT)},
    {"target": "trunk", "mass": {"add": {"uniform": [0, 2]}}},
    {"target": ["trunk", "calf"], "com": {"add": {"uniform": [-0.05, 0.05]}}},
    {"target": "knee", "frictionloss": {"choice": [0, 0.3, 0.4, 0.5]}},
    {"target": "calf", "friction": {"uniform": [0.1, 0.5]}},
]
SENSORS = {"joints": {"kind": "joints", "target": "bot"}, "wrench": {"kind": "force_torque", "parent": "bot/calf"}}


@pytest.fixture(scope="module")
def robot(tmp_path_factory):
    file = tmp_path_factory.mktemp("robot") / "bot.xml"
    file.write_text(ROBOT)
    return {"kind": "robot", "file": str(file)}


def build(robot, properties, **more):
    entities = {"ground": {"kind": "floor"}, "bot": robot | {"properties": properties}}
    return scenecc.build({"scenecc": 1, "entities": entities, **more})


def test_fixed_values_are_written_into_the_model_in_turn(robot):
    scene = build(
        robot,
        [
            {"target": "*", "kp": 35, "kv": {"scale": 2}, "damping": 0.5, "mass": {"scale": 2}, "force_limit": 7},
            {"target": "trunk", "mass": {"add": 1}, "com": [0.01, 0, 0], "color": {"scale": [0.5, 1, 1]}},
            {"target": "knee_motor", "armature": {"add": 0.02}},
            {"target": "bot/foot", "friction": 0.3},
        ],
    )
    model, alone = scene.mj_model(), mujoco.MjModel.from_xml_string(ROBOT)
    assert not scene.warnings
    assert model.nuserdata == 0
    assert_allclose(model.actuator_gainprm[:, 0], [35, 4])
    assert_allclose(model.actuator_biasprm[:, :3], [[0, -35, -2], [0, 0, -4]])
    assert_allclose([model.actuator_forcerange[0], model.jnt_actfrcrange[2]], [[-7, 7]] * 2)
    assert_allclose(model.dof_damping, [0] * 6 + [0.5] * 5)
    assert_allclose(model.joint("bot/knee").armature, 0.03)
    assert_allclose(model.body("bot/trunk").mass, 5)
    assert_allclose(model.body("bot/trunk").inertia, 2.5 * alone.body("trunk").inertia)
    assert_allclose(model.body("bot/trunk").ipos, [0.01, 0, 0])
    assert_allclose(model.geom("bot/shell").rgba, [0.4, 0.4, 0.2, 1], atol=1e-6)
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    frictions = {model.geom(contact.geom2).name: contact.friction[0] for contact in data.contact}
    assert frictions == {"bot/foot": 0.3, "bot/heel": 1}


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"target": "trunc", "mass": 1}, "did you mean `trunk`"),
        ({"target": "trunk", "kp": 1}, "such as `hip_motor`"),
        ({"target": ["trunk", "hip"], "mass": 1}, "`hip` has no `mass`"),
        ({"target": "trunk"}, "changes nothing"),
        ({"target": "ro*", "damping": 1}, "names has `damping`"),
        ({"target": "*", "mass": {"add": {"uniform": [-1, 1]}}}, "can take the `mass` of `thigh`"),
        ({"target": "*", "mass": {"scale": 2, "add": 1}}, "cannot both be given"),
        ({"target": "*", "mass": {"scal": 2}}, "did you mean `scale`"),
        ({"target": "knee", "frictionloss": ABOUT}, "scaling it does nothing"),
        ({"target": "knee", "kv": 0}, "keep it above 0"),
    ],
)
def test_a_mistake_is_reported_once(robot, entry, words):
    with pytest.raises(scenecc.SceneError, match=words) as raised:
        build(robot, [entry])
    assert len(raised.value.diagnostics) == 1


def by_hand(scene, userdata):
    """The episode's model, from the offsets of the sampled values alone."""
    model = copy.copy(scene.mj_model())
    for each in scene._compiled.program.variations:
        offset = userdata[each.address]
        for name in each.targets:
            match each.kind:
                case "link_mass":
                    model.body(name).inertia *= 1 + offset / model.body(name).mass
                    model.body(name).mass += offset
                case "com":
                    model.body(name).ipos += userdata[each.address : each.address + 3]
                case "damping" | "armature" | "frictionloss":
                    getattr(model.joint(name), each.kind)[:] += offset
                case "kp":
                    model.actuator(name).gainprm[0] += offset
                    model.actuator(name).biasprm[1] -= offset
                case "kv":
                    model.actuator(name).gainprm[0] += offset * (name == "bot/knee_motor")
                    model.actuator(name).biasprm[2] -= offset
                case "force_limit":
                    model.actuator(name).forcerange += [-offset, offset]
                case "joint_force_limit":
                    model.jnt_actfrcrange[model.joint(name).id] += [-offset, offset]
                case "friction":
                    model.geom(name).friction[0] += offset
    model.body_sameframe[:] = model.geom_sameframe[:] = 0
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_MIDPHASE
    mujoco.mj_setConst(model, mujoco.MjData(model))
    return model


@pytest.fixture(scope="module")
def randomized(robot):
    return build(robot, RANDOM, sensors=SENSORS, observations={"torque": "joints.torque", "force": "wrench.force"})


def plain_step(scene, start, ctrl):
    """The episode's model, and its data after a step of plain MuJoCo, which the nominal model would not give."""
    model = by_hand(scene, np.asarray(start.userdata, float))
    data, nominal = mujoco.MjData(model), mujoco.MjData(model)
    for each, its_model in ((data, model), (nominal, scene.mj_model())):
        for name in FIELDS:
            setattr(each, name, np.asarray(getattr(start, name), float))
        each.ctrl = ctrl
        mujoco.mj_step(its_model, each, 10)
    assert np.abs(data.qvel - nominal.qvel).max() > 0.05
    return model, data


@pytest.mark.slow
def test_an_environment_s_steps_sensors_and_snapshots_follow(randomized):
    envs = randomized.vector_env(3, physics="mujoco")
    start = envs.reset(jax.random.key(0))
    end = envs.step(start, np.array([[1, -1], [0.05, 0.1], [-1, 1]]))
    for world in range(3):
        model, data = plain_step(randomized, jax.tree.map(itemgetter(world), start.data), end.data.ctrl[world])
        assert_allclose(end.data.qvel[world], data.qvel, atol=2e-5)
        mujoco.mj_forward(model, data)
        mujoco.mj_rnePostConstraint(model, data)
        assert_allclose(end.obs["torque"][world], data.qfrc_actuator[6:], atol=5e-3)
        force = data.body("bot/calf").xmat.reshape(3, 3).T @ data.body("bot/calf").cfrc_int[3:]
        assert_allclose(end.obs["force"][world], force, atol=0.05)
    jax.tree.map(np.testing.assert_array_equal, envs.restore(envs.snapshot(end)).obs, end.obs)


@pytest.mark.parametrize("physics", ["mjx", "warp"])
def test_random_values_reach_the_other_backends(randomized, physics):
    if physics == "warp":
        pytest.importorskip("warp")
    backend = make_backend(physics, randomized._compiled)
    event = RandomizeProperties(backend.index)

    def step(key, ctrl):
        start = event.reset(as_floats(initial_data(randomized.mj_model())), key)
        return start, backend.advance(start.replace(ctrl=ctrl), 10).data

    controls = np.array([[1, -5], [0.05, 0.5], [-1, 5]], np.float32)
    starts, ends = jax.jit(jax.vmap(step))(np.arange(6, dtype=np.uint32).reshape(3, 2), controls)
    for world, ctrl in enumerate(controls):
        _, data = plain_step(randomized, jax.tree.map(itemgetter(world), starts), ctrl)
        assert_allclose(ends.qvel[world], data.qvel, atol=2e-3)


def episode_of(scene):
    """Its `userdata`, and the fields that the C engine is given. This compiles far less than a whole reset does."""
    backend = make_backend("mujoco", scene._compiled)
    event = RandomizeProperties(backend.index)

    def reset(key):
        data = event.reset(as_floats(initial_data(scene.mj_model())), key)
        return data.userdata, backend.overrides(data)

    userdata, fields = jax.jit(reset)(np.array([0, 1], np.uint32))
    return backend, np.asarray(userdata, float), fields


def assert_constants_follow(scene, names):
    backend, userdata, fields = episode_of(scene)
    expected = by_hand(scene, userdata)
    for name in ("body_subtreemass", "body_invweight0", "dof_invweight0", *names):
        rows = backend.scene_bodies if name.startswith("body") else slice(None)
        assert not np.allclose(getattr(expected, name), getattr(scene.mj_model(), name), rtol=1e-3)
        assert_allclose(fields[name], getattr(expected, name)[rows], rtol=2e-4, atol=1e-12)
    return expected


@pytest.mark.slow
def test_the_derived_constants_are_those_of_mj_setconst(randomized):
    expected = assert_constants_follow(randomized, ["tendon_invweight0"])
    scales = [expected.body(name).mass / randomized.mj_model().body(name).mass for name in ("bot/thigh", "bot/calf")]
    assert abs(scales[0] - scales[1]) > 1e-3
    assert expected.geom("bot/foot").friction[0] == expected.geom("bot/heel").friction[0] != 0.3


@pytest.mark.slow
def test_the_constants_of_simple_bodies_and_of_a_mounted_gripper_follow(shared, tmp_path):
    bodies = '<body><freejoint/><geom size=".1"/></body><body pos="1 0 0"><joint type="slide"/><geom size=".1"/></body>'
    bodies += '<body pos="2 0 0"><joint/><geom size=".1"/></body>'
    (tmp_path / "simple.xml").write_text(f"<mujoco><worldbody>{bodies}</worldbody></mujoco>")
    menagerie = shared / "assets/menagerie"
    files = {
        "simple": (tmp_path / "simple.xml", {"pos": [3, 0, 0]}),
        "ur": (menagerie / "universal_robots_ur5e/ur5e.xml", {}),
        "grip": (menagerie / "robotiq_2f85/2f85.xml", {"parent": "ur/attachment_site"}),
    }
    entities = {name: {"kind": "robot", "file": str(file), **keys} for name, (file, keys) in files.items()}
    for name in ("simple", "grip"):
        entities[name]["properties"] = [{"target": "*", "mass": ABOUT}]
    scene = scenecc.build({"scenecc": 1, "entities": entities, "physics": {"engine": "mujoco"}})
    assert_constants_follow(scene, ["tendon_invweight0", "dof_M0"])


@pytest.mark.slow
def test_a_random_color_is_seen(robot):
    eye = {"kind": "camera", "pos": [0, 0, 0.4], "look_at": [0.001, 0, 0], "width": 2, "height": 2, "fov_y_deg": 5}
    entry = {"target": "trunk", "color": {"choice": [[1, 0, 0], [0, 0, 1]]}}
    scene = build(robot, [entry], sensors={"eye": eye}, observations={"rgb": "eye.rgb"})
    state = scene.vector_env(8, physics="mujoco").reset(jax.random.key(0))
    is_blue = np.asarray(state.data.userdata[:, 2]) == 1
    assert 0 < is_blue.sum() < 8
    assert (np.asarray(state.obs["rgb"])[:, 0, 0].argmax(axis=1) == 2 * is_blue).all()


def arm_with_load(folder, **keys):
    file = folder / "link.xml"
    file.write_text(LINK)
    entities = {
        "arm": {"kind": "robot", "file": str(file), **keys},
        "tool": {"kind": "robot", "file": str(file), "parent": "arm/flange"},
    }
    return {"scenecc": 1, "entities": entities}


def test_gravity_compensation_holds_up_a_robot_and_its_load_by_its_actuators(tmp_path):
    scene = scenecc.build(arm_with_load(tmp_path, gravity_compensation=True))
    assert not scene.warnings
    model = scene.mj_model()
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("initial").id)
    mujoco.mj_forward(model, data)
    assert np.abs(data.qfrc_bias).max() > 1
    assert_allclose(data.qacc, 0, atol=1e-6)
    assert_allclose(data.qfrc_actuator, data.qfrc_bias, atol=1e-8)


def test_gravity_compensation_is_refused_where_it_would_lift_the_base(robot, tmp_path):
    with pytest.raises(scenecc.SceneError, match="would make it float"):
        build(robot | {"gravity_compensation": True}, [])
    source = arm_with_load(tmp_path)
    source["entities"]["tool"]["gravity_compensation"] = True
    with pytest.raises(scenecc.SceneError, match="set it on `arm`"):
        scenecc.build(source)
