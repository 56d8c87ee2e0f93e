"""Go1's steps with a height scan, four foot contacts and its reward terms, as a share of bare `mujoco.batch.Batch`'s.

    SCENECC_TEST_DATA=FOLDER python benchmarks/locomotion.py

The two take turns, and each bare step starts from the environment's own state and controls, so both solve the same
contacts. The bare model has no visual geoms, sensors or random values.
"""

import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import mujoco
import numpy as np
import yaml
from mujoco.batch import Batch

import scenecc

WORLDS, STEPS, SETTLING_STEPS, SUBSTEPS = 1024, 25, 10, 5
FEET = ["go1/FR", "go1/FL", "go1/RR", "go1/RL"]
SCENE = f"""
scenecc: 1
physics: {{engine: mujoco, timestep: 0.004, substeps: {SUBSTEPS}}}
entities:
  go1: {{kind: robot, keyframe: home, self_collision: false}}
sensors:
  imu: {{kind: imu, parent: go1/imu}}
  joints: {{kind: joints, target: go1}}
  last: {{kind: action}}
  command: {{kind: command, value: {{uniform: [[-1, -0.5, -1], [1, 0.5, 1]]}}, every: {{uniform: [3, 8]}}}}
  scan:
    kind: rays
    parent: go1/trunk
    pos: [0, 0, 1]
    align: yaw
    pattern: {{kind: grid, size: [1.6, 1.0], count: [17, 11]}}
observations:
  state: [imu.velocity, imu.angular_velocity, imu.gravity, joints.displacement, joints.velocity, last.value]
  command: command.value
  scan: scan.distance
actions: {{kind: offset, scale: 0.5}}
rewards:
  linear: {{kind: track_linear_velocity, target: go1, weight: 1}}
  angular: {{kind: track_angular_velocity, target: go1, weight: 0.5}}
  bounce: {{kind: linear_velocity, target: go1/trunk, axes: z, weight: -0.5}}
  sway: {{kind: angular_velocity, target: go1/trunk, axes: xy, weight: -0.05}}
  tilt: {{kind: orientation, target: go1/trunk, weight: -5}}
  limits: {{kind: joint_limits, target: go1, weight: -1}}
  pose: {{kind: joint_deviation, target: go1, std: 1, weight: 0.5}}
  torque: {{kind: joint_torque, target: go1, weight: -0.0002}}
  energy: {{kind: energy, target: go1, weight: -0.001}}
  jerk: {{kind: action_rate, weight: -0.01}}
  clearance: {{kind: feet_clearance, target: {FEET}, height: 0.1, weight: -2}}
  swing: {{kind: feet_swing_height, target: {FEET}, height: 0.1, weight: -0.2}}
  slip: {{kind: feet_slip, target: {FEET}, weight: -0.1}}
  air_time: {{kind: feet_air_time, target: {FEET}, weight: 0.1}}
"""
ROUGH = {"kind": "terrain", "tile_size": 6, "tiles": [{"kind": "rough", "height": 0.1}]}
RANDOM = [
    {"target": "*", "mass": {"scale": {"uniform": [0.9, 1.1]}}, "kp": {"scale": {"uniform": [0.9, 1.1]}}},
    {"target": "trunk", "com": {"add": {"uniform": [-0.03, 0.03]}}},
]
FLOOR = {"entities.ground": {"kind": "floor"}}
SHIPPED = yaml.safe_load((Path(__file__).parents[1] / "scenes/go1_flat.yaml").read_text(encoding="utf-8"))
# Each case's reward terms, if they are not those above, and its overrides.
CASES: dict[str, tuple[dict[str, Any] | None, dict[str, Any]]] = {
    "a floor, go1_flat's terms": (SHIPPED["rewards"], FLOOR | {"sensors.clock": SHIPPED["sensors"]["clock"]}),
    "a floor, Playground's terms": (None, FLOOR),
    "rough terrain, with random dynamics": (
        None,
        {
            "entities.ground": ROUGH,
            "entities.go1.place": {"surface": "ground"},
            "entities.go1.properties": RANDOM,
        },
    ),
}


def build(rewards: dict[str, Any] | None, overrides: dict[str, Any]) -> scenecc.Scene:
    source = yaml.safe_load(SCENE)
    source["rewards"] = rewards or source["rewards"]
    go1 = Path(os.environ["SCENECC_TEST_DATA"]) / "assets/menagerie/unitree_go1/go1.xml"
    source["entities"]["go1"]["file"] = str(go1.resolve())
    feet = {foot.removeprefix("go1/"): foot for foot in FEET}
    for name, geom in feet.items():
        source["sensors"][name] = {"kind": "contact", "parent": "go1", "geoms": [geom], "target": "ground"}
    source["observations"]["feet"] = [f"{name}.{channel}" for name in feet for channel in ("touching", "air_time")]
    return scenecc.build(source, overrides=overrides)


def bare_model(scene: scenecc.Scene) -> mujoco.MjModel:
    with tempfile.TemporaryDirectory() as folder:
        scene.write(folder)
        spec = mujoco.MjSpec.from_file(f"{folder}/scene.xml")
        spec.compiler.discardvisual = True
        for element in (*spec.cameras, *spec.lights, *spec.sensors):
            spec.delete(element)
        return spec.compile()


def seconds(function: Callable[..., Any], *arguments: Any) -> tuple[Any, np.ndarray]:
    """Also returns the CPU time of all threads, and the time on the clock."""
    start = np.array([time.process_time(), time.perf_counter()])
    result = jax.block_until_ready(function(*arguments))
    return result, np.array([time.process_time(), time.perf_counter()]) - start


def compare(case: str, worlds: int = WORLDS) -> dict[str, Any]:
    scene = build(*CASES[case])
    envs = scene.vector_env(worlds)
    batch = Batch(bare_model(scene), worlds)
    actions = np.random.default_rng(0).uniform(-1, 1, (SETTLING_STEPS + STEPS, worlds, 12)).astype(np.float32)
    state = envs.reset(jax.random.key(0))
    times = []
    for action in actions:
        for name in ("qpos", "qvel", "qacc_warmstart"):
            batch.bind(name)[...] = getattr(state.data, name)
        state, own = seconds(envs.step, state, action)
        batch.ctrl = state.data.ctrl
        _, bare = seconds(batch.step, None, SUBSTEPS)
        times.append([own, bare])
    own, bare = np.swapaxes(times[SETTLING_STEPS:], 0, 1)
    by_cpu, by_clock = np.median(bare / own, axis=0)
    return {
        "case": f"Go1 on {case}, {worlds:,} worlds",
        "steps/s": float(worlds / np.median(own[:, 1])),
        "share of bare, by CPU time": float(by_cpu),
        "by the clock": float(by_clock),
    }


def measure() -> list[dict[str, Any]]:
    return [compare(case) for case in CASES]


if __name__ == "__main__":
    for row in measure():
        name, *figures = row.items()
        print(f"{name[1]:55}", *(f"  {label}: {value:,.2f}" for label, value in figures))
