"""Writes a sample for tests/samples/: python tools/make_sample_recording.py FOLDER

From the `scene.yaml` in FOLDER come `bundle/`, the recording `run.npz`, and `expected.npz`, which holds the actions and
what each step gave. Run it with the release that the sample stands for. It never replaces a sample.
"""

import argparse
from pathlib import Path

import scenecc  # isort: skip  (before JAX starts)
import jax
import numpy as np

WORLDS = 3
STEPS = 5
SEED = 0


def write_sample(folder: Path) -> None:
    scene = scenecc.build(folder / "scene.yaml")
    scene.write(folder / "bundle")
    envs = scene.vector_env(WORLDS, physics="mujoco")
    actions = np.random.default_rng(SEED).uniform(-1, 1, (STEPS - 1, WORLDS, *scene.action_spec.shape))

    states = [envs.reset(jax.random.key(SEED))]
    for action in actions:
        states.append(envs.step(states[-1], action))
    with scene.recorder(folder / "run.npz") as recorder:
        for state in states:
            recorder.add(state)

    np.savez_compressed(
        folder / "expected.npz",
        seed=SEED,
        segments=scene.segments,
        actions=actions,
        reward=[state.reward for state in states],
        truncated=[state.truncated for state in states],
        **{f"obs/{name}": [state.obs[name] for state in states] for name in scene.observation_spec},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if any((folder / name).exists() for name in ("bundle", "run.npz", "expected.npz")):
        parser.error(f"{folder} already holds a sample, which stands for the files that users have; use a new folder")
    write_sample(folder)


if __name__ == "__main__":
    main()
