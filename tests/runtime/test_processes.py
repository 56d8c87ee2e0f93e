"""Forks, and what a process leaves on disk."""

import os

import pytest
from helpers import python, succeeded

pytestmark = pytest.mark.slow
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

POINT = """
    import gymnasium, jax, multiprocessing, numpy as np, scenecc
    built = scenecc.build({
        "scenecc": 1,
        "entities": {"robot": {"kind": "robot", "file": "builtin:point"}},
        "sensors": {"joints": {"kind": "joints", "target": "robot"}},
    })
    make = lambda: built.gym_env(physics="mujoco")
"""


@needs_fork
@pytest.mark.parametrize("physics", ["mujoco", "mjx"])
def test_making_a_gymnasium_environment_does_not_start_jax(physics):
    code = f"""
    import gymnasium, scenecc
    from jax._src import xla_bridge
    for name in ("GuardPoint8Ghosts", "PickCube", "Wipe"):
        gymnasium.make(f"scenecc/{{name}}-v1", physics={physics!r}).close()
    print(xla_bridge.backends_are_initialized())
    """
    assert succeeded(python("-c", code)) == "False\n"


@needs_fork
def test_mjx_steps_in_a_forked_worker():
    code = """
    envs = gymnasium.vector.AsyncVectorEnv([built.gym_env], context="fork")
    before, _ = envs.reset(seed=0)
    after = envs.step(np.ones((1, 2), np.float32))[0]
    envs.close()
    assert (after != before).any()
    """
    succeeded(python("-c", POINT + code))


@needs_fork
def test_forks_work_before_first_use_and_are_refused_after_it():
    code = """
    actions = np.array([[1, 0], [0.5, 1]], np.float32)
    envs = gymnasium.vector.AsyncVectorEnv([make, make], context="fork")
    envs.reset(seed=0)
    forked = envs.step(actions)[0]
    envs.close()

    own = gymnasium.vector.SyncVectorEnv([make, make])
    own.reset(seed=0)
    jax.tree.map(np.testing.assert_array_equal, forked, own.step(actions)[0])

    def refuses(call):
        try:
            call()
        except RuntimeError as error:
            return "spawn" in str(error)

    assert refuses(gymnasium.vector.AsyncVectorEnv([make, make], context="fork").reset)

    env, observe, key = built.env(physics="mujoco"), built.observer(physics="mujoco"), jax.random.key(0)
    state = env.reset(key)
    calls = [
        built.env, built.observer, lambda: built.vector_env(2), lambda: built.gym_vector_env(2),
        lambda: env.reset(key), lambda: env.step(state, actions[0]), lambda: env.render(state),
        lambda: env.pose(state, "robot"), lambda: observe(state.data), lambda: own.step(actions),
    ]
    def child():
        assert all(map(refuses, calls))
        built.mj_model()

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0
    own.step(actions)
    """
    succeeded(python("-c", POINT + code, timeout=200))


def test_mujoco_writes_no_log_file_when_it_warns_in_threads(tmp_path):
    (tmp_path / "spring.xml").write_text(
        '<mujoco><worldbody><body><joint type="slide" stiffness="1e14" springref="1"/><geom size="0.1"/></body>'
        "</worldbody></mujoco>"
    )
    code = """
    import jax, numpy as np, scenecc
    built = scenecc.build({"scenecc": 1, "entities": {"spring": {"kind": "robot", "file": "spring.xml"}}})
    envs = built.vector_env(8, physics="mujoco")
    assert envs.step(envs.reset(jax.random.key(0)), np.zeros((8, 0))).metrics["diverged"].all()
    """
    process = python("-c", code, cwd=tmp_path, SCENECC_NUM_THREADS=2)
    succeeded(process)
    assert "unstable" in process.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["spring.xml"]


def test_a_damaged_xla_program_is_replaced(tmp_path, monkeypatch):
    code = """
    import warnings, jax, numpy as np
    from scenecc._runtime.jax_setup import configure_jax
    warnings.simplefilter("error")
    configure_jax()
    events = []
    jax.monitoring.register_event_listener(lambda event, **_: events.append(event))
    print([int(jax.jit(lambda x: x * factor)(np.int32(2))) for factor in range(2, 6)])
    print(events.count("/jax/compilation_cache/cache_hits"))
    """
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR", raising=False)

    def hits(folder=tmp_path):
        process = python("-c", code, SCENECC_CACHE_DIR=folder, JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS=0)
        results, count = succeeded(process).splitlines()
        assert results == "[4, 6, 8, 10]"
        return int(count)

    assert hits() == 0
    emptied, cut, flipped, _ = (tmp_path / "xla").iterdir()
    emptied.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:100])
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 1
    flipped.write_bytes(content)
    assert [hits(), hits()] == [1, 4]
    assert hits(folder=cut) == 0  # a file, so that nothing can be cached
