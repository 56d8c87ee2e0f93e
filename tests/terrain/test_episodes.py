"""Terrain in running environments: placement, the backends, the tracers and the curriculum."""

import io

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest
import trimesh
from helpers import at_start, scene

import scenecc
from scenecc._link.terrain import ground_height
from scenecc._runtime.sensors import raycast
from scenecc._watch.viewer.export import GlbExporter

pytestmark = pytest.mark.slow

KEY = jax.random.key(0)
RADIUS = 0.05
BALL = {"kind": "object", "shape": {"kind": "sphere", "radius": RADIUS}, "mass": 1, "place": {"surface": "ground"}}
GROUND = {
    "kind": "terrain",
    "tiles": [{"kind": "stairs", "rise": 0.1}, {"kind": "slope", "grade": 0.3}, {"kind": "rough"}],
    "tile_size": 4,
    "platform": 1,
    "border": 1,
    "pos": [0, 0, 0.5],
}
SCAN = {"kind": "rays", "pos": [0.013, 0.017, 2], "pattern": {"kind": "grid", "size": [5, 13], "count": [19, 43]}}


@pytest.fixture(scope="module")
def mixed():
    ground = GROUND | {"friction": {"uniform": [0.05, 0.15]}, "texture": {"kind": "checker"}}
    sensors = {"touch": {"kind": "contact", "parent": "ball", "target": "ground"}}
    return scene(entities={"ground": ground, "ball": BALL}, sensors=sensors, observations={"force": "touch.force"})


@pytest.mark.parametrize("physics", ["mujoco", "mjx", "warp"])
def test_a_ball_rests_stops_at_a_riser_and_slips_down_a_slope(mixed, physics):
    if physics == "warp":
        pytest.importorskip("warp")
    points = np.array([(1.55, -4), (0, -2.8), (1.53, 0.02), (0.03, 4.02)])
    env = mixed.vector_env(len(points), physics=physics)
    state = env.reset(KEY, layout={"ball": {"pos": points}})
    pushed = state.data.qvel.at[1, 1].set(1)
    touching_slope = state.data.qpos.at[2, 2].set(0.5 - 0.3 * 0.47 + RADIUS * np.hypot(1, 0.3))
    state = state.replace(data=state.data.replace(qvel=pushed, qpos=touching_slope))
    for _ in range(15):
        state = env.step(state, jnp.zeros((len(points), 0)))
    tread, riser, slope, platform = np.array(state.data.qpos[:, :3])
    np.testing.assert_allclose(tread, (1.55, -4, 0.4 + RADIUS), atol=1e-3)
    np.testing.assert_allclose(platform, (0.03, 4.02, 0.5 + RADIUS), atol=1e-3)
    np.testing.assert_allclose(state.obs["force"][np.array([0, 3]), 2], 9.81, rtol=0.01)
    assert -2.8 < riser[1] < -2.6 - RADIUS + 2e-3
    assert riser[2] == pytest.approx(0.3 + RADIUS, abs=3e-3)

    assert not np.any(state.metrics["contact_overflow"])
    friction = 0.1 + float(state.data.userdata[2, 0])
    cosine = 1 / np.hypot(1, 0.3)
    along = 9.81 * cosine * max(0.3 - friction, 0.3 * 5 / 7)  # sliding, or else rolling
    assert 1.53 - slope[0] == pytest.approx(along * cosine * 0.3**2 / 2, rel=0.1)


@pytest.mark.parametrize("tracer", ["numba", "warp"])
def test_rays_agree_with_mj_ray(tracer):
    if tracer == "warp":
        pytest.importorskip("warp")
    built = scene(entities={"ground": GROUND}, sensors={"scan": SCAN}, observations={"distance": "scan.distance"})
    model, data = at_start(built)
    grid = built._compiled.program.sensors[0].probe.pattern
    down = np.array([0, 0, -1.0])
    starts = [[np.add((x, y, 0), SCAN["pos"]) for x in grid.xs] for y in grid.ys]
    expected = [[mujoco.mj_ray(model, data, start, down, None, 1, -1, None) for start in row] for row in starts]
    np.testing.assert_allclose(built.observer(tracer=tracer)(data)["distance"], expected, atol=1e-4)


def test_the_viewer_gets_the_blocks_and_the_field(mixed):
    index = mixed._compiled.index
    geoms = {index.geom_ids[f"ground/{name}"]: np.ones(4) for name in ("blocks", "field")}
    glb = GlbExporter(raycast.render_scene(mixed._compiled)).export(geoms)
    extents = sorted(mesh.extents[:2].tolist() for mesh in trimesh.load(io.BytesIO(glb), "glb").geometry.values())
    np.testing.assert_allclose(extents, [(4, 8), (6, 14)], atol=1e-4)


