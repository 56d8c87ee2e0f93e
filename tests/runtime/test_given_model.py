"""`observe(data, model=...)` and applied forces, against MuJoCo's own poses, rays and sensors."""

import copy
import runpy

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from mujoco import mjx
from PIL import Image

from scenecc._link.sensor_pose import sensor_world_pose

from ..helpers import ROOT, at_start, scene, written

pytestmark = pytest.mark.slow

ROBOT = """
<mujoco>
  <asset><hfield name="hill" nrow="2" ncol="2" size=".2 .2 .1 .1" elevation="0 1 1 0"/></asset>
  <worldbody>
    <body name="base">
      <geom name="hill" type="hfield" hfield="hill" pos="0 .6 0" contype="0" conaffinity="0"/>
      <body name="arm" pos="0 0 .6">
        <joint name="swing" axis="0 1 0" damping=".1"/>
        <geom name="arm" type="capsule" size=".04" fromto="0 0 0 .4 0 0"/>
        <body name="tip" pos=".4 0 0">
          <joint name="roll" axis="1 0 0"/>
          <geom name="tip" type="box" size=".05 .1 .03"/>
          <site name="imu" pos=".02 .03 0" euler="10 20 30"/>
        </body>
      </body>
    </body>
  </worldbody>
  <equality><joint joint1="roll" joint2="swing"/></equality>
  <sensor><accelerometer name="acceleration" site="imu"/><gyro name="gyro" site="imu"/></sensor>
</mujoco>
"""
ENTITIES = """
entities:
  floor: {kind: floor}
  r: {kind: robot, file: %s}
  ball: {kind: object, shape: {kind: sphere, radius: 0.1}, pos: [0, -0.5, 0.099], color: [1, 0, 0]}
  flag: {kind: goal, shape: sphere, radius: 0.03, parent: r/tip, pos: [0, 0.2, 0.1]}
"""
CAMERAS = {
    "side": {"kind": "camera", "pos": [1.6, 0.2, 1], "look_at": [0, 0, 0.3], "width": 32, "height": 24},
    "hand": {
        "kind": "camera",
        "parent": "r/imu",
        "pos": [0, 0, 0.3],
        "euler_deg": [0, 60, 0],
        "width": 32,
        "height": 24,
        "intrinsics": {"fx": 30, "fy": 26, "cx": 14, "cy": 12},
    },
}


@pytest.fixture(scope="module")
def entities(tmp_path_factory):
    return ENTITIES % written(tmp_path_factory.mktemp("robot"), ROBOT, "robot.xml")


@pytest.fixture(scope="module")
def filmed(entities):
    observations = {"depth": "side.depth", "rgb": "side.rgb", "hand": "hand.depth"}
    return scene(entities, sensors=CAMERAS, observations=observations)


@pytest.fixture(scope="module")
def felt(entities):
    sensors = {
        "imu": {"kind": "imu", "parent": "r/imu"},
        "touch": {"kind": "contact", "parent": "ball"},
        "where": {"kind": "pose", "target": "r/imu"},
    }
    channels = ("imu.acceleration", "imu.angular_velocity", "touch.force", "where.position")
    return scene(entities, sensors=sensors, observations={name.split(".")[1]: name for name in channels})


@pytest.fixture(params=["mujoco", "mjx", "warp"])
def physics(request):
    if request.param == "warp":
        pytest.importorskip("warp", reason="the cuda extra is not installed")
    return request.param


def mujoco_depth(model, data, name, shape=(24, 32)):
    """Through an MJCF camera, by `mj_ray`."""
    mujoco.mj_forward(model, data)
    camera = model.camera(name).id
    size = np.array(shape[::-1])
    focal, center = np.full(2, size[1] / 2 / np.tan(np.radians(model.cam_fovy[camera]) / 2)), (size - 1) / 2
    if model.cam_sensorsize[camera].all():
        focal, offset = model.cam_intrinsic[camera].reshape(2, 2) * size / model.cam_sensorsize[camera]
        center = center - offset
    depth = np.empty(shape)
    groups = np.array([1, 1, 1, 0, 0, 0], np.uint8)
    for row, column in np.ndindex(shape):
        right, down = ((column, row) - center) / focal
        direction = data.cam_xmat[camera].reshape(3, 3) @ (right, -down, -1)
        depth[row, column] = mujoco.mj_ray(model, data, data.cam_xpos[camera], direction, groups, True, -1, None)
    return depth


