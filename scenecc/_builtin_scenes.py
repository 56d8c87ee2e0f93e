"""Where the scenes that come with scenecc are."""

from pathlib import Path

from scenecc._suites.catalog import RECIPES

_PACKAGE = Path(__file__).parent
# A wheel holds them inside the package, and a checkout beside it.
FOLDER = _PACKAGE / "_scenes" if (_PACKAGE / "_scenes").is_dir() else _PACKAGE.parent / "scenes"


def shipped_scenes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(FOLDER.glob("*.yaml"))}


def builtin_names() -> list[str]:
    """What may follow `builtin:`: the shipped files, and then the suites' tasks."""
    return [*shipped_scenes(), *RECIPES]


def builtin_name(source: object) -> str | None:
    """The NAME of `builtin:NAME`, whether or not there is such a scene. None for any other source."""
    scheme, colon, name = str(source).partition(":")
    return name.strip().removesuffix(".yaml") if colon and scheme.lower() == "builtin" else None
