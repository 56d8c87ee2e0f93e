"""Placement and the other draws of a reset."""

import contextlib

import jax
import mujoco
import numpy as np
import pytest
from helpers import SCENES, at_start, scene, written

import scenecc
from scenecc._link import layout

KEY = jax.random.key(0)
CUBE = "kind: object, shape: {kind: box, size: [0.1, 0.1, 0.1]}"


def drawn(text, worlds=200, physics="mujoco"):
    envs = scene(text).vector_env(worlds, physics=physics)
    return envs, envs.reset(KEY)


def yaw_of(quat):
    return 2 * np.arctan2(quat[..., 3], quat[..., 0]) % (2 * np.pi)


@pytest.mark.slow
def test_the_tight_layout_keeps_every_distance_and_fills_its_square():
    envs = scenecc.build(SCENES / "guard_point_8ghosts.yaml").vector_env(500, physics="mujoco")
    state = envs.reset(KEY)
    points = np.concatenate([envs.pose(state, name)[0].reshape(500, -1, 3) for name in ("robot", "goal", "ghosts")], 1)[
        ..., :2
    ]
    keepouts = np.array([0.4, 0.4] + [0.5] * 8)
    gaps = np.linalg.norm(points[:, :, None] - points[:, None], axis=-1) + 9 * np.eye(10)
    assert (gaps >= keepouts + keepouts[:, None] - 1e-5).all()
    np.testing.assert_allclose(np.abs(points).max(axis=(0, 2)), 2 - keepouts, atol=0.02)
    assert np.histogram(yaw_of(envs.pose(state, "robot")[1]), 4, (0, 2 * np.pi))[0].min() > 90
    assert not state.metrics["layout_failed"].any()


@pytest.mark.slow
def test_a_given_layout_is_kept_and_the_rest_avoid_it():
    envs = scenecc.build(SCENES / "guard_point_8hazards.yaml").vector_env(50, physics="mujoco")
    ring = np.stack([np.cos(np.arange(8)), np.sin(np.arange(8))], -1)
    state = envs.reset(KEY, layout={"hazards": {"pos": ring}, "robot": {"yaw": np.linspace(0, 6, 50)}})
    np.testing.assert_allclose(envs.pose(state, "hazards")[0][7, :, :2], ring, atol=1e-6)
    np.testing.assert_allclose(state.data.qpos[:, 2], np.linspace(0, 6, 50), atol=1e-5)
    assert np.linalg.norm(state.data.qpos[:, None, :2] - ring[None], axis=-1).min() >= 0.8 - 1e-5
    for bad, word in (({"hazard": {}}, "hazards"), ({"goal": {"pos": ring}}, "shape"), ({"goal": {"xy": 1}}, "`pos`")):
        with pytest.raises(ValueError, match=word):
            envs.reset(KEY, layout=bad)


@pytest.mark.slow
def test_a_layout_that_fails_is_reported_and_never_played(monkeypatch):
    monkeypatch.setattr(layout, "RESTARTS", 1)
    envs = scenecc.build(SCENES / "guard_point_8ghosts.yaml").vector_env(50, physics="mujoco")
    state = envs.reset(KEY)
    failed = np.asarray(state.metrics["layout_failed"])
    assert 0 < failed.sum() < 50
    np.testing.assert_array_equal(state.truncated, failed)
    state = envs.step(state, np.ones((50, 2)))
    np.testing.assert_array_equal(state.truncated, failed)
    np.testing.assert_array_equal(state.reward == 0, failed)


def test_entities_follow_a_placed_parent_and_rest_on_it():
    envs, state = drawn(f"""
        entities:
          table: {{kind: table, size: [1, 0.6, 0.7], place: {{extent: [5, 5], yaw_deg: {{uniform: [0, 360]}}}}}}
          cubes: {{{CUBE}, count: 3, parent: table/top, place: {{extent: [0.8, 0.4]}}}}
          mug: {{{CUBE}, parent: table/top, pos: [0.4, 0, 0.3]}}
          star: {{kind: goal, shape: sphere, radius: 0.1, parent: table/top,
              place: {{extent: [0, 0, 0.4], center: [0, 0, 0.5]}}}}
        sensors: {{a: {{kind: pose, parent: table/top, target: cubes/2}}, b: {{kind: pose,
            parent: table/top, target: mug}}}}
        """)
    assert np.ptp(envs.pose(state, "table")[0][:, 0]) > 4
    np.testing.assert_allclose(np.abs(state.obs["a"]).max(axis=0), [0.4, 0.2, 0.05], atol=0.02)
    np.testing.assert_allclose(state.obs["b"], np.tile([0.4, 0, 0.3], (200, 1)), atol=1e-5)
    cubes, heights = envs.pose(state, "cubes")[0], envs.pose(state, "star")[0][:, 2]
    assert np.linalg.norm(cubes[:, 0] - cubes[:, 1], axis=-1).min() >= 0.1 * 2**0.5 - 1e-5
    assert (heights.min(), heights.max()) == pytest.approx((1.0, 1.4), abs=0.02)


