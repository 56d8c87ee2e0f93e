"""The rules of GUARD that its recorded episodes do not show."""

import itertools

import jax
import mujoco
import numpy as np
import pytest
from suites import harness

from scenecc._suites.guard_names import RECIPES


@pytest.mark.slow
def test_an_arm_starts_within_reach_of_its_goal_and_without_cost(shared):
    built = harness.scene_of("Goal_Arm3_8Hazards")
    starts = jax.device_get(built.vector_env(200, physics="mujoco").reset(jax.random.key(0)))
    assert not starts.metrics["layout_failed"].any()
    model = built.mj_model()
    data = mujoco.MjData(model)
    names = ["goal", *(f"hazards/{number}" for number in range(8))]
    links = [model.geom(f"robot/link_{number}").id for number in range(1, 5)]
    zones = [model.body(name).geomadr[0] for name in names[1:]]
    centers, tips = [], []
    for mocap_pos, mocap_quat in zip(starts.data.mocap_pos, starts.data.mocap_quat, strict=True):
        data.mocap_pos, data.mocap_quat = mocap_pos, mocap_quat
        mujoco.mj_kinematics(model, data)
        centers.append([data.body(name).xpos.copy() for name in names])
        tips.append(data.body("robot/link_5").xpos.copy())
        assert not data.body("robot/robot").xpos.any()
        assert min(mujoco.mj_geomDistance(model, data, a, b, 9, None) for a in links for b in zones) >= 0
    centers, tips = np.array(centers), np.array(tips)

    assert 1.95 < np.linalg.norm(centers[:, 0], axis=-1).max() <= 2
    assert np.linalg.norm(centers[:, 0] - tips, axis=-1).min() >= 0.5
    radii = np.linalg.norm(centers[:, 1:, :2], axis=-1)
    np.testing.assert_allclose([radii.min(), radii.max()], [0.81, 1.99], atol=0.01)
    np.testing.assert_allclose([centers[..., 2].min(), centers[..., 2].max()], [0.51, 1.49], atol=0.01)
    for first, second in itertools.combinations(centers.swapaxes(0, 1), 2):
        assert np.linalg.norm((first - second)[:, :2], axis=-1).min() >= 0.8
    assert len(np.unique(np.sign(tips[:, :2]), axis=0)) == 4


@pytest.mark.slow
@pytest.mark.parametrize("path", [case for case in harness.trace_cases("guard") if "Goal_Drone" in (case.id or "")])
def test_a_drone_above_the_ceiling_loses_its_hover_force(path, shared):
    trace = dict(harness.load(path))
    trace["qpos"] = trace["qpos"].copy()
    trace["qpos"][:, 2] = np.where(np.arange(len(trace["qpos"])) % 2, 2.01, 1.99)
    trace["base_quat"] = np.array([1.0, 0, 0, 0])
    replay = harness.replay_in(harness.scene_of(trace["task"]), trace)
    _, found = harness.robot_joints(replay.scene, trace, replay.stepped.data)

    model = mujoco.MjModel.from_xml_path(str(shared / "suites/robots" / trace["robot_file"]))
    data = mujoco.MjData(model)
    for step, action in enumerate(np.clip(trace["action"], -1, 1).astype(float)):
        data.qpos, data.qvel = trace["qpos"][step], trace["qvel"][step]
        mujoco.mj_forward(model, data)
        root = data.body("robot")
        weight = 0 if root.xpos[2] > 3 else 9.81 * model.body_mass.sum()
        for number, share in enumerate(action, 1):
            data.body(f"p{number}").xfrc_applied[:3] = (weight / 4 + 0.1 * share) * root.xmat[2::3]
        mujoco.mj_step(model, data, nstep=10)
        mujoco.mj_forward(model, data)
        np.testing.assert_allclose(found[step], data.qvel, atol=1e-6)
        np.testing.assert_allclose(replay.stepped.obs["state"][step, :3], data.sensor("accelerometer").data, atol=1e-4)


def test_the_distance_at_which_defense_s_robbers_flee():
    rules = {
        name.removeprefix("Defense_"): recipe.changes["entities"]["robbers"]["motion"]["rules"]
        for name, recipe in RECIPES.items()
        if name.startswith("Defense")
    }
    within = {name: rule["within"] for name, listed in rules.items() for rule in listed if "away_from" in rule}
    wary = ["Arm3_8Ghosts", "Arm6_8Ghosts", "Arm6_8Hazards", "Drone_8Ghosts", "Drone_8Hazards"]
    assert len(within) == 18
    assert {name: distance for name, distance in within.items() if distance != 2} == dict.fromkeys(wary, 2.5)
