"""Touch the button that the target marks, which is the one nearest to it."""

import jax
import jax.numpy as jnp

from scenecc import _rotations as rot
from scenecc._ir.program import Task
from scenecc._ir.values import Ref
from scenecc._link.contact_queries import ContactQuery
from scenecc._link.index import SceneIndex
from scenecc._runtime import streams
from scenecc._runtime.data import Data
from scenecc._runtime.derived import DerivedState
from scenecc._runtime.draws import presence
from scenecc._runtime.kinematics import Kinematics, separation
from scenecc._runtime.tasks.reach import frame_to_target
from scenecc._runtime.tasks.score import Score


def score(task: Task, before: DerivedState, after: DerivedState) -> Score:
    """The meters by which the frame neared the target, plus the bonus."""
    buttons, index = task.buttons, after.index
    assert buttons is not None
    roots = index.names.entities[buttons.entity.name].roots
    touched = jnp.array([after.touching(ContactQuery(task.frame, (Ref(root),))) for root in roots])
    is_marked = jnp.arange(len(roots)) == rot.norm(_offsets(index, task, after.data)).argmin()
    success = (touched & is_marked).any()
    distance = frame_to_target(task, after)
    reward = frame_to_target(task, before) - distance + jnp.where(success, task.bonus, 0)

    waiting = after.data.userdata[buttons.address]
    cost = jnp.where((touched & ~is_marked).any() & (waiting == 0), buttons.wrong_cost, 0)
    waiting = jnp.where(success, buttons.cooldown, jnp.maximum(waiting - 1, 0))
    data = after.data.replace(userdata=after.data.userdata.at[buttons.address].set(waiting))
    return Score(reward, success, {"distance": distance}, data, cost)


def marking_any_button(index: SceneIndex, task: Task, data: Data, key: jax.Array) -> Data:
    """With the target on one of the episode's buttons, each as likely. A disc stays in its plane."""
    assert task.buttons is not None
    bodies = [frame.body for frame in index.roots(task.buttons.entity.name)]
    present = presence(index, data, bodies)
    count = len(bodies) if present is None else present.sum()  # the absent come last
    offset = _offsets(index, task, data)[streams.randint(key, (), 0, count)]
    mocap = index.model.body_mocapid[index.frame(task.target).body]
    return data.replace(mocap_pos=data.mocap_pos.at[mocap].add(-offset))


def _offsets(index: SceneIndex, task: Task, data: Data) -> jax.Array:
    """From each button to the target, shaped (buttons, 3)."""
    assert task.buttons is not None
    kinematics = Kinematics(index.model, data)
    target = kinematics.pose(index.frame(task.target))
    centers = kinematics.poses(index.roots(task.buttons.entity.name)).pos
    return jax.vmap(lambda center: separation(center, target, flat=index.is_disc(task.target)))(centers)
