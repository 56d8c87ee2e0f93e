"""Scripted controllers for the manipulation scenes. Each maps one world's state to an action.

python examples/scripted_arm.py pick_cube
python examples/scripted_arm.py wipe --robot menagerie:franka_emika_panda/mjx_panda
"""

import argparse
import contextlib
from pathlib import Path

import jax
import jax.numpy as jnp
import yaml

import scenecc

SCENES = Path(__file__).parents[1] / "scenes"


def heading(quat):
    w, x, y, z = quat
    return jnp.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))


def pointing(quat):
    """The frame's +z."""
    w, x, y, z = quat
    return jnp.array([2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)])


def square_up(hand_quat, cube_quat):
    """The least turn about the vertical that lines the fingers up with two of the cube's faces."""
    return (heading(cube_quat) - heading(hand_quat) + jnp.pi / 4) % (jnp.pi / 2) - jnp.pi / 4


def pick_cube(env, state):
    """Lines up above the cube, goes down, closes, and carries. The fingers' gap shows how far it has got."""
    hand, hand_quat = env.pose(state, "robot/hand")
    cube, cube_quat = env.pose(state, "cube")
    goal, _ = env.pose(state, "goal")
    direction = pointing(hand_quat)
    to_cube = cube - (hand + 0.103 * direction)
    twist = square_up(hand_quat, cube_quat)
    gap = jnp.linalg.norm(env.pose(state, "robot/left_finger")[0] - env.pose(state, "robot/right_finger")[0])

    off_line = jnp.linalg.norm(to_cube[:2]) + 0.05 * jnp.abs(twist)
    hover = jnp.array([0, 0, 1]) * jnp.clip(3 * (off_line - 0.012), 0, 0.07)
    around = jnp.linalg.norm(to_cube) < jnp.where(gap < 0.07, 0.025, 0.012)
    holding = around & (gap < 0.046)
    move = jnp.where(holding, goal - cube, to_cube + hover)
    turn = jnp.cross(direction, jnp.array([0, 0, -1])).at[2].set(jnp.where(holding, 0, twist))
    gripper = jnp.where(around, -1.0, 1.0)
    return jnp.concatenate([0.4 * move / 0.04, 0.4 * turn / jnp.radians(6), gripper[None]])


def carry(tool, item, spot, grasped, clearance):
    """Where the tool should go, and whether to close, to set an item's center down at a spot beyond a rim."""
    to_item, to_spot = item - tool, spot - item
    up = jnp.array([0, 0, 1])
    aside = jnp.linalg.norm(to_spot[:2])
    arrived = (aside < 0.03) & (to_spot[2] > -0.008)

    hover = jnp.clip(6 * (jnp.linalg.norm(to_item[:2]) - 0.008), 0, clearance + 0.04)
    rise = to_spot[2] + jnp.clip(8 * (aside - 0.015), 0, clearance)
    travel = to_spot.at[2].set(0) * jnp.clip(1.2 - rise / 0.04, 0, 1) + rise * up
    move = jnp.where(grasped, travel, to_item + hover * up)
    close = grasped | (jnp.linalg.norm(to_item) < 0.012)
    return jnp.where(arrived, 0, move), close & ~arrived


def place_in_bin(env, state):
    """Grasps the cube square on, lifts it over the rim, and lets go just above the bin's floor."""
    hand, hand_quat = env.pose(state, "robot/hand")
    cube, cube_quat = env.pose(state, "cube")
    spot = env.pose(state, "bin/bottom")[0] + jnp.array([0, 0, 0.02])
    grasped = state.metrics["grasped"]
    direction = pointing(hand_quat)
    move, close = carry(hand + 0.103 * direction, cube, spot, grasped, clearance=0.1)
    twist = jnp.where(grasped, 0, square_up(hand_quat, cube_quat))
    turn = jnp.cross(direction, jnp.array([0, 0, -1])).at[2].set(twist)
    return jnp.concatenate([0.4 * move / 0.04, 0.4 * turn / jnp.radians(6), jnp.where(close, -1.0, 1.0)[None]])


def wipe(env, state):
    """Keeps the pad just on the table, and heads for the nearest dirt."""
    offsets = env.pose(state, "dirt")[0] - env.pose(state, "pad")[0] + jnp.array([0, 0, 0.015])
    return 0.4 * offsets[jnp.linalg.norm(offsets, axis=-1).argmin()] / 0.02


CONTROLLERS = {"pick_cube": pick_cube, "place_in_bin": place_in_bin, "wipe": wipe}


def build(name, robot=None):
    """Returns the scene, with another robot if one is named, and the length of its episodes."""
    description = yaml.safe_load((SCENES / f"{name}.yaml").read_text())
    if robot:
        description["entities"]["robot"]["file"] = str(Path(robot).resolve()) if Path(robot).exists() else robot
    with contextlib.chdir(SCENES):
        return scenecc.build(description), description["episode"]["steps"]


def success_rate(name, *, robot=None, worlds=64, physics="mujoco", seed=0):
    scene, steps = build(name, robot)
    env = scene.env(physics=physics)

    def episode(key):
        def step(state, _):
            state = env.step(state, CONTROLLERS[name](env, state))
            return state, state.metrics["success"]

        return jax.lax.scan(step, env.reset(key), length=steps)[1].any()

    return float(jax.jit(jax.vmap(episode))(jax.random.split(jax.random.key(seed), worlds)).mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("name", choices=CONTROLLERS)
    parser.add_argument("--robot", help="a robot file, instead of the built-in arm")
    parser.add_argument("--worlds", type=int, default=64)
    parser.add_argument("--physics", default="mujoco", choices=["mjx", "mujoco", "warp"])
    print(f"Succeeded in {success_rate(**vars(parser.parse_args())):.0%} of episodes")
