"""Worlds that blow up raise `diverged`, violent ones do not, and Go1 does neither on rough ground."""

import jax
import numpy as np
import pytest
from helpers import scene, written

from scenecc._runtime.data import initial_data, is_finite
from scenecc._runtime.physics import make_backend

HINGE = """
<mujoco>
  <compiler angle="radian"/>
  <worldbody>
    <body pos="5 0 5"><joint name="j" axis="0 0 1" range="-1 1"/><geom size=".1" contype="0" conaffinity="0"/></body>
  </worldbody>
</mujoco>
"""
BALL = {"kind": "object", "shape": {"kind": "sphere", "radius": 0.15}, "pos": [0, 0, 0.149]}
ROUGH = {"kind": "terrain", "tile_size": 4, "tiles": [{"kind": "rough", "height": 0.15}]}


@pytest.mark.slow
@pytest.mark.parametrize("physics", ["mujoco", "mjx", "warp"])
def test_only_worlds_that_blow_up_are_flagged(tmp_path, physics):
    if physics == "warp":
        pytest.importorskip("warp")
    hinge = {"kind": "robot", "file": str(written(tmp_path, HINGE, "hinge.xml"))}
    built = scene(entities={"ball": BALL, "ground": {"kind": "floor"}, "hinge": hinge}, physics={"substeps": 2})
    model = built.mj_model()
    ball, angle, rate = (
        model.joint("ball").dofadr[0],
        model.joint("hinge/j").qposadr[0],
        model.joint("hinge/j").dofadr[0],
    )
    start = jax.tree.map(lambda field: np.stack([field] * 6), initial_data(model))
    qpos, qvel = start.qpos, start.qvel
    qvel[1, ball : ball + 6] = [600, 0, -600, 4000, 0, 0]  # struck into the floor
    qvel[2, rate] = 600  # about to hit its limit
    qvel[3, ball] = 1e5
    qpos[4, angle], qvel[4, rate] = 12, 1000
    qvel[5, ball + 2] = -9e9  # an acceleration on which MuJoCo resets the world
    backend = make_backend(physics, built._compiled)
    is_sound = jax.jit(jax.vmap(lambda data: is_finite(backend.advance(data, 2).data)))(start)
    assert is_sound.tolist() == [True] * 3 + [False] * 3
    if physics == "mujoco":
        envs = built.vector_env(6, physics=physics)
        state = envs.step(envs.reset(jax.random.key(0)).replace(data=start), np.zeros((6, 0)))
        assert state.metrics["diverged"].tolist() == state.terminated.tolist() == (~is_sound).tolist()
        assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(state))


def go1_on(ground, shared, **physics):
    go1 = {"kind": "robot", "file": str(shared / "assets/menagerie/unitree_go1/go1.xml"), "keyframe": "home"}
    if ground["kind"] == "terrain":
        go1["place"] = {"surface": "ground", "extent": [3, 3]}
    physics = {"engine": "mujoco", "timestep": 0.004, "substeps": 5, **physics}
    return scene(entities={"ground": ground, "go1": go1}, physics=physics)


@pytest.mark.slow
def test_go1_stays_sane_on_rough_ground(shared):
    assert go1_on({"kind": "floor"}, shared).mj_model().opt.iterations == 10
    assert go1_on(ROUGH, shared, iterations=7).mj_model().opt.iterations == 7
    envs = go1_on(ROUGH, shared).vector_env(16)
    state = envs.reset(jax.random.key(0))
    for action in np.random.default_rng(0).uniform(-1, 1, (300, 16, 12)):
        state = envs.step(state, action)
        assert not state.metrics["diverged"].any()
        assert np.abs(state.data.qvel).max() < 60
