"""Put an object in or on a target, and let go of it."""

import jax
import jax.numpy as jnp

from scenecc import _rotations as rot
from scenecc._ir.program import Task
from scenecc._link.bins import interiors
from scenecc._link.contact_queries import ContactQuery
from scenecc._link.index import Frame
from scenecc._link.tasks import rests_on_target
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.kinematics import Kinematics
from scenecc._runtime.tasks.pick import is_grasped
from scenecc._runtime.tasks.score import Score, frame_to_object, object_to_target, tolerance

_RESTING_SPEED = 0.02  # m/s
_RESTING_SPIN = 0.5  # rad/s
_CARRIED_SHARE = 0.8  # of the force that holds the object up


def score(task: Task, before: DerivedState, after: DerivedState) -> Score:
    """With t(d) = 1 - tanh(5 d): t(hand to object) + grasped (1 + t(object to target)); once placed, 3 + released."""
    assert task.object is not None
    grasped = is_grasped(task, after)
    released = ~jnp.stack([after.touching(ContactQuery(finger, (task.object,))) for finger in task.fingers]).any()
    placed = _is_placed(task, after)
    # At both ends of the step, since a bounce also stops for an instant.
    success = placed & released & _is_still(task, before) & _is_still(task, after)
    distance = object_to_target(task, after)
    reaching, carrying = 1 - jnp.tanh(5 * jnp.stack([frame_to_object(task, after), distance]))
    reward = jnp.where(placed, 3.0 + released, reaching + jnp.where(grasped, 1 + carrying, 0))
    metrics = {"distance": distance, "grasped": grasped, "placed": placed}
    return Score(jnp.where(success, task.bonus, reward), success, metrics)


def _is_placed(task: Task, state: DerivedState) -> jax.Array:
    """Whether the target carries the object, or holds it in a bin, where it may lie on other things."""
    assert task.object is not None
    support = state.contact_force(ContactQuery(task.object))[2]
    if not rests_on_target(state.index.program):
        return (support > 0) & (object_to_target(task, state) <= tolerance(task, state))
    from_target = state.contact_force(ContactQuery(task.object, (task.target,)))[2]
    placed = (from_target > 0) & (from_target >= _CARRIED_SHARE * support)
    position = state.pose(task.object).pos
    body = state.index.frame(task.target).body
    for interior in interiors(state.index, body):
        inside = state.kinematics.pose(Frame(body, interior.center)).inverse().apply(position)
        placed |= (support > 0) & (jnp.abs(inside) <= interior.half_extents).all()
    if task.within:
        placed &= rot.norm((position - state.pose(task.target).pos)[:2]) <= task.within
    return placed


def _is_still(task: Task, state: DerivedState) -> jax.Array:
    """Relative to the target."""
    assert task.object is not None
    target, moved = state.index.frame(task.target), state.index.frame(task.object)

    def relative_pose(kinematics: Kinematics) -> rot.Pose:
        return kinematics.pose(target).inverse() @ kinematics.pose(moved)

    twist = state.kinematics.twist(relative_pose)
    return jnp.asarray((rot.norm(twist.linear) <= _RESTING_SPEED) & (rot.norm(twist.angular) <= _RESTING_SPIN))
