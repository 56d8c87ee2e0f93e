"""Settles the groups of actions: their room in `userdata`, and which way a gripper opens."""

import copy
import dataclasses

import mujoco
import numpy as np

from scenecc._build.randomization import RandomizationPlan
from scenecc._diagnostics import PlacedFaultError
from scenecc._ir import userdata
from scenecc._ir.program import ActionGroup
from scenecc._link.actions import actuator_group
from scenecc._link.actuators import holding, moved_body
from scenecc._link.compiled import captured_warnings
from scenecc._link.elements import initial_mj_data
from scenecc._link.index import SceneIndex, ancestors

_TRIAL_SECONDS = 1.0
_CLEAR_SHARE = 0.2  # of all the changes in distance, by which those in one direction must outweigh the rest
_LEAST_CHANGE = 1e-5  # meters


def keeps_state(group: ActionGroup) -> bool:
    return bool(group.delay or group.random_delay or group.stiffness or group.kind == "thrust")


def settle_group(index: SceneIndex, group: ActionGroup, plan: RandomizationPlan) -> ActionGroup:
    driven = actuator_group(index, group)
    if group.delay:
        group = dataclasses.replace(group, queue_address=plan.reserve(group.delay * (len(driven.names) + 1)))
    if delay := group.random_delay:
        group = dataclasses.replace(group, random_delay=dataclasses.replace(delay, address=plan.reserve(1)))
    if driven.closed_loop:
        group = dataclasses.replace(group, goal_address=plan.reserve(userdata.GOAL_SIZE))
    if driven.bodies:
        group = dataclasses.replace(group, force_address=plan.reserve(3 * len(driven.bodies)))
    if group.kind == "gripper":
        ends = group.opens_at * len(driven.actuators) or _open_ends(index, group, driven.actuators)
        group = dataclasses.replace(group, opens_at=ends)
    return group


def _open_ends(index: SceneIndex, group: ActionGroup, actuators: list[int]) -> tuple[str, ...]:
    """For each actuator, the end of its range at which the parts of the hand lie farther apart."""
    model = copy.copy(index.model)
    model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT | mujoco.mjtDisableBit.mjDSBL_GRAVITY
    ends = []
    for actuator in actuators:
        geoms = _hand_geoms(model, actuator)
        low, high = (_distances(model, actuator, control, geoms) for control in model.actuator_ctrlrange[actuator])
        change = high - low
        if not abs(change.sum()) > _CLEAR_SHARE * np.abs(change).sum() + _LEAST_CHANGE:
            message = f"`{list(index.actuator_ids)[actuator]}` does not clearly move any fingers apart"
            remedy = "name a gripper's actuators, or add `opens_at: high` or `opens_at: low`"
            raise PlacedFaultError(group.targets[0].at, "no-gripper", message, remedy)
        ends.append("high" if change.sum() > 0 else "low")
    return tuple(ends)


def _hand_geoms(model: mujoco.MjModel, actuator: int) -> np.ndarray:
    """A mask (ngeom,) of the colliding geoms on the actuator's finger, on what holds that, and on its other fingers."""
    finger = moved_body(model, actuator)
    palm = model.body_parentid[finger]
    in_hand = np.array([palm in ancestors(model, body) for body in range(model.nbody)])
    return np.asarray(in_hand[model.geom_bodyid] & ((model.geom_contype | model.geom_conaffinity) != 0))


def _distances(model: mujoco.MjModel, actuator: int, control: float, geoms: np.ndarray) -> np.ndarray:
    """(geoms, geoms), once the actuator has held this control for a while."""
    data = initial_mj_data(model)
    data.ctrl[:] = holding(model, data)
    data.ctrl[actuator] = control
    with captured_warnings():
        mujoco.mj_step(model, data, nstep=max(1, round(_TRIAL_SECONDS / model.opt.timestep)))
    centers = data.geom_xpos[geoms]
    return np.asarray(np.linalg.norm(centers[:, None] - centers[None], axis=-1))
