"""The large tables of a stage, built when a view first needs them and shared for as long as any tracer uses them."""

import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from scenecc._trace.geometry import Geometry, Group, build_geometry, mesh_groups
from scenecc._trace.materials import cutoff_of, skybox_of, texture_of
from scenecc._trace.mipmaps import Mipmaps, build_mipmaps
from scenecc._trace.spec import Stage, View


@dataclass(frozen=True)
class Assets:
    groups: list[Group]
    geometry: Geometry
    mipmaps: Mipmaps


_geometries: weakref.WeakValueDictionary[str, Geometry] = weakref.WeakValueDictionary()
_mipmaps: weakref.WeakValueDictionary[str, Mipmaps] = weakref.WeakValueDictionary()
_held_by_stage: weakref.WeakKeyDictionary[Stage, Assets] = weakref.WeakKeyDictionary()
_lock = threading.Lock()


def assets_for(stage: Stage, views: Sequence[View]) -> Assets:
    """Tables with at least what the views can see. Where the last ones fall short, larger ones take their place."""
    groups = [group for group in mesh_groups(stage) if any(view.visible[list(group)].any() for view in views)]
    textures = {texture for view in views for texture in _textures_read(stage, view) if texture >= 0}
    with _lock:
        geometry = _geometries.get(stage.fingerprint)
        if geometry is None:
            geometry = build_geometry(stage, sorted(groups))
        elif not geometry.bvhs.keys() >= set(groups):
            geometry = build_geometry(stage, sorted({*groups, *geometry.bvhs}))
        _geometries[stage.fingerprint] = geometry

        mipmaps = _mipmaps.get(stage.fingerprint)
        if mipmaps is None:
            mipmaps = build_mipmaps(stage.model, textures)
        elif not mipmaps.held >= textures:
            mipmaps = build_mipmaps(stage.model, textures | mipmaps.held)
        _mipmaps[stage.fingerprint] = mipmaps

        assets = _held_by_stage[stage] = Assets(groups, geometry, mipmaps)
    return assets


def _textures_read(stage: Stage, view: View) -> list[int]:
    geoms = np.flatnonzero(view.visible).tolist()
    if "rgb" in view.channels:
        return [skybox_of(stage.model), *(texture_of(stage.model, geom) for geom in geoms)]
    return [texture_of(stage.model, geom) for geom in geoms if cutoff_of(stage, geom) > 0]
