"""The check in benchmarks/cuda, as far as it goes without a GPU."""

import getpass
import importlib
import json
import platform
import re
import struct
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, python, succeeded

from scenecc._trace.gpu.dispatch import Kernel
from scenecc._trace.kernels.layout import Job
from scenecc._trace.kernels.structs import dtype_of

FOLDER = ROOT / "benchmarks/cuda"
CHECK = FOLDER / "check.py"


@pytest.fixture
def load(monkeypatch):
    """Imports the folder's modules for one test, since their names are common ones."""
    monkeypatch.syspath_prepend(FOLDER)
    yield importlib.import_module
    for path in FOLDER.glob("*.py"):
        sys.modules.pop(path.stem, None)


@pytest.fixture(scope="module")
def lidar_kernels(tmp_path_factory):
    pytest.importorskip("warp", reason="the cuda extra is not installed")
    folder = tmp_path_factory.mktemp("kit") / "kernels"
    code = f"""
    import cases, compile_kernels, pathlib
    compile_kernels.compile_kernels([cases.CASES["lidar"]], [86], pathlib.Path({str(folder)!r}))
    """
    succeeded(python("-c", code, cwd=FOLDER))
    return folder


@pytest.mark.parametrize(
    ("name", "change", "agrees"),
    [("depth", 5e-4, True), ("depth", 2e-3, False), ("depth", np.nan, False), ("rgb", 3, False), ("qpos", 0.1, False)],
)
def test_one_wrong_world_is_a_disagreement(load, name, change, agrees):
    expected = np.ones((32, 8, 8, 3))
    found = expected.copy()
    found[-1, ..., 0] += change
    assert load("agreement").compare({name: found}, {name: expected})[0] == agrees


def test_the_report_names_no_folder_user_or_host(load, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: Path("/home/ada l"))
    monkeypatch.setattr(platform, "node", lambda: "node7.lab.example")
    monkeypatch.setattr(getpass, "getuser", lambda: "ada")
    log = """File "/srv/my lab/lib/site-packages/jax/api.py", line 3, in /data/secret/scenecc/_trace/plan.py
    ada@node7: 5 steps/s in /home/ada l/secret/cache.bin"""
    expected = """File ".../jax/api.py", line 3, in .../scenecc/_trace/plan.py
    USER@HOST: 5 steps/s in .../cache.bin"""
    assert load("report").anonymous(log) == expected


def test_a_crash_an_error_and_a_disagreement_are_reported_and_the_rest_go_on(load, tmp_path, monkeypatch, capsys):
    check, processes = load("check"), load("processes")
    monkeypatch.setattr(processes, "__file__", str(tmp_path / "processes.py"))
    ending = "; open(request['answer'], 'w').write(json.dumps(answer))"
    start = "import json, os, sys\nrequest = json.loads(sys.argv[1])\n"
    probe = "answer = dict(on_cuda=True, jax='a mock', no_warp=None, no_kernels=None)"
    worker = """
case = request["side"] == "device" and request["case"]
if case == "side": os.abort()
if case == "ghosts-warp": raise MemoryError("too many worlds")
answer = dict(agrees=case != "wrist", agreement="compared", rate=1234)"""
    (tmp_path / "probe.py").write_text(start + probe + ending)
    (tmp_path / "worker.py").write_text(start + worker + ending)
    monkeypatch.setattr(sys, "argv", ["check.py", "side", "wrist", "lidar", "ghosts-warp"])
    assert check.main() == 1
    report = capsys.readouterr().out
    verdicts = re.findall(r"^\| (\S+) \|.*\| [\d,]+ \| (\w+) \|", report, re.MULTILINE)
    assert dict(verdicts) == {"side": "FAILED", "wrist": "DISAGREES", "lidar": "agrees", "ghosts-warp": "FAILED"}
    assert "the process died: Aborted" in report
    assert "the device's results: MemoryError: too many worlds" in report
    assert str(tmp_path) not in report


def test_a_process_that_hangs_is_stopped(load, tmp_path, monkeypatch):
    processes = load("processes")
    monkeypatch.setattr(processes, "__file__", str(tmp_path / "processes.py"))
    (tmp_path / "worker.py").write_text("import threading; threading.Event().wait()")
    with pytest.raises(processes.OutOfTime):
        processes.ask("worker.py", {}, on_cpu=True, deadline=time.monotonic() + 0.2)


@pytest.mark.slow
def test_without_a_device_nothing_is_checked():
    process = python(CHECK, JAX_PLATFORMS="cpu")
    assert process.returncode == 2
    assert "JAX has no CUDA device, so nothing was checked" in process.stdout


@pytest.mark.slow
def test_every_case_builds_and_has_tolerances(load):
    agreement = load("agreement")
    for case in load("cases").CASES.values():
        assert set(case.build().observation_spec) == set(case.observations)
        assert set(case.observations) <= {*agreement.TOLERANCES, *agreement.UNCOMPARED}


@pytest.mark.slow
def test_a_kit_s_kernels_rehearse_without_warp(lidar_kernels, tmp_path):
    (tmp_path / "warp.py").write_text("raise ImportError('hidden')")
    arguments = "lidar", "cube-warp", "--rehearse", "--kernels", lidar_kernels
    report = succeeded(python(CHECK, *arguments, PYTHONPATH=f"{tmp_path}:{ROOT}"))
    assert "Nothing ran on a GPU" in report
    assert re.search(r"\| lidar \|.* \| agrees \| [\d,]+ frames/s \| [\d,]+ frames/s \|", report)
    assert "**cube-warp**: not run: Warp does not start: hidden" in report


@pytest.mark.slow
def test_the_arguments_fit_the_cubins_own_parameter_tables(load, lidar_kernels):
    kernels = load("kernels").Kernels(lidar_kernels)
    bounds, job = load("devices").Arguments(np.zeros((), dtype_of(Job)), 1).parameters
    for key in json.loads((lidar_kernels / "kernels.json").read_text())["kernels"]:
        name, *features = key.split("-")
        cubin, symbol = kernels.read(Kernel(name, frozenset(features)), kernels.architecture_for(89))
        # The records that `cuobjdump -elf` prints as EIATTR_KPARAM_INFO.
        records = [struct.unpack("<HHI", each) for each in re.findall(rb"(?s)\x04\x17\x0c\0{5}(.{8})", cubin)]
        table = {(ordinal, offset, bits >> 18) for ordinal, offset, bits in records}
        assert table == {(0, 0, bounds.nbytes), (1, bounds.nbytes, job.nbytes)}
        assert f".text.{symbol}\0".encode() in cubin
    with pytest.raises(LookupError, match="--architectures 90"):
        kernels.architecture_for(90)
