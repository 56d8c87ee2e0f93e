"""Each MJCF feature either moves under MJX as it does under the C engine, or is reported by name."""

import re

import jax
import mujoco
import numpy as np
import pytest
from mujoco import mjx
from physics.mjcf_features import CONTACTS, FLUID, GROUPS, SMOOTH, SUITES, in_motion, side_by_side, spec_of

from scenecc._build.mjx.support import unsupported_by_mjx

STEPS = 5
CARRIED = ("qpos", "qvel", "ctrl", "act", "qacc_warmstart", "sensordata")
# MJX follows these up to a term, within these bounds. A saturated servo gains an inertia of kv times the timestep.
APPROXIMATED = {
    "implicitfast": {"free joint": 1e-4, "muscle": 0.01, "saturated velocity": 0.04},
    "constraints": {"weld by sites": 1e-3},
}


def mjx_raises(model):
    try:
        jax.eval_shape(mjx.step, mjx.put_model(model, impl="jax"), mjx.make_data(model, impl="jax"))
    except (NotImplementedError, ValueError, TypeError):
        return True
    return False


def differences(options, features, impl="jax", **sizes):
    """For each feature, how far its velocities and readings end from the C engine's, as a share of their change."""
    if not features:
        return {}
    model = side_by_side(options, features.values())
    truth = in_motion(model)
    start = {name: np.array(getattr(truth, name)) for name in CARRIED}
    on_device, blank = mjx.put_model(model, impl=impl), mjx.make_data(model, impl=impl, **sizes)

    @jax.jit
    def step(state):
        stepped = mjx.step(on_device, blank.replace(**state))
        return {name: getattr(stepped, name) for name in CARRIED}

    end = start
    for _ in range(STEPS):
        end = jax.device_get(step(end))
    mujoco.mj_step(model, truth, STEPS)

    joints = [model.joint(joint).name for joint in model.dof_jntid]
    sensors = [model.sensor(sensor).name for sensor in np.repeat(np.arange(model.nsensor), model.sensor_dim)]
    owners = np.array([int(name.partition("/")[0]) for name in joints + sensors])
    errors = np.abs(np.concatenate([end["qvel"] - truth.qvel, end["sensordata"] - truth.sensordata]))
    changes = np.abs(np.concatenate([truth.qvel - start["qvel"], truth.sensordata]))
    return {name: errors[owners == n].max() / max(changes[owners == n].max(), 0.01) for n, name in enumerate(features)}


@pytest.mark.slow
@pytest.mark.parametrize("suite", SUITES)
def test_a_feature_is_reported_exactly_if_mjx_refuses_or_changes_it(suite):
    options, features = SUITES[suite]
    with jax.enable_x64():
        models = {name: spec_of(options, feature).compile() for name, feature in features.items()}
        reported = {name for name, model in models.items() if unsupported_by_mjx(model)}
        accepted = [name for name in features if name not in reported or not mjx_raises(models[name])]
        errors = differences(options, {name: features[name] for name in accepted})
    for name, bound in APPROXIMATED.get(suite, {}).items():
        assert 1e-5 < errors.pop(name) < bound, name
    assert {name: error for name, error in errors.items() if (not error < 1e-5) != (name in reported)} == {}


@pytest.mark.slow
def test_warp_follows_what_mjx_ignores():
    pytest.importorskip("warp")
    every = SMOOTH | CONTACTS | FLUID | GROUPS
    wanted = r"polynomial|actearly|actuator (damping|armature)|drag|group|surfacevel|adhesion$|(sphere|tilted).*margin"
    features = {name: feature for name, feature in every.items() if re.search(wanted, name)}
    errors = differences(SUITES["fluid"][0], features, impl="warp", naconmax=64, njmax=128)
    assert {name: error for name, error in errors.items() if not error < 1e-5} == {}
