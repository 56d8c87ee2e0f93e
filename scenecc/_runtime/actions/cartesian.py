"""The pose that an action asks of an arm's tip."""

import jax
import jax.numpy as jnp
import numpy as np

from scenecc import _rotations as rot
from scenecc._derivatives import differentiated_as
from scenecc._ir.values import Ref
from scenecc._link.index import Frame
from scenecc._runtime.actions.command import Command
from scenecc._runtime.inverse_kinematics import limit_length
from scenecc._runtime.kinematics import Kinematics

# How far the goal may run ahead of a blocked hand: this many steps, and at least these meters and radians.
_LEAD_STEPS = 3
_LEAST_LEAD = 0.03
_LEAST_TURN_LEAD = np.radians(15)
_MOST_TURN_LEAD = np.radians(170)


class Arm:
    """The joints, the base and the tip of a group that moves a frame."""

    def __init__(self, command: Command) -> None:
        driven = command.driven
        assert driven.frame is not None
        self.command = command
        self.group = driven.group
        self.model = command.index.model
        self.actuators = np.array(driven.actuators)
        self.joints = self.model.actuator_trnid[self.actuators, 0]
        self.tip = Frame(driven.frame.body, driven.frame.offset @ rot.Pose(np.array(self.group.point), rot.IDENTITY))
        self.base = self._base()

    def goal(self, last: rot.Pose, unhindered: rot.Pose) -> rot.Pose:
        """In the world, as are the `last` goal, and the goal at which a free hand would move as this one does."""
        group = self.group
        action = self.command.action
        base = Kinematics(self.model, self.command.data).pose(self.base)
        if group.workspace:
            low, high = np.array(group.workspace)
            pos = base.apply((low + high) / 2 + action[:3] * ((high - low) / 2))
        else:
            assert group.scale is not None
            lead = last.pos + rot.rotate(base.quat, action[:3] * group.scale) - unhindered.pos
            pos = unhindered.pos + limit_length(lead, max(_LEAD_STEPS * group.scale, _LEAST_LEAD))
        if not group.rotation_scale:
            return rot.Pose(pos, self._initial_quat(base))
        turn = quat_of(rot.rotate(base.quat, action[3:6] * group.rotation_scale))
        if group.workspace:
            return rot.Pose(pos, rot.multiply(turn, self._initial_quat(base)))
        most = np.clip(_LEAD_STEPS * group.rotation_scale, _LEAST_TURN_LEAD, _MOST_TURN_LEAD)
        ahead = rot.multiply(rot.multiply(turn, last.quat), rot.conjugate(unhindered.quat))
        return rot.Pose(pos, rot.unit(rot.multiply(_limit_angle(ahead, most), unhindered.quat)))

    def _initial_quat(self, base: rot.Pose) -> jax.Array:
        start = Kinematics(self.model, self.command.initial)
        base_from_tip = rot.multiply(rot.conjugate(start.pose(self.base).quat), start.pose(self.tip).quat)
        return jnp.asarray(rot.multiply(base.quat, base_from_tip))

    def _base(self) -> Frame:
        """The root of the arm's entity. In the user's own model, the body that the arm's first link is mounted on."""
        index = self.command.index
        owner = index.names.owner(list(index.joint_ids)[self.joints[0]])
        if owner == "world":
            return Frame(self.model.body_parentid[self.model.jnt_bodyid[self.joints[0]]])
        return index.frame(Ref(owner))


def _limit_angle(quat: jax.Array, angle: float) -> jax.Array:
    vector = limit_length(jnp.where(quat[0] < 0, -1, 1) * quat[1:], np.sin(angle / 2))
    return jnp.append(jnp.sqrt(1 - (vector * vector).sum()), vector)


def quat_of(turn: jax.Array) -> jax.Array:
    """From a rotation vector (3,)."""
    return differentiated_as(_quat_of, _smooth_quat_of)(turn)


def _quat_of(turn: jax.Array) -> jax.Array:
    return jnp.asarray(rot.about(rot.unit(turn), rot.norm(turn)))


def _smooth_quat_of(turn: jax.Array) -> jax.Array:
    """The same, with the right derivative at no turn, where there is no axis."""
    angle = rot.norm(turn)
    return jnp.append(jnp.cos(angle / 2), turn / 2 * jnp.sinc(angle / (2 * np.pi)))
