import os
import re
import sys

import numpy as np
import pytest
from helpers import SCENES, written

from scenecc._watch import hardware


@pytest.mark.slow
def test_the_report_covers_speed_memory_device_and_each_observed_sensor(run, cli):
    options = "--envs", 3, "--steps", 9, "--physics", "mujoco", "--record", "run.npz", "--record-worlds", 2
    text = cli("run", run.path, *options)
    for line in (
        r"Ran: +3 worlds for 9 steps; 6 episodes ended",
        r"Device: +\w+.*mujoco physics",
        r"Compile time: +[\d.]+ s",
        r"Speed: +[\d,]+ steps per second",
        r"Peak memory: +[\d.]+ [MG]iB",
        r"Diverged: +none",
        r"Failed layouts: +none",
    ):
        assert re.search(f"^{line}", text, re.MULTILINE), text
    assert re.findall(r"^  (.*?) +[\d.]+ ms +\d+%$", text, re.MULTILINE) == ["physics", "sensor eye", "sensor nose"]
    recorded = run.scene.read_recording("run.npz")
    assert recorded["steps"].shape == (10, 2)
    np.testing.assert_array_equal(recorded["data/qpos"][0], run.states[0].data.qpos[:2])


def test_diverged_worlds_are_reported(cli, tmp_path):
    spring = '<body><joint type="slide" stiffness="1e9" springref="1"/><geom size="0.1" mass="0.001"/></body>'
    written(tmp_path, f"<mujoco><worldbody>{spring}</worldbody></mujoco>", "spring.xml")
    path = written(tmp_path, "scenecc: 1\nentities: {spring: {kind: robot, file: spring.xml}}")
    text = cli("run", path, "--envs", 3, "--steps", 2, "--physics", "mujoco", "--no-split")
    assert re.search(r"Diverged: +3 worlds \(0 to 2\); lower `physics.timestep`", text), text


@pytest.mark.slow
def test_failed_layouts_are_reported(cli, tmp_path):
    # Where the tray starts in some episodes, the two markers cannot keep their distance.
    path = written(
        tmp_path,
        """
        scenecc: 1
        entities:
          tray: {kind: object, shape: {kind: box, size: [1, 1, 1]}, fixed: true, pos: {choice: [[9, 0, 0], [0, 0, 0]]}}
          goal: {kind: goal, radius: 0.1, parent: tray, place: {extent: [1.1, 1.1], keepout: 0.5}}
          hazard: {kind: hazard, radius: 0.1, place: {extent: [1.1, 1.1], keepout: 0.5}}
        """,
    )
    text = cli("run", path, "--envs", 8, "--steps", 1, "--physics", "mujoco", "--no-split")
    assert re.search(r"Failed layouts: +\d worlds? \(.*\); enlarge an `extent`", text), text


@pytest.mark.parametrize("options", ["--envs 0", "--steps 0", "--physics bullet", "--seed -1", "--record-worlds 2"])
def test_bad_usage_exits_with_2(cli, options):
    assert options.split()[0] in cli("run", SCENES / "tabletop.yaml", *options.split(), status=2)


@pytest.mark.slow
def test_a_recording_that_cannot_be_written_exits_with_1(run, cli):
    assert "error[cannot-write]" in cli("run", run.path, "--physics", "mujoco", "--record", ".", status=1)


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for nvidia-smi is a shell script")
def test_an_idle_gpu_gets_its_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr(hardware.jax, "default_backend", lambda: "cpu")
    monkeypatch.setattr(os, "environ", {"PATH": str(tmp_path)})
    assert hardware.idle_gpu_advice() is None
    written(tmp_path, "#!/bin/sh\necho Example 4000, 575.57.08\n", "nvidia-smi").chmod(0o755)
    assert re.search(r"\(Example 4000\).*R580.*jax\[cuda13.*R575.*jax\[cuda12", hardware.idle_gpu_advice())
    written(tmp_path, "#!/bin/sh\necho Example 4000, 580.65.06\n", "nvidia-smi")
    assert re.search(r"; install JAX for CUDA with .*jax\[cuda13", hardware.idle_gpu_advice())
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    assert "unset CUDA_VISIBLE_DEVICES" in hardware.idle_gpu_advice()
    os.environ["JAX_PLATFORMS"] = "cpu"
    assert "unset JAX_PLATFORMS" in hardware.idle_gpu_advice()
    written(tmp_path, "#!/bin/sh\necho No driver; exit 9\n", "nvidia-smi")
    assert hardware.idle_gpu_advice() is None
