import ast
import os

import pytest
from helpers import ROOT, SCENES, python, succeeded

import scenecc
from scenecc import _xla_flags

MAY_IMPORT = {
    "_ir": set(),
    "_lang": {"_ir"},
    "_link": {"_ir"},
    "_ffi": set(),
    "_trace": {"_ffi"},
    "_build": {"_ir", "_link"},
    "_runtime": {"_ir", "_link", "_trace", "_ffi"},
    "_watch": {"_ir", "_link", "_trace", "_runtime", "_memory"},
}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_one_way(package):
    nodes = [
        node for path in (ROOT / "scenecc" / package).rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))
    ]
    names = [
        f"{node.module}.{alias.name}" for node in nodes if isinstance(node, ast.ImportFrom) for alias in node.names
    ]
    imported = {name.split(".")[1] for name in names if name.startswith("scenecc.")}
    assert imported & {*MAY_IMPORT, "_cli", "_scene"} <= {package, *MAY_IMPORT[package]}


def test_building_needs_nothing_heavy():
    code = f"""
    import sys, scenecc, scenecc._cli
    assert not scenecc.validate({str(SCENES / "safety_point_goal1.yaml")!r})
    print(sorted({{"jax", "numba", "warp", "scipy", "trimesh", "viser", "gymnasium"}} & set(sys.modules)))
    """
    assert succeeded(python("-c", code)) == "[]\n"


def test_every_public_name_exists():
    assert all(getattr(scenecc, name).__doc__ for name in scenecc.__all__)


def test_the_xla_flag_is_for_jax_0_10_alone():
    assert [_xla_flags.needs_flag(version) for version in ("0.10.2", "0.11.2", "0.12.1", "0.100.0")] == [
        True,
        False,
        False,
        False,
    ]


def test_a_backend_that_started_too_early_gets_a_warning():
    code = """
    import os, jax
    jax.numpy.zeros(1)
    import scenecc
    print(os.environ["XLA_FLAGS"], jax.__version__)
    """
    process = python("-c", code, XLA_FLAGS="")
    affected = _xla_flags.needs_flag(succeeded(process).split()[-1])
    assert (_xla_flags.FLAG in process.stdout) == (f"XLA_FLAGS={_xla_flags.FLAG}" in process.stderr) == affected


@pytest.mark.parametrize(("ours", "left"), [("1", "--other"), ("", f"--other {_xla_flags.FLAG}")])
def test_a_child_with_a_later_jax_drops_the_flag_unless_the_user_set_it(monkeypatch, ours, left):
    monkeypatch.setattr(_xla_flags, "needs_flag", lambda version: False)
    monkeypatch.setenv("XLA_FLAGS", f"--other {_xla_flags.FLAG}")
    monkeypatch.setenv("SCENECC_ADDED_XLA_FLAG", ours)
    _xla_flags.apply()
    assert os.environ["XLA_FLAGS"] == left
