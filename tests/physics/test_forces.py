"""Forces, torques, proprioception and contacts by geom, against plain MuJoCo and closed forms."""

import json

import jax
import mujoco
import numpy as np
import pytest
from helpers import at_start, codes, only_error, scene, written

import scenecc
from scenecc._runtime.data import FIELDS

# An arm whose two-geom foot rests on the floor, with a ball joint, a closed loop and a weld.
ARM = """<mujoco><option timestep="0.002"/><worldbody>
  <body name="upper" pos="0 0 .3"><joint name="lift" type="slide" damping="2" actuatorfrcrange="-4 4"/>
    <geom size=".04" contype="0" conaffinity="0"/>
    <body name="tool" pos=".1 0 0"><joint name="wrist" axis="0 1 0" damping=".1" armature=".01"/>
      <site name="flange" pos=".01 .02 .03" euler="20 30 40"/>
      <geom name="toe" size=".03" pos=".05 0 -.272"/><geom name="heel" size=".03" pos="-.05 0 -.265"/>
      <body name="link" pos="0 .1 0"><joint name="swivel" type="ball" damping=".05" armature=".001"/>
        <geom size=".02" pos=".05 0 0" contype="0" conaffinity="0"/></body>
      <body name="flap" pos="0 -.1 0"><joint name="fold" axis="1 0 0" damping=".05" armature=".001"/>
        <geom size=".02" pos="0 -.05 0" contype="0" conaffinity="0"/></body>
    </body></body></worldbody>
  <equality><weld body1="flap" body2="upper" solref=".2 1" solimp=".1 .1 .001"/>
    <connect body1="link" body2="upper" anchor=".1 0 0" solref=".2 1" solimp=".1 .1 .001"/></equality>
  <actuator><position joint="lift" kp="50" ctrlrange="-.2 .2"/>
    <position joint="wrist" kp="2" gear="2" ctrlrange="-1 1"/><motor joint="swivel" gear=".01 .02 0" ctrlrange="-1 1"/>
  </actuator>
  <sensor><force name="force" site="flange"/><torque name="torque" site="flange"/></sensor>
</mujoco>"""
SENSORS = {
    "wrench": {"kind": "force_torque", "parent": "r/flange"},
    "joints": {"kind": "joints", "target": "r"},
    "imu": {"kind": "imu", "parent": "r/flange"},
    "toe": {"kind": "contact", "parent": "r", "geoms": "r/toe", "target": "ground"},
    "heel": {"kind": "contact", "parent": "r/tool", "geoms": ["r/h*"]},
}
CHANNELS = ["wrench.force", "wrench.torque", "joints.torque", "joints.displacement", "imu.gravity", "toe.air_time"]
CHANNELS += ["toe.force", "toe.touching", "heel.force", "heel.touching"]
TOOL = """<mujoco><worldbody><body name="base" pos="0 0 1">{joint}<geom size=".05"/>
  <body name="tool" pos="0 0 -.2"><geom size=".05" pos=".1 0 0" mass="1"/><site name="s"/></body>
</body><site name="hook"/></worldbody>{more}</mujoco>"""
HINGE = '<joint name="turn"/>'
BALL = {"kind": "object", "shape": {"kind": "sphere", "radius": 0.05}, "pos": [0, 0, 0.1]}


def robot(folder, text):
    return {"kind": "robot", "file": str(written(folder, text, "r.xml"))}


def observing(*channels):
    return {channel.replace(".", "_"): channel for channel in channels}


def arm(folder, sensors=SENSORS, channels=CHANNELS):
    entities = {"ground": {"kind": "floor"}, "r": robot(folder, ARM)}
    return {"entities": entities, "sensors": sensors, "observations": observing(*channels)}


def solved(model, state):
    data = mujoco.MjData(model)
    for name in FIELDS:
        setattr(data, name, np.asarray(getattr(state, name)))
    mujoco.mj_forward(model, data)
    return data


