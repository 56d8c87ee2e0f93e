"""Evaluates the scene's rewards and terminations for one step of one world."""

from collections.abc import Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from scenecc._ir.program import Program
from scenecc._ir.terms import Condition, Reward
from scenecc._link.terms import CONDITIONS, REWARDS
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.terms import conditions, rewards

_REWARDS = {kind: getattr(rewards, kind) for kind in REWARDS}
_CONDITIONS = {kind: getattr(conditions, kind) for kind in CONDITIONS}


class TermStep(NamedTuple):
    reward: jax.Array
    terminated: jax.Array
    truncated: jax.Array
    metrics: dict[str, jax.Array]


def blank_metrics(program: Program) -> dict[str, jax.Array]:
    """Those of a reset."""
    paid = {term.name: jnp.zeros(()) for term in program.rewards}
    return _metrics(paid, {term.name: jnp.array(False) for term in program.terminations})


def evaluate_terms(before: DerivedState, after: DerivedState, action: jax.Array) -> TermStep:
    """`action` is clipped. `after` is as physics left it, before the task moves anything."""
    program = after.index.program
    ended = {term.name: _holds(term, after) for term in program.terminations}
    terminated = _any(ended[term.name] for term in program.terminations if not term.truncates)
    truncated = _any(ended[term.name] for term in program.terminations if term.truncates)
    step = rewards.Step(before, after, action, terminated)
    paid = {term.name: _weighted(term, step) for term in program.rewards}
    return TermStep(sum(paid.values(), jnp.zeros(())), terminated, truncated, _metrics(paid, ended))


def _metrics(paid: dict[str, jax.Array], ended: dict[str, jax.Array]) -> dict[str, jax.Array]:
    metrics = {f"reward/{name}": value for name, value in paid.items()}
    return metrics | {f"termination/{name}": value for name, value in ended.items()}


def _any(flags: Iterable[jax.Array]) -> jax.Array:
    return jnp.array(list(flags), bool).any()


def _holds(term: Condition, state: DerivedState) -> jax.Array:
    values, present = _CONDITIONS[term.kind](term, state)
    if values.dtype != bool:
        above = jnp.inf if term.above is None else term.above
        below = -jnp.inf if term.below is None else term.below
        values = (values > above) | (values < below)
    return (values & present).any()


def _weighted(term: Reward, step: rewards.Step) -> jax.Array:
    value = jnp.asarray(_REWARDS[term.kind](term, step), jnp.result_type(float))
    if term.clip:
        value = jnp.clip(value, *term.clip)
    for condition in term.when:
        value = jnp.where(_holds(condition, step.after), value, 0)
    return term.weight * value
