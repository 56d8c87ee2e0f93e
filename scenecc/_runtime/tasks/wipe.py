"""Pass a tool over every instance of the target."""

import jax
import jax.numpy as jnp

from scenecc import _rotations as rot
from scenecc._ir.program import Task
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.draws import presence
from scenecc._runtime.kinematics import separation
from scenecc._runtime.tasks.score import Score, tolerance

_WIPING_HEIGHT = 0.01
_GONE = 1e4  # a wiped instance waits this far off along each negative axis, where nothing senses it


def score(task: Task, before: DerivedState, after: DerivedState) -> Score:
    """The share wiped in this step, plus the meters by which the tool neared the closest instance."""
    frames = after.index.roots(task.target.name)
    marks = after.kinematics.poses(frames)
    tool = after.point(task.frame, task.point)
    to_marks = separation(tool, marks, flat=False)
    present = marks.pos[:, 2] > -_GONE / 2
    in_episode = presence(after.index, after.data, [frame.body for frame in frames])
    if in_episode is not None:
        present &= in_episode

    def share(marked: jax.Array) -> jax.Array:
        if in_episode is None:
            return marked.mean(dtype=tool.dtype)
        return marked.sum(dtype=tool.dtype) / jnp.maximum(in_episode.sum(), 1)

    x, y, height = rot.unrotate(marks.quat, to_marks).T
    wiped = present & (jnp.hypot(x, y) <= tolerance(task, after)) & (jnp.abs(height) <= _WIPING_HEIGHT)
    remaining = present & ~wiped
    success = ~remaining.any()

    nearest_before = rot.norm(separation(before.point(task.frame, task.point), marks, flat=False)).min()
    approach = jnp.where(present.any(), nearest_before - rot.norm(to_marks).min(), 0)
    reward = share(wiped) + approach + jnp.where(success, task.bonus, 0)

    mocap = after.index.model.body_mocapid[[frame.body for frame in frames]]
    mocap_pos = after.data.mocap_pos.at[mocap].set(jnp.where(wiped[:, None], -_GONE, marks.pos))
    metrics = {"wiped": 1 - share(remaining)}
    return Score(reward, success, metrics, after.data.replace(mocap_pos=mocap_pos))
