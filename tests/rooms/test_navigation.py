"""Episodes in a choice of two rooms: one as it is drawn, and the same one turned, shifted and raised in its file."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import scene
from rooms.room_files import KEEPOUT, clearance, goal, room, room_mesh, round_the_partition, rover, saved
from scipy.spatial.transform import Rotation

import scenecc

YAWS_DEG = np.array([0, 65])
SHIFTS = np.array([(0, 0, 0), (0.4, -0.3, 0.25)])
REACH = {"kind": "reach", "frame": "rover/base", "target": "goal", "distance": "geodesic"}
PHYSICS = {"timestep": 0.005, "substeps": 20}
CELL = 0.05
WALL = 0.01  # half the thickness that a sheet is given


@pytest.fixture(scope="module")
def choice(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rooms")
    for number, (yaw_deg, shift) in enumerate(zip(YAWS_DEG, SHIFTS, strict=True)):
        saved(folder / f"{number}.stl", room_mesh(), yaw_deg=yaw_deg, shift=shift)
    return str(folder / "*.stl")


def options(state):
    return np.asarray(state.data.userdata[..., 0]).astype(int)


def turns(option):
    return Rotation.from_euler("z", YAWS_DEG[option][..., None], degrees=True)


def in_room(option, points):
    return turns(option).inv().apply(np.array(points) - SHIFTS[option])


def in_world(option, point):
    return turns(option).apply(np.append(point, 0)) + SHIFTS[option]


@pytest.mark.slow
def test_resets_and_respawns_are_on_the_connected_floor_of_the_episodes_room(choice):
    anywhere = {"pos": {"uniform": [[-3, -3, 0], [3, 3, 1]]}, "euler_deg": {"uniform": [[0, 0, 0], [0, 0, 360]]}}
    entities = {"room": room(choice, **anywhere), "rover": rover(), "goal": goal()}
    task = REACH | {"on_success": "respawn", "within": 100}
    envs = scene(entities=entities, task=task, episode={"steps": 2}).vector_env(200, physics="mujoco")
    states = [envs.reset(jax.random.key(0))]
    for _ in range(2):
        states.append(envs.step(states[-1], jnp.zeros((200, 2))))
    assert (options(states[0]) != options(states[2])).any()
    assert (envs.pose(states[0], "goal")[0] != envs.pose(states[1], "goal")[0]).any(axis=1).all()
    for state in states:
        assert not state.metrics["layout_failed"].any()
        origin, quat = map(np.array, envs.pose(state, "room"))
        for name, height in (("rover", 0.06), ("goal", 0)):
            in_entity = Rotation.from_quat(quat, scalar_first=True).inv().apply(envs.pose(state, name)[0] - origin)
            points = in_room(options(state), in_entity)
            assert KEEPOUT <= clearance(points[:, :2]).min() < KEEPOUT + 0.1
            assert 0.5 < (points[:, 0] < 0).mean() < 0.75
            np.testing.assert_allclose(points[:, 2], height, atol=1e-3)


@pytest.fixture(scope="module")
def built(choice):
    entities = {"room": room(choice), "rover": rover(), "goal": goal()}
    return scene(entities=entities, task=REACH, physics=PHYSICS)


@pytest.fixture(scope="module")
def env(built):
    return built.env(physics="mujoco")


def start(env, option, rover_xy, goal_xy, yaw=0.0):
    """Points and the yaw are in the room's own frame."""
    layout = {
        "rover": {"pos": in_world(option, rover_xy)[:2], "yaw": yaw + np.radians(YAWS_DEG[option])},
        "goal": {"pos": in_world(option, goal_xy)[:2]},
    }
    states = (env.reset(jax.random.key(seed), layout=layout) for seed in range(20))
    return next(state for state in states if options(state) == option)


