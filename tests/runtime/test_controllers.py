"""Arm controllers, grippers and action delays, against plain MuJoCo and closed forms."""

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
from helpers import ROOT, at_start, only_error, scene

import scenecc
from scenecc import _rotations as rot
from scenecc._runtime.actions.arm_dynamics import ArmDynamics
from scenecc._runtime.data import copied_from

KEY = jax.random.key(0)
ARM = 'entities: {arm: {kind: robot, file: "builtin:arm", euler_deg: [0, 0, 90]}}\n'


def run(env, state, action, steps):
    for _ in range(steps):
        state = env.step(state, np.array(action, float))
    return state


def angle_deg(quat, other):
    return np.degrees(2 * np.linalg.norm(rot.multiply(np.array(quat), rot.conjugate(np.array(other)))[1:]))


def assert_replays(env, state, action):
    restored = env.restore(env.snapshot(state))
    jax.tree.map(np.testing.assert_array_equal, env.step(restored, action), env.step(state, action))


@pytest.fixture(scope="module")
def torque_arm(tmp_path_factory):
    """The built-in arm, with geared motors, no damping, and most of its weight to carry."""
    spec = mujoco.MjSpec.from_file(str(ROOT / "scenecc/_build/robots/arm.xml"))
    for body in spec.bodies:
        body.gravcomp = 0.7 if body.name == "link4" else 0
    for actuator in spec.actuators[:7]:
        actuator.set_to_motor()
        actuator.inheritrange = 0
        actuator.gear[0] = 2
        actuator.ctrlrange = [-100, 100]
        spec.joint(actuator.target).damping[0] = 0
    path = tmp_path_factory.mktemp("arm") / "torque_arm.xml"
    path.write_text(spec.to_xml())
    return path


def with_motors(file, settings, more=""):
    return f"""
        physics: {{timestep: 0.002, substeps: 25}}
        entities: {{arm: {{kind: robot, file: {file}, keyframe: home, euler_deg: [0, 0, 90]}}, {more}}}
        actions: {{kind: operational_space, target: arm/gripper, {settings}}}
        """


def ur5e(shared, **overrides):
    return scenecc.build(shared / "cases/end_effector_drift/scene.yaml", overrides=overrides).env(physics="mujoco")


@pytest.mark.slow
@pytest.mark.parametrize("slower", [False, True])
def test_a_lagging_and_sagging_arm_goes_as_far_as_it_is_told(shared, slower):
    # The lag is the episode's, and not that of the first choice, which the MJCF has.
    properties = [{"target": "*", "kv": {"scale": {"choice": [1] + [3] * 30}}}]
    env = ur5e(shared, **({"entities.ur.properties": properties} if slower else {}))
    start = env.reset(KEY)
    assert start.data.userdata.any() == slower

    def settled(state):
        return env.pose(run(env, state, [0, 0, 0, 0], 100), "grip/pinch")[0]

    raised = run(env, start, [0, 0, 1, 0], 10)
    np.testing.assert_allclose(settled(raised) - settled(start), [0, 0, 0.2], atol=0.005)
    state = start
    for _ in range(5):
        state = run(env, run(env, state, [0, 0, 1, 0], 10), [0, 0, -1, 0], 10)
    np.testing.assert_allclose(settled(state), settled(start), atol=0.001)


@pytest.mark.slow
def test_a_blocked_hand_does_not_wind_up(shared):
    slab = {
        "kind": "object",
        "fixed": True,
        "shape": {"kind": "box", "size": [0.4, 0.4, 0.1]},
        "pos": [-0.13, 0.5, 0.1],
    }
    env = ur5e(shared, **{"entities.slab": slab})
    pressed = run(env, env.reset(KEY), [0, 0, -1, 1], 60)
    height = env.pose(pressed, "grip/pinch")[0][2]
    assert height > 0.12
    # Of ten steps up, at most three go into taking the pressure off.
    lifted = run(env, run(env, pressed, [0, 0, 1, 1], 10), [0, 0, 0, 1], 40)
    assert 0.135 < env.pose(lifted, "grip/pinch")[0][2] - height < 0.2


@pytest.mark.slow
def test_a_blocked_wrist_does_not_wind_up(tmp_path):
    (tmp_path / "stiff.xml").write_text("""
        <mujoco><worldbody><body name="base"><body name="hand">
          <joint name="yaw" frictionloss="100" solimpfriction="0.9999 0.9999 0.001" armature="1"/>
          <geom size="0.1"/>
        </body></body></worldbody><actuator><position joint="yaw" kp="10"/></actuator></mujoco>""")
    env = scene(f"""
        entities: {{arm: {{kind: robot, file: {tmp_path / "stiff.xml"}}}}}
        actions: {{kind: end_effector, target: arm/hand, rotation_scale_deg: 10, gripper: false}}
        """).env(physics="mujoco")
    state = run(env, env.reset(KEY), [0, 0, 0, 0, 0, 1], 15)
    assert np.degrees(state.data.ctrl[0]) == pytest.approx(30, abs=0.5)


