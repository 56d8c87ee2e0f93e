"""Finds a file from a path written on another machine."""

import difflib
import os
import re
import unicodedata
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from scenecc._faults import FaultError
from scenecc._inputs import note_file
from scenecc._text import plain_spaces

_TEXTURE_FOLDERS = ("", "textures", "images", "materials/textures", "../textures", "../materials/textures")


def resolve_path(text: str, base: Path) -> Path:
    """Returns the file that `text` names, relative to the folder `base`."""
    if re.match(r"\s*(?!file:)[a-z][a-z0-9+.-]+://", text, re.IGNORECASE):
        raise FaultError("missing-file", f"`{text}` is a URL, not a file", "download the file and give its path")
    found = find_file(text, base)
    if found is not None:
        return found
    tried = _absolute(text.strip(), base)
    reached, rest = _walk(tried)
    if not rest:
        raise FaultError("missing-file", f"`{tried}` is a folder, not a file", "name a file inside it")
    near = difflib.get_close_matches(rest[0], _entries(reached), n=3)
    guesses = [reached.joinpath(name, *rest[1:]) for name in near]
    existing = [path for path in guesses if not _walk(path)[1]]
    if existing:
        remedy = "did you mean " + " or ".join(f"`{path}`" for path in existing) + "?"
    elif not Path(text.strip()).is_absolute():
        remedy = f"`{reached}` holds nothing named `{rest[0]}`; a relative path starts from `{base}`"
    else:  # which is also how the paths of a base or an override arrive
        origins = "its own file's folder, or in an override from the current one"
        remedy = f"`{reached}` holds nothing named `{rest[0]}`; a relative path starts from {origins}"
    raise FaultError("missing-file", f"there is no file `{tried}`", remedy)


def find_file(text: str, base: Path) -> Path | None:
    """Like `resolve_path`, but returns None for a file that is not there."""
    for spelling in dict.fromkeys([text, text.strip(), plain_spaces(text).strip()]):
        reached, rest = _walk(_absolute(spelling, base))
        note_file(reached.joinpath(*rest))
        if not rest and os.path.isfile(reached):  # noqa: PTH113 (Path.is_file raises on overlong names)
            return reached
    return None


def find_companion(text: str, base: Path) -> Path | None:
    """Finds a file that a mesh names. Exporters percent-encode such names, or leave their own machine's path."""
    spellings = list(dict.fromkeys([text, unquote(text)]))
    names = [PureWindowsPath(spelling).name for spelling in spellings]
    candidates = spellings + [f"./{folder}/{name}" for folder in _TEXTURE_FOLDERS for name in names]
    return next(filter(None, (find_file(candidate, base) for candidate in candidates)), None)


def _absolute(text: str, base: Path) -> Path:
    if text.lower().startswith("file:"):
        text = unquote(re.sub(r"^file:(//localhost(?=/)|//)?(/(?=[a-z]:))?", "", text, flags=re.IGNORECASE))
    return (base / os.path.expanduser(text.replace("\\", "/").replace("\0", "?"))).absolute()  # noqa: PTH111


def _walk(path: Path) -> tuple[Path, tuple[str, ...]]:
    """Follows `path` as far as it exists, forgiving case, Unicode form and odd spaces.

    Returns that place and what is left.
    """
    reached = Path(path.anchor)
    for index, part in enumerate(path.parts[1:], start=1):
        if not os.path.exists(reached / part):  # noqa: PTH110
            entries = _entries(reached)
            wanted = _comparable(part)
            matches = [name for name in entries if _comparable(name) == wanted]
            matches = matches or [name for name in entries if _comparable(name).casefold() == wanted.casefold()]
            if len(matches) != 1:
                return reached, path.parts[index:]
            part = matches[0]
        reached /= part
    return reached, ()


def _comparable(name: str) -> str:
    return unicodedata.normalize("NFC", plain_spaces(name))


def _entries(folder: Path) -> list[str]:
    try:
        return sorted(entry.name for entry in folder.iterdir())
    except (OSError, ValueError):
        return []
