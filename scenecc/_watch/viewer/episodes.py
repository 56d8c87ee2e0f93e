"""Adds up a world's episodes from its snapshots, which may skip steps, repeat, or follow a reset.

A snapshot of step 0 whose episode has ended comes from a reset in the same step: its reward and metrics belong to the
episode before, whose key gives this one's.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from scenecc._runtime import streams

Outcome = Mapping[str, Any]
"""The part of a snapshot that `outcome_of` takes."""

_TERM_PREFIXES = ("metrics/reward/", "metrics/cost/")
_END_PREFIX = "metrics/termination/"
_ENDS = ("terminated", "truncated", "metrics/diverged", "metrics/layout_failed", "metrics/success")


class Totals(NamedTuple):
    """One episode so far."""

    sums: Any
    """In the order of `summed_names`."""
    seen: Any
    """How many steps are in the sums."""
    steps: Any
    """How many the episode has had, at least."""
    is_counted: Any
    """Whether `steps` is known to be all."""
    ends: Any
    """In the order of `end_names`. All are false unless it was seen to end."""


class Tally(NamedTuple):
    key: Any
    current: Totals
    last: Totals
    skips: Any
    """Whether a step within an episode was ever missed."""


def summed_names(snapshot: Outcome) -> list[str]:
    terms = [name for prefix in _TERM_PREFIXES for name in _scalars(snapshot) if name.startswith(prefix)]
    return ["reward", "cost", *terms]


def end_names(snapshot: Outcome) -> list[str]:
    """`terminated` and `truncated`, and then what may say why."""
    scalars = _scalars(snapshot)
    return [name for name in _ENDS if name in scalars] + [name for name in scalars if name.startswith(_END_PREFIX)]


def _scalars(snapshot: Outcome) -> list[str]:
    return sorted(name for name, value in snapshot.items() if np.ndim(value) == np.ndim(snapshot["steps"]))


def outcome_of(snapshot: Outcome) -> dict[str, Any]:
    names = ("key", "steps", "layout_failed", *summed_names(snapshot), *end_names(snapshot))
    return {name: snapshot[name] for name in names}


def _pick(condition: jax.Array, chosen: Totals, otherwise: Totals) -> Totals:
    return jax.tree.map(functools.partial(jnp.where, condition), chosen, otherwise)


def first_tally(outcome: Outcome) -> Tally:
    """Before anything has been seen. Its key is no episode's."""
    nothing = Totals(
        sums=jnp.zeros(len(summed_names(outcome)), jnp.float32),
        seen=jnp.zeros((), jnp.int32),
        steps=jnp.zeros((), jnp.int32),
        is_counted=jnp.array(True),
        ends=jnp.zeros(len(end_names(outcome)), bool),
    )
    return Tally(~jnp.asarray(outcome["key"]), nothing, nothing, skips=jnp.array(False))


def tally(before: Tally, outcome: Outcome, time_limit: int) -> Tally:
    """With one more snapshot of one world."""
    key, steps = outcome["key"], outcome["steps"].astype(jnp.int32)
    ended = outcome["terminated"] | outcome["truncated"]
    values = jnp.stack([outcome[name].astype(jnp.float32) for name in summed_names(outcome)])
    ends = jnp.stack([outcome[name].astype(bool) for name in end_names(outcome)]) & ended
    nothing = first_tally(outcome).current

    same_key = (key == before.key).all()
    repeats = same_key & (steps == before.current.steps)
    continues = same_key & (steps > before.current.steps)
    succeeds = (key == streams.next_episode(before.key)).all()
    # A reset that finds no layout is also step 0 of an episode that has ended, but of that very one.
    was_running = succeeds & ~before.current.ends.any()
    closes = (steps == 0) & ended & (was_running | outcome["terminated"] | ~outcome["layout_failed"])
    skips = before.skips | (continues & (steps > before.current.steps + 1))

    so_far = _pick(continues, before.current, nothing)
    stepped = Totals(so_far.sums + values, so_far.seen + 1, steps, jnp.array(True), ends)
    current = _pick(steps > 0, stepped, nothing._replace(ends=ends & ~closes))

    # Such a snapshot does not say how long the episode was. Only the time limit, or an unbroken count, does.
    known = _pick(succeeds, before.current, nothing)
    timed_out = _timed_out(outcome)
    length = jnp.where(timed_out, time_limit, known.steps + 1)
    closed = Totals(known.sums + values, known.seen + 1, length, timed_out | (succeeds & ~skips), ends)
    left = before.current._replace(is_counted=before.current.ends.any())
    last = _pick(continues, before.last, _pick(closes, closed, left))
    return Tally(key, _pick(repeats, before.current, current), _pick(repeats, before.last, last), skips)


def _timed_out(outcome: Outcome) -> jax.Array:
    """Of a snapshot that closes the episode before."""
    reasons = [name for name in outcome if name.startswith(_END_PREFIX) or name == "metrics/layout_failed"]
    return outcome["truncated"] & ~jnp.array([outcome[name].astype(bool) for name in reasons], bool).any()


def tally_steps(steps: Sequence[Outcome], time_limit: int) -> Tally:
    """The tally at each of one world's snapshots, along a first axis."""
    # Repeats change nothing, so they pad a recording that grows to a length that is compiled already.
    padding = (1 << len(steps).bit_length()) - len(steps)
    columns = {name: [step[name] for step in steps] for name in outcome_of(steps[0])}
    outcomes = {name: np.array(column + column[-1:] * padding) for name, column in columns.items()}
    return jax.tree.map(np.asarray, _scan(outcomes, time_limit))


@jax.jit
def _scan(outcomes: Outcome, time_limit: int) -> Tally:
    def add(before: Tally, outcome: Outcome) -> tuple[Tally, Tally]:
        after = tally(before, outcome, time_limit)
        return after, after

    first = first_tally({name: values[0] for name, values in outcomes.items()})
    return jax.lax.scan(add, first, outcomes)[1]
