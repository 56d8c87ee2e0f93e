"""The suites' robot files. They are their authors', so they are fetched on first use and are not shipped."""

import importlib.util
import os
from dataclasses import dataclass
from pathlib import Path

from scenecc._cache import cache_dir
from scenecc._diagnostics import suggest
from scenecc._faults import FaultError

FOLDER_VARIABLE = "SCENECC_SUITE_ROBOTS"


@dataclass(frozen=True)
class Repository:
    url: str
    """Of the pinned commit's root, where `LICENSE` is."""
    folder: str
    """Where the other files are in it."""


REPOSITORIES = {
    "safety_gymnasium": Repository(
        "https://raw.githubusercontent.com/PKU-Alignment/safety-gymnasium/075881dcbba8dbf9c16d2559404fec7dbb114bc0",
        "safety_gymnasium/assets",
    ),
    "guard": Repository(
        "https://raw.githubusercontent.com/intelligent-control-lab/guard/7465de3f45e4e00b86e11850765b6188cd873ddc",
        "safe_rl_envs/safe_rl_envs",
    ),
}
ROBOT_SCHEMES = (*REPOSITORIES, "gymnasium")


def checksums(suite: str) -> dict[str, str]:
    """By each file's path within the suite's folder."""
    rows = map(str.split, Path(__file__).with_name("robot_files.txt").read_text(encoding="utf-8").splitlines())
    return {path.removeprefix(f"{suite}/"): checksum for path, checksum in rows if path.startswith(f"{suite}/")}


def robot_file(suite: str, name: str) -> Path:
    """`name` is such as `xmls/point.xml`. The meshes that the file uses, and the suite's license, lie beside it."""
    if suite == "gymnasium":
        return _of_gymnasium(name)
    known = checksums(suite)
    robots = [path for path in known if path.endswith(".xml")]
    if name not in robots:
        raise FaultError("unknown-robot", f"there is no `{suite}:{name}`", suggest(name, robots, f"{suite}:"))
    folder = os.environ.get(FOLDER_VARIABLE)

    def find(file: str) -> Path:
        return _local(Path(folder).expanduser(), suite, file) if folder else _fetch(suite, file, known[file])

    path = find(name)
    if not folder:
        _fetch(suite, "LICENSE", None)  # it is pinned by its commit, and no result depends on it
    content = path.read_bytes()
    for mesh in known:
        if mesh.startswith("meshes/") and Path(mesh).name.encode() in content:
            find(mesh)
    return path


def _of_gymnasium(name: str) -> Path:
    package = importlib.util.find_spec("gymnasium")
    if package is None or package.origin is None:
        remedy = "install scenecc's `gym` extra, or run `pip install gymnasium`"
        raise FaultError("missing-extra", "`gymnasium:` needs the gymnasium package", remedy)
    files = {path.name: path for path in sorted(Path(package.origin).parent.glob("envs/mujoco/assets/*.xml"))}
    if name not in files:
        raise FaultError("unknown-robot", f"there is no `gymnasium:{name}`", suggest(name, files, "gymnasium:"))
    return files[name]


def _local(folder: Path, suite: str, name: str) -> Path:
    path = folder / suite / name
    if not path.is_file():
        remedy = (
            f"set it to a folder that holds `{suite}/{Path(name).parent}`, or unset it to have the files downloaded"
        )
        raise FaultError("missing-file", f"{FOLDER_VARIABLE} is set, and there is no file `{path}`", remedy)
    return path


def _fetch(suite: str, name: str, checksum: str | None) -> Path:
    import pooch

    repository = REPOSITORIES[suite]
    url = f"{repository.url}/{name}" if name == "LICENSE" else f"{repository.url}/{repository.folder}/{name}"
    path = cache_dir("suite_robots") / suite / name
    try:
        pooch.retrieve(url, checksum, fname=path.name, path=path.parent)
    except (OSError, ValueError) as error:  # a wrong checksum is a ValueError
        remedy = (
            f"check the network, and that `{path.parent}` can be written; or copy the folder `{repository.folder}` "
            f"of that commit to `FOLDER/{suite}`, and set {FOLDER_VARIABLE} to FOLDER"
        )
        raise FaultError("missing-file", f"cannot fetch {url}: {error}", remedy) from None
    return path
