"""The material libraries of an OBJ file."""

import re
from pathlib import Path

import numpy as np

from scenecc._build.meshes.colors import as_rgba, fold_emission
from scenecc._build.meshes.paths import find_companion
from scenecc._build.meshes.source import Source, as_utf8, read_file
from scenecc._build.meshes.surface import Appearance, ImageFile, Wrap
from scenecc._build.meshes.textures import load_image
from scenecc._text import decode

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_MAP_OPTION = re.compile(
    rf"-(s|o|t|mm)((?:\s+{_NUMBER}(?=\s)){{1,3}})\s+"
    r"|-(blendu|blendv|bm|boost|cc|clamp|colorspace|imfchan|texres|type)\s+(\S+)\s+"
)
_DEFAULT_COLOR = (0.8, 0.8, 0.8)


class MaterialLibrary:
    def __init__(self, source: Source, statements: list[str]) -> None:
        self._source = source
        self._materials: dict[str, tuple[Path, dict[str, str]]] = {}
        self._images: dict[tuple[Path, str], ImageFile | None] = {}
        self._missing: list[str] = []
        for statement in dict.fromkeys(statements):
            self._load(statement)

    def appearance(self, name: str) -> tuple[Appearance | None, np.ndarray, np.ndarray]:
        """Returns a material, and the scale (2,) and offset (2,) of its texture coordinates."""
        if not name and len(self._materials) == 1:  # Scanners name one material and never select it.
            [(only, (_, values))] = self._materials.items()
            name = only if "map_kd" in values else name
        if name not in self._materials:
            self._warn_of_missing(name)
            return None, np.ones(2), np.zeros(2)
        folder, values = self._materials[name]
        options, file = _split_options(values.get("map_kd", ""))
        mask_options, mask_file = _split_options(values.get("map_d", ""))
        options = options if file else mask_options
        image = self._image(folder, file)
        opacity = self._image(folder, mask_file)

        diffuse = self._color(name, values.get("kd"), (1, 1, 1) if image else _DEFAULT_COLOR)
        if image and np.ptp(diffuse) < 0.01:  # Modelers leave their default gray, or black, beside a map.
            diffuse = np.ones(3)
        elif file and not diffuse.any():
            diffuse = np.array(_DEFAULT_COLOR)
        emissive = self._color(name, None if "map_ke" in values else values.get("ke"), (0, 0, 0))
        rgb, emission = fold_emission(diffuse, emissive)
        transparency = _numbers(values.get("tr", ""), [0])[0]
        alpha = _numbers(values["d"], [1])[0] if "d" in values else 1 - transparency
        if opacity and not alpha:
            alpha = 1
        wrap: Wrap = "clamp" if options.get("clamp") == "on" else "repeat"
        appearance = Appearance(
            as_rgba(rgb, alpha),
            image,
            opacity,
            alpha="blend" if opacity else "opaque",
            wrap=(wrap, wrap),
            emission=emission,
        )
        return appearance, _numbers(options.get("s", ""), [1, 1]), _numbers(options.get("o", ""), [0, 0])

    def _load(self, statement: str) -> None:
        """The statement is one name that may hold spaces, or several names."""
        folder = self._source.path.parent
        whole = find_companion(statement.strip('"'), folder)
        names = re.split(r"(?<=\.mtl)\s+", statement, flags=re.IGNORECASE)
        for name in [statement] if whole else names:
            # A renamed pair of files still names the old library.
            path = whole or find_companion(name, folder) or find_companion(f"{self._source.path.stem}.mtl", folder)
            if path is None:
                self._missing.append(name)
            elif path.stat().st_size:
                self._parse(path)

    def _parse(self, path: Path) -> None:
        values: dict[str, str] = {}
        for line in as_utf8(read_file(path)).splitlines():
            keyword, *rest = decode(line).text.split(None, 1) or [""]
            text = "".join(rest).strip()
            if keyword.lower() == "newmtl":
                values = {}
                self._materials[text] = (path.parent, values)
            else:
                values[keyword.lower()] = re.sub(r"\s+#\s.*", "", text)

    def _warn_of_missing(self, name: str) -> None:
        if self._missing:
            self._source.warn(
                "missing-material",
                f"names the material library `{self._missing[0]}`, which is missing, so it has no colors",
                f"put that file in `{self._source.path.parent}`",
            )
        elif name not in ("", "None", "(null)", "default"):
            self._source.warn(
                "missing-material",
                f"uses the material `{name}`, which no library defines, so that part has no color",
                "export the file again with its MTL file",
            )

    def _image(self, folder: Path, file: str) -> ImageFile | None:
        if file and (folder, file) not in self._images:
            self._images[folder, file] = load_image(self._source, file, folder)
        return self._images.get((folder, file))

    def _color(self, name: str, text: str | None, default: tuple[float, float, float]) -> np.ndarray:
        if text is None:
            return np.array(default, float)
        if not re.match(_NUMBER, text):
            message = f"gives the material `{name}` the color `{text}`, which is not RGB, so a default is shown"
            self._source.warn("missing-material", message, "write the color as three numbers")
            return np.array(default, float)
        return _numbers(text, [_numbers(text, [0])[0]] * 3)


def _numbers(text: str, defaults: list[float]) -> np.ndarray:
    if " " in text.strip() or text.count(",") == 1:  # Some exporters follow their locale.
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    found = [float(number) for number in re.findall(_NUMBER, text)][: len(defaults)]
    return np.array(found + defaults[len(found) :], float)


def _split_options(text: str) -> tuple[dict[str, str], str]:
    options = {}
    while match := _MAP_OPTION.match(text):
        options[match[1] or match[3]] = match[2] or match[4]
        text = text[match.end() :]
    return options, text.strip('"')
