"""Where the scenes that come with scenecc are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel holds them inside the package, and a checkout beside it.
FOLDER = _PACKAGE / "_scenes" if (_PACKAGE / "_scenes").is_dir() else _PACKAGE.parent / "scenes"


def shipped_scenes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.yaml"))}