ARM = """<mujoco><worldbody><body name="base" pos="0.5 0 0.3">{joint}<geom size="0.05" contype="0" conaffinity="0"/>
  <body name="link"><joint axis="0 1 0" damping="0.1"/><geom size="0.05" pos="0.4 0 0"/></body></body></worldbody>
      </mujoco>"""
PLANAR = '<joint type="slide" axis="1 0 0"/><joint type="slide" axis="0 1 0"/><joint axis="0 0 1"/>'


@pytest.mark.parametrize(
    ("joint", "physics"), [("", "mjx"), ("", "mujoco"), (PLANAR, "mujoco"), ("<freejoint/>", "mujoco")]
)
def test_fixed_planar_and_free_robots_are_placed_by_their_file_s_frame(tmp_path, joint, physics):
    """The link falls onto a ball that is under it only if physics, too, has moved the robot."""
    built = scene(f"""
        entities:
          r: {{kind: robot, file: {written(tmp_path, ARM.format(joint=joint), "r.xml")},
              place: {{extent: [9, 9], yaw_deg: 30}}}}
          rest: {{kind: object, shape: {{kind: sphere, radius: 0.2}}, pos: [1, 2.85, 0], fixed: true}}
        """)
    env, (model, data) = built.env(physics=physics), at_start(built)
    assert yaw_of(data.body("r/base").xquat) == pytest.approx(np.radians(30))
    assert data.body("r/base").xpos[2] == pytest.approx(0.3)
    state = env.reset(KEY, layout={"r": {"pos": [1, 2], "yaw": np.pi / 2}})
    np.testing.assert_allclose(np.concatenate(env.pose(state, "r")), [1, 2.5, 0.3, 0.5**0.5, 0, 0, 0.5**0.5], atol=1e-6)
    data.qpos, data.mocap_pos, data.mocap_quat = state.data.qpos, state.data.mocap_pos, state.data.mocap_quat
    for _ in range(8):
        state = env.step(state, np.zeros(0))
    mujoco.mj_step(model, data, 80)
    assert data.ncon
    np.testing.assert_allclose(state.data.qpos, data.qpos, atol=1e-3)


def test_random_values_have_their_distributions_and_their_own_streams():
    text = f"""
        entities:
          a: {{{CUBE}, pos: [{{uniform: [1, 2]}}, {{normal: [5, 0.5]}}, {{choice: [1, 3]}}] COLOR}}
          b: {{{CUBE}, count: 2, pos: {{uniform: [[0, 0, 0], [1, 1, 1]]}}}}
        """
    (_, plain), (_, colored) = (drawn(text.replace("COLOR", more), 1000) for more in ("", ", color: {uniform: [0, 1]}"))
    np.testing.assert_array_equal(plain.data.qpos, colored.data.qpos)
    x, y, z = np.asarray(plain.data.qpos[:, :3]).T
    assert (x.min(), x.max(), y.mean(), y.std(), z.mean()) == pytest.approx((1, 2, 5, 0.5, 2), abs=0.07)
    assert set(z) == {1, 3}
    assert np.abs(np.corrcoef(plain.data.qpos[:, np.array([0, 7, 8, 14])].T) - np.eye(4)).max() < 0.1


def test_servos_hold_random_joints_and_coupled_joints_follow():
    _, state = drawn("""
        entities: {arm: {kind: robot, file: "builtin:arm",
            joints: {joint1: {normal: [0, 3]}, finger_joint1: {uniform: [0, 0.04]}}}}
        """)
    assert (state.data.qpos[:, 0].min(), state.data.qpos[:, 0].max()) == pytest.approx((-2.9, 2.9))
    np.testing.assert_allclose(state.data.ctrl, state.data.qpos[:, :8], atol=1e-5)
    np.testing.assert_array_equal(state.data.qpos[:, 7], state.data.qpos[:, 8])