@pytest.mark.slow
@pytest.mark.parametrize("option", [0, 1])
def test_the_distance_is_that_of_the_shortest_path(env, option):
    def distance(first, second):
        return float(env.step(start(env, option, first, second), jnp.zeros(2)).metrics["distance"])

    assert distance((-1.5, -1), (-0.5, 0.7)) == pytest.approx(np.hypot(1, 1.7), abs=2e-3)
    for ends in [((-0.3, -1.2), (0.3, -1.2)), ((-1.7, -0.4), (1.0, -1.0)), ((-0.6, 0.1), (1.1, 0.4))]:
        tight, wide = (round_the_partition(*ends, KEEPOUT + WALL + slack) for slack in (-CELL, CELL))
        assert tight < distance(*ends) < 1.013 * wide
    beside_the_wall = distance((-0.3, -1.2), (0.04, -1.2))
    assert beside_the_wall > round_the_partition((-0.3, -1.2), (KEEPOUT, -1.2), KEEPOUT)


@pytest.mark.slow
def test_spl_weighs_a_detour_and_survives_snapshots_recordings_and_bundles(built, env, tmp_path):
    states = [start(env, 1, (-0.8, 1), (0.2, 1))]
    while not states[-1].terminated:
        states.append(env.step(states[-1], jnp.full(2, -0.4 if len(states) < 15 else 0.4)))
    path = np.array([state.data.qpos[:2] for state in states])
    traveled = np.linalg.norm(np.diff(path, axis=0), axis=1).sum()
    assert traveled > 1.3
    assert [float(state.metrics["spl"]) for state in states[-2:]] == pytest.approx([0, 1 / traveled], abs=1e-3)
    np.testing.assert_allclose(sum(state.reward for state in states), 2 - states[-1].metrics["distance"], atol=1e-3)

    with built.recorder(tmp_path / "run.npz") as recorder:
        recorder.add(states[-2])
    built.write(tmp_path / "bundle")
    loaded = scenecc.load(tmp_path / "bundle")
    again = loaded.env(physics="mujoco")
    snapshot = {name: array[0, 0] for name, array in loaded.read_recording(tmp_path / "run.npz").items()}
    jax.tree.map(np.testing.assert_array_equal, again.step(again.restore(snapshot), jnp.full(2, 0.4)), states[-1])


@pytest.mark.slow
@pytest.mark.parametrize("physics", ["mujoco", "mjx", "warp"])
def test_only_the_episodes_room_stops_a_rover(choice, physics):
    entities = {"room": room(choice), "rover": rover(), "goal": goal()}
    env = scene(entities=entities, physics=PHYSICS).env(physics=physics)
    for option in (0, 1):
        # In either room, this line crosses a wall of the other.
        state = start(env, option, (-1.7, -1), (1, 1))
        for _ in range(35):
            state = env.step(state, jnp.ones(2))
        assert not state.metrics["contact_overflow"]
        x, _, z = in_room(option, state.data.qpos[:3])  # its smooth hull slides along the wall
        assert -0.18 < x < -0.1
        assert z == pytest.approx(0.06, abs=0.005)


@pytest.mark.slow
def test_a_robot_with_a_planar_base_glides_on_either_floor_and_feels_the_wall(choice):
    entities = {"room": room(choice), "rover": rover() | {"file": "builtin:point"}, "goal": goal()}
    sensors = {"bumper": {"kind": "contact", "parent": "rover/base", "target": "room"}}
    observations = {"bump": "bumper.touching"}
    built = scene(entities=entities, sensors=sensors, observations=observations, physics={"substeps": 50})
    env = built.env(physics="mujoco")
    for option in (0, 1):
        state = start(env, option, (-1, -1), (1, 1))
        bumps = []
        for _ in range(30):
            state = env.step(state, jnp.array([1.0, 0.0]))
            bumps.append(bool(state.obs["bump"].any()))
        assert not bumps[0] and any(bumps)
        np.testing.assert_allclose(in_room(option, env.pose(state, "rover")[0]), (-0.16, -1, 0.1), atol=0.03)
