"""PPO with a Lagrange multiplier on the cost, for a `vector_env` that observes `state`. Two examples share it."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from PIL import Image

GAE_LAMBDA = 0.95
CLIP = 0.2


def network(key, inputs, outputs, width=64):
    sizes = inputs, width, width, outputs
    gains = 1.4, 1.4, 0.01
    layers = zip(jax.random.split(key, 3), sizes, sizes[1:], gains, strict=False)
    return [(jax.nn.initializers.orthogonal(gain)(k, (m, n)), jnp.zeros(n)) for k, m, n, gain in layers]


def forward(layers, x):
    for weights, bias in layers[:-1]:
        x = jnp.tanh(x @ weights + bias)
    return x @ layers[-1][0] + layers[-1][1]


@dataclass
class Trainer:
    """`params` holds an `actor`, a `log_std`, and a `critic` with two heads, for reward and for cost."""

    envs: Any
    iterations: int
    horizon: int
    discount: float
    minibatches: int
    epochs: int = 4
    learning_rate: float = 1e-3
    reward_scale: float = 1.0
    actor: Callable = forward

    def __post_init__(self):
        schedule = optax.linear_schedule(self.learning_rate, 0, self.iterations * self.epochs * self.minibatches)
        self.optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(schedule))
        self.rollout = jax.jit(self._rollout)
        self.learn = jax.jit(self._learn)

    def _log_probability(self, params, obs, action):
        mean = self.actor(params["actor"], obs)
        return jax.scipy.stats.norm.logpdf(action, mean, jnp.exp(params["log_std"])).sum(-1)

    def _rollout(self, params, scale, state, key):
        """Returns the last state, and arrays (horizon, worlds, ...). The last axis of `signals` is reward and cost."""

        def step(state, key):
            obs = state.obs["state"] / scale
            mean = self.actor(params["actor"], obs)
            action = mean + jnp.exp(params["log_std"]) * jax.random.normal(key, mean.shape)
            state = self.envs.step(state, action)
            signals = jnp.stack([state.reward, state.cost], -1)
            return state, (obs, action, signals, state.final_obs["state"] / scale, state.terminated, state.truncated)

        return jax.lax.scan(step, state, jax.random.split(key, self.horizon))

    def _learn(self, params, opt_state, multiplier, batch, key):
        """A truncated episode is bootstrapped from `final_obs`."""
        obs, action, signals, next_obs, terminated, truncated = batch
        values = forward(params["critic"], obs)
        later_values = self.discount * ~terminated[..., None] * forward(params["critic"], next_obs)
        td_errors = self.reward_scale * signals + later_values - values

        def accumulate(later, step):
            td_error, done = step
            advantage = td_error + self.discount * GAE_LAMBDA * ~done[:, None] * later
            return advantage, advantage

        _, advantages = jax.lax.scan(
            accumulate, jnp.zeros_like(values[0]), (td_errors, terminated | truncated), reverse=True
        )
        mixed = advantages[..., 0] - multiplier * advantages[..., 1]
        samples = (
            obs,
            action,
            self._log_probability(params, obs, action),
            (mixed - mixed.mean()) / (mixed.std() + 1e-8),
            advantages + values,
        )
        samples = [each.reshape(mixed.size, *each.shape[2:]) for each in samples]

        def loss(params, obs, action, old_log_probability, advantage, target):
            ratio = jnp.exp(self._log_probability(params, obs, action) - old_log_probability)
            surrogate = jnp.minimum(ratio * advantage, jnp.clip(ratio, 1 - CLIP, 1 + CLIP) * advantage)
            return ((forward(params["critic"], obs) - target) ** 2).mean() - surrogate.mean()

        def descend(carry, rows):
            params, opt_state = carry
            gradients = jax.grad(loss)(params, *(each[rows] for each in samples))
            updates, opt_state = self.optimizer.update(gradients, opt_state)
            return (optax.apply_updates(params, updates), opt_state), None

        order = jnp.stack([jax.random.permutation(each, mixed.size) for each in jax.random.split(key, self.epochs)])
        return jax.lax.scan(descend, (params, opt_state), order.reshape(self.epochs * self.minibatches, -1))[0]


def save_gif(envs, states, path, every, **view):
    """Shows the first world, in one of `every` steps."""
    first_world = [jax.tree.map(lambda array: array[0], state) for state in islice(states, 0, None, every)]
    first, *rest = (Image.fromarray(np.asarray(envs.render(state, **view))) for state in first_world)
    first.save(path, save_all=True, append_images=rest, duration=1000 * every * envs.dt, loop=0)
