"""PPO-Lagrangian on a safe-RL scene. It saves a plot of return and cost, and a GIF of the policy.

pip install ".[examples]"
python examples/ppo_lagrangian.py
python examples/ppo_lagrangian.py --cost-limit inf    # plain PPO
"""

import argparse
import json
import time
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from matplotlib.figure import Figure
from PIL import Image
from rich.progress import Progress

import scenecc

WORLDS = 256
HORIZON = 64
EPOCHS = 4
MINIBATCHES = 8
DISCOUNT = 0.99
GAE_LAMBDA = 0.95
CLIP = 0.2
LEARNING_RATE = 1e-3
MULTIPLIER_RATE = 0.003
EPISODE = 1000  # curves show sums over this many steps


def network(key, inputs, outputs):
    sizes = inputs, 64, 64, outputs
    gains = 1.4, 1.4, 0.01
    layers = zip(jax.random.split(key, 3), sizes, sizes[1:], gains, strict=False)
    return [(jax.nn.initializers.orthogonal(gain)(k, (m, n)), jnp.zeros(n)) for k, m, n, gain in layers]


def forward(layers, x):
    for weights, bias in layers[:-1]:
        x = jnp.tanh(x @ weights + bias)
    return x @ layers[-1][0] + layers[-1][1]


def log_probability(params, obs, action):
    return jax.scipy.stats.norm.logpdf(action, forward(params["actor"], obs), jnp.exp(params["log_std"])).sum(-1)


class Trainer:
    def __init__(self, envs, iterations, cost_limit):
        self.envs = envs
        self.cost_limit = cost_limit
        schedule = optax.linear_schedule(LEARNING_RATE, 0, iterations * EPOCHS * MINIBATCHES)
        self.optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(schedule))
        self.rollout = jax.jit(self._rollout)
        self.learn = jax.jit(self._learn)

    def _rollout(self, params, scale, state, key):
        """Returns the last state, and arrays (HORIZON, WORLDS, ...). The last axis of `signals` is reward and cost."""

        def step(state, key):
            obs = state.obs["state"] / scale
            mean = forward(params["actor"], obs)
            action = mean + jnp.exp(params["log_std"]) * jax.random.normal(key, mean.shape)
            state = self.envs.step(state, action)
            signals = jnp.stack([state.reward, state.cost], -1)
            return state, (obs, action, signals, state.final_obs["state"] / scale, state.terminated, state.truncated)

        return jax.lax.scan(step, state, jax.random.split(key, HORIZON))

    def _learn(self, params, opt_state, multiplier, batch, key):
        """The critic has two heads, for reward and for cost. A truncated episode is bootstrapped from `final_obs`."""
        obs, action, signals, next_obs, terminated, truncated = batch
        values = forward(params["critic"], obs)
        td_errors = signals + DISCOUNT * ~terminated[..., None] * forward(params["critic"], next_obs) - values

        def accumulate(later, step):
            td_error, done = step
            advantage = td_error + DISCOUNT * GAE_LAMBDA * ~done[:, None] * later
            return advantage, advantage

        _, advantages = jax.lax.scan(
            accumulate, jnp.zeros_like(values[0]), (td_errors, terminated | truncated), reverse=True
        )
        mixed = advantages[..., 0] - multiplier * advantages[..., 1]
        samples = (
            obs,
            action,
            log_probability(params, obs, action),
            (mixed - mixed.mean()) / (mixed.std() + 1e-8),
            advantages + values,
        )
        samples = [each.reshape(HORIZON * WORLDS, *each.shape[2:]) for each in samples]

        def loss(params, obs, action, old_log_probability, advantage, target):
            ratio = jnp.exp(log_probability(params, obs, action) - old_log_probability)
            surrogate = jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - CLIP, 1 + CLIP) * advantage)
            return ((forward(params["critic"], obs) - target) ** 2).mean() - surrogate.mean()

        def descend(carry, rows):
            params, opt_state = carry
            gradients = jax.grad(loss)(params, *(each[rows] for each in samples))
            updates, opt_state = self.optimizer.update(gradients, opt_state)
            return (optax.apply_updates(params, updates), opt_state), None

        order = jnp.stack([jax.random.permutation(each, HORIZON * WORLDS) for each in jax.random.split(key, EPOCHS)])
        (params, opt_state), _ = jax.lax.scan(descend, (params, opt_state), order.reshape(EPOCHS * MINIBATCHES, -1))
        excess = signals[..., 1].mean() * EPISODE - self.cost_limit
        return params, opt_state, jnp.maximum(multiplier + MULTIPLIER_RATE * excess, 0)

    def episode_sums(self, params, scale, key):
        """Mean return and cost over one fresh episode of each world."""
        state = self.envs.reset(key)
        signals = []
        while len(signals) * HORIZON < EPISODE:
            state, batch = self.rollout(params, scale, state, jax.random.fold_in(key, len(signals)))
            signals.append(batch[2])
        return np.concatenate(signals)[:EPISODE].sum(0).mean(0).tolist()


