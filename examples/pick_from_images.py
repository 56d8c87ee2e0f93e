"""Learns to pick a cube and hold it at a goal from images alone, and saves a video of the result.

pip install ".[examples]"
python examples/pick_from_images.py

The method is DAgger (Ross, Gordon and Bagnell, 2011). The scripted controller, which reads true poses, labels the
states that the policy reaches. The policy sees three RGB images of the present step, and no joint, pose or past.
"""

import argparse
import json
import math
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from PIL import Image
from rich.progress import Progress
from scripted_arm import pick_cube

import scenecc

SCENE = Path(__file__).with_suffix(".yaml")
CAMERAS = ("wrist", "front", "side")
EPISODE_STEPS = 50
WORLDS = 64
BATCH = 64
UPDATES_PER_STEP = 6
BUFFER_STEPS = 500  # of every world: 0.6 GiB
PATCH, FEATURES, KEYPOINTS, HIDDEN = 4, 32, 16, 256


def images(obs):
    """uint8 (worlds, cameras, height, width, 3)."""
    return jnp.stack([obs[name] for name in CAMERAS], 1)


def patches(x, size):
    """Folds each square of (..., height, width, channels) into the channels. A matrix product then convolves it."""
    *batch, height, width, channels = x.shape
    x = x.reshape(*batch, height // size, size, width // size, size * channels)
    return x.swapaxes(-2, -3).reshape(*batch, height // size, width // size, -1)


def initial_params(key, side, actions):
    cells = (side // PATCH // 2) ** 2
    shapes = {
        "patch": (len(CAMERAS), 3 * PATCH**2, FEATURES),
        "keypoints": (len(CAMERAS), FEATURES, KEYPOINTS),
        "merge": (len(CAMERAS), 4 * FEATURES, FEATURES),
        "first": (len(CAMERAS) * (cells * FEATURES + 2 * KEYPOINTS), HIDDEN),
        "second": (HIDDEN, HIDDEN),
        "action": (HIDDEN, actions),
    }
    params = {}
    for (name, shape), own_key in zip(shapes.items(), jax.random.split(key, len(shapes)), strict=True):
        gain = 0.1 if name == "action" else 1.4
        weights = gain * jax.random.normal(own_key, shape) / np.sqrt(shape[-2])
        params[name] = weights, jnp.zeros((*shape[:-2], shape[-1]))
    return params


def dense(layer, x):
    return x @ layer[0] + layer[1]


def encode(params, pixels):
    """One camera's features: a coarse map, and keypoints by a spatial softmax (Levine et al., 2016)."""
    fine = jax.nn.relu(dense(params["patch"], patches(pixels, PATCH) / 64 - 2))
    coarse = jax.nn.relu(dense(params["merge"], patches(fine, 2)))
    batch, side = fine.shape[:2]
    attention = jax.nn.softmax(dense(params["keypoints"], fine).reshape(batch, side * side, -1), axis=1)
    grid = np.stack(np.meshgrid(*[np.linspace(-8, 8, side)] * 2), -1).reshape(-1, 2)
    keypoints = jnp.einsum("bck,cd->bkd", attention, grid)
    return jnp.concatenate([coarse.reshape(batch, -1), keypoints.reshape(batch, -1)], -1)


def policy(params, pixels):
    features = []
    for camera in range(len(CAMERAS)):
        own = {name: (params[name][0][camera], params[name][1][camera]) for name in ("patch", "keypoints", "merge")}
        features.append(encode(own, pixels[:, camera]))
    x = jax.nn.gelu(dense(params["first"], jnp.concatenate(features, -1)))
    return dense(params["action"], jax.nn.gelu(dense(params["second"], x)))


act = jax.jit(policy)


def train(scene, envs, steps, key):
    env = scene.env()
    label = jax.jit(jax.vmap(lambda state: jnp.clip(pick_cube(env, state), -1, 1)))
    random = np.random.default_rng(np.asarray(jax.random.key_data(key)))
    params_key, episodes_key = jax.random.split(key)
    state = envs.reset(episodes_key)
    seen = np.zeros((BUFFER_STEPS, *images(state.obs).shape), np.uint8)
    labels = np.zeros((BUFFER_STEPS, WORLDS, *scene.action_spec.shape), np.float32)
    params = initial_params(params_key, seen.shape[-2], labels.shape[-1])
    updates = steps * UPDATES_PER_STEP
    schedule = optax.warmup_cosine_decay_schedule(0, 1e-3, updates // 30, updates)
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(schedule))
    opt_state = optimizer.init(params)

    def loss(params, pixels, wanted):
        return optax.huber_loss(policy(params, pixels), wanted, delta=0.05).mean() / 0.05

    def descend(params, opt_state, pixels, wanted):
        value, gradients = jax.value_and_grad(loss)(params, pixels, wanted)
        changes, opt_state = optimizer.update(gradients, opt_state)
        return optax.apply_updates(params, changes), opt_state, value

    descend = jax.jit(descend, donate_argnums=(0, 1))
    with Progress() as progress:
        bar = progress.add_task("Compiling", total=steps)
        for step in range(steps):
            row = step % BUFFER_STEPS
            seen[row], labels[row] = images(state.obs), label(state)
            # The script drives at first, and hands over during the first half.
            scripted = random.random((WORLDS, 1)) > 2 * step / steps
            state = envs.step(state, np.where(scripted, labels[row], act(params, seen[row])))
            for _ in range(UPDATES_PER_STEP):
                rows = random.integers(min(step + 1, BUFFER_STEPS), size=BATCH), random.integers(WORLDS, size=BATCH)
                params, opt_state, value = descend(params, opt_state, seen[rows], labels[rows])
            progress.update(bar, advance=1, description=f"loss {value:.3f}")
    return params


def evaluate(envs, params, key):
    """Whether each world succeeds in one episode, and the states on the way."""
    state = envs.reset(key)
    states = [state]
    succeeded, ended = np.zeros((2, WORLDS), bool)
    for _ in range(EPISODE_STEPS):
        state = envs.step(state, act(params, images(state.obs)))
        states.append(state)
        succeeded |= state.metrics["success"] & ~ended
        ended |= state.terminated | state.truncated
    return succeeded, states


def save_video(envs, states, path, worlds=4):
    """The first worlds side by side, each above the three images that its policy sees."""
    frames = []
    for state in states:
        first = jax.tree.map(lambda array: array[:worlds], state)
        seen = np.concatenate([first.obs[name] for name in CAMERAS], 2).repeat(2, 1).repeat(2, 2)
        views = envs.render(first, camera="camera", width=seen.shape[2], height=seen.shape[2])
        frames.append(Image.fromarray(np.hstack(np.concatenate([views, seen], 1))))
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=1000 * envs.dt, loop=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--steps", type=int, default=1500, help=f"of each of {WORLDS} worlds")
    parser.add_argument("--episodes", type=int, default=512, help="fresh ones, to measure success")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", "-o", type=Path, default=Path("build/pick_from_images"))
    options = parser.parse_args()
    started = time.monotonic()

    scene = scenecc.build(SCENE)
    envs = scene.vector_env(WORLDS)
    training_key, evaluation_key = jax.random.split(jax.random.key(options.seed))
    params = train(scene, envs, options.steps, training_key)
    successes = []
    for key in jax.random.split(evaluation_key, math.ceil(options.episodes / WORLDS)):
        succeeded, states = evaluate(envs, params, key)
        successes += succeeded.tolist()

    options.output.mkdir(parents=True, exist_ok=True)
    save_video(envs, states, options.output / "policy.gif")
    result = {"success": np.mean(successes), "episodes": len(successes), "seconds": time.monotonic() - started}
    (options.output / "result.json").write_text(json.dumps(result))
    print("Succeeded in {success:.1%} of {episodes} fresh episodes, after {seconds:.0f} s".format(**result))
    print(f"Wrote {options.output}")


if __name__ == "__main__":
    main()
