"""`physics.engine`."""

import json
import warnings

import jax
import mujoco
import numpy as np
import pytest
from helpers import SCENES, codes, only_error, python, scene, succeeded, written

import scenecc
from scenecc._runtime.physics import selection

ROLLER = """
entities:
  table: {kind: table, size: [1, 1, 0.5]}
  can: {kind: object, shape: {kind: cylinder, radius: 0.03, height: 0.1}, parent: table/top, pos: [0, 0, 0.05]}
sensors:
  where: {kind: pose, target: can}
"""
on_cpu = pytest.mark.skipif("jax.default_backend() != 'cpu'", reason="the choice differs on an accelerator")


@on_cpu
def test_auto_picks_by_the_scene_and_an_argument_wins():
    assert scenecc.build(SCENES / "guard_point_8hazards.yaml").env().physics == "mjx"
    built = scene(ROLLER, physics={"engine": "auto"})
    every_kind = built.env(), built.vector_env(2), built.gym_env(), built.gym_vector_env(2), built.playground_env()
    assert [env.physics for env in every_kind] == ["mujoco"] * 5
    assert built.env(physics="mjx").physics == "mjx"
    assert scene(ROLLER).env(physics="auto").physics == "mujoco"
    with pytest.raises(ValueError, match="or 'auto', not 'bullet'"):
        built.env(physics="bullet")


def test_auto_on_an_accelerator_passes_over_what_cannot_run_the_scene(monkeypatch):
    monkeypatch.setattr(selection, "_known_platform", lambda: "tpu")
    assert selection.select_backend(scene(ROLLER)._compiled, "auto") == "mjx"
    assert selection.select_backend(scene(ROLLER)._compiled, "auto", one_world=True) == "mujoco"
    assert selection.select_backend(scene(ROLLER, physics={"substitute": False})._compiled, "auto") == "mujoco"


@pytest.mark.slow
def test_auto_on_a_gpu_takes_warp_unless_it_refuses(monkeypatch):
    pytest.importorskip("warp")
    monkeypatch.setattr(selection, "_known_platform", lambda: "cuda")
    assert selection.select_backend(scene(ROLLER)._compiled, "auto") == "warp"
    assert selection.select_backend(scene(ROLLER, physics={"solver": "pgs"})._compiled, "auto") == "mujoco"


@on_cpu
def test_only_a_slow_default_that_nobody_asked_for_warns():
    built = scene(ROLLER)
    with pytest.warns(UserWarning, match="many times slower.*`engine: auto`") as caught:
        assert built.gym_vector_env(2).physics == "mjx"
    assert [each.filename for each in caught if "slower" in str(each.message)] == [__file__]
    with warnings.catch_warnings():
        warnings.filterwarnings("error", message=".*many times slower")
        built.env(physics="mjx")
        scene(ROLLER, physics={"engine": "mjx"}).env()
        scene(entities={"robot": {"kind": "robot", "file": "builtin:point"}}).env()


@pytest.mark.parametrize(
    ("physics", "is_fitted"),
    [
        ({}, True),
        ({"engine": "auto"}, True),
        ({"engine": "mujoco"}, False),
        ({"engine": "warp"}, False),
        ({"engine": "mujoco", "substitute": True}, True),
        ({"engine": "auto", "solver": "pgs"}, False),
    ],
)
def test_the_model_is_fitted_to_mjx_only_where_mjx_may_step_it(physics, is_fitted):
    built = scene(ROLLER, physics=physics)
    assert codes(built) == ["mjx-substitute"] * is_fitted
    assert built.mj_model().ngeom == scene(ROLLER, physics={"substitute": False}).mj_model().ngeom + is_fitted
    if not is_fitted:
        with pytest.raises(ValueError, match="MJX cannot collide the cylinders"):
            built.env(physics="mjx")


@pytest.mark.parametrize("engine", [{}, {"engine": "auto"}, {"engine": "mujoco"}])
def test_pgs_is_kept_and_mjx_refuses_it(engine):
    built = scene(ROLLER, physics={"solver": "pgs", **engine})
    assert built.mj_model().opt.solver == mujoco.mjtSolver.mjSOL_PGS
    assert built.env(physics="auto").physics == "mujoco"
    with pytest.raises(ValueError, match="MJX has no PGS"):
        built.env(physics="mjx")


def test_pgs_beside_an_engine_without_it_is_an_error():
    assert only_error(physics={"engine": "mjx", "solver": "pgs"}).key == "physics.solver"


def test_a_bundle_keeps_its_engine(tmp_path):
    scene(ROLLER, physics={"engine": "mujoco"}).write(tmp_path)
    assert scenecc.load(tmp_path).env().physics == "mujoco"
    assert json.loads((tmp_path / "manifest.json").read_text())["version"] == 2


def test_a_recording_names_its_backend_and_opens_under_another_engine(tmp_path):
    built = scene(ROLLER)
    env = built.env(physics="mujoco")
    state = env.reset(jax.random.key(0))
    with built.recorder(tmp_path / "run.npz") as recorder:
        recorder.add(env.snapshot(state))
    with np.load(tmp_path / "run.npz") as archive:
        header = json.loads(archive["header"].tobytes())
    assert (header["physics"], header["version"]) == ("mujoco", 1)
    recorded = scene(ROLLER, physics={"engine": "auto"}).read_recording(tmp_path / "run.npz")
    assert recorded.keys() == env.snapshot(state).keys()
    np.testing.assert_array_equal(recorded["data/qpos"][0, 0], state.data.qpos)


@on_cpu
@pytest.mark.slow
def test_the_commands_name_the_engine_and_warn_once(tmp_path):
    path = written(tmp_path, f"scenecc: 1{ROLLER}")
    unasked = python("-m", "scenecc", "inspect", path)
    assert "Physics: mjx" in succeeded(unasked)
    assert unasked.stderr.count("many times slower") == 1
    asked = python("-m", "scenecc", "run", path, "--physics", "auto", "--envs", 1, "--steps", 1, "--no-split")
    assert "with mujoco physics" in succeeded(asked)
    assert "slower" not in asked.stderr


def test_the_engine_is_no_part_of_the_source_by_which_older_recordings_open():
    engines = [{}, *({"engine": name} for name in ("auto", "mujoco", "mjx"))]
    assert len({scene(ROLLER, physics=physics)._compiled.program.source for physics in engines}) == 1


@pytest.mark.slow
def test_choosing_an_engine_for_gymnasium_leaves_the_process_free_to_fork():
    code = """
    import gymnasium, scenecc
    from scenecc._forks import jax_runs_here
    for name in ("SafetyPointGoal1", "GuardPoint8Hazards"):
        print(gymnasium.make(f"scenecc/{name}-v1").unwrapped.physics, jax_runs_here())
    """
    assert succeeded(python("-c", code)).split() == ["mujoco", "False", "mjx", "False"]
