"""The files of a bundle, and what the program must say about them."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from scenecc._ir.program import RenderMetadata
from scenecc._link.compiled import digest

FOLDER = "assets"


class Assets:
    """Files are named by their contents, so equal ones are held once and no user's name reaches a path."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.vertex_colors: dict[str, str] = {}
        self.alpha_cutoffs: dict[str, float] = {}
        self.unlit: set[str] = set()
        self.projected: set[str] = set()
        self.source_hashes: list[str] = []
        self.tables: set[str] = set()

    def add(self, content: bytes, suffix: str) -> str:
        """Returns the file's name in the bundle."""
        extension = re.sub("[^a-z0-9]", "", suffix.lower())[:8] or "bin"
        name = f"{FOLDER}/{digest(content)[:20]}.{extension}"
        self.files[name] = content
        return name

    def add_table(self, npy: bytes) -> str:
        """Adds a file that the program names, and the XML does not."""
        name = self.add(npy, "npy")
        self.tables.add(name)
        return name

    def color_vertices(self, mesh: str, colors: np.ndarray) -> None:
        """`colors` is (vertices, 3), from 0 to 255."""
        self.vertex_colors[mesh] = self.add(np.ascontiguousarray(colors, np.uint8).tobytes(), "rgb")

    def note_source(self, path: Path) -> None:
        with path.open("rb") as file:
            self.source_hashes.append(hashlib.file_digest(file, "sha256").hexdigest())

    def used_by(self, xml: str) -> Mapping[str, bytes]:
        named = {*re.findall(rf"{FOLDER}/[0-9a-f]{{20}}\.\w+", xml), *self.vertex_colors.values(), *self.tables}
        return {name: content for name, content in sorted(self.files.items()) if name in named}

    def render_metadata(self) -> RenderMetadata:
        return RenderMetadata(
            vertex_colors=tuple(sorted(self.vertex_colors.items())),
            alpha_cutoffs=tuple(sorted(self.alpha_cutoffs.items())),
            unlit=tuple(sorted(self.unlit)),
            projected=tuple(sorted(self.projected)),
        )