def assert_sees(depth, expected):
    near = (expected > 0.05) & (expected < 5)
    assert near.mean() > 0.3
    assert np.mean(np.abs(depth - expected)[near] < 1e-3) > 0.99


def shaken(model, seed, names, spread=0.04):
    """A copy with other values. A frame that is moved must not be taken for its body's."""
    rng, changed = np.random.default_rng(seed), copy.copy(model)
    for name in names:
        array = getattr(changed, name)
        first = int(name.startswith("body_"))
        if name.endswith(("pos", "quat", "qpos0")):
            array[first:] += rng.uniform(-spread, spread, array[first:].shape)
        else:
            array[first:] *= rng.uniform(0.8, 1.2, array[first:].shape)
        if name.endswith("quat"):
            array /= np.linalg.norm(array, axis=1, keepdims=True)
    for flags in (changed.geom_sameframe, changed.site_sameframe, changed.body_sameframe):
        flags[:] = 0
    changed.geom_rbound *= 2
    changed.bvh_aabb[: model.nbvhstatic, 3:] += 1
    return changed


GEOMETRY = ("body_pos", "body_quat", "geom_pos", "cam_pos", "cam_quat", "cam_fovy", "cam_intrinsic", "qpos0")


def test_a_batch_of_models_is_followed_under_vmap_and_by_its_leading_axes(filmed):
    model, data = at_start(filmed)
    models = [shaken(model, seed, GEOMETRY) for seed in range(3)]
    base = mjx.put_model(model)
    batch = base.replace(**{name: jnp.array([getattr(each, name) for each in models]) for name in GEOMETRY})
    in_axes = jax.tree.map(lambda _: None, base).replace(**dict.fromkeys(GEOMETRY, 0))
    observe = filmed.observer()
    leading = observe(data, model=batch)
    mapped = jax.jit(jax.vmap(lambda one: observe(data, model=one), [in_axes]))(batch)
    for world, each in enumerate(models):
        for seen in (leading, mapped):
            assert_sees(seen["depth"][world], mujoco_depth(each, data, "side"))
    assert np.abs(leading["depth"][0] - leading["depth"][1]).mean() > 0.01
    assert np.abs(leading["rgb"].astype(int) - mapped["rgb"]).mean() < 0.1


def test_a_camera_on_a_site_follows_the_site_and_its_mjcf_camera(entities):
    built = scene(entities, sensors={"hand": CAMERAS["hand"] | {"ignores": []}}, observations={"hand": "hand.depth"})
    model, data = at_start(built)
    observe = built.observer()
    changed = shaken(model, 0, ("cam_pos", "cam_quat", "cam_intrinsic"), spread=0.01)
    assert_sees(observe(data, model=changed)["hand"], mujoco_depth(changed, data, "hand"))

    changed = copy.copy(model)
    changed.site("r/imu").pos[2] += 0.2
    model.camera("hand").pos[2] += 0.2
    assert_sees(observe(data, model=changed)["hand"], mujoco_depth(model, data, "hand"))


def test_the_scenes_own_model_changes_no_byte(filmed):
    model, data = at_start(filmed)
    observe = filmed.observer()
    for given in (model, mjx.put_model(model)):
        jax.tree.map(np.testing.assert_array_equal, observe(data, model=given), observe(data))


def test_an_mjmodel_that_changes_between_calls_is_read_again(filmed):
    model, data = at_start(filmed)
    observe = filmed.observer()
    ball = model.geom_bodyid == model.body("ball").id
    for color in np.eye(3)[1:]:
        model.geom_rgba[ball, :3] = color
        brightest = observe(data, model=model)["rgb"].astype(int) @ (2 * color - 1)
        assert brightest.max() > 60


@pytest.mark.parametrize("mode", ["track", "trackcom", "targetbody", "targetbodycom"])
def test_a_camera_has_the_tracking_mode_of_its_source(tmp_path, mode):
    camera = f'<camera name="eye" mode="{mode}" target="tip" pos="1.5 .1 .8" xyaxes="0 1 0 -.5 0 1"/>'
    robot = written(tmp_path, ROBOT.replace('<geom name="arm"', f'{camera}<geom name="arm"'), "robot.xml")
    sensors = {"eye": {"kind": "camera", "source": "r/eye", "width": 32, "height": 24}}
    built = scene(ENTITIES % robot, sensors=sensors, observations={"depth": "eye.depth"})
    observe = built.observer()
    model, data = at_start(built)
    data.qpos[:2] = -0.5, 0.3
    assert_sees(observe(data)["depth"], mujoco_depth(model, data, "r/eye"))
    (sensor,) = built._compiled.program.sensors
    pose = sensor_world_pose(built._compiled.index, data, sensor)
    np.testing.assert_allclose(
        pose.apply(np.array([1.0, 0, 0])), data.camera("r/eye").xpos - data.camera("r/eye").xmat[2::3]
    )
    changed = shaken(model, 1, ("cam_pos", "cam_fovy", "body_pos", "body_mass"))
    changed.body("r/tip").ipos += 0.1
    mujoco.mj_setConst(changed, mujoco.MjData(changed))
    assert_sees(observe(data, model=changed)["depth"], mujoco_depth(changed, data, "r/eye"))


