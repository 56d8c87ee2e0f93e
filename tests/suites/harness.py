"""Replays the originals' episodes: each row of a trace becomes a state, and all of them take one step at once.

It works in float64, and returns NumPy arrays. What only a suite knows, such as its Python task's memory, comes from
`adjusted(scene, trace, states)` in the module `SUITE_states` beside this one, if there is one.
"""

import functools
import importlib
import os
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import jax
import jax.numpy as jnp
import mujoco
import numpy as np
import pytest

import scenecc
from scenecc import _rotations as rot
from scenecc._link.index import FREE

TOLERANCE = 1e-4
FORCES = ("accelerometer", "touch")
"""These come from the contact solver, which has changed since the originals ran."""
ARRANGED_KINDS = ("circle", "sigwall")
"""These stand in the same place in every episode."""


class Replay(NamedTuple):
    """The states are batches, with one row for each of the trace's T steps."""

    scene: scenecc.Scene
    trace: dict
    recorded: object
    """The `Data` of all T + 1 rows."""
    before: scenecc.State
    """Rows 0 to T - 1, without observations."""
    stepped: scenecc.State
    """One step after each of those."""
    pinned: scenecc.State
    """The same steps, with joints and whatever steers put as in the next row before anything is scored or observed."""


def errors(found, wanted):
    """Relative above 1."""
    return np.abs(found - wanted) / np.maximum(np.abs(wanted), 1)


def trace_paths(suite="*"):
    return sorted(Path(os.environ["SCENECC_TEST_DATA"]).resolve().glob(f"suites/traces/{suite}_*/*.npz"))


def trace_cases(suite="*"):
    """For `parametrize`: the path of every episode, or one skipped case without the data."""
    if not os.environ.get("SCENECC_TEST_DATA"):
        return [pytest.param(None, marks=pytest.mark.skip(reason="SCENECC_TEST_DATA is not set"))]
    return [pytest.param(path, id=f"{path.parent.name}-{path.stem}") for path in trace_paths(suite)]


@functools.cache
def load(path):
    with np.load(path) as arrays:
        return {name: array if array.ndim else array.item() for name, array in arrays.items()}


@functools.cache
def scene_of(task):
    return scenecc.build(f"builtin:{task.removesuffix('-v0')}")


@functools.cache
def replay(path):
    return replay_in(scene_of(load(path)["task"]), load(path))


def replay_in(scene, trace):
    with jax.enable_x64():
        blank, step = _compiled(scene)
        recorded = _recorded_data(scene, trace, blank.data)
        steps = len(trace["action"])
        before = jax.tree.map(lambda leaf: np.repeat(leaf[None], steps, axis=0), blank)
        starts = {name: np.tile(positions(trace, name)[0], (steps, 1, 1)) for name in before._episode.starts}
        episode = before._episode._replace(steps=np.arange(steps, dtype=np.int32), starts=starts)
        before = before.replace(data=jax.tree.map(lambda rows: rows[:-1].copy(), recorded), _episode=episode)
        if Path(__file__).with_name(f"{trace['suite']}_states.py").exists():
            before = importlib.import_module(f"suites.{trace['suite']}_states").adjusted(scene, trace, before)
        inputs = before, native_actions(scene, trace), recorded.qpos[1:], recorded.qvel[1:], recorded.mocap_pos[1:]
        stepped, pinned = (jax.device_get(step(*inputs, np.full(steps, pin))) for pin in (False, True))
    return Replay(scene, trace, recorded, before, stepped, pinned)


def native_actions(scene, trace):
    """(T, actions). The originals take controls, which a `range` group spans with -1 to 1."""
    actions = trace["action"].astype(float)
    (group,) = scene._compiled.program.actions
    return actions / scene._compiled.model.actuator_ctrlrange[:, 1] if group.kind == "range" else actions


def positions(trace, entity):
    """(T + 1, instances, 3), for the scene's entity of this name."""
    return trace["entity_pos"][:, [entity in _spellings(kind) for kind in trace["entity_kinds"]]]


def robot_joints(scene, trace, data):
    """The robot's `qpos` and `qvel` in a batch of data, as the trace has them."""
    model = scene._compiled.model
    qpos_places, qvel_places = _robot_places(scene)
    qpos, qvel = data.qpos[:, qpos_places], data.qvel[:, qvel_places]
    if _handle(scene).kind == "planar":
        base, heading = trace["base_pos"][:2], _heading(trace)
        qpos[:, :2] = (qpos[:, :2] + model.body(_handle(scene).body).pos[:2] - base) @ _turn(heading)
        qpos[:, 2] -= heading
        qvel[:, :2] = qvel[:, :2] @ _turn(heading)
    return qpos, qvel