def assert_reaches_absolute_poses(env):
    """The arm's base is turned by 90°, and the workspace is WORKSPACE."""
    start = env.reset(KEY)
    state = run(env, start, [0.5, -1, 0.25, 0, 0, 0.5, 0], 50)
    pos, quat = env.pose(state, "arm/gripper")
    np.testing.assert_allclose(pos, [0.3, 0.45, 0.35], atol=1e-3)
    assert angle_deg(quat, rot.multiply(rot.about(rot.Z, np.radians(45)), env.pose(start, "arm/gripper")[1])) < 0.3
    stretched = run(env, state, [1, 1, 1, 0, 0, 0, 0], 200)  # out of reach
    assert np.abs(stretched.data.qvel).max() < 0.1
    assert np.linalg.norm(env.pose(stretched, "arm/gripper")[0]) > 0.8
    return state


WORKSPACE = "workspace: [[-1.2, -0.3, 0.1], [1, 0.3, 0.5]], rotation_scale_deg: 90"


@pytest.mark.slow
def test_absolute_poses_are_reached_and_those_out_of_reach_leave_the_arm_calm():
    actions = f"actions: {{kind: end_effector, target: arm/gripper, {WORKSPACE}}}"
    assert_reaches_absolute_poses(scene(ARM + actions, physics={"substeps": 25}).env(physics="mujoco"))


@pytest.mark.slow
def test_an_arm_s_dynamics_are_mujoco_s(torque_arm):
    model, data = at_start(scene(with_motors(torque_arm, "")))
    rng = np.random.default_rng(0)
    model.jnt_type[2] = mujoco.mjtJoint.mjJNT_SLIDE
    data.qpos[:7] += rng.uniform(-0.5, 0.5, 7)
    data.qvel[:7] = rng.uniform(-2, 2, 7)
    mujoco.mj_forward(model, data)
    point, hand = data.site("arm/gripper").xpos, model.body("arm/hand").id

    @jax.jit
    def computed(state):
        arm = ArmDynamics(model, state, np.arange(7))
        return arm.mass_matrix(), arm.coriolis() + arm.gravity(), arm.jacobian(point), arm.bias_acceleration(point)

    mass, jacobian, rate = np.zeros((9, 9)), np.zeros((6, 9)), np.zeros((6, 9))
    for row, unit in zip(mass, np.eye(9), strict=True):
        mujoco.mj_mulM(model, data, row, unit)
    mujoco.mj_jac(model, data, jacobian[:3], jacobian[3:], point, hand)
    mujoco.mj_jacDot(model, data, rate[:3], rate[3:], point, hand)
    expected = mass[:7, :7], (data.qfrc_bias - data.qfrc_gravcomp)[:7], jacobian[:, :7], rate @ data.qvel
    for found, wanted in zip(computed(copied_from(data)), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-4)


@pytest.mark.slow
def test_operational_space_moves_the_tip_as_a_critically_damped_spring(torque_arm):
    slab = "slab: {kind: object, fixed: true, shape: {kind: box, size: [0.3, 0.3, 0.1]}, pos: [0, 0.5, 0.1]}"
    env = scene(with_motors(torque_arm, "stiffness: 100, delay: 2", slab)).env(physics="mujoco")
    state = start = env.reset(KEY)
    origin, quat = env.pose(start, "arm/gripper")
    for step in range(12):
        state = run(env, state, [step == 0, 0, 0, 1], 1)
        phase = 10 * 0.05 * max(step - 1, 0)
        expected = [0, 0.02 * (1 - (1 + phase) * np.exp(-phase)), 0]
        np.testing.assert_allclose(env.pose(state, "arm/gripper")[0] - origin, expected, atol=3e-4)
    assert_replays(env, run(env, state, [1, 0, 0, 1], 1), np.array([0, 1.0, 0, 1]))

    pos, end_quat = env.pose(run(env, run(env, start, [0, 1, 0, 1], 10), [0, 0, 0, 1], 30), "arm/gripper")
    np.testing.assert_allclose(pos - origin, [-0.2, 0, 0], atol=1e-3)
    assert angle_deg(quat, end_quat) < 0.1

    pressed = run(env, start, [0, 0, -1, 1], 60)
    lifted = run(env, run(env, pressed, [0, 0, 1, 1], 10), [0, 0, 0, 1], 30)
    assert 0.135 < (env.pose(lifted, "arm/gripper")[0] - env.pose(pressed, "arm/gripper")[0])[2] < 0.15


@pytest.mark.slow
@pytest.mark.parametrize("physics", ["mujoco", "mjx"])
def test_operational_space_reaches_absolute_poses(torque_arm, physics):
    env = scene(with_motors(torque_arm, WORKSPACE)).env(physics=physics)
    assert_replays(env, assert_reaches_absolute_poses(env), np.zeros(7))


