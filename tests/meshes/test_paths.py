import unicodedata

import pytest

from scenecc._build.meshes import resolve_path
from scenecc._faults import FaultError


@pytest.fixture
def file(tmp_path):
    (tmp_path / "My Scans").mkdir()
    path = tmp_path / "My Scans" / unicodedata.normalize("NFD", "café.glb")
    path.write_bytes(b"x")
    return path


@pytest.mark.parametrize(
    "text",
    ["My Scans/café.glb", ".\\My Scans\\café.glb", "my scans/CAFÉ.GLB", "~/My Scans/café.glb", " My Scans/café.glb "],
)
def test_spellings(file, tmp_path, monkeypatch, text):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert resolve_path(text, tmp_path).samefile(file)


def test_file_uri(file, tmp_path):
    assert resolve_path(file.as_uri(), tmp_path / "elsewhere").samefile(file)


@pytest.mark.parametrize(
    ("text", "message", "remedy"),
    [
        ("My Scans/cafe.glb", "My Scans/cafe.glb", "did you mean"),
        ("My Scan/café.glb", "My Scan/café.glb", "My Scans/café.glb"),
        ("My Scans", "folder", "inside"),
        ("x" * 5000, "no file", "relative"),
        ("a\0b", "no file", "relative"),
        ("https://example.org/a.glb", "URL", "download"),
    ],
    ids=["name", "folder-name", "folder", "long", "null", "url"],
)
def test_missing(file, tmp_path, text, message, remedy):
    with pytest.raises(FaultError) as caught:
        resolve_path(text, tmp_path)
    problem = caught.value.problem
    assert (problem.code, message in problem.message, remedy in problem.help) == ("missing-file", True, True)
