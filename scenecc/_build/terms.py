"""Checks the names in rewards, costs, terminations and events, finds their parts, and gives them room in `userdata`."""

import dataclasses
from typing import TypeVar

from scenecc._build.randomization import RandomizationPlan
from scenecc._diagnostics import PlacedFaultError, Report
from scenecc._ir import userdata
from scenecc._ir.program import Program
from scenecc._ir.terms import Push, Reward, Term
from scenecc._link.actions import action_names
from scenecc._link.index import FREE, SceneIndex, joints_of
from scenecc._link.parts import find_parts, limited_joints
from scenecc._link.solid_surface import refuse_disc, surface_of_parts
from scenecc._link.terms import kind_of

T = TypeVar("T", bound=Term)
_ROUNDING = 0.1  # of a push's time: a smaller change needs no warning


def needs_room(reward: Reward) -> bool:
    return kind_of(reward).swings or kind_of(reward).last_action


def settle_terms(index: SceneIndex, program: Program, plan: RandomizationPlan, report: Report) -> Program:
    rewards, pushes = [], []
    for reward in program.rewards:
        with report.catching(reward.at):
            when = tuple(_with_parts(index, condition, report) for condition in reward.when)
            reward = dataclasses.replace(_with_parts(index, reward, report), when=when)
            if not report.failed:
                _check_reward(index, reward)
            if kind_of(reward).swings:
                reward = dataclasses.replace(reward, address=plan.reserve(len(reward.parts) * userdata.SWING_SIZE))
            rewards.append(reward)
    terminations = tuple(_with_parts(index, condition, report) for condition in program.terminations)
    cost_terms = tuple(_with_parts(index, condition, report) for condition in program.cost_terms)
    for push in program.pushes:
        with report.catching(push.at):
            bodies = _pushed_bodies(index, push)
            _warn_of_rounding(push, program.substeps * index.model.opt.timestep, report)
            address = plan.reserve(len(bodies) * userdata.PUSH_SIZE)
            pushes.append(dataclasses.replace(push, bodies=bodies, address=address))
    return dataclasses.replace(
        program, rewards=tuple(rewards), cost_terms=cost_terms, terminations=terminations, pushes=tuple(pushes)
    )


def _with_parts(index: SceneIndex, term: T, report: Report) -> T:
    row = kind_of(term)
    for ref in term.others:
        with report.catching(ref.at):
            if row.contacts:
                index.geoms([ref])
            elif "over" in row.keys:
                index.frame(ref)
            else:
                find_parts(index, [ref])
    with report.catching(term.at):
        if row.target == "frame":
            index.frame(term.targets[0])
        elif row.target == "joints":
            index.joints(term.targets)
        else:
            term = dataclasses.replace(term, parts=find_parts(index, term.targets))
        if term.measure_from == "surface":
            _check_surface(index, term)
    return term


def _check_surface(index: SceneIndex, term: Term) -> None:
    if term.axes != "xyz":
        message = "the distance from a surface is measured in 3D"
        raise PlacedFaultError((*term.at, "axes"), "conflicting-keys", message, "remove `axes` or `measure_from`")
    for ref in term.others:
        refuse_disc(index, ref, (*term.at, "measure_from"))
    surface_of_parts(index, term.parts, (*term.at, "target"))


def _check_reward(index: SceneIndex, reward: Reward) -> None:
    model, at = index.model, reward.at
    if reward.phases and len(reward.phases) != len(reward.parts):
        feet = ", ".join(f"`{(part.geom or part.frame).name}`" for part in reward.parts)
        message = f"there are {len(reward.phases)} phases for {len(reward.parts)} feet"
        raise PlacedFaultError((*at, "phases"), "wrong-length", message, f"give one for each of {feet}")
    if reward.kind.startswith("action_") and not action_names(index):
        remedy = "add a robot with actuators, or remove the term"
        raise PlacedFaultError((*at, "kind"), "no-actions", "the scene has no actions", remedy)
    if reward.kind == "termination" and all(each.truncates for each in index.program.terminations):
        remedy = "add to `terminations` one that does not truncate, or remove the term"
        raise PlacedFaultError((*at, "kind"), "unused-key", "nothing terminates the episode", remedy)
    if reward.kind == "joint_limits" and (joints := index.joints(reward.targets)) and not limited_joints(model, joints):
        remedy = "name hinges or slides that have a range"
        raise PlacedFaultError((*at, "target"), "unused-key", "none of these joints has limits", remedy)


def _warn_of_rounding(push: Push, dt: float, report: Report) -> None:
    for time in filter(None, (push.every, push.duration)):
        seconds = float(time.nominal[0])
        rounded = max(round(seconds / dt), 1) * dt
        is_too_short = seconds < dt * (1 - _ROUNDING)
        if is_too_short or (not time.random and abs(rounded - seconds) > _ROUNDING * seconds):
            message = f"{seconds:g} s becomes {rounded:g} s, since a push takes whole steps of {dt:g} s"
            report.warn(time.at, "rounded-time", message, f"write {rounded:g}, and scale any force to suit")


def _pushed_bodies(index: SceneIndex, push: Push) -> tuple[str, ...]:
    model = index.model
    names = list(index.body_ids)
    bodies = []
    for part in find_parts(index, push.targets):
        body = index.frame(part.frame).body
        if part.geom or part.frame.name not in index.body_ids:
            message = f"`{(part.geom or part.frame).name}` is no body, and a push acts at a body's center"
            raise PlacedFaultError(part.frame.at, "unknown-frame", message, f"name `{names[body]}`")
        if not model.body_dofnum[model.body_weldid[body]]:
            message = f"`{part.solid.name}` is fixed, so nothing can push it"
            remedy = "name a robot's link, or an object without `fixed` or `motion`"
            raise PlacedFaultError(part.frame.at, "not-free", message, remedy)
        is_free = any(model.jnt_type[joint] == FREE for joint in joints_of(model, body))
        if (push.velocity or push.angular_velocity) and not is_free:
            message = f"`{part.solid.name}` has no free joint, so its velocity cannot be set"
            raise PlacedFaultError(part.frame.at, "not-free", message, "push it with `force` and `duration`")
        bodies.append(names[body])
    return tuple(dict.fromkeys(bodies))
