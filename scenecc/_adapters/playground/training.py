"""A wrapper through which Brax trains on fresh layouts."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._adapters.playground.state import PlaygroundState, from_playground, to_playground
from scenecc._runtime.state import State

if TYPE_CHECKING:
    from scenecc._adapters.playground.env import PlaygroundEnv


class TrainingWrapper:
    """A batch that resets itself, with the entries of `info` that Brax's trainers read."""

    def __init__(self, env: "PlaygroundEnv", episode_length: int, action_repeat: int) -> None:
        self.env = env
        self.episode_length = episode_length
        self.action_repeat = action_repeat

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__dict__.get("env"), name)

    def reset(self, rng: jax.Array) -> PlaygroundState:
        def one(rng: jax.Array) -> PlaygroundState:
            state = self.env.reset(rng)
            zero = jnp.zeros(())
            totals = jax.tree.map(jnp.zeros_like, state.metrics) | {"sum_reward": zero, "length": zero}
            flags = dict.fromkeys(("steps", "truncation", "time_out", "episode_done"), zero)
            return state.replace(info=state.info | flags | {"episode_metrics": totals})

        return jax.vmap(one)(rng)

    def step(self, state: PlaygroundState, action: jax.Array) -> PlaygroundState:
        return jax.vmap(self._step_one)(state, action)

    def _step_one(self, before: PlaygroundState, action: jax.Array) -> PlaygroundState:
        env = self.env._env

        def repeat(_: int, state: State) -> State:
            stepped = env.step(state, action)
            stepped = stepped.replace(reward=state.reward + stepped.reward, cost=state.cost + stepped.cost)
            return jax.tree.map(
                lambda old, new: jnp.where(state.terminated | state.truncated, old, new), state, stepped
            )

        state = jax.lax.fori_loop(1, self.action_repeat, repeat, env.step(from_playground(before), action))
        steps = state._episode.steps.astype(jnp.float32)
        shown = to_playground(self.env._scene, state)
        truncated = (state.truncated | (steps >= self.episode_length)) & ~state.terminated
        done = state.terminated | truncated
        following = to_playground(self.env._scene, env._reset_if(done, state.replace(truncated=truncated)))
        gained = shown.metrics | {"sum_reward": state.reward, "length": self.action_repeat}
        totals = {
            name: total * (1 - before.done) + gained[name] for name, total in before.info["episode_metrics"].items()
        }
        flags = {"truncation": truncated, "time_out": truncated, "episode_done": done}
        info = before.info | shown.info | {name: flag.astype(jnp.float32) for name, flag in flags.items()}
        return following.replace(
            reward=state.reward,
            done=info["episode_done"],
            metrics=before.metrics | shown.metrics,
            info=info | {"steps": steps, "episode_metrics": totals},
        )


def restore_device_put_replicated() -> None:
    """Brax 0.14's trainers call this function, which JAX 0.10 removed."""

    def device_put_replicated(tree: Any, devices: Sequence[Any]) -> Any:
        sharding = jax.NamedSharding(jax.sharding.Mesh(np.array(devices), ("devices",)), jax.P("devices"))
        return jax.tree.map(lambda leaf: jax.device_put(jnp.stack([leaf] * len(devices)), sharding), tree)

    if not hasattr(jax, "device_put_replicated"):
        jax.__dict__["device_put_replicated"] = device_put_replicated
