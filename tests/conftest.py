import gc
import os
from pathlib import Path

import pytest

import scenecc  # noqa: F401  (sets XLA's flags before any test starts JAX)

# Tracing makes millions of objects. At Python's own thresholds, collecting them takes a tenth of the tests' time.
gc.set_threshold(100_000)

# No test downloads a robot. Those that need one take the `shared` fixture, and so skip without the folder.
os.environ["SCENECC_SUITE_ROBOTS"] = str(Path(os.environ.get("SCENECC_TEST_DATA", "")).resolve() / "suites/robots")


def pytest_collection_modifyitems(items):
    for item in items:
        if hasattr(item, "callspec") and item.callspec.params.get("physics") in ("mjx", "warp"):
            item.add_marker(pytest.mark.slow)  # these backends take long to compile
    items.sort(key=_recorded_episode)  # one process then runs all the tests of an episode, and compiles its task once


def _recorded_episode(item):
    is_replay = item.path.parent.name == "suites" and hasattr(item, "callspec")
    return str(item.callspec.params.get("path", "")) if is_replay else ""


@pytest.fixture(autouse=True)
def _patched_code_is_not_cached(request):
    """Tests share their programs through the cache, whose keys know of files and not of patches."""
    if "monkeypatch" in request.fixturenames:
        request.getfixturevalue("monkeypatch").setattr("scenecc._sources.digest", lambda: None)


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party robots, rooms and traces, which the repository does not hold."""
    folder = os.environ.get("SCENECC_TEST_DATA")
    if not folder:
        pytest.skip("SCENECC_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture
def menagerie(shared, monkeypatch):
    """Lets `menagerie:` find its models without the network."""
    monkeypatch.setenv("MENAGERIE_ROOT", str(shared / "assets/menagerie"))


@pytest.fixture(scope="session")
def torch():
    """On one thread: PyTorch's threads spin while they wait for each other, which is slow beside other workers."""
    torch = pytest.importorskip("torch")
    torch.set_num_threads(1)
    return torch
