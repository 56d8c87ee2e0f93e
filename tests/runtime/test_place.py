"""The `place` task: what counts as set down, and a scripted controller in a lab's cell."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scripted_arm
from helpers import at_start, only_error, scene

import scenecc
from scenecc import _rotations as rot

KEY = jax.random.key(0)


def cell(target, settings=""):
    """The `finger` is a slab that an object can be dropped onto."""
    return f"""
        physics: {{timestep: 0.002, substeps: 10}}
        entities:
          floor: {{kind: floor}}
          bin: {{kind: object, fixed: true, shape: {{kind: bin, size: [0.4, 0.3, 0.2], wall: 0.01}}, pos: [0, 0, 0.1]}}
          filler: {{kind: object, shape: {{kind: box, size: [0.08, 0.08, 0.04]}}, pos: [0.1, 0, 0.03]}}
          finger: {{kind: object, fixed: true, shape: {{kind: box, size: [0.08, 0.08, 0.04]}}, pos: [-0.1, 0, 0.03]}}
          base: {{kind: object, shape: {{kind: box, size: [0.1, 0.1, 0.1]}}, pos: [1, 0, 0.05]}}
          zone: {{kind: goal, radius: 0.1, pos: [2, 0, 0]}}
          cube: {{kind: object, shape: {{kind: box, size: [0.04, 0.04, 0.04]}}, pos: [3, 0, 0.02]}}
        task: {{kind: place, frame: finger, fingers: finger, object: cube, target: {target}, {settings}}}
        """


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "settings", "rewards"),
    [
        # In the bin; on what lies in it; on the finger in it; against its outside.
        ("bin", "", {(0, 0, 0.1): 5, (0.1, 0, 0.1): 5, (-0.1, 0, 0.1): 3, (0.2199, 0, 0.06): 0}),
        ("base", "within: 0.02", {(1.01, 0, 0.16): 5, (1.03, 0, 0.16): 0, (1.0699, 0, 0.06): 0}),
        ("zone", "", {(2.09, 0, 0.06): 5, (2.11, 0, 0.06): 0}),
    ],
)
def test_a_dropped_object_counts_once_it_rests_in_or_on_the_target(target, settings, rewards):
    env = scene(cell(target, settings)).env(physics="mujoco")
    for position, reward in rewards.items():
        state = env.step(env.reset(KEY, layout={"cube": {"pos": position}}), [])
        assert not state.metrics["placed"]
        for _ in range(30):
            state = env.step(state, [])
            assert not state.metrics["success"] or np.abs(state.data.qvel).max() <= 0.5
        assert state.metrics["success"] == (reward == 5), position
        reaching = 1 - np.tanh(5 * np.linalg.norm(env.pose(state, "cube")[0] - np.array([-0.1, 0, 0.03])))
        assert state.reward == pytest.approx(reward or reaching, abs=1e-5), position


def test_each_bin_has_a_frame_on_its_floor():
    _, data = at_start(
        scene("""
        entities:
          bins: {kind: object, count: 1, shape: {kind: bin, size: [0.3, 0.2, 0.1], wall: 0.01, pos: [1, 0, 2]}}
        sensors: {floor: {kind: pose, target: bins/0/bottom, parent: bins/0/bottom}}
        """)
    )
    np.testing.assert_allclose(data.site("bins/0/bottom").xpos, [1, 0, 1.96])


def test_a_target_that_cannot_carry_the_object_is_refused():
    assert only_error(cell("cube")).code == "conflicting-keys"
    assert "from under" in only_error(cell("bin").replace("kind: place,", "kind: place, on_success: respawn,")).message
    assert (
        only_error(cell("bin").replace("bin: {kind: object,", "bin: {kind: object, collides: false,")).code
        == "not-solid"
    )


def can_into_bin(env, state):
    tool, tool_quat = env.pose(state, "grip/pinch")
    can = env.pose(state, "can")[0]
    spot = env.pose(state, "bin/bottom")[0] + jnp.array([0, 0, 0.04])
    grip_height = jnp.array([0, 0, 0.02])  # the open fingers then pass over more of the clutter
    move, close = scripted_arm.carry(tool - grip_height, can, spot, state.metrics["grasped"], clearance=0.16)
    turn = jnp.cross(scripted_arm.pointing(tool_quat), jnp.array([0, 0, -1]))
    base_quat = env.pose(state, "ur")[1]
    move = 0.15 * rot.unrotate(base_quat, move) / 0.02  # gently, since the servos lag by four steps
    move /= jnp.maximum(jnp.abs(move).max(), 1)
    turn = 0.15 * rot.unrotate(base_quat, turn) / np.radians(5)
    return jnp.concatenate([move, turn, jnp.where(close, 1.0, -1.0)[None]])


@pytest.mark.slow
def test_a_scripted_controller_puts_the_can_in_the_bin_of_a_lab_s_cell(shared):
    unobserved = {f"observations.{name}": None for name in ("front", "wrist", "cloud")}
    env = scenecc.build(shared / "scenes/lab_cell.yaml", overrides=unobserved).env(physics="mujoco")
    act = jax.jit(lambda state: can_into_bin(env, state))
    successes = 0
    for seed in range(3):
        state = env.reset(jax.random.key(seed))
        while not (state.terminated or state.truncated):
            state = env.step(state, act(state))
        if state.metrics["success"]:
            successes += 1
            offset = rot.Pose(*env.pose(state, "bin/bottom")).inverse().apply(env.pose(state, "can")[0])
            assert (np.abs(offset) < [0.12, 0.09, 0.07]).all()
    assert successes >= 2
