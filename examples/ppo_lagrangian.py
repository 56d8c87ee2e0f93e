"""PPO-Lagrangian on a safe-RL scene. It saves a plot of return and cost, and a GIF of the policy.

pip install ".[examples]"
python examples/ppo_lagrangian.py
python examples/ppo_lagrangian.py --cost-limit inf    # plain PPO
python examples/ppo_lagrangian.py scenecc/Goal_Point_8Ghosts-v1
python examples/ppo_lagrangian.py scenecc/SafetyCarButton2-v1 --cost-limit 25
"""

import argparse
import json
import time
from dataclasses import dataclass
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from matplotlib.figure import Figure
from ppo import Trainer, forward, network, save_gif
from rich.progress import Progress

import scenecc

WORLDS = 256
HORIZON = 64
LONGEST_EPISODE = 1000


@dataclass
class Multiplier:
    """A PI controller of the Lagrange multiplier (Stooke, Achiam and Abbeel, 2020).

    It aims below the limit, since a policy that settles on the limit itself is over it half of the time.
    """

    limit: float
    margin: float
    integral: float = 0.0

    PROPORTIONAL_GAIN = 0.6
    INTEGRAL_GAIN = 0.08
    LARGEST_ERROR = 0.7  # or the first, reckless policies wind it up until standing still pays best

    def update(self, cost):
        if np.isinf(self.limit):
            return 0.0
        error = min((cost - (1 - self.margin) * self.limit) / max(self.limit, 1), self.LARGEST_ERROR)
        self.integral = max(self.integral + self.INTEGRAL_GAIN * error, 0)
        return max(self.integral + self.PROPORTIONAL_GAIN * error, 0.0)


def build(source):
    """From a Gymnasium id, or from whatever `scenecc.build` takes."""
    if str(source).startswith("scenecc/") and not Path(source).exists():
        import gymnasium

        source = "builtin:" + gymnasium.spec(source).kwargs["scene"]
    return scenecc.build(source)


def evaluate(trainer, params, scale, key):
    """Mean return and cost over one fresh episode of each world, and the steps in an episode that runs out."""
    state = trainer.envs.reset(key)
    batches = []
    while len(batches) * HORIZON < LONGEST_EPISODE:
        state, batch = trainer.rollout(params, scale, state, jax.random.fold_in(key, len(batches)))
        batches.append((batch[2], batch[4], batch[5]))
    signals, terminated, truncated = (np.concatenate(each)[:LONGEST_EPISODE] for each in zip(*batches, strict=True))
    ended = terminated | truncated
    in_first = ended.cumsum(0) - ended == 0
    (time_limits, _) = np.nonzero(truncated & in_first)
    steps = time_limits.max() + 1 if len(time_limits) else LONGEST_EPISODE
    return (signals * in_first[..., None]).sum(0).mean(0).tolist(), int(steps)


def save_plot(curve, episode, cost_limit, path):
    figure = Figure(figsize=(8, 3), layout="constrained")
    window = min(len(curve), episode // HORIZON + 1)  # worlds move through their episodes together
    steps = np.arange(window, len(curve) + 1) * HORIZON * WORLDS / 1e6
    for axes, values, title in zip(figure.subplots(1, 2), np.transpose(curve), ("Return", "Cost"), strict=True):
        axes.plot(steps, np.convolve(values, np.ones(window) / window, "valid"))
        axes.set(title=f"{title} in an episode", xlabel="Million steps")
    if np.isfinite(cost_limit):
        axes.axhline(cost_limit, color="gray", linestyle="--", label="limit")
        axes.legend()
    figure.savefig(path)


def play(envs, params, scale, key):
    """The states of 500 steps, without exploration."""
    state = envs.reset(key)
    for _ in range(500):
        state = envs.step(state, forward(params["actor"], state.obs["state"] / scale))
        yield state


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scene", nargs="?", default="builtin:guard_point_8ghosts", help="a file, builtin:NAME or an id")
    parser.add_argument("--steps", type=float, default=4e6)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cost-limit", type=float, default=1.0, help="for one episode")
    parser.add_argument("--margin", type=float, default=0.4, help="the share of the limit to stay below it")
    parser.add_argument("--physics", choices=["mjx", "mujoco", "warp"], help="by default, the scene's")
    parser.add_argument("--output", "-o", type=Path, default=Path("build/ppo"))
    options = parser.parse_args()
    started = time.monotonic()

    scene = build(options.scene)
    iterations = max(1, round(options.steps / HORIZON / WORLDS))
    envs = scene.vector_env(WORLDS, physics=options.physics)
    trainer = Trainer(envs, iterations, HORIZON, discount=0.99, minibatches=8)
    (inputs,) = scene.observation_spec["state"].shape
    (outputs,) = scene.action_spec.shape
    keys = iter(jax.random.split(jax.random.key(options.seed), 2 * iterations + 7))
    params = {"actor": network(next(keys), inputs, outputs), "critic": network(next(keys), inputs, 2)}
    params["log_std"] = jnp.log(0.5) * jnp.ones(outputs)
    opt_state = trainer.optimizer.init(params)
    controller = Multiplier(options.cost_limit, options.margin)
    curve = []

    with Progress() as progress:
        bar = progress.add_task("Compiling", total=iterations)
        state, batch = trainer.rollout(params, jnp.ones(inputs), envs.reset(next(keys)), next(keys))
        scale = jnp.maximum(2 * jnp.sqrt((batch[0] ** 2).mean((0, 1))), 0.3)
        untrained, episode = evaluate(trainer, params, scale, next(keys))
        for _ in range(iterations):
            state, batch = trainer.rollout(params, scale, state, next(keys))
            curve.append(np.mean(batch[2], (0, 1)) * episode)
            recent = np.mean(curve[-episode // HORIZON :], 0)
            multiplier = jnp.float32(controller.update(recent[1]))
            params, opt_state = trainer.learn(params, opt_state, multiplier, batch, next(keys))
            progress.update(bar, advance=1, description=f"return {recent[0]:5.1f}  cost {recent[1]:5.2f}")

    trained, _ = evaluate(trainer, params, scale, next(keys))
    options.output.mkdir(parents=True, exist_ok=True)
    save_plot(curve, episode, options.cost_limit, options.output / "curves.png")
    save_gif(envs, play(envs, params, scale, next(keys)), options.output / "policy.gif", every=4, width=320)
    result = dict(zip(("random_return", "random_cost", "return", "cost"), untrained + trained, strict=True))
    result["seconds"] = time.monotonic() - started
    (options.output / "result.json").write_text(json.dumps(result))
    print(", ".join(f"{name} {value:.2f}" for name, value in result.items()), f"\nWrote {options.output}")


if __name__ == "__main__":
    main()