def assert_feels(seen, model, data):
    mujoco.mj_forward(model, data)
    mujoco.mj_rnePostConstraint(model, data)
    ball = model.body("ball").id
    force = data.xmat[ball].reshape(3, 3).T @ (data.cfrc_ext[ball, 3:] - data.xfrc_applied[ball, :3])
    assert np.linalg.norm(force) > 0.1
    np.testing.assert_allclose(seen["force"], force, rtol=0.01, atol=0.01 * np.linalg.norm(force))
    np.testing.assert_allclose(seen["acceleration"], data.sensor("r/acceleration").data, rtol=2e-3, atol=0.02)
    np.testing.assert_allclose(seen["angular_velocity"], data.sensor("r/gyro").data, atol=1e-5)
    np.testing.assert_allclose(seen["position"], data.site("r/imu").xpos, atol=1e-5)


def test_applied_forces_and_switched_constraints_are_felt(felt, physics):
    observe = felt.observer(physics=physics)
    model, data = at_start(felt)
    data.qvel[:2] = 1, -2
    changes = [
        (data.body("r/tip").xfrc_applied, (3, -2, 9, 0.1, 0.2, 0)),
        (data.body("flag").xfrc_applied, (0, 4, -7, 0, 0, 0.1)),
        (data.joint("r/swing").qfrc_applied, 2),
        (data.eq_active, 0),
    ]
    data.body("ball").xfrc_applied[2] = -20
    before = observe(data)
    for field, value in changes:
        field[:] = value
        seen = observe(data)
        assert_feels(seen, model, data)
        assert np.abs(seen["acceleration"] - before["acceleration"]).max() > 0.3
        before = seen
    if physics == "mujoco":
        assert_feels(observe(mjx.put_data(model, data)), model, data)


def test_accelerations_and_contacts_follow_the_model(felt, physics):
    model, data = at_start(felt)
    data.qvel[:2] = 1, -2
    data.qpos[:2] = 0.2, 0.21
    data.body("r/tip").xfrc_applied[2] = 3
    names = ("body_pos", "body_quat", "body_mass", "body_inertia", "site_pos", "site_quat", "dof_damping", "jnt_pos")
    changed = shaken(model, 2, names)
    changed.jnt_pos[2:] = 0
    changed.body("r/tip").ipos += 0.02
    changed.geom_size[model.geom_bodyid == model.body("ball").id] *= 1.05
    changed.opt.gravity = 0.5, 0, -7
    mujoco.mj_setConst(changed, mujoco.MjData(changed))
    observe = felt.observer(physics=physics)
    assert_feels(observe(data, model=changed), changed, data)
    if physics == "mujoco":
        assert_feels(jax.jit(lambda given: observe(data, model=given))(mjx.put_model(changed)), changed, data)


def test_a_model_of_other_sizes_is_refused(filmed, felt):
    model, data = at_start(filmed)
    observe = filmed.observer()
    with pytest.raises(ValueError, match="nq is 0, not 9"):
        observe(data, model=mujoco.MjModel.from_xml_string("<mujoco/>"))
    with pytest.raises(TypeError, match=r"must be an mjx\.Model"):
        observe(data, model=data)
    base = mjx.put_model(model)
    with pytest.raises(ValueError, match=r"model\.geom_rgba has shape"):
        observe(data, model=base.replace(geom_rgba=base.geom_rgba[:, :3]))
    uneven = base.replace(cam_pos=jnp.stack([base.cam_pos] * 2), geom_pos=jnp.stack([base.geom_pos] * 3))
    with pytest.raises(ValueError, match=r"model\.cam_pos has \(2,\), model\.geom_pos has \(3,\)"):
        observe(data, model=uneven)

    without_cameras = felt.mj_model()
    without_cameras.geom_pos[:, 2] -= 0.05
    model.geom_pos[:, 2] -= 0.05
    np.testing.assert_array_equal(observe(data, model=without_cameras)["rgb"], observe(data, model=model)["rgb"])


