"""Autoreset, snapshots and backends."""

import jax
import numpy as np
import pytest
from helpers import SCENES, python, scene, succeeded

import scenecc
from scenecc._trace.cpu import CpuTracer

KEY = jax.random.key(0)
ARENA = """
    episode: {steps: 4}
    entities:
      floor: {kind: floor}
      robot: {kind: robot, file: "builtin:point", place: {extent: [4, 4], keepout: 0.5, yaw_deg: {uniform: [0, 360]}}}
      goal: {kind: goal, radius: 0.2, place: {extent: [4, 4], keepout: 0.5}}
    sensors:
      eye: {kind: camera, pos: [0, 0, 5], look_at: [0, 0, 0], width: 24, height: 24}
      joints: {kind: joints, target: robot}
    task: {kind: reach, frame: robot, target: goal}
    """


def world(tree, index):
    return jax.tree.map(lambda array: array[index], tree)


def test_autoreset_tells_termination_from_truncation_and_samples_new_layouts():
    built = scene(ARENA)
    envs, observe = built.vector_env(3, physics="mujoco"), built.observer()
    state = envs.reset(KEY, layout={"robot": {"pos": [0, 0]}, "goal": {"pos": [[0.1, 0], [1, 1], [1, 1]]}})
    flags, goals = [], [envs.pose(state, "goal")[0]]
    for _ in range(9):
        before, state = state, envs.step(state, np.zeros((3, 2)))
        flags.append((state.terminated.tolist(), state.truncated.tolist()))
        goals.append(envs.pose(state, "goal")[0])
        np.testing.assert_array_equal(state.obs["eye"], observe(state.data)["eye"])
        np.testing.assert_array_equal(state.final_obs["eye"], before.obs["eye"])  # nothing moves within an episode
        np.testing.assert_array_equal(state.data.time == 0, state.terminated | state.truncated)
    assert flags[0] == ([True, False, False], [False] * 3)
    assert [step for step, (_, truncated) in enumerate(flags, 1) if truncated[0]] == [5, 9]
    assert [step for step, (_, truncated) in enumerate(flags, 1) if truncated[1]] == [4, 8]
    assert len({tuple(goal.tolist()) for each in goals for goal in each}) == 2 + 3 + 2 + 2


@pytest.mark.slow
def test_only_the_worlds_that_ended_get_a_second_image(monkeypatch):
    traced, trace = [], CpuTracer.__call__
    monkeypatch.setattr(
        CpuTracer, "__call__", lambda self, inputs, out: (traced.append(len(out[0])), trace(self, inputs, out))[1]
    )
    envs = scene(ARENA).vector_env(5, physics="mujoco", tracer="numba")
    state = envs.reset(KEY, layout={"robot": {"pos": [0, 0]}, "goal": {"pos": [[0.1, 0]] * 2 + [[1, 1]] * 3}})
    for expected in (7, 5):
        jax.block_until_ready(state), traced.clear()
        state = jax.block_until_ready(envs.step(state, np.zeros((5, 2))))
        assert sum(traced) == expected


@pytest.mark.parametrize("physics", ["mjx", "mujoco"])
def test_a_world_that_diverges_is_flagged_and_reset_alone(physics):
    envs = scene(ARENA).vector_env(4, physics=physics)
    start, actions = envs.reset(KEY), np.ones((4, 2))
    clean = envs.step(start, actions)
    actions[2, 0] = np.nan
    state = envs.step(start.replace(data=start.data.replace(qvel=start.data.qvel.at[1, 0].set(np.inf))), actions)
    assert state.metrics["diverged"].tolist() == state.terminated.tolist() == [False, True, True, False]
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(state))
    jax.tree.map(np.testing.assert_array_equal, world(state, np.array([0, 3])), world(clean, np.array([0, 3])))


def test_wrong_shapes_are_explained():
    built = scene(ARENA)
    env, envs = built.env(physics="mujoco"), built.vector_env(3, physics="mujoco")
    with pytest.raises(ValueError, match=r"shape \(2,\).*must have shape \(3, 2\).*robot/thrust"):
        envs.step(envs.reset(KEY), np.zeros(2))
    with pytest.raises(ValueError, match=r"must have shape \(2,\)"):
        env.step(env.reset(KEY), np.zeros((1, 2)))
    with pytest.raises(ValueError, match="one world"):
        env.step(envs.reset(KEY), np.zeros(2))
    with pytest.raises(ValueError, match="JAX key"):
        env.reset(0)
    with pytest.raises(ValueError, match="'mujoco'"):
        built.env(physics="bullet")


@pytest.mark.slow
def test_a_world_s_samples_depend_on_the_seed_and_its_index_alone():
    def run(worlds):
        envs = scene(ARENA).vector_env(worlds, physics="mujoco")
        return jax.lax.scan(lambda s, _: (envs.step(s, np.ones((worlds, 2))),) * 2, envs.reset(KEY), length=9)[
            1
        ].data.qpos

    few = run(2)
    np.testing.assert_array_equal(few, run(2))
    np.testing.assert_allclose(few, run(5)[:, :2], atol=1e-5)


RESTORE = """
    import numpy as np, scenecc
    state = scenecc.load("bundle").env(physics="mujoco").restore(dict(np.load("snapshot.npz")))
    np.savez("seen.npz", **state.obs)
    """


