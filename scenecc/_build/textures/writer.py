"""Gives an entity's geoms its texture, whatever kind of entity and geom they are."""

from collections.abc import Iterator
from pathlib import Path

import mujoco
import numpy as np
from PIL import Image

from scenecc import _limits
from scenecc._build import materials
from scenecc._build.assets import Assets
from scenecc._build.frames import instance_names
from scenecc._build.loading import LoadedEntity
from scenecc._build.mesh_loading import mesh_paths
from scenecc._build.meshes.textures import encode_png
from scenecc._build.randomization import RandomizationPlan
from scenecc._build.textures.images import read_image, with_aspect
from scenecc._build.textures.patterns import PATTERNS, pattern_texels
from scenecc._diagnostics import PlacedFaultError, Report
from scenecc._faults import FaultError
from scenecc._ir.values import Distribution, Value
from scenecc._ir.world import Texture, TextureFile


class TextureWriter:
    def __init__(
        self, spec: mujoco.MjSpec, assets: Assets, randomization: RandomizationPlan, folder: Path, report: Report
    ) -> None:
        self._spec = spec
        self._assets = assets
        self._randomization = randomization
        self._folder = folder
        self._report = report
        self._texels = 0

    def add(self, loaded: LoadedEntity, texture: Texture) -> None:
        """Once the entity is written, and before anything is attached to it. Its plain colors become tints."""
        with self._report.catching(texture.at):
            names = self._add_options(loaded.entity.name, texture, texture.width or _longest_side(loaded))
            if not names:  # each file has been reported
                return
            choice = Distribution("choice", tuple((float(option),) for option in range(len(names))))
            drawn = Value((choice,), texture.at) if len(names) > 1 else None
            for instance, body in enumerate(map(self._spec.body, instance_names(loaded.entity))):
                geoms = [geom for geom in body.find_all("geom") if geom.material == materials.MATTE]
                for geom in geoms:
                    geom.material = names[0]
                self._randomization.add("texture", [geom.name for geom in geoms], drawn, instance)

    def _add_options(self, entity: str, texture: Texture, width: float) -> list[str]:
        """Returns the names of the materials. Their ids follow one another, and so do those of their textures."""
        names: list[str] = []
        for image in self._images(texture):
            if texture.height:
                image = with_aspect(image, width / texture.height)
            self._texels += image.width * image.height
            if self._texels > _limits.TEXELS:
                message = f"the scene's textures hold more than the limit of {_limits.TEXELS:,} pixels"
                raise PlacedFaultError(texture.at, "limit", message, "use fewer or smaller images")
            names.append(f"{entity}.texture{len(names)}")
            size = (width, width * image.height / image.width)
            materials.add_projected(self._spec, self._assets, names[-1], encode_png(image), size)
        return names

    def _images(self, texture: Texture) -> Iterator[Image.Image]:
        """Reports those that cannot be read, and goes on."""
        for option in texture.options:
            if not isinstance(option, TextureFile):
                yield Image.fromarray(pattern_texels(option))
                continue
            for path in self._paths(option):
                with self._report.catching(option.at):
                    yield read_image(path)
                    self._assets.note_source(path)

    def _paths(self, option: TextureFile) -> list[Path]:
        with self._report.catching(option.at):
            word = Path(option.file).name.lower().removeprefix("builtin:")
            if word in PATTERNS and not (self._folder / option.file).is_file():
                raise FaultError("missing-file", f"there is no file `{option.file}`", f"write {{kind: {word}}}")
            return mesh_paths(option.file, self._folder)
        return []


def _longest_side(loaded: LoadedEntity) -> float:
    """Of the largest of its shapes."""
    if loaded.imported:
        return 2 * float(loaded.imported.model.geom_aabb[:, 3:].max(initial=0)) or 1.0
    sides = []
    for source in loaded.geoms:
        radius, half_length, _ = source.geom.size
        if source.mesh is not None:
            sides.append(float(np.ptp(source.mesh.bounds, axis=0).max()))
        elif source.geom.shape == "capsule":
            sides.append(2 * (radius + half_length))
        else:
            sides.append(2 * max(source.geom.size))
    return max(sides)
