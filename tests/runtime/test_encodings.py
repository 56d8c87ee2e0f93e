"""Several MJCF sensors at once, the transforms that change a reading's shape, and the flat lidar."""

import jax
import mujoco
import numpy as np
import pytest

import scenecc

ROBOT = """<mujoco><worldbody><body name="trunk" pos="0 0 1" euler="20 -30 50"><freejoint/><geom size=".1"/>
<body pos=".3 0 0"><joint name="b"/><geom size=".05"/><body pos=".2 0 0"><joint name="a"/><geom size=".05"/>
</body></body></body></worldbody>
<sensor><jointpos name="angle_b" joint="b"/><jointpos name="angle_a" joint="a"/>
<framequat name="turn" objtype="xbody" objname="trunk"/></sensor></mujoco>"""
SCENE = """scenecc: 1
entities:
  robot: {kind: robot, file: robot.xml, joints: {a: 0.4, b: -1.1}}
  ball: {kind: object, fixed: true, shape: {kind: sphere, radius: 0.1}, pos: [1, 2, 3]}
sensors:
  angles: {kind: mjcf, source: "robot/angle_*"}
  by_name: {kind: mjcf, source: [robot/turn, "robot/angle_*"], sort: true}
  lidar: {kind: proximity, parent: robot, target: ball, flat: true}
observations:
  angles: {channel: angles.value, encoding: sin_cos}
  picked: {channel: by_name.value, components: [1, 0], scale: [1, 10]}
  matrix: {channel: by_name.value, components: [2, 3, 4, 5], encoding: rotation_matrix}
  lidar: lidar.closeness
"""


@pytest.fixture
def file(tmp_path):
    (tmp_path / "robot.xml").write_text(ROBOT)
    (tmp_path / "scene.yaml").write_text(SCENE)
    return tmp_path / "scene.yaml"


@pytest.mark.slow
def test_readings_match_mujoco(file):
    scene = scenecc.build(file)
    state = jax.jit(scene.env(physics="mujoco").reset)(jax.random.key(0))
    data = mujoco.MjData(scene.mj_model())
    data.qpos = state.data.qpos
    mujoco.mj_forward(scene.mj_model(), data)
    trunk = data.body("robot/trunk")
    offset = trunk.xmat.reshape(3, 3).T @ ([1, 2, 0] - trunk.xpos)
    assert np.allclose(state.obs["angles"], [np.sin(-1.1), np.cos(-1.1), np.sin(0.4), np.cos(0.4)], atol=1e-6)
    assert np.allclose(state.obs["picked"], [-1.1, 4], atol=1e-5)
    assert np.allclose(state.obs["matrix"], trunk.xmat, atol=1e-6)
    assert state.obs["lidar"].max() == pytest.approx(np.exp(-np.hypot(*offset[:2])), abs=1e-6)
    assert state.obs["lidar"].argmax() == np.arctan2(offset[1], offset[0]) // (np.pi / 8) % 16


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("observations.picked.components", [0, 6], "from 0 to 5"),
        ("observations.angles.encoding", "rotation_matrix", "not quaternions"),
        ("observations.angles.scale", [1, 2], "a list of 4"),
        ("sensors.angles.source", "robot/speed_*", "no sensor matches"),
        ("sensors.lidar.elevation_bins", 3, "no elevations"),
    ],
)
def test_mistakes_are_named(file, key, value, words):
    with pytest.raises(scenecc.SceneError, match=words):
        scenecc.build(file, overrides={key: value})
