"""Finds the episodes in a recording's rows.

Row t holds a state, and the action and outcome of the step that led to it. So a frame of a dataset takes its
observation from one row, and its action and outcome from the next, once that row is known to be the very next step.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import jax
import numpy as np

from scenecc._ir.program import Program
from scenecc._runtime import streams
from scenecc._watch.recording import Arrays, Recording
from scenecc._watch.rows import advances, keeps_key


@dataclass(frozen=True)
class Episode:
    """Consecutive steps of one episode: all of them, if it `has_start` and `has_end`."""

    column: int
    """Its place along the recording's axis of worlds."""
    rows: range
    """Those from which an action was taken."""
    has_start: bool
    has_end: bool

    def __len__(self) -> int:
        return len(self.rows)

    def states(self, array: np.ndarray) -> np.ndarray:
        """From a recorded array (steps, worlds, ...), its value before each action, shaped (len(self), ...)."""
        return array[self.rows.start : self.rows.stop, self.column]

    def outcomes(self, array: np.ndarray) -> np.ndarray:
        """The same for the actions themselves, and what came of them."""
        return array[self.rows.start + 1 : self.rows.stop + 1, self.column]


def find_episodes(program: Program, recording: Recording) -> Iterator[Episode]:
    """World by world, and in each from first to last."""
    arrays = recording.snapshots
    is_first = arrays["steps"] == 0
    ended = arrays["terminated"] | arrays["truncated"]
    acts = np.zeros_like(ended)
    acts[:-1] = _is_next_step(program, arrays) & ~_is_over(arrays)[:-1]
    goes_on = acts & np.roll(acts, 1, axis=0) & ~is_first  # the last row, which rolls round, never acts
    begins = acts & ~goes_on
    finishes = acts & ~np.roll(goes_on, -1, axis=0)
    for column in range(len(recording.worlds)):
        firsts = np.flatnonzero(begins[:, column]).tolist()
        stops = (np.flatnonzero(finishes[:, column]) + 1).tolist()
        for first, stop in zip(firsts, stops, strict=True):
            yield Episode(column, range(first, stop), bool(is_first[first, column]), bool(ended[stop, column]))


def skips_steps(arrays: Arrays) -> np.ndarray:
    """For each row but the first, whether some world is within an episode, and not one step further than before."""
    steps = arrays["steps"]
    return ((steps[1:] > 0) & ~advances(arrays)).any(axis=1)


def _is_next_step(program: Program, arrays: Arrays) -> np.ndarray:
    """For each row but the first, whether its action was taken from the row before. Shaped (steps - 1, worlds)."""
    return advances(arrays) | _is_autoreset(program, arrays)


def _is_autoreset(program: Program, arrays: Arrays) -> np.ndarray:
    """Such a row counts the new episode's steps, so only other signs tell that none of the old one's is missing."""
    steps = arrays["steps"]
    keys = arrays["key"]
    truncated = arrays["truncated"][1:]
    found = (steps[1:] == 0) & (arrays["terminated"][1:] | truncated)
    if found.any():
        following = jax.vmap(streams.next_episode)(keys[:-1][found])
        found[found] = (np.asarray(following) == keys[1:][found]).all(axis=-1)
    if not any(term.truncates for term in program.terminations):
        timed_out = truncated & ~arrays["metrics/layout_failed"][1:]
        found &= ~timed_out | (steps[:-1] + 1 >= program.episode_steps)
    skips = np.pad(skips_steps(arrays), 1)
    near_skip = skips[:-2] | skips[1:-1] | skips[2:]
    return found & ~near_skip[:, None]


def _is_over(arrays: Arrays) -> np.ndarray:
    """Whether a row's episode has ended, there or earlier. Nothing stops `env.step` from going on after that."""
    steps = arrays["steps"]
    ends = (arrays["terminated"] | arrays["truncated"]) & (steps > 0)
    restarts = np.ones_like(ends)
    restarts[1:] = ~keeps_key(arrays) | (steps[1:] < steps[:-1]) | (steps[1:] == 0)
    rows = np.arange(len(steps))[:, None]
    last_end = np.maximum.accumulate(np.where(ends, rows, -1), axis=0)
    last_restart = np.maximum.accumulate(np.where(restarts, rows, 0), axis=0)
    return last_end >= last_restart
