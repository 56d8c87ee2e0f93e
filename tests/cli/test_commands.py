import json
import os
import pty
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, SCENES, python, succeeded, written
from PIL import Image

import scenecc

BAD = 'scenecc: 1\nentities:\n  "a%b": {kind: table, size: [1, 1, 1], "x\\n::error::y": 1}\n'


def run(*arguments, cwd=None):
    return python("-m", "scenecc", *arguments, cwd=cwd)


@pytest.mark.slow
def test_new_then_build_then_render(tmp_path):
    succeeded(run("new", "tabletop", cwd=tmp_path))
    report = succeeded(run("build", "tabletop.yaml", cwd=tmp_path))
    assert "(120, 160, 3)" in report
    assert "Device: " in report
    out = tmp_path / "build/tabletop"
    assert sorted(path.stem for path in (out / "previews").iterdir()) == ["joints", "lidar", "side", "wrist"]
    assert scenecc.load(out).fingerprint == scenecc.build(SCENES / "tabletop.yaml").fingerprint
    succeeded(run("render", out, "-o", "side.png", "--width", 320, cwd=tmp_path))
    image = np.asarray(Image.open(tmp_path / "side.png")).astype(int)
    assert image.shape == (240, 320, 3)
    assert ((image[..., 0] > 150) & (image[..., 1] < 50)).sum() > 30  # the red cube

    (tmp_path / "tabletop.yaml").write_text("scenecc: 1\nentities: 3")
    assert run("build", "tabletop.yaml", cwd=tmp_path).returncode == 1
    assert run("new", "tabletop", cwd=tmp_path).returncode == 2
    assert (tmp_path / "tabletop.yaml").read_text().endswith("3")
    assert scenecc.load(out).segments


@pytest.mark.slow
def test_previews_replace_only_previews_and_stay_in_their_folder(tmp_path):
    path = written(tmp_path, "{scenecc: 1, sensors: {'a\\b': {kind: imu}, eye: {kind: imu}}}")
    succeeded(run("build", path, "-o", tmp_path / "out"))
    assert len(list((tmp_path / "out/previews").glob("*.png"))) == 2
    (tmp_path / "out/previews/eye.png").write_text("mine")
    process = run("build", path, "-o", tmp_path / "out")
    assert (process.returncode, "foreign-file" in process.stderr) == (1, True)
    assert (tmp_path / "out/previews/eye.png").read_text() == "mine"


def test_validate_s_formats(tmp_path):
    path = written(tmp_path, BAD, "a,b.yaml")
    text, as_json, github = (run("validate", path, "--format", name) for name in ("text", "json", "github"))
    assert {(each.returncode, each.stderr) for each in (text, as_json, github)} == {(1, "")}
    assert "1 error" in text.stdout
    assert not any(line.startswith("::") for line in text.stdout.splitlines())
    (found,) = json.loads(as_json.stdout)
    assert (found["code"], found["line"], found["column"], found["path"]) == ("unknown-key", 3, 41, str(path))
    (line,) = github.stdout.splitlines()
    assert line.startswith(f"::error file={tmp_path}/a%2Cb.yaml,line=3,col=41,title=unknown-key::")


def test_schema_only_opens_no_files(tmp_path):
    path = written(tmp_path, "{scenecc: 1, entities: {room: {kind: background, file: elsewhere.glb}}}")
    assert (run("validate", path).returncode, run("validate", "--schema-only", path).returncode) == (1, 0)


def test_schema():
    assert json.loads(succeeded(run("schema"))) == json.loads((ROOT / "schemas/scene.v1.json").read_text())


@pytest.mark.parametrize(
    "arguments", [["frobnicate"], ["validate"], ["new", "tabletpo"], ["render", "a.yaml", "-o", "a.txt"]]
)
def test_bad_usage(arguments, tmp_path):
    process = run(*arguments, cwd=tmp_path)
    assert process.returncode == 2
    assert "Traceback" not in process.stderr


def test_progress_shows_on_a_terminal():
    reader, terminal = pty.openpty()
    command = [sys.executable, "-m", "scenecc", "validate", SCENES / "tabletop.yaml"]
    subprocess.run(command, stderr=terminal, stdout=subprocess.DEVNULL, env=os.environ | {"TERM": "xterm"}, check=True)
    assert b"Checking" in os.read(reader, 1 << 16)