def free_joints(scene, trace):
    """The addresses in `qpos` (F,) and in `qvel` (F,) of the trace's free objects."""
    model = scene._compiled.model
    bodies = dict(zip(trace["entity_names"], _bodies(scene, trace), strict=True))
    joints = np.array([model.body_jntadr[bodies[name]] for name in trace["free_names"]], int)
    assert (model.jnt_type[joints] == FREE).all()
    return model.jnt_qposadr[joints], model.jnt_dofadr[joints]


@functools.cache
def _compiled(scene):
    """A state of zeros at the initial keyframe, which spares compiling a reset; and the batched step."""
    env = scene.env(physics="mujoco")
    engine = env._engine

    def unmoved(data, *_):
        return data, jnp.array(False)

    with mock.patch.object(engine.placer, "place", unmoved):  # slow to trace, and it changes no shape
        shapes = jax.eval_shape(env.reset, jax.random.key(0))
    blank = jax.tree.map(lambda leaf: np.zeros(leaf.shape, leaf.dtype), shapes)
    blank = blank.replace(data=blank.data.replace(**vars(engine.initial)))
    simulate = engine.simulate

    steers = np.zeros((len(blank.data.mocap_pos), 1), bool)
    for mover in engine.stepper.movers:
        steers[mover.mocap] = bool(mover.motion.targets)

    def step(state, action, qpos, qvel, mocap_pos, pin):
        def simulate_or_pin(state, action):
            data, overflowed = simulate(state, action)
            data = data.replace(mocap_pos=jnp.where(pin & steers, mocap_pos, data.mocap_pos))
            return data.replace(qpos=jnp.where(pin, qpos, data.qpos), qvel=jnp.where(pin, qvel, data.qvel)), overflowed

        with mock.patch.object(engine, "simulate", simulate_or_pin):
            return engine.step(state, action)

    # Each program runs only twice, so it is not worth optimizing.
    return blank, jax.jit(jax.vmap(step), compiler_options={"xla_backend_optimization_level": 0})


def _recorded_data(scene, trace, initial):
    model = scene._compiled.model
    data = jax.tree.map(lambda leaf: np.repeat(leaf[None], len(trace["time"]), axis=0), initial)
    data.time[:] = trace["time"]
    _put_robot(scene, trace, data)
    for body, path in zip(_bodies(scene, trace), trace["entity_pos"].swapaxes(0, 1), strict=True):
        if body is not None and model.body_mocapid[body] >= 0:
            data.mocap_pos[:, model.body_mocapid[body]] = path
    qpos_starts, qvel_starts = free_joints(scene, trace)
    data.qpos[:, qpos_starts[:, None] + np.arange(7)] = trace["free_qpos"]
    data.qvel[:, qvel_starts[:, None] + np.arange(6)] = trace["free_qvel"]
    return data


def _put_robot(scene, trace, data):
    model, handle = scene._compiled.model, _handle(scene)
    qpos, qvel = trace["qpos"].copy(), trace["qvel"].copy()
    if handle.kind == "planar":  # its slides run along the world's axes
        heading = _heading(trace)
        qpos[:, :2] = qpos[:, :2] @ _turn(heading).T + trace["base_pos"][:2] - model.body(handle.body).pos[:2]
        qpos[:, 2] += heading
        qvel[:, :2] = qvel[:, :2] @ _turn(heading).T
    if handle.kind == "mocap":
        root = model.body(scene._compiled.index.names.entities["robot"].roots[0])
        carrier = rot.Pose(trace["base_pos"], trace["base_quat"]) @ rot.Pose(root.pos, root.quat).inverse()
        mocap = model.body(handle.body).mocapid[0]
        data.mocap_pos[:, mocap], data.mocap_quat[:, mocap] = carrier
    qpos_places, qvel_places = _robot_places(scene)
    data.qpos[:, qpos_places], data.qvel[:, qvel_places] = qpos, qvel


def _robot_places(scene):
    index = scene._compiled.index
    joints = [joint for name, joint in index.joint_ids.items() if name.startswith("robot/")]
    return index.qpos_addresses(joints), index.dof_addresses(joints)


def _handle(scene):
    return scene._compiled.index.placements["robot"].handles[0][0]


def _heading(trace):
    return 2 * np.arctan2(trace["base_quat"][3], trace["base_quat"][0])


def _turn(angle):
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def _spellings(kind):
    return kind, f"{kind}s", f"{kind.removesuffix('3D')}s"


def _bodies(scene, trace):
    """For each of the trace's entities, its body in the scene; None for those that never move."""
    compiled = scene._compiled
    entities = compiled.index.names.entities
    kinds = trace["entity_kinds"].tolist()
    bodies = []
    for number, kind in enumerate(kinds):
        if kind in ARRANGED_KINDS:
            bodies.append(None)
            continue
        (entity,) = {name for name in _spellings(kind) if name in entities}
        root = entities[entity].roots[kinds[:number].count(kind)]
        bodies.append(mujoco.mj_name2id(compiled.model, mujoco.mjtObj.mjOBJ_BODY, root))
    return bodies
