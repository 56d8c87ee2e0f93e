"""Writes tests/samples/recording_v1/: a recording of the scene there, and the pixels that its policy saw.

Once a release has shipped the sample, leave it alone: it stands for the files that users have.
"""

from pathlib import Path

import scenecc  # isort: skip  (before JAX starts)
import jax
import numpy as np
from PIL import Image

FOLDER = Path(__file__).parents[1] / "tests/samples/recording_v1"
WORLDS, STEPS = 2, 5


def main() -> None:
    scene = scenecc.build(FOLDER / "scene.yaml")
    envs = scene.vector_env(WORLDS, physics="mujoco")
    state, seen = envs.reset(jax.random.key(0)), []
    with scene.recorder(FOLDER / "run.npz") as recorder:
        for _ in range(STEPS):
            recorder.add(state)
            seen.append(np.vstack(state.obs["rgb"]))
            state = envs.step(state, np.ones((WORLDS, *scene.action_spec.shape)))
    Image.fromarray(np.hstack(seen)).save(FOLDER / "seen.png")


if __name__ == "__main__":
    main()