def solve_as_mjx_does(model, data):
    """MJX leaves the term J-dot v out of the reference acceleration of `connect` and `weld` constraints."""
    stiffness, damping, impedance, _ = data.efc_KBIP.T
    data.efc_aref[:] = -damping * data.efc_vel - stiffness * impedance * (data.efc_pos - data.efc_margin)
    for stage in (mujoco.mj_fwdConstraint, mujoco.mj_rnePostConstraint, mujoco.mj_sensorAcc):
        stage(model, data)


def force_on(model, data, geom):
    """In the world's axes."""
    total, wrench = np.zeros(3), np.zeros(6)
    for number, contact in enumerate(data.contact):
        mujoco.mj_contactForce(model, data, number, wrench)
        sign = np.diff((contact.geom == model.geom(geom).id).astype(int))
        total += sign * (wrench[:3] @ contact.frame.reshape(3, 3))
    return total


def expected(model, data, initial):
    travel = np.zeros(model.nv)
    mujoco.mj_differentiatePos(model, travel, 1, initial.qpos, data.qpos)
    toe, heel = force_on(model, data, "r/toe"), force_on(model, data, "r/heel")
    return {
        "wrench_force": data.sensor("r/force").data,
        "wrench_torque": data.sensor("r/torque").data,
        "joints_torque": data.qfrc_actuator,
        "joints_displacement": travel,
        "imu_gravity": -data.site("r/flange").xmat[6:],
        "toe_force": toe,
        "heel_force": heel @ data.body("r/tool").xmat.reshape(3, 3),
        "toe_touching": [model.geom("r/toe").id in data.contact.geom],
        "heel_touching": [model.geom("r/heel").id in data.contact.geom],
    }


@pytest.mark.parametrize("physics", ["mujoco", "mjx", "warp"])
def test_every_channel_equals_mujoco_s_own_and_replays(tmp_path, physics):
    if physics == "warp":
        pytest.importorskip("warp")
    built = scene(**arm(tmp_path))
    assert not built.warnings
    model, initial = at_start(built)
    env = built.env(physics=physics)
    state = env.reset(jax.random.key(0))
    in_air, touches = 0.0, set()
    for step in range(40):
        state = env.step(state, np.array([-0.5 if step < 20 else 1, np.sin(step / 3) / 3, 1]))
        data = solved(model, state.data)
        if physics == "mjx":
            solve_as_mjx_does(model, data)
        truth = expected(model, data, initial)
        for name, value in truth.items():
            np.testing.assert_allclose(state.obs[name], value, rtol=2e-4, atol=5e-4, err_msg=f"{name} at {step}")
        in_air = 0.0 if truth["toe_touching"][0] else in_air + 0.02
        assert state.obs["toe_air_time"] == pytest.approx(in_air, abs=1e-6)
        touches.add((*truth["toe_touching"], *truth["heel_touching"]))
        if jax.default_backend() == "cpu":  # a GPU's sums have no fixed order
            jax.tree.map(np.testing.assert_array_equal, env.restore(env.snapshot(state)).obs, state.obs)
    assert {(True, False), (False, True)} <= touches


@pytest.mark.slow
def test_a_bundle_replays_a_recording_of_noisy_delayed_channels_across_resets(tmp_path):
    sensors = SENSORS | {
        "wrench": SENSORS["wrench"] | {"noise": {"force": 0.1}, "delay": 2},
        "joints": SENSORS["joints"] | {"noise": {"torque": 0.1}, "stack": 2},
        "imu": SENSORS["imu"] | {"delay": 1},
        "toe": SENSORS["toe"] | {"delay": 1},
    }
    sections = arm(tmp_path, sensors)
    sections["entities"]["r"]["joints"] = {"wrist": {"uniform": [-0.3, 0.3]}}
    built = scene(**sections, episode={"steps": 9})
    envs = built.vector_env(3, physics="mujoco")
    states = [envs.reset(jax.random.key(0))]
    with built.recorder(tmp_path / "run.npz") as recorder:
        for actions in np.random.default_rng(0).uniform(-1, 1, (20, 3, 3)):
            states.append(envs.step(states[-1], actions))
            recorder.add(states[-1])
    assert np.max([state.obs["toe_air_time"] for state in states]) > 0.02

    built.write(tmp_path / "bundle")
    loaded = scenecc.load(tmp_path / "bundle")
    recorded = loaded.read_recording(tmp_path / "run.npz")
    restore = loaded.vector_env(3, physics="mujoco").restore
    for step, state in enumerate(states[1:]):
        restored = restore({name: array[step] for name, array in recorded.items()})
        jax.tree.map(np.testing.assert_array_equal, restored.obs, state.obs)