@pytest.mark.slow
@pytest.mark.parametrize("name", ["pick_cube", "panda_apartment"])
def test_a_snapshot_from_a_batch_gives_the_same_images_alone_in_another_process(name, tmp_path, request):
    folder = SCENES if name == "pick_cube" else request.getfixturevalue("shared") / "scenes"
    built = scenecc.build(folder / f"{name}.yaml")
    envs = built.vector_env(8, physics="mujoco")
    state = envs.reset(KEY)
    for actions in np.random.default_rng(0).uniform(-1, 1, (5, 8, *built.action_spec.shape)):
        state = envs.step(state, actions)
    snapshot = world(envs.snapshot(state), 5)
    assert sum(array.nbytes for array in snapshot.values()) < 4096
    built.write(tmp_path / "bundle"), np.savez(tmp_path / "snapshot.npz", **snapshot)
    succeeded(python("-c", RESTORE, cwd=tmp_path))
    for name in state.obs.keys() - {"state"}:
        np.testing.assert_array_equal(np.load(tmp_path / "seen.npz")[name], state.obs[name][5])
    with pytest.raises(ValueError, match="different scene"):
        scene(ARENA).env(physics="mujoco").restore(snapshot)


@pytest.mark.slow
def test_a_large_batch_with_the_vase_does_not_hang():
    code = f"""
    import scenecc, jax, numpy
    envs = scenecc.build({str(SCENES / "safety_point_goal1.yaml")!r}).vector_env(1024, physics="mjx")
    state = envs.reset(jax.random.key(0))
    for _ in range(5):
        state = envs.step(state, numpy.ones((1024, 2)))
    print(bool(numpy.isfinite(state.obs["state"]).all() and not state.terminated.any()))
    """
    assert succeeded(python("-c", code, timeout=400)) == "True\n"


DROP = """
    entities:
      table: {kind: table, size: [1, 1, 0.5], place: {extent: [0.1, 0.1]}}
      arm: {kind: robot, file: "builtin:arm", parent: table/top, pos: [-0.4, 0, 0]}
      ball: {kind: object, shape: {kind: sphere, radius: 0.03}, mass: {uniform: [0.1, 0.3]},
          parent: table/top, pos: [0.3, 0.3, 0.05]}
    sensors: {touch: {kind: contact, parent: ball}}
    observations: {force: touch.force}
    actions: {kind: delta, scale: 0.01}
    """


@pytest.mark.parametrize("physics", ["mjx", "warp"])
def test_the_backends_stay_close(physics):
    start = jax.vmap(scene(DROP).env(physics="mujoco").reset)(jax.random.split(KEY, 3))

    def run(physics):
        step, state = jax.jit(jax.vmap(scene(DROP).env(physics=physics).step)), start
        for actions in np.random.default_rng(0).uniform(-1, 1, (25, 3, 8)):
            state = step(state, actions)
        return state

    ours, truth = run(physics), run("mujoco")
    np.testing.assert_allclose(ours.data.qpos, truth.data.qpos, atol=2e-4)
    np.testing.assert_allclose(ours.obs["force"], truth.obs["force"], atol=0.01)
    assert np.ptp(truth.obs["force"][:, 2]) > 0.1
    assert not ours.metrics["contact_overflow"].any()


@pytest.mark.slow
def test_warp_reports_a_contact_buffer_that_overflows(monkeypatch):
    monkeypatch.setattr("scenecc._runtime.physics.warp._CONTACTS_A_PAIR", 1)
    box = "{kind: object, shape: {kind: box, size: [1, 1, 1]}, pos: [0, 0, 0.499]}"
    envs = scene(f"entities: {{floor: {{kind: floor}}, box: {box}}}").vector_env(2, physics="warp")
    assert envs.step(envs.reset(KEY), np.zeros((2, 0))).metrics["contact_overflow"].any()


@pytest.mark.slow
def test_a_second_run_compiles_nothing(tmp_path):
    scene(ARENA).write(tmp_path / "bundle")
    code = """
    import scenecc, jax, numpy
    events = []
    jax.monitoring.register_event_listener(events.append)
    envs = scenecc.load("bundle").vector_env(2)
    envs.step(envs.reset(jax.random.key(0)), numpy.zeros((2, 2)))
    print(*(events.count(f"/jax/compilation_cache/cache_{name}") for name in ("hits", "misses")))
    """
    cache = {"JAX_COMPILATION_CACHE_DIR": tmp_path / "xla", "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": 0}
    # The runs share only XLA's cache, so that each traces its programs.
    runs = [
        succeeded(python("-c", code, cwd=tmp_path, PYTHONHASHSEED=seed, SCENECC_CACHE_DIR=tmp_path / seed, **cache))
        for seed in ("1", "2")
    ]
    (_, compiled), second = (tuple(map(int, run.split()[-2:])) for run in runs)
    assert compiled >= 2
    assert second == (compiled, 0)


@pytest.mark.slow
def test_a_program_may_exit_with_steps_still_queued(tmp_path):
    scene(ARENA).write(tmp_path)
    code = """
    import scenecc, jax, numpy
    def main():
        envs = scenecc.load(".").vector_env(256, physics="mujoco")
        state = envs.reset(jax.random.key(0))
        for _ in range(30):
            state = envs.step(state, numpy.zeros((256, 2)))
    main()
    print("done")
    """
    assert succeeded(python("-c", code, cwd=tmp_path, timeout=120)) == "done\n"
