"""Runs MuJoCo Playground's own training script on a scene. Whatever follows the scene is passed to that script.

    python examples/playground_train.py builtin:safety_point_goal1 --num_timesteps 1000000 --num_envs 256

It needs the `playground` extra, and writes checkpoints and a video under `logs/`.
"""

import argparse
import sys

import imageio_ffmpeg
import mediapy
from learning import train_jax_ppo

import scenecc


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scene")
    parser.add_argument("flags", nargs=argparse.REMAINDER, help="those of `train-jax-ppo`")
    arguments = parser.parse_args()

    scene = scenecc.build(arguments.scene)
    if "state" in scene.observation_spec and (unread := sorted(scene.observation_spec.keys() - {"state"})):
        print(f"The script's policy reads only `state`, so this leaves out: {', '.join(unread)}")
        scene = scenecc.build(arguments.scene, overrides={f"observations.{name}": None for name in unread})
    env = scene.playground_env()
    sizes = env.observation_size
    if not (isinstance(sizes, int) or (isinstance(sizes, dict) and "state" in sizes)):
        parser.error("the script's policy reads one vector; join its channels as `state` under `observations`")
    env.register("Scene")

    mediapy.set_ffmpeg(imageio_ffmpeg.get_ffmpeg_exe())  # the script writes its video with one from the PATH otherwise
    impl = "warp" if env.physics == "warp" else "jax"
    sys.argv[1:] = ["--env_name=Scene", f"--impl={impl}", *arguments.flags]
    train_jax_ppo.run()


if __name__ == "__main__":
    main()