@pytest.mark.parametrize(
    ("physics", "joint"),
    [("mujoco", HINGE), ("mujoco", ""), ("mjx", HINGE), ("warp", HINGE)],
    ids=["mujoco", "rigid", "mjx", "warp"],
)
def test_a_hanging_kilogram_reads_its_weight_about_the_sensor_s_own_pose(tmp_path, physics, joint):
    if physics == "warp":
        pytest.importorskip("warp")
    sensors = {
        "ft": {"kind": "force_torque", "parent": "r/tool"},
        "posed": {"kind": "force_torque", "parent": "r/tool", "pos": [0.1, 0, 0], "euler_deg": [180, 0, 0]},
    }
    entities = {"r": robot(tmp_path, TOOL.format(joint=joint, more='<option><flag sensor="disable"/></option>'))}
    joined = {"all": ["ft.force", "ft.torque", "posed.force", "posed.torque"]}
    built = scene(entities=entities, sensors=sensors, observations=joined)
    observe = built.observer(physics=physics)
    _, data = at_start(built)
    np.testing.assert_allclose(observe(data)["all"], [0, 0, 9.81, 0, -0.981, 0, 0, 0, -9.81, 0, 0, 0], atol=1e-5)
    data.body("r/tool").xfrc_applied[2] = 4
    assert observe(data)["all"][2] == pytest.approx(5.81)


def test_a_random_mass_is_weighed(tmp_path):
    load = BALL | {"fixed": True, "parent": "r/tool", "pos": [0, 0, -0.3], "mass": {"choice": [1, 3]}}
    entities = {"r": robot(tmp_path, TOOL.format(joint=HINGE, more="")), "load": load}
    built = scene(entities=entities, sensors={"ft": {"kind": "force_torque", "parent": "r/tool"}})
    forces = built.vector_env(8, physics="mujoco").reset(jax.random.key(0)).obs["ft"]
    assert set(np.round(np.asarray(forces[:, 2], float) / 9.81, 4)) == {2, 4}


def test_an_observer_follows_a_model_of_one_s_own_whose_sensors_are_off(tmp_path):
    more = """<option><flag sensor="disable"/></option><actuator><motor joint="turn"/></actuator>
      <sensor><force name="own" site="s"/></sensor>"""
    path = written(tmp_path, TOOL.format(joint=HINGE, more=more), "m.xml")
    sensors = {
        "ft": {"kind": "force_torque", "parent": "s"},
        "own": {"kind": "mjcf", "source": "own"},
        "joints": {"kind": "joints", "target": "turn"},
        "imu": {"kind": "imu", "parent": "tool"},
    }
    observations = observing("ft.force", "own.value", "joints.torque", "imu.gravity")
    observe = scene(model=str(path), sensors=sensors, observations=observations).observer(physics="mujoco")
    model = mujoco.MjModel.from_xml_path(str(path))
    model.opt.gravity = [0, 0, 2]
    model.body("tool").mass = 3
    model.actuator_gear[0, 0] = 5
    data = mujoco.MjData(model)
    data.ctrl = 0.1
    obs = observe(data, model=model)
    model.opt.disableflags = 0
    mujoco.mj_forward(model, data)
    np.testing.assert_allclose([obs["ft_force"], obs["own_value"]], [data.sensordata] * 2, atol=1e-5)
    np.testing.assert_allclose([*obs["joints_torque"], *obs["imu_gravity"]], [0.5, 0, 0, 1], atol=1e-6)


