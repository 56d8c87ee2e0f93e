import ast
import importlib.metadata
import importlib.util
import os
import re
import sys
import tomllib

import pytest
from helpers import ROOT, SCENES, python, succeeded

import scenecc
from scenecc import _xla_flags

PACKAGE = ROOT / "scenecc"
MAY_IMPORT = {
    "_ir": set(),
    "_ffi": set(),
    "_suites": {"_ir", "_link.compiled", "ArraySpec", "Context", "Task", "TaskResult"},
    "_link": {"_ir"},
    "_lang": {"_ir", "_link"},
    "_trace": {"_ffi", "_ir.userdata"},
    "_build": {"_ir", "_link"},
    "_memory": {"_ir", "_link"},
    "_runtime": {"_ir", "_link", "_trace", "_ffi"},
    "_adapters": {"_ir", "_link", "_runtime"},
}
MAY_IMPORT["_watch"] = {*MAY_IMPORT, "_images"}
MAY_IMPORT["_datasets"] = {"_ir", "_link", "_runtime", "_watch"}
# These may import anything.
ON_TOP = {"_cli", "_gymnasium_registry", "_images", "_scene", "_shipped", "safety_gymnasium", "__init__", "__main__"}
# Anything may import these, so they import no stage.
UTILITIES = {path.stem for path in PACKAGE.glob("*.py")} - ON_TOP
SUITE_TABLES = ("_suites.catalog", "_suites.robots")


def imported_names(source, package):
    """The absolute, dotted name of everything that some code in `package` imports, inside functions too."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def imports_of(paths):
    """Pairs of a file and a name that it imports."""
    for path in paths:
        relative = path.relative_to(ROOT)
        for name in imported_names(path.read_bytes(), ".".join(relative.parent.parts)):
            yield relative.as_posix(), name


def imports_outside(allowed, paths):
    """A bare `import scenecc` passes, since it loads no stage and is how the version is read."""
    prefixes = tuple(f"scenecc.{name}." for name in (*allowed, *UTILITIES, *SUITE_TABLES, "__version__"))
    internal = [(path, name) for path, name in imports_of(paths) if name.startswith("scenecc.")]
    return [f"{path} imports {name}" for path, name in internal if not f"{name}.".startswith(prefixes)]


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("import scenecc._cli.run", "scenecc._cli.run"),
        ("import scenecc._cli.run as run", "scenecc._cli.run"),
        ("from scenecc import _cli", "scenecc._cli"),
        ("from . import read", "scenecc._build.meshes.read"),
        ("from ..._cli import run", "scenecc._cli.run"),
        ("def later():\n    import scipy.spatial", "scipy.spatial"),
    ],
)
def test_every_form_of_import_is_seen(statement, name):
    assert list(imported_names(statement, "scenecc._build.meshes")) == [name]


def test_every_package_has_a_rule():
    assert {path.parent.name for path in PACKAGE.glob("*/*.py")} - ON_TOP == set(MAY_IMPORT)


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_one_way(package):
    assert imports_outside({package, *MAY_IMPORT[package]}, (PACKAGE / package).rglob("*.py")) == []


def test_utilities_import_no_stage():
    assert imports_outside((), [PACKAGE / f"{name}.py" for name in UTILITIES]) == []


def distribution_name(requirement):
    """In the normal form of the packaging standards."""
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def test_whatever_is_imported_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = list(project["dependencies"])
    for extra, listed in project["optional-dependencies"].items():
        if extra not in ("benchmarks", "dev", "test"):  # users do not install these
            requirements += listed
    declared = set(map(distribution_name, requirements))
    providers = {"rsl_rl": ["rsl-rl-lib"]} | importlib.metadata.packages_distributions()  # it may not be installed

    undeclared = set()
    for path, name in imports_of(PACKAGE.rglob("*.py")):
        module = name.partition(".")[0]
        candidates = {distribution_name(provider) for provider in providers.get(module, [module])}
        if module not in (*sys.stdlib_module_names, "scenecc") and not candidates & declared:
            undeclared.add(f"{path} imports {module}")
    assert sorted(undeclared) == []


def test_building_needs_nothing_heavy():
    code = f"""
    import sys, scenecc, scenecc._cli
    assert not scenecc.validate({str(SCENES / "safety_point_goal1.yaml")!r})
    print(sorted({{"jax", "numba", "warp", "scipy", "trimesh", "viser", "gymnasium"}} & set(sys.modules)))
    """
    assert succeeded(python("-c", code)) == "[]\n"


def test_jax_s_cache_is_set_by_the_first_environment_and_not_by_a_name(tmp_path, monkeypatch):
    code = f"""
    import jax, scenecc
    built = scenecc.build({str(SCENES / "safety_point_goal1.yaml")!r})
    scenecc.State, scenecc.Task, built.observation_spec
    print(jax.config.jax_compilation_cache_dir)
    built.env(physics="mujoco")
    print(jax.config.jax_compilation_cache_dir)
    """
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR", raising=False)
    assert succeeded(python("-c", code, SCENECC_CACHE_DIR=tmp_path)).splitlines() == ["None", str(tmp_path / "xla")]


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
