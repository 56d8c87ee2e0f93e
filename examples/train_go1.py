"""Trains a Go1 to follow velocity commands, from scratch. It saves a plot, a GIF and the policy, and prints its errors.

pip install ".[examples,menagerie]"
python examples/train_go1.py
"""

import argparse
import json
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from matplotlib.figure import Figure
from ppo import Trainer, forward, network, save_gif
from rich.progress import Progress

import scenecc

WORLDS = 256
HORIZON = 16
WIDTH = 128
TRIAL_STEPS = 250
SETTLING_STEPS = 50
TOUR_STEPS = 100
# Forward and left in m/s, and the yaw rate in rad/s.
TRIALS = [[0, 0, 0], [0.5, 0, 0], [1, 0, 0], [-1, 0, 0], [0, 0.5, 0], [0, 0, 1], [0.7, -0.4, 0], [1, 0, -1]]
TOUR = [[1, 0, 0], [0, 0.5, 0], [0, 0, 1], [-1, 0, 0], [0, 0, 0]]

# The mirror image of `state`: the legs swap sides, and the clock moves on by half a cycle.
LEG_ORDER = np.arange(12).reshape(4, 3)[[1, 0, 3, 2]].ravel()
LEG_SIGNS = np.tile([-1, 1, 1], 4)
STATE_ORDER = np.r_[:14, 14 + LEG_ORDER, 26 + LEG_ORDER, 38 + LEG_ORDER]
STATE_SIGNS = np.r_[[1, -1, 1], [-1, 1, -1], [1, -1, 1], [1, -1, -1], [-1, -1], np.tile(LEG_SIGNS, 3)]


def mirrored_actor(layers, obs):
    """Whatever it learns for one side holds for the other."""
    own, other = forward(layers, jnp.stack([obs, obs[..., STATE_ORDER] * STATE_SIGNS[None]]))
    return (own + other[..., LEG_ORDER] * LEG_SIGNS[None]) / 2


def play(envs, params, key, schedule, steps):
    """The states of fresh episodes, which hold each command of `schedule` for `steps`."""
    act = jax.jit(mirrored_actor)
    state = envs.reset(key)
    for command in schedule:
        state = envs.set_command(state, "command", command)
        for _ in range(steps):
            state = envs.step(state, act(params["actor"], state.obs["state"]))
            yield state


def velocities(state):
    """Forward, left and the yaw rate, without noise, shaped (worlds, 3)."""
    return np.asarray(state.obs["twist"])[:, [0, 1, 5]]


def tracking_errors(envs, params, key):
    """For each trial, means over its worlds and over each step after the robot has settled."""
    trial_of = np.arange(WORLDS) % len(TRIALS)
    commands = np.array(TRIALS)[trial_of]
    steps = [(velocities(state), state.terminated) for state in play(envs, params, key, [commands], TRIAL_STEPS)]
    measured, terminated = map(np.array, zip(*steps, strict=True))
    errors = measured[SETTLING_STEPS:] - commands
    return [
        {
            "command": command,
            "error": np.linalg.norm(errors[:, trial_of == trial, :2], axis=-1).mean().item(),
            "yaw_error": np.abs(errors[:, trial_of == trial, 2]).mean().item(),
            "falls": terminated[:, trial_of == trial].any(axis=0).sum().item(),
        }
        for trial, command in enumerate(TRIALS)
    ]


def save_plot(curve, tour, dt, path):
    figure = Figure(figsize=(9, 3), layout="constrained")
    learning, tracking = figure.subplots(1, 2)
    learning.plot(np.arange(1, len(curve) + 1) * HORIZON * WORLDS / 1e6, curve)
    learning.set(title="Reward for a step", xlabel="Million steps")
    seconds = np.arange(len(tour)) * dt
    measured = np.array([velocities(state)[0] for state in tour])
    for axis, label in enumerate(("forward, m/s", "left, m/s", "yaw, rad/s")):
        tracking.plot(seconds, measured[:, axis], color=f"C{axis}", linewidth=1, label=label)
        tracking.plot(seconds, np.repeat(TOUR, TOUR_STEPS, axis=0)[:, axis], color=f"C{axis}", linestyle="--")
    tracking.set(title="Velocities and commands in the video", xlabel="Seconds")
    tracking.legend()
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scene", nargs="?", default=Path(__file__).parents[1] / "scenes" / "go1_flat.yaml")
    parser.add_argument("--steps", type=float, default=2e6)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", "-o", type=Path, default=Path("build/go1"))
    options = parser.parse_args()
    started = time.monotonic()

    scene = scenecc.build(options.scene)
    envs = scene.vector_env(WORLDS)
    iterations = max(1, round(options.steps / HORIZON / WORLDS))
    trainer = Trainer(envs, iterations, HORIZON, discount=0.97, minibatches=8, reward_scale=0.02, actor=mirrored_actor)
    (inputs,) = scene.observation_spec["state"].shape
    (outputs,) = scene.action_spec.shape
    keys = iter(jax.random.split(jax.random.key(options.seed), 2 * iterations + 5))
    params = {"actor": network(next(keys), inputs, outputs, WIDTH), "critic": network(next(keys), inputs, 2, WIDTH)}
    params["log_std"] = jnp.log(0.3) * jnp.ones(outputs)
    opt_state = trainer.optimizer.init(params)
    state = envs.reset(next(keys))
    curve = []

    with Progress() as progress:
        bar = progress.add_task("Compiling", total=iterations)
        for _ in range(iterations):
            state, batch = trainer.rollout(params, 1.0, state, next(keys))
            params, opt_state = trainer.learn(params, opt_state, 0.0, batch, next(keys))
            curve.append(np.asarray(batch[2])[..., 0].mean())
            progress.update(bar, advance=1, description=f"reward {curve[-1]:5.2f}")

    options.output.mkdir(parents=True, exist_ok=True)
    np.savez(options.output / "actor.npz", *jax.tree.leaves(params["actor"]))
    trials = tracking_errors(envs, params, next(keys))
    (options.output / "trials.json").write_text(json.dumps(trials))
    tour = list(play(envs, params, next(keys), TOUR, TOUR_STEPS))
    save_plot(curve, tour, envs.dt, options.output / "curves.png")
    save_gif(envs, tour, options.output / "policy.gif", every=2, camera="chase")
    print(f"Wrote {options.output} in {time.monotonic() - started:.0f} s, and {time.process_time():.0f} s of CPU time")
    print(f"{'command':16} error, m/s   yaw error, rad/s   falls in {WORLDS // len(TRIALS)}")
    for trial in trials:
        print(f"{trial['command']!s:16} {trial['error']:10.3f} {trial['yaw_error']:18.3f} {trial['falls']:13}")


if __name__ == "__main__":
    main()