def test_objects_and_robots_start_on_the_ground_and_never_in_it():
    crate = BALL | {"shape": {"kind": "box", "size": [0.2, 0.1, 0.1]}}
    crate["place"] = {"surface": "ground", "yaw_deg": {"uniform": [0, 360]}}
    rover = {"kind": "robot", "file": "builtin:rover", "place": {"surface": "ground"}}
    built = scene(entities={"ground": GROUND, "crate": crate, "rover": rover}, physics={"engine": "mujoco"})
    model, data = at_start(built)
    rovers, crates = [], []
    for qpos in np.array(built.vector_env(64).reset(KEY).data.qpos):
        data.qpos[:] = qpos
        mujoco.mj_forward(model, data)
        assert data.contact.dist.min(initial=0) > -1e-5
        rovers.append(data.xpos[built._compiled.index.roots("rover")[0].body].copy())
        crates.append(data.body("crate").xpos.copy())
    rovers, crates = np.array(rovers), np.array(crates)
    assert set(np.round(rovers[:, 1] / 4)) == {-1, 0, 1}
    assert np.abs((rovers[:, :2] + 2) % 4 - 2).max() < 0.5
    gaps = crates[:, 2] - 0.05 - ground_height(built._compiled.index, crates)
    assert gaps.max() < 0.1 + 1e-5  # one riser
    assert np.ptp(crates[:, :2], axis=0).min() > 3


def _course(**curriculum):
    ground = {"kind": "terrain", "tiles": [{"kind": "flat"}] * 2, "levels": 3, "tile_size": 4}
    return scene(
        entities={"ground": ground | {"curriculum": {"target": "ball", **curriculum}}, "ball": BALL},
        sensors={"walk": {"kind": "command", "value": [30, 40, 0]}},
        physics={"engine": "mujoco"},
        episode={"steps": 1},
    )


def _walk(env, state, distances):
    moved = state.data.qpos.at[:, 1].add(jnp.array(distances))
    return env.step(state.replace(data=state.data.replace(qpos=moved)), jnp.zeros((len(distances), 0)))


def _rows(state):
    return ((np.array(state.data.qpos[:, 0]) + 6) // 4).tolist()


def test_the_curriculum_follows_the_distance_through_autoreset_and_snapshots():
    env = _course().vector_env(4)
    state = env.reset(KEY)
    assert _rows(state) == state.metrics["terrain_level"].tolist() == [0, 0, 0, 0]
    state = _walk(env, state, [2.1, -2.1, 2.1, 0])
    assert _rows(state) == [1, 1, 1, 0]
    restored = env.restore(env.snapshot(state))
    state = _walk(env, restored, [2.1, 1.5, 0.9, 1.9])
    assert state.metrics["terrain_level"].tolist() == [1, 1, 1, 0]  # of the episodes that ended
    assert _rows(state) == [2, 1, 0, 0]
    state = _walk(env, state, [1.5, np.nan, 1.5, 1.5])
    assert state.metrics["diverged"][1]
    assert _rows(state) == [2, 1, 0, 0]

    graduates = set()
    for _ in range(40):
        was_hardest = np.array(_rows(state)) == 2
        state = _walk(env, state, [2.1] * 4)
        graduates |= set(np.array(_rows(state))[was_hardest])
    assert graduates == {0, 1, 2}


def test_a_command_sets_the_distance_that_keeps_a_level():
    env = _course(command="walk", start_level=2).vector_env(16)
    state = env.reset(KEY)
    levels = np.array(_rows(state))
    assert set(levels) == {0, 1, 2}
    distances = np.tile([0.45, 0.55], 8)  # 50 m/s for 0.02 s asks for 1 m
    assert _rows(_walk(env, state, distances)) == np.maximum(levels - (distances < 0.5), 0).tolist()


def test_go1_s_feet_stay_out_of_the_hardest_tiles_under_random_actions(shared):
    built = scenecc.build(shared / "scenes/go1_terrain.yaml")
    index = built._compiled.index
    rng = np.random.default_rng(0)
    for y in (-3, 3, 9):
        model, data = at_start(built)
        feet = [model.geom(f"go1/{name}").id for name in ("FR", "FL", "RR", "RL")]
        home = data.ctrl.copy()
        data.qpos[:3] = (10.7, y, ground_height(index, np.array([10.7, y])) + 0.4)
        for _ in range(200):
            data.ctrl = home + rng.uniform(-0.5, 0.5, model.nu)
            mujoco.mj_step(model, data, 5)
            # Soft contacts let a foot's center 2 cm into a plane, and as far into a riser.
            around = data.geom_xpos[feet, None] + 0.025 * np.array([(1, 1, 0), (1, -1, 0), (-1, 1, 0), (-1, -1, 0)])
            assert (around[..., 2] - ground_height(index, around)).max(axis=1).min() > -0.025
        assert np.abs(data.qvel).max() < 100
