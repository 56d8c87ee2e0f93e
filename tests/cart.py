"""A cart on a rail, and a goal to its left or right: a task that can be learned in seconds, from pixels too."""

import functools

import mujoco
import numpy as np
from helpers import scene

MODEL = """
<mujoco>
  <option timestep="0.02" integrator="implicitfast"/>
  <worldbody>
    <body name="cart">
      <joint name="x" type="slide" axis="1 0 0"/><geom size="0.1" mass="0.1" contype="0" conaffinity="0"/>
    </body>
  </worldbody>
  <actuator><velocity joint="x" kv="20" ctrlrange="-1.5 1.5"/></actuator>
</mujoco>
"""
STEPS = 6
WORLDS = 16
SCENE = f"""
physics: {{substeps: 5}}
episode: {{steps: {STEPS}}}
entities:
  goal: {{kind: goal, shape: sphere, radius: 0.4, place: {{extent: [2, 0.01, 0.01]}}}}
sensors:
  goal: {{kind: pose, parent: cart, target: goal}}
  walk: {{kind: command, value: [1, 0]}}
  eye: {{kind: camera, parent: cart, pos: [0, 0, 3], euler_deg: [0, 90, 90], width: 40, height: 36, stack: 2}}
task: {{kind: reach, frame: cart, target: goal, within: 0.05, bonus: 0}}
rewards: {{alive: {{kind: alive, weight: 0.001}}}}
costs: {{away: {{kind: distance, target: cart, to: world, above: 0.2}}}}
"""
ACTIONS = np.random.default_rng(0).uniform(0, 1, (2 * STEPS + 1, WORLDS, 1)).astype(np.float32)


def cart(**observations):
    observations = observations or {"goal": "goal.position", "walk": "walk.value"}
    return scene(SCENE, model=mujoco.MjSpec.from_string(MODEL), observations=observations)


@functools.cache
def seeing_cart():
    return cart(goal="goal.position", walk="walk.value", rgb="eye.rgb", depth="eye.depth")


@functools.cache
def reference():
    """Gymnasium's account of `seeing_cart` under ACTIONS and the seed 0: the first observation, and the steps."""
    envs = seeing_cart().gym_vector_env(WORLDS, physics="mujoco", autoreset_mode="SameStep")
    first, _ = envs.reset(seed=0)
    steps = [envs.step(action) for action in ACTIONS]
    assert any(terminated.any() for _, _, terminated, _, _ in steps)
    assert any(truncated.any() for _, _, _, truncated, _ in steps)
    return first, steps


def channels_first(obs):
    """One world's observation of `seeing_cart`, plane by plane."""
    return obs | {"rgb": np.stack([frame[..., color] for frame in obs["rgb"] for color in range(3)])}


def world_of(obs, world):
    return {name: np.asarray(batch[world]) for name, batch in obs.items()}


def episodes(steps):
    """For each step, what the episodes that it ends add up to, by world."""
    running = [[] for _ in range(WORLDS)]
    for _, reward, terminated, truncated, info in steps:
        ended = {}
        for world in range(WORLDS):
            running[world].append((reward[world], info["cost"][world]))
            if terminated[world] or truncated[world]:
                length = len(running[world])
                total, cost = np.sum(running[world], axis=0)
                ended[world] = {"return": total, "length": length, "cost": cost, "cost/away": cost}
                ended[world] |= {"reward/alive": 0.001 * length, "success": float(terminated[world])}
                ended[world] |= {"distance": info["distance"][world]}
                running[world] = []
        yield ended