@pytest.mark.slow
def test_actions_arrive_late_by_each_episode_s_delay(tmp_path):
    built = scene(
        ARM
        + """
episode: {steps: 6}
sensors: {last: {kind: action}}
actions:
  - {kind: offset, target: arm/actuator1, scale: 1, delay: {choice: [0, 1, 3]}}
  - {kind: gripper, target: arm/actuator8, delay: 2}
"""
    )
    built.write(tmp_path / "bundle")
    envs = scenecc.load(tmp_path / "bundle").vector_env(16, physics="mujoco")
    state = envs.reset(KEY)
    sent = np.arange(1, 7) / 10
    delays = []
    for _ in range(2):
        controls = []
        for value in sent:
            state = envs.step(state, np.tile([value, -1], (16, 1)))
            controls.append(state.data.ctrl)
            np.testing.assert_allclose(state.final_obs["last"][:, 0], value, rtol=1e-6)
        controls = np.array(controls[:5])
        np.testing.assert_allclose(controls[:, :, 7].T, [[0.04, 0.04, 0, 0, 0]] * 16, atol=1e-7)
        delays.append((controls[:, :, 0] == 0).sum(axis=0))
        for world, delay in enumerate(delays[-1]):
            np.testing.assert_allclose(controls[delay:, world, 0], sent[: 5 - delay], rtol=1e-6)
    assert set(delays[0]) == {0, 1, 3}
    assert (delays[0] != delays[1]).any()
    assert_replays(envs, envs.step(state, np.ones((16, 2))), np.zeros((16, 2)))
    assert envs.step(state, jnp.full((16, 2), jnp.nan)).metrics["diverged"].all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "target", "end"),
    [
        ("robotiq_2f85/2f85.xml", "hand", "low"),
        ("franka_emika_panda/panda.xml", "hand/actuator8", "high"),
        ("trs_so_arm100/so_arm100.xml", "hand/Jaw", "high"),
    ],
)
def test_the_build_finds_which_way_real_grippers_open(shared, file, target, end):
    built = scene(f"""
        physics: {{engine: mujoco}}
        entities: {{hand: {{kind: robot, file: {shared / "assets/menagerie" / file}}}}}
        actions: {{kind: gripper, target: {target}}}
        """)
    assert built._compiled.program.actions[0].opens_at == (end,)


MIRRORED = """
    <mujoco><worldbody><body name="palm"><geom size="0.01" pos="0 0 -0.05"/>
      <body pos="0 0.02 0"><joint name="a" type="slide" axis="0 1 0" damping="5"/><geom size="0.01" mass="0.1"/></body>
      <body pos="0 -0.02 0"><joint name="b" type="slide" axis="0 1 0" damping="5"/><geom size="0.01" mass="0.1"/></body>
    </body></worldbody><actuator>
      <position name="a" joint="a" kp="100" ctrlrange="0 0.04"/>
      <position name="b" joint="b" kp="100" ctrlrange="-0.04 0"/>
    </actuator></mujoco>"""


@pytest.mark.slow
@pytest.mark.parametrize(("opens_at", "controls"), [("auto", [0.04, -0.04]), ("low", [0, -0.04])])
def test_one_opens_fingers_whose_controls_run_opposite_ways_in_a_model_of_your_own(tmp_path, opens_at, controls):
    (tmp_path / "hand.xml").write_text(MIRRORED)
    actions = {"kind": "gripper", "target": ["a", "b"], "opens_at": opens_at, "delay": 1}
    env = scene(model=str(tmp_path / "hand.xml"), actions=actions).env(physics="mujoco")
    np.testing.assert_allclose(run(env, env.reset(KEY), [1], 2).data.ctrl, controls, atol=1e-7)


@pytest.mark.parametrize(
    ("actions", "code", "remedy"),
    [
        ("kind: operational_space, target: arm/hand", "no-arm", "end_effector"),
        ("kind: gripper, target: arm", "no-gripper", "arm/actuator8"),
        ("kind: end_effector, target: arm/hand, workspace: [0, 1, 2]", "wrong-type", "[[x, y, z]"),
        ("kind: end_effector, target: arm/hand, workspace: [[1, 0, 0], [0, 1, 1]]", "out-of-range", "lowest"),
        (f"kind: end_effector, target: arm/hand, scale: 0.1, {WORKSPACE}", "conflicting-keys", "one"),
        ("kind: end_effector, target: arm, workspace: [[300, 0, 0], [700, 0, 0]]", "out-of-range", "meters"),
        ("kind: range, delay: 0.02", "not-whole", "steps"),
    ],
)
def test_mistakes_are_explained(actions, code, remedy):
    error = only_error(f"{ARM}actions: {{{actions}}}")
    assert error.code == code
    assert remedy in error.help


def test_mistakes_with_motors_are_explained(torque_arm):
    assert "timestep" in only_error(with_motors(torque_arm, "stiffness: 100000")).help
    assert (
        "operational_space" in only_error(with_motors(torque_arm, "").replace("operational_space", "end_effector")).help
    )
