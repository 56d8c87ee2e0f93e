"""Fetching the suites' robots, from a server on this machine that stands in for their repositories."""

import dataclasses
import functools
import hashlib
import http.server
import shutil
import threading

import pytest

import scenecc
from scenecc._suites import robots


class Handler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        self.server.requests.append(self.path)
        super().do_GET()


@pytest.fixture
def server(shared, tmp_path, monkeypatch):
    root = tmp_path / "served"
    server = http.server.HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=root))
    server.requests, server.root = [], root
    for suite, repository in robots.REPOSITORIES.items():
        folder = root / suite / repository.folder
        shutil.copytree(shared / "suites/robots" / suite, folder, copy_function=shutil.copyfile)
        shutil.copyfile(folder / "LICENSE", root / suite / "LICENSE")
        url = f"http://127.0.0.1:{server.server_port}/{suite}"
        monkeypatch.setitem(robots.REPOSITORIES, suite, dataclasses.replace(repository, url=url))
    monkeypatch.delenv("SCENECC_SUITE_ROBOTS")
    monkeypatch.setenv("SCENECC_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def with_robot(file):
    return {"scenecc": 1, "physics": {"engine": "mujoco"}, "entities": {"robot": {"kind": "robot", "file": file}}}


def errors(file, **options):
    return [found for found in scenecc.validate(with_robot(file), **options) if found.severity == "error"]


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_checksums_are_the_files(shared):
    for suite in robots.REPOSITORIES:
        files = contents(shared / "suites/robots" / suite)
        del files["LICENSE"]
        assert robots.checksums(suite) == {name: f"sha256:{hashlib.sha256(files[name]).hexdigest()}" for name in files}


def test_a_robot_comes_once_with_its_meshes_and_license(server, shared, tmp_path):
    assert errors("safety_gymnasium:xmls/racecar.xml") == []
    originals = contents(shared / "suites/robots/safety_gymnasium")
    wanted = {name: file for name, file in originals.items() if not name.startswith("xmls/") or "racecar" in name}
    assert contents(tmp_path / "cache/suite_robots/safety_gymnasium") == wanted
    robots.robot_file("safety_gymnasium", "xmls/racecar.xml")
    assert len(server.requests) == len(wanted)


def test_a_damaged_copy_is_fetched_again(server):
    path = robots.robot_file("guard", "xmls/point.xml")
    whole = path.read_bytes()
    path.write_bytes(whole[:100])
    assert robots.robot_file("guard", "xmls/point.xml").read_bytes() == whole


@pytest.mark.parametrize(("fault", "cause"), [("missing", "404"), ("altered", "does not match")])
def test_a_failed_download_says_what_to_do_and_keeps_nothing(server, tmp_path, fault, cause):
    served = server.root / "guard" / robots.REPOSITORIES["guard"].folder / "xmls/point.xml"
    served.parent.chmod(0o755)
    served.unlink()
    if fault == "altered":
        served.write_text("<mujoco/>")
    (error,) = errors("guard:xmls/point.xml")
    assert (error.code, error.key) == ("missing-file", "entities.robot.file")
    assert cause in error.message
    assert "SCENECC_SUITE_ROBOTS" in error.help
    assert contents(tmp_path / "cache/suite_robots") == {}


def test_nothing_is_fetched_for_the_schema_or_a_wrong_name_or_a_local_folder(server, shared, tmp_path, monkeypatch):
    assert errors("guard:xmls/point.xml", schema_only=True) == []
    assert errors("guard:xmls/pont.xml")[0].help == "did you mean `guard:xmls/point.xml`?"
    monkeypatch.setenv("SCENECC_SUITE_ROBOTS", str(shared / "suites/robots"))
    assert errors("guard:xmls/point.xml") == []
    monkeypatch.setenv("SCENECC_SUITE_ROBOTS", str(tmp_path))
    assert "unset it" in errors("guard:xmls/point.xml")[0].help
    shutil.copytree(shared / "suites/robots/safety_gymnasium/xmls", tmp_path / "safety_gymnasium/xmls")
    assert "holds `safety_gymnasium/meshes" in errors("safety_gymnasium:xmls/racecar.xml")[0].help
    assert server.requests == []