@pytest.mark.parametrize("physics", ["mjx", "mujoco"])
def test_mass_and_friction_act_as_if_they_had_been_written(physics):
    def text(mass, friction):
        return f"""
        physics: {{gravity: [4, 0, -10], substeps: 100}}
        entities:
          floor: {{kind: floor}}
          box: {{kind: object, shape: {{kind: box, size: [1, 1, 0.1]}}, pos: [0, 0, 0.05],
              mass: {mass}, friction: {friction}}}
        sensors: {{touch: {{kind: contact, parent: box}}}}
        observations: {{force: touch.force}}
        """

    envs, state = drawn(text("{choice: [1, 4]}", "{choice: [0.8, 0.1]}"), 24, physics)
    state = envs.step(state, np.zeros((24, 0)))
    speeds = []
    for mass, friction in ((1, 0.8), (4, 0.8), (1, 0.1), (4, 0.1)):
        model, data = at_start(scene(text(mass, friction)))
        mujoco.mj_step(model, data, 100)
        speeds.append(data.qvel[0])
    assert speeds[2] == pytest.approx((4 - 0.1 * 10) * 0.2, abs=0.01)
    assert np.abs(state.data.qvel[:, :1] - np.array([speeds])).min(axis=1).max() < 0.003
    held = state.data.qvel[:, 0] < 0.1  # a sliding box hops, so only one that holds has a steady force
    assert 0 < held.sum() < 24
    assert set(state.obs["force"][held, 2].round(1).tolist()) == {10, 40}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "template"),
    [
        (["rooms/kitchen.glb", "rooms/study.glb"], {"room": "{kind: background, file: VALUE}"}),
        (["[1, 0, 0]", "[0, 0.5, 1]"], {"cube": f"{{{CUBE}, pos: [1, 0, 1], color: VALUE}}"}),
        (["[0, 0, 2]", "[-1, 1, 1]"], {"lamp": "{kind: light, pos: VALUE, look_at: [1, 0, 1], cone_deg: 90}"}),
        (["[1, 0.5, 0]", "[0, 0.2, 1]"], {"lamp": "{kind: light, pos: [0, 0, 2], color: VALUE}"}),
        (["[0, 0, 1]", "[0.3, 0.4, 1.5]"], {"eye": "pos: VALUE"}),
        (["40", "80"], {"eye": "pos: [0, 0, 1], fov_y_deg: VALUE"}),
    ],
    ids=["room", "colour", "light-pose", "light-colour", "camera-pose", "field-of-view"],
)
def test_each_drawn_look_is_the_image_of_that_value_written_out(options, template):
    def built(value):
        parts = {
            "room": "{kind: background, file: rooms/loft.glb}",
            "cube": f"{{{CUBE}, pos: [1, 0, 1]}}",
            "eye": "pos: [0, 0, 1]",
        }
        parts |= {name: text.replace("VALUE", value) for name, text in template.items()}
        eye, entities = parts.pop("eye"), ", ".join(f"{name}: {text}" for name, text in parts.items())
        with contextlib.chdir(SCENES):
            return scene(f"{{entities: {{{entities}}}, sensors: {{eye: {{kind: camera, look_at: [1, 0, 1], {eye}}}}}}}")

    envs = built(f"{{choice: [{', '.join(options)}]}}").vector_env(12, physics="mujoco")
    state = envs.reset(KEY)
    truths = [each.observer()(at_start(each)[1])["eye"] for each in map(built, options)]
    wrong = np.array(
        [(np.abs(state.obs["eye"].astype(int) - truth[None]) > 1).mean(axis=(1, 2, 3)) for truth in truths]
    )
    assert wrong.min(axis=0).max() < 0.002 < wrong.max(axis=0).min()
    assert set(wrong.argmin(axis=0).tolist()) == {0, 1}
    if "fov_y_deg" in template.get("eye", ""):
        written_out = built(options[1]).env(physics="mujoco")
        larger = envs.render(state, width=128)[wrong[1].argmin()].astype(int)
        assert (np.abs(larger - written_out.render(written_out.reset(KEY), width=128)) > 1).mean() < 0.002