@pytest.mark.slow
def test_a_gripper_s_closed_loops_weigh_on_its_wrist_as_in_mujoco(shared):
    robots = shared / "assets/menagerie"
    entities = {
        "ur": {"kind": "robot", "file": str(robots / "universal_robots_ur5e/ur5e.xml"), "keyframe": "home"},
        "grip": {"kind": "robot", "file": str(robots / "robotiq_2f85/2f85.xml"), "parent": "ur/attachment_site"},
    }
    sensors = {"wrench": {"kind": "force_torque", "parent": "grip/base"}, "joints": {"kind": "joints", "target": "ur"}}
    observations = {"all": ["wrench.force", "wrench.torque", "joints.torque"]}
    built = scene(physics={"engine": "mujoco"}, entities=entities, sensors=sensors, observations=observations)
    env = built.env()
    state = env.reset(jax.random.key(0))
    for _ in range(5):
        state = env.step(state, np.full(7, -0.3))

    spec = built._compiled.spec()
    spec.body("grip/base").add_site(name="wrist")
    for kind in (mujoco.mjtSensor.mjSENS_FORCE, mujoco.mjtSensor.mjSENS_TORQUE):
        spec.add_sensor(type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname="wrist")
    data = solved(spec.compile(), state.data)
    np.testing.assert_allclose(state.obs["all"], [*data.sensordata, *data.qfrc_actuator[:6]], rtol=1e-4, atol=1e-4)


def test_a_cylinder_feels_through_its_stand_in_for_mjx(tmp_path):
    geoms = '<geom name="foot" type="cylinder" size=".1 .05" mass="1"/><geom size=".02" pos="0 0 .2" mass="1"/>'
    text = f'<mujoco><worldbody><body name="b" pos="0 0 .15"><joint type="slide"/>{geoms}</body></worldbody></mujoco>'
    slab = {"kind": "object", "fixed": True, "shape": {"kind": "box", "size": [1, 1, 0.2]}}
    sensors = {"c": {"kind": "contact", "parent": "r", "geoms": "r/foot"}}
    built = scene(entities={"r": robot(tmp_path, text), "slab": slab}, sensors=sensors, observations={"f": "c.force"})
    model, data = at_start(built)
    mujoco.mj_step(model, data, 500)
    assert model.geom("r/foot.mjx").id in data.contact.geom
    assert built.observer(physics="mujoco")(data)["f"][2] == pytest.approx(2 * 9.81, abs=0.01)


def test_mjx_refuses_a_force_sensor_in_a_scene_without_joints():
    built = scene(entities={"b": BALL | {"fixed": True}}, sensors={"ft": {"kind": "force_torque", "parent": "b"}})
    with pytest.raises(ValueError, match=r'`ft`.*without joints.*physics="mujoco"'):
        built.env(physics="mjx")


def test_mjx_refuses_a_tendon_that_pulls_across_a_force_sensor(tmp_path):
    tendon = '<tendon><spatial name="rope" stiffness="2" springlength="0"><site site="hook"/><site site="s"/></spatial>'
    model = written(tmp_path, TOOL.format(joint=HINGE, more=f"{tendon}</tendon>"), "m.xml")
    built = scene(model=str(model), sensors={"ft": {"kind": "force_torque", "parent": "tool"}})
    with pytest.raises(ValueError, match=r'`rope`.*`ft`.*physics="mujoco"'):
        built.env(physics="mjx")
    assert built.env(physics="auto").reset(jax.random.key(0)).obs["ft"][2] == pytest.approx(9.81 + 2 * 0.8)