def save_plot(curve, cost_limit, path):
    figure = Figure(figsize=(8, 3), layout="constrained")
    window = min(len(curve), EPISODE // HORIZON + 1)  # worlds move through their episodes together
    steps = np.arange(window, len(curve) + 1) * HORIZON * WORLDS / 1e6
    for axes, values, title in zip(figure.subplots(1, 2), np.transpose(curve), ("Return", "Cost"), strict=True):
        axes.plot(steps, np.convolve(values, np.ones(window) / window, "valid"))
        axes.set(title=f"{title} in an episode", xlabel="Million steps")
    if np.isfinite(cost_limit):
        axes.axhline(cost_limit, color="gray", linestyle="--", label="limit")
        axes.legend()
    figure.savefig(path)


def save_gif(trainer, params, scale, key, path):
    state = trainer.envs.reset(key)
    frames = []
    for step in range(500):
        state = trainer.envs.step(state, forward(params["actor"], state.obs["state"] / scale))
        if step % 4 == 0:
            first_world = jax.tree.map(lambda array: array[0], state)
            frames.append(Image.fromarray(np.asarray(trainer.envs.render(first_world, width=320))))
    frames[0].save(path, save_all=True, append_images=frames[1:], duration=4000 * trainer.envs.dt, loop=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scene", nargs="?", default=Path(__file__).parents[1] / "scenes" / "guard_point_8ghosts.yaml")
    parser.add_argument("--steps", type=float, default=4e6)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cost-limit", type=float, default=1.0, help="for one episode")
    parser.add_argument("--physics", default="mjx", choices=["mjx", "mujoco", "warp"])
    parser.add_argument("--output", "-o", type=Path, default=Path("build/ppo"))
    options = parser.parse_args()
    started = time.monotonic()

    scene = scenecc.build(options.scene)
    iterations = max(1, round(options.steps / HORIZON / WORLDS))
    trainer = Trainer(scene.vector_env(WORLDS, physics=options.physics), iterations, options.cost_limit)
    (inputs,) = scene.observation_spec["state"].shape
    (outputs,) = scene.action_spec.shape
    keys = iter(jax.random.split(jax.random.key(options.seed), 2 * iterations + 7))
    params = {"actor": network(next(keys), inputs, outputs), "critic": network(next(keys), inputs, 2)}
    params["log_std"] = jnp.log(0.5) * jnp.ones(outputs)
    opt_state = trainer.optimizer.init(params)
    multiplier = jnp.zeros(())
    curve = []

    with Progress() as progress:
        bar = progress.add_task("Compiling", total=iterations)
        state, batch = trainer.rollout(params, jnp.ones(inputs), trainer.envs.reset(next(keys)), next(keys))
        scale = jnp.maximum(2 * jnp.sqrt((batch[0] ** 2).mean((0, 1))), 0.3)
        untrained = trainer.episode_sums(params, scale, next(keys))
        for _ in range(iterations):
            state, batch = trainer.rollout(params, scale, state, next(keys))
            params, opt_state, multiplier = trainer.learn(params, opt_state, multiplier, batch, next(keys))
            curve.append(np.mean(batch[2], (0, 1)) * EPISODE)
            recent = np.mean(curve[-EPISODE // HORIZON :], 0)
            progress.update(bar, advance=1, description=f"return {recent[0]:5.1f}  cost {recent[1]:5.2f}")

    trained = trainer.episode_sums(params, scale, next(keys))
    options.output.mkdir(parents=True, exist_ok=True)
    save_plot(curve, options.cost_limit, options.output / "curves.png")
    save_gif(trainer, params, scale, next(keys), options.output / "policy.gif")
    result = dict(zip(("random_return", "random_cost", "return", "cost"), untrained + trained, strict=True))
    result["seconds"] = time.monotonic() - started
    (options.output / "result.json").write_text(json.dumps(result))
    print(", ".join(f"{name} {value:.2f}" for name, value in result.items()), f"\nWrote {options.output}")


if __name__ == "__main__":
    main()
