"""Episode lengths in specs, the modes of autoreset, and pickling."""

import copy
import pickle

import gymnasium
import jax
import numpy as np
import pytest
from cart import ACTIONS, STEPS, WORLDS, cart
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from helpers import python, succeeded

import scenecc

PICK = "scenecc/PickCube-v1"
POINT = "scenecc/GuardPoint8Hazards-v1"


def limits(env):
    """The length that the spec states, and that of each thing which ends episodes."""
    inner = env.unwrapped._envs if hasattr(env, "num_envs") else env.unwrapped._env
    found = [env.spec.max_episode_steps, inner._compiled.program.episode_steps]
    return [*found, env._max_episode_steps] if isinstance(env, gymnasium.wrappers.TimeLimit) else found


def test_the_registry_states_the_episode_s_length():
    lengths = {PICK: 50, "scenecc/Tabletop-v1": 1000, "scenecc/SafetyPointCircle1-v1": 500}
    assert {name: gymnasium.spec(name).max_episode_steps for name in lengths} == lengths
    assert type(gymnasium.spec(PICK)).from_json(gymnasium.spec(PICK).to_json()).max_episode_steps == 50


def test_registering_reads_no_scene_and_a_spec_unpickles_in_a_new_process():
    code = f"""
    import pickle, sys
    spec = pickle.loads({pickle.dumps(gymnasium.spec(PICK))!r})
    import gymnasium
    print({PICK!r} in gymnasium.registry, "yaml" in sys.modules, spec.max_episode_steps)
    """
    assert succeeded(python("-c", code)) == "True False 50\n"


@pytest.mark.parametrize(("steps", "expected"), [(None, 1000), (7, 7), (2000, 2000)])
def test_make_and_make_vec_follow_the_scene(steps, expected):
    overrides = {"episode.steps": steps} if steps else {}
    assert limits(gymnasium.make(POINT, overrides=overrides)) == [expected] * 2
    assert limits(gymnasium.make_vec(POINT, 2, overrides=overrides)) == [expected] * 2
    assert limits(gymnasium.make_vec(POINT, 2, max_episode_steps=steps)) == [expected] * 2


def test_lengths_that_are_given_to_gymnasium():
    assert limits(gymnasium.make(POINT, max_episode_steps=7)) == [7, 1000, 7]
    assert gymnasium.make_vec(POINT, 1, "sync", max_episode_steps=7).spec.max_episode_steps == 7
    envs = gymnasium.make_vec(POINT, 2, max_episode_steps=7, autoreset_mode=AutoresetMode.SAME_STEP)
    again = gymnasium.make_vec(envs.spec)
    assert (limits(again), again.num_envs, again.metadata["autoreset_mode"]) == ([7, 7], 2, AutoresetMode.SAME_STEP)
    with pytest.raises(scenecc.SceneError, match=r"episode\.steps"):
        gymnasium.make_vec(POINT, 2, max_episode_steps=0)


def test_a_scene_s_own_environments_have_a_spec():
    built = cart()
    env = gymnasium.wrappers.RecordEpisodeStatistics(built.gym_env(physics="mujoco"))
    assert limits(env) == limits(built.gym_vector_env(2, physics="mujoco")) == [STEPS] * 2
    assert env.spec.make(render_mode="rgb_array").render_mode == "rgb_array"
    for mode in ("same", AutoresetMode.DISABLED):
        with pytest.raises(ValueError, match=r"AutoresetMode.SAME_STEP \('SameStep'\)"):
            built.gym_vector_env(2, physics="mujoco", autoreset_mode=mode)


@pytest.fixture(scope="module")
def next_step():
    return cart().gym_vector_env(WORLDS, physics="mujoco")


