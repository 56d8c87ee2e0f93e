"""Writes a sample for tests/samples/: python tools/make_sample_journal.py SAMPLE FOLDER

It runs SAMPLE, which make_sample_recording.py wrote, with the same seed and actions. FOLDER gets the recording as it is
before closing, `unclosed.npz`, and after, `run.npz`. It never replaces a sample.
"""

import argparse
import shutil
from pathlib import Path

import scenecc  # isort: skip  (before JAX starts)
import jax
import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sample", type=Path)
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    if arguments.folder.exists():
        parser.error(f"{arguments.folder} exists, and a sample stands for the files that users have; use a new folder")
    scene = scenecc.load(arguments.sample / "bundle")
    expected = np.load(arguments.sample / "expected.npz")
    envs = scene.vector_env(expected["actions"].shape[1], physics="mujoco")
    with scene.recorder(arguments.folder / "run.npz") as recorder:
        state = envs.reset(jax.random.key(expected["seed"]))
        recorder.add(state)
        for action in expected["actions"]:
            state = envs.step(state, action)
            recorder.add(state)
        shutil.copy(arguments.folder / "run.npz", arguments.folder / "unclosed.npz")


if __name__ == "__main__":
    main()
