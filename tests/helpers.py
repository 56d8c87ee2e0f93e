"""Small things that many tests need."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import mujoco
import pytest
import yaml

import scenecc

ROOT = Path(__file__).parents[1]
SCENES = ROOT / "scenes"
SELF_CONTAINED = [path for path in sorted(SCENES.glob("*.yaml")) if not path.stem.startswith("go1")]
"""The shipped scenes that need nothing from Menagerie."""


def described(text, **sections):
    return {"scenecc": 1, **(yaml.safe_load(textwrap.dedent(text)) or {}), **sections}


def scene(text="", **sections):
    """Builds YAML text, whose version line may be left out."""
    return scenecc.build(described(text, **sections))


def written(folder, text, name="scene.yaml"):
    path = folder / name
    path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return path


def only_error(text="", **sections):
    with pytest.raises(scenecc.SceneError) as caught:
        scene(text, **sections)
    (error,) = [found for found in caught.value.diagnostics if found.severity == "error"]
    return error


def codes(built):
    return sorted(warning.code for warning in built.warnings)


def at_start(built):
    model = built.mj_model()
    data = mujoco.MjData(model)
    mujoco.mj_resetDataKeyframe(model, data, model.key("initial").id)
    mujoco.mj_forward(model, data)
    return model, data


def python(*arguments, cwd=None, timeout=500, **environment):
    """Runs another interpreter, and returns the finished process."""
    command = [sys.executable, *(textwrap.dedent(str(argument)) for argument in arguments)]
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, env=environment, timeout=timeout)


def succeeded(process):
    assert process.returncode == 0, process.stderr[-3000:]
    return process.stdout
