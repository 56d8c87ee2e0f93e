"""Grasp an object, carry it to a target, and hold it there."""

import jax
import jax.numpy as jnp

from scenecc import _rotations as rot
from scenecc._ir.program import Task
from scenecc._link.contact_queries import ContactQuery
from scenecc._link.index import FREE, joints_above
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.tasks.score import Score, frame_to_object, object_to_target, tolerance

_GRIP_FORCE = 0.5  # newtons on each finger
_STATIC_SPEED = 0.2  # of the fastest joint


def score(task: Task, before: DerivedState, after: DerivedState) -> Score:
    """With t(d) = 1 - tanh(5 d): t(hand to object) + grasped (1 + t(object to target)) + placed t(joint speed)."""
    index = after.index
    chain = joints_above(index.model, index.frame(task.frame).body)
    arm_joints = [joint for joint in chain if index.model.jnt_type[joint] != FREE]
    speeds = after.data.qvel[index.dof_addresses(arm_joints)]
    grasped = is_grasped(task, after)
    distance = object_to_target(task, after)
    placed = distance <= tolerance(task, after)
    success = placed & (jnp.abs(speeds) <= _STATIC_SPEED).all()
    errors = jnp.stack([frame_to_object(task, after), distance, rot.norm(speeds)])
    reaching, carrying, holding = 1 - jnp.tanh(5 * errors)
    reward = reaching + jnp.where(grasped, 1 + carrying, 0) + jnp.where(placed, holding, 0)
    return Score(jnp.where(success, task.bonus, reward), success, {"distance": distance, "grasped": grasped})


def is_grasped(task: Task, state: DerivedState) -> jax.Array:
    assert task.object is not None
    forces = [state.contact_force(ContactQuery(finger, (task.object,))) for finger in task.fingers]
    return jnp.stack([rot.norm(force) >= _GRIP_FORCE for force in forces]).all()