def test_what_cannot_be_followed_is_refused_where_it_matters(filmed, felt):
    model, data = at_start(filmed)
    observe = filmed.observer()
    base = mjx.put_model(model)
    model.opt.iterations = 3
    observe(data, model=model)
    hasty = mjx.put_model(felt.mj_model()).tree_replace({"opt.iterations": 3})
    with pytest.raises(ValueError, match=r"model\.opt\.iterations"):
        felt.observer(physics="mujoco")(data, model=hasty)
    model.geom_group[0] = 4
    with pytest.raises(ValueError, match=r"model\.geom_group"):
        observe(data, model=model)

    traced = jax.jit(jax.vmap(lambda heights: observe(data, model=base.replace(hfield_data=heights))))
    np.testing.assert_array_equal(traced(jnp.stack([base.hfield_data] * 2))["rgb"][1], observe(data)["rgb"])
    with pytest.raises(Exception, match=r"cannot follow a change to model\.hfield_data"):
        jax.block_until_ready(traced(jnp.stack([base.hfield_data, base.hfield_data / 2])))


OWN = """
<mujoco>
  <worldbody>
    <geom type="plane" size="2 2 1"/>
    <camera name="top" pos="0 -1 1.5" xyaxes="1 0 0 0 .8 .6" resolution="32 24"/>
    <body pos="0 0 .3">
      <freejoint/><geom type="box" size=".2 .1 .1"/><site name="imu"/>
      <camera pos="0 0 1" resolution="32 24"/>
    </body>
  </worldbody>
  <sensor><accelerometer name="felt" site="imu"/><framepos name="eye" objtype="camera" objname="top"/></sensor>
</mujoco>
"""


def test_a_users_own_model_is_followed_though_the_scene_adds_a_camera(physics):
    sensors = {
        "added": CAMERAS["side"],
        "top": {"kind": "camera", "source": "top"},
        "riding": {"kind": "camera", "source": "camera1"},
        **{name: {"kind": "mjcf", "source": name} for name in ("felt", "eye")},
    }
    observations = {name: f"{name}.{'value' if each['kind'] == 'mjcf' else 'depth'}" for name, each in sensors.items()}
    built = scene(model=mujoco.MjSpec.from_string(OWN), sensors=sensors, observations=observations)
    own = mujoco.MjModel.from_xml_string(OWN)
    changed = shaken(own, 3, ("cam_pos", "cam_quat", "cam_fovy", "body_mass"))
    data = mujoco.MjData(own)
    data.xfrc_applied[1, 0] = 40
    stale = mjx.put_model(changed)  # as a randomizer leaves it, with the constants of the old mass
    mujoco.mj_setConst(changed, mujoco.MjData(changed))
    seen = built.observer(physics=physics)(data, model=stale)
    assert_sees(seen["top"], mujoco_depth(changed, data, "top"))
    assert_sees(seen["riding"], mujoco_depth(changed, data, 1))
    np.testing.assert_allclose(np.concatenate([seen["felt"], seen["eye"]]), data.sensordata, atol=1e-4)


def test_the_c_engine_refuses_new_masses_for_a_compiled_model():
    own = mujoco.MjModel.from_xml_string(OWN)
    built = scene(model=own, sensors={"felt": {"kind": "mjcf", "source": "felt"}})
    own.body_mass[1] = 3
    with pytest.raises(ValueError, match=r"model\.body_mass in a compiled model"):
        built.observer(physics="mujoco")(mujoco.MjData(own), model=own)


def test_the_example_adds_depth_to_a_randomized_mjx_environment(tmp_path):
    example = runpy.run_path(str(ROOT / "examples/playground_depth.py"))
    models, first, last = example["rollout"](worlds=3, steps=30)
    assert last.reward.mean() > first.reward.mean()
    model = mujoco.MjModel.from_xml_string(example["XML"])
    data = mujoco.MjData(model)
    model.geom_rbound[2] = 1
    model.bvh_aabb[:, 3:] += 1
    for world in range(3):
        for name in ("cam_pos", "cam_fovy", "geom_size"):
            getattr(model, name)[:] = getattr(models, name)[world]
        data.qpos[:] = last.data.qpos[world]
        expected = mujoco_depth(model, data, "front", (48, 64))
        assert_sees(last.obs["depth"][world], np.minimum(expected, example["FAR"]))
    example["save_images"](tmp_path / "depth.png", first, last)
    assert Image.open(tmp_path / "depth.png").size == (3 * 64, 2 * 48)
