"""Evaluates the scene's rewards, cost terms and terminations for one step of one world."""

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

Metrics = dict[str, jax.Array]


class TermStep(NamedTuple):
    reward: jax.Array
    cost: jax.Array
    terminated: jax.Array
    truncated: jax.Array
    metrics: Metrics


def blank_metrics(program: Program) -> Metrics:
    """Those of a reset."""
    paid = {term.name: jnp.zeros(()) for term in program.rewards}
    charged = {term.name: jnp.zeros(()) for term in program.cost_terms}
    return _metrics(paid, charged, {term.name: jnp.array(False) for term in program.terminations})


def evaluate_terms(before: DerivedState, after: DerivedState, action: jax.Array) -> TermStep:
    """`action` is clipped. `after` is as physics left it, before the task moves anything."""
    program = after.index.program
    ended = {term.name: _holds(term, after) for term in program.terminations}
    terminated = _any(ended[term.name] for term in program.terminations if not term.truncates)
    truncated = _any(ended[term.name] for term in program.terminations if term.truncates)
    step = rewards.Step(before, after, action, terminated)
    paid = {term.name: _weighted(term, step) for term in program.rewards}
    charged = {term.name: term.weight * _holds(term, after).astype(float) for term in program.cost_terms}
    reward, cost = (sum(each.values(), jnp.zeros(())) for each in (paid, charged))
    return TermStep(reward, cost, terminated, truncated, _metrics(paid, charged, ended))


def clipped(total: jax.Array, bounds: tuple[float, float] | None) -> jax.Array:
    return jnp.clip(total, *bounds) if bounds else total


def _metrics(paid: Metrics, charged: Metrics, ended: Metrics) -> Metrics:
    groups = {"reward": paid, "cost": charged, "termination": ended}
    return {f"{prefix}/{name}": value for prefix, group in groups.items() for name, value in group.items()}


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
