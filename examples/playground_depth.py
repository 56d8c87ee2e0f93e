"""Adds a depth camera to an MJX environment that knows nothing of scenecc.

`PushEnv` and `domain_randomize` are written as MuJoCo Playground's are. `WithDepth` is all that scenecc takes: it reads
the environment's own data, and follows whichever randomized model the world has.

    python examples/playground_depth.py --worlds 8 --out depth.png
"""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
from mujoco import mjx
from PIL import Image

import scenecc

XML = """
<mujoco>
  <option timestep="0.005" iterations="4" ls_iterations="8"/>
  <worldbody>
    <light pos="0 0 2"/>
    <camera name="front" pos="0 -0.7 0.5" xyaxes="1 0 0 0 0.6 0.8" fovy="50"/>
    <geom name="floor" type="plane" size="1 1 0.1"/>
    <body name="pusher" pos="-0.25 0 0.05">
      <joint name="x" type="slide" axis="1 0 0"/>
      <joint name="y" type="slide" axis="0 1 0"/>
      <geom type="sphere" size="0.04" rgba="0.2 0.4 0.9 1"/>
    </body>
    <body name="ball" pos="0 0 0.08">
      <freejoint/>
      <geom name="ball" type="sphere" size="0.06" mass="0.1" rgba="0.9 0.3 0.2 1"/>
    </body>
  </worldbody>
  <actuator>
    <velocity joint="x" kv="10" ctrlrange="-0.5 0.5"/>
    <velocity joint="y" kv="10" ctrlrange="-0.5 0.5"/>
  </actuator>
</mujoco>
"""
GOAL = np.array([0.3, 0.0])
SUBSTEPS = 4
FAR = 1.5


class State(NamedTuple):
    data: mjx.Data
    obs: dict[str, jax.Array]
    reward: jax.Array


class PushEnv:
    """One world, in which a sphere pushes a ball."""

    def __init__(self) -> None:
        self.mj_model = mujoco.MjModel.from_xml_string(XML)
        self.mjx_model = mjx.put_model(self.mj_model)

    def reset(self, model: mjx.Model, key: jax.Array) -> State:
        data = mjx.make_data(self.mj_model)
        ball = jax.random.uniform(key, (2,), minval=-0.05, maxval=0.05)
        return self._state(mjx.forward(model, data.replace(qpos=data.qpos.at[2:4].set(ball))))

    def step(self, model: mjx.Model, state: State, action: jax.Array) -> State:
        data = state.data.replace(ctrl=action)
        return self._state(jax.lax.fori_loop(0, SUBSTEPS, lambda _, data: mjx.step(model, data), data))

    def _state(self, data: mjx.Data) -> State:
        return State(data, {"state": data.qpos[:2]}, -jnp.linalg.norm(data.qpos[2:4] - GOAL))


def domain_randomize(model: mjx.Model, keys: jax.Array) -> tuple[mjx.Model, Any]:
    """A model in which some arrays have an axis of worlds, and the `in_axes` that say which."""

    @jax.vmap
    def sample(key: jax.Array) -> dict[str, jax.Array]:
        keys = jax.random.split(key, 4)
        return {
            "cam_pos": model.cam_pos + jax.random.uniform(keys[0], (1, 3), minval=-0.08, maxval=0.08),
            "cam_fovy": model.cam_fovy + jax.random.uniform(keys[1], (1,), minval=-8, maxval=8),
            "geom_size": model.geom_size.at[2, 0].set(jax.random.uniform(keys[2], minval=0.04, maxval=0.08)),
            "geom_friction": model.geom_friction.at[0, 0].set(jax.random.uniform(keys[3], minval=0.4, maxval=1.0)),
        }

    arrays = sample(keys)
    in_axes = jax.tree.map(lambda _: None, model).tree_replace(dict.fromkeys(arrays, 0))
    return model.tree_replace(arrays), in_axes


class WithDepth:
    """Adds `depth`, shaped (48, 64), to an environment's observations."""

    def __init__(self, env: PushEnv) -> None:
        self.env = env
        camera = {"kind": "camera", "source": "front", "width": 64, "height": 48, "far": FAR}
        scene = scenecc.build(
            {"scenecc": 1, "model": env.mj_model, "sensors": {"eye": camera}, "observations": {"depth": "eye.depth"}}
        )
        self._observe = scene.observer()

    def reset(self, model: mjx.Model, key: jax.Array) -> State:
        return self._with_depth(model, self.env.reset(model, key))

    def step(self, model: mjx.Model, state: State, action: jax.Array) -> State:
        return self._with_depth(model, self.env.step(model, state, action))

    def _with_depth(self, model: mjx.Model, state: State) -> State:
        return state._replace(obs=state.obs | self._observe(state.data, model=model))


def rollout(worlds: int, steps: int) -> tuple[mjx.Model, State, State]:
    """The randomized models, and the first and last states of a push to the right."""
    env = WithDepth(PushEnv())
    model_keys, reset_keys = jax.random.split(jax.random.key(0), (2, worlds))
    models, in_axes = domain_randomize(env.env.mjx_model, model_keys)
    reset = jax.jit(jax.vmap(env.reset, (in_axes, 0)))
    step = jax.jit(jax.vmap(env.step, (in_axes, 0, None)))
    first = last = reset(models, reset_keys)
    for _ in range(steps):
        last = step(models, last, jnp.array([0.4, 0.0]))
    return models, first, last


def save_images(path: Path, *states: State) -> None:
    """A row for each state and a column for each world. Nearer is brighter."""
    depth = np.block([list(np.asarray(state.obs["depth"])) for state in states])
    Image.fromarray((255 * (1 - depth / FAR)).astype(np.uint8)).save(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--worlds", type=int, default=8)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--out", type=Path, default=Path("depth.png"))
    arguments = parser.parse_args()
    _, first, last = rollout(arguments.worlds, arguments.steps)
    save_images(arguments.out, first, last)
    print(f"mean reward {first.reward.mean():.3f} -> {last.reward.mean():.3f}; wrote {arguments.out}")


if __name__ == "__main__":
    main()