def test_a_compiled_model_is_refused_by_name_where_it_would_need_additions():
    model = mujoco.MjModel.from_xml_string(TOOL.format(joint=HINGE, more=""))
    built = scene(model=model, sensors={"ft": {"kind": "force_torque", "parent": "tool"}})
    with pytest.raises(ValueError, match=r"force_torque.*MjSpec"):
        built.env(physics="mujoco").reset(jax.random.key(0))
    sensors = {"c": {"kind": "contact", "parent": "tool"}}
    assert only_error(model=model, sensors=sensors, observations={"t": "c.air_time"}).code == "compiled-model"


def test_an_own_model_s_unnamed_geoms_feel_apart(tmp_path):
    feet = '<geom size=".1" pos="0 0 1"/><geom size=".1"/>'
    text = f'<geom type="plane" size="1 1 1"/><body name="b" pos="0 0 .09"><joint type="slide"/>{feet}</body>'
    model = str(written(tmp_path, f"<mujoco><worldbody>{text}</worldbody></mujoco>", "m.xml"))
    sensors = {name: {"kind": "contact", "parent": "b", "geoms": name} for name in ("geom1", "geom2")}
    observations = {"t": ["geom1.touching", "geom2.touching", "geom1.air_time", "geom2.air_time"]}
    env = scene(model=model, sensors=sensors, observations=observations).env(physics="mujoco")
    state = env.step(env.reset(jax.random.key(0)), np.zeros(0))
    np.testing.assert_allclose(state.obs["t"], [0, 1, state.data.time, 0])


@pytest.mark.parametrize("option", ['<option gravity="0 0 0"/>', '<option><flag gravity="disable"/></option>'])
def test_without_gravity_its_direction_is_zero(tmp_path, option):
    model = str(written(tmp_path, TOOL.format(joint=HINGE, more=option), "m.xml"))
    built = scene(model=model, sensors={"i": {"kind": "imu", "parent": "tool"}}, observations={"g": "i.gravity"})
    np.testing.assert_array_equal(built.observer()(mujoco.MjData(built.mj_model()))["g"], 0)


@pytest.mark.slow
def test_displacement_is_from_the_nominal_pose_and_needs_no_engine(tmp_path):
    sections = arm(tmp_path, channels=["joints.displacement", "imu.gravity"])
    sections["entities"]["r"]["joints"] = {"lift": {"uniform": [0.1, 0.2]}}
    built = scene(**sections)
    state = built.env(physics="mujoco").reset(jax.random.key(0))
    assert state.obs["joints_displacement"][0] == pytest.approx(float(state.data.qpos[0]) - 0.15, abs=1e-6)
    observe = built.observer(physics="mujoco")
    assert "custom_call" not in observe.lower(state.data).as_text()
    slopes = jax.jacrev(lambda qpos: observe(state.data.replace(qpos=qpos))["joints_displacement"])(state.data.qpos)
    np.testing.assert_allclose(slopes[2:5, 3:6], 2 * np.eye(3), atol=1e-6)


@pytest.mark.slow
def test_mjx_gives_joint_torques_and_their_gradient_without_its_solver(tmp_path):
    built = scene(**arm(tmp_path, channels=["joints.torque"]))
    data = built.env(physics="mujoco").reset(jax.random.key(0)).data
    observe = built.observer(physics="mjx")
    assert "while" not in observe.lower(data).as_text()
    slopes = jax.grad(lambda ctrl: observe(data.replace(ctrl=ctrl))["joints_torque"][:2].sum())(data.ctrl)
    np.testing.assert_allclose(slopes, [50, 4, 0])


def falling(**sections):
    sensors = {"foot": {"kind": "contact", "parent": "ball"} | sections.pop("keys", {})}
    return scene(entities={"ground": {"kind": "floor"}, "ball": BALL}, sensors=sensors, **sections)