@pytest.mark.slow
def test_both_modes_of_autoreset_give_the_same_episodes(next_step):
    same_step = cart().gym_vector_env(WORLDS, physics="mujoco", autoreset_mode=AutoresetMode.SAME_STEP)
    runs = []
    for envs in map(gymnasium.wrappers.vector.RecordEpisodeStatistics, (same_step, next_step)):
        envs.reset(seed=0)
        runs.append([envs.step(action) for action in ACTIONS[: STEPS + 1]])
    same, deferred = runs
    ends = np.array([terminated | truncated for _, _, terminated, truncated, _ in deferred]).argmax(axis=0)
    assert len(set(ends)) > 1
    for world, end in enumerate(ends):
        obs, reward, _, _, info = same[end]
        last, last_reward, _, _, last_info = deferred[end]
        np.testing.assert_allclose(info["final_obs"][world]["goal"], last["goal"][world], atol=1e-6)
        np.testing.assert_allclose(obs["goal"][world], deferred[end + 1][0]["goal"][world], atol=1e-6)
        assert reward[world] == pytest.approx(last_reward[world], abs=1e-6)
        assert info["final_info"]["cost"][world] == last_info["cost"][world]
        assert info["episode"]["l"][world] == end + 1
    for _, _, terminated, truncated, info in same:
        if (ended := terminated | truncated).any():
            masks = info["_final_obs"], info["_final_info"], info["final_info"]["_cost"]
            assert all((mask == ended).all() for mask in (*masks, [each is not None for each in info["final_obs"]]))
        else:
            assert "final_obs" not in info


@pytest.mark.slow
def test_a_command_set_between_episodes_is_for_the_next_one(next_step):
    far, near = [0.9, 0, 0], [0, 0, 0]
    rest = np.zeros((WORLDS, 1))
    next_step.reset(seed=0, options={"layout": {"goal": {"pos": [near] + [far] * (WORLDS - 1)}}})
    assert next_step.step(rest)[2].tolist() == [True] + [False] * (WORLDS - 1)
    commands = np.arange(2.0 * WORLDS).reshape(WORLDS, 2)
    next_step.set_command("walk", commands)
    walks = [next_step.step(rest)[0]["walk"] for _ in range(STEPS)]
    np.testing.assert_array_equal(walks[:-1], [commands] * (STEPS - 1))
    np.testing.assert_array_equal(walks[-1], [commands[0]] + [[1, 0]] * (WORLDS - 1))


class Counting:
    keeps_scene_task = True
    lasting_memory = 0

    def reset(self, context):
        return scenecc.TaskResult(memory=context.key)

    def step(self, context, memory):
        total = context.lasting_memory + 1
        return scenecc.TaskResult(reward=1.0 * total, memory=memory, lasting_memory=total)


@pytest.mark.slow
@pytest.mark.parametrize("is_batch", [False, True])
def test_a_copy_goes_on_from_the_middle_of_an_episode(is_batch, next_step):
    actions = ACTIONS if is_batch else ACTIONS[:, 0]
    env = next_step if is_batch else cart().gym_env(task=Counting(), physics="mujoco").spec.make()
    assert pickle.loads(pickle.dumps(env)).spec.max_episode_steps == STEPS
    env.reset(seed=1)
    env.step(actions[0])
    env.unwrapped.set_command("walk", [3, 4])
    copies = [env, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    original, *others = [
        [*(each.step(action) for action in actions[:STEPS]), each.reset(), each.step(actions[0])] for each in copies
    ]
    assert all(data_equivalence(original, other, exact=True) for other in others)


@pytest.mark.slow
def test_one_world_equals_the_pure_environment_through_respawns():
    built = scenecc.build("builtin:safety_point_goal1")
    world, env = built.gym_env(), built.env()
    obs, _ = world.reset(seed=0)
    state = env.restore(world.snapshot())
    assert state.reward.devices() == {jax.devices()[0]}
    respawns = 0
    for _ in range(1000):
        bearing = (obs[12:28].argmax() + 0.5) * np.pi / 8  # of the goal, by its lidar
        action = [np.cos(bearing), np.sign(np.sin(bearing))]
        obs, reward, terminated, truncated, info = world.step(action)
        state = env.step(state, action)
        np.testing.assert_array_equal(obs, state.obs["state"])
        assert (reward, terminated, truncated) == (state.reward, state.terminated, state.truncated)
        assert info == {"cost": state.cost, **state.metrics}
        assert (type(reward), type(terminated), type(info["cost"])) == (float, bool, float)
        respawns += info["success"]
    assert 3 < respawns < 100
    assert truncated