def test_air_time_is_delayed_stacked_restored_and_starts_again_with_each_episode(tmp_path):
    built = falling(keys={"delay": 1, "stack": 2}, observations={"t": "foot.air_time"}, episode={"steps": 4})
    built.write(tmp_path / "bundle")
    assert json.loads((tmp_path / "bundle/manifest.json").read_text())["version"] == 2
    envs = scenecc.load(tmp_path / "bundle").vector_env(2, physics="mujoco")
    state = envs.reset(jax.random.key(0))
    seen = []
    for _ in range(7):
        state = envs.step(state, np.zeros((2, 0)))
        seen.append(np.round(state.obs["t"][0, :, 0] / 0.02).tolist())
    assert seen[:3] == [[0, 0], [0, 1], [1, 2]]
    assert [0, 0] in seen[3:5]
    assert seen[-1] in seen[1:3]
    np.testing.assert_array_equal(envs.restore(envs.snapshot(state)).obs["t"], state.obs["t"])


class Landing:
    """Pays the time in the air, at the first contact."""

    def reset(self, context):
        return scenecc.TaskResult()

    def step(self, context, memory):
        reward = context.previous.sensor("foot.air_time") * context.sensor("foot.touching")
        return scenecc.TaskResult(reward=reward[0], metrics={"air": context.sensor("foot.air_time")[0]})


@pytest.mark.parametrize("observed", ["foot.air_time", "foot.touching"])
def test_a_task_reads_air_time_whether_or_not_it_is_observed(observed):
    built = falling(observations={"o": observed})
    assert built.mj_model().nuserdata == (observed == "foot.air_time")
    env = built.env(physics="mujoco", task=Landing())
    state = env.reset(jax.random.key(0))
    for _ in range(4):
        state = env.step(state, np.zeros(0))
    assert state.metrics["air"] == pytest.approx(0.08)
    state = env.step(env.restore(env.snapshot(state)), np.zeros(0))  # 5 cm take 0.1 s
    assert (state.reward, state.metrics["air"]) == (pytest.approx(0.08), 0)


def test_an_observer_refuses_air_time_in_a_simulator_s_own_data():
    built = falling(observations={"t": "foot.air_time"})
    with pytest.raises(ValueError, match=r"foot\.air_time.*scene\.env"):
        built.observer(physics="mujoco")(at_start(built)[1])


def test_unobserved_channels_leave_a_bundle_as_the_first_release_wrote_it(tmp_path):
    falling().write(tmp_path / "bundle")
    manifest = json.loads((tmp_path / "bundle/manifest.json").read_text())
    assert (manifest["version"], manifest["program"]["sensors"][0]["channels"]) == (1, ["touching", "force"])


@pytest.mark.parametrize(
    ("parent", "geom", "remedy"),
    [
        ("r", "r/to", "`r/toe`"),
        ("r", "toe", "`r/toe`"),
        ("r", "r/tool", "`r/heel` (sphere on `r/tool`)"),
        ("r", "r/x*", "`r/toe`"),
        ("r/link", "r/toe", "parent: r/tool"),
    ],
)
def test_a_wrong_geom_gets_a_remedy(tmp_path, parent, geom, remedy):
    error = only_error(**arm(tmp_path, {"c": {"kind": "contact", "parent": parent, "geoms": geom}}, ["c.force"]))
    assert (error.code, error.key) == ("unknown-geom", "sensors.c.geoms")
    assert remedy in error.help


@pytest.mark.parametrize(
    ("keys", "found"),
    [({}, ["whole-body"]), ({"geoms": "r/toe"}, []), ({"parent": "r", "geoms": "r/geom0"}, ["no-contact"])],
)
def test_a_contact_that_would_surprise_is_warned_of(tmp_path, keys, found):
    built = scene(**arm(tmp_path, {"c": {"kind": "contact", "parent": "r/flange"} | keys}, ["c.force"]))
    assert codes(built) == found
    assert all("`geoms`" in warning.help and "`r/toe`" in warning.help for warning in built.warnings)


def test_a_force_sensor_needs_something_to_hold_it():
    assert only_error(sensors={"ft": {"kind": "force_torque", "parent": "world"}}).code == "nothing-holds"
    free = scene(entities={"ball": BALL}, sensors={"ft": {"kind": "force_torque", "parent": "ball"}})
    assert codes(free) == ["nothing-holds"]
